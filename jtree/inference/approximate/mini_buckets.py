"""Weighted mini-buckets: the upper bound on ln Z, and the tables from which the samplers draw."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.problem import LOCAL_SEARCH, Problem, ProvenImpossible
from jtree.inference.approximate.reports import Estimate, Report
from jtree.model.bayesian import BayesianNetwork
from jtree.native.approximation import Propagation

WORK_PER_ENTRY = 320  # of one pass, relative to the bound on one table
MIN_PASSES, MAX_PASSES, TOTAL_WORK = 3, 20, 6e7
MIN_GAIN = 0.02  # in the bound, for which another pass is made
ROUNDING_ERROR = 1e-11  # relative to ln Z
MAX_CLAMPED_SHARE = 1e-9

CLAMPING_DOUBT = "its products span more than 120 orders of magnitude, and the smallest matter"
NO_PROOF_DOUBT = "its tables do not hold the whole junction tree, so nothing bounds the error of its marginals"


@dataclass(frozen=True)
class MiniBuckets:
    propagation: Propagation
    bounds: tuple[float, float]  # on ln Z
    pass_count: int
    is_in_range: bool  # clamping products into the range of a double did no harm

    @property
    def is_exact(self) -> bool:
        return self.is_in_range and not self.propagation.graph.split_count


def widen_bounds(lower: float, upper: float) -> tuple[float, float]:
    """Allow for rounding, so that the bounds hold as numbers."""
    return lower - ROUNDING_ERROR * (1 + abs(lower)), upper + ROUNDING_ERROR * (1 + abs(upper))


def fit_mini_buckets(
    problem: Problem,
    order: NDArray[np.int32] | None = None,
    work_per_entry: float = WORK_PER_ENTRY,
    max_passes: int = MAX_PASSES,
) -> MiniBuckets:
    """Bound ln Z, by default in the problem's order. Raise `ProvenImpossible` if the bound is -inf."""
    propagation = problem.build_propagation(problem.order if order is None else order, work_per_entry)
    upper_bound, pass_count = _match_moments(propagation, max_passes)
    is_in_range = propagation.measure_clamping() <= MAX_CLAMPED_SHARE
    lower_bound = upper_bound if is_in_range and not propagation.graph.split_count else -inf
    if isinstance(problem.context.network, BayesianNetwork) and problem.exponent == 1:
        upper_bound = min(upper_bound, sum([np.log(weights.max()) for weights in problem.row.likelihoods.values()]))
    return MiniBuckets(propagation, widen_bounds(lower_bound, float(upper_bound)), pass_count, is_in_range)


def build_whole_propagation(problem: Problem, work_per_entry: float) -> Propagation:
    """Return a join graph in which barren vertices have beliefs too."""
    order = problem.find_order(LOCAL_SEARCH, skips_barren=False)
    return problem.build_propagation(order, work_per_entry, skips_barren=False)


def explain_doubt(propagation: Propagation) -> str | None:
    """Return why the beliefs may be wrong, or None if they are exact."""
    if propagation.graph.split_count:
        return NO_PROOF_DOUBT
    return None if propagation.measure_clamping() <= MAX_CLAMPED_SHARE else CLAMPING_DOUBT


def estimate_by_mini_buckets(problem: Problem) -> Estimate:
    buckets = fit_mini_buckets(problem)
    propagation = buckets.propagation
    if len(problem.factors.barren_vertices):
        propagation = build_whole_propagation(problem, WORK_PER_ENTRY)
        _match_moments(propagation, MAX_PASSES)
    propagation.distribute(True)
    diagnostics = {"iteration_count": buckets.pass_count, "table_size": propagation.graph.largest_size}
    report = Report("mini-bucket", buckets.bounds, explain_doubt(propagation), diagnostics)
    log_z = sum(buckets.bounds) / 2 if buckets.is_exact else buckets.bounds[1]
    return Estimate(problem.select_targets(propagation.copy_marginals()), log_z, report)


def _match_moments(propagation: Propagation, max_passes: int) -> tuple[float, int]:
    """Return the least bound, and the number of passes."""
    propagation.reset(True)
    best = previous = propagation.collect(0)
    if best == -inf:
        raise ProvenImpossible
    max_passes = min(max_passes, max(MIN_PASSES, int(TOTAL_WORK / (propagation.graph.work + 1))))
    damping, pass_count = 0.0, 1
    while propagation.graph.split_count and pass_count < max_passes:
        propagation.distribute(False)
        bound = propagation.collect(damping)
        best, pass_count = min(best, bound), pass_count + 1
        if abs(previous - bound) < MIN_GAIN:
            break
        if bound > previous:  # strong couplings make full steps oscillate
            damping = min((1 + damping) / 2, 0.8)
        previous = bound
    return best, pass_count
