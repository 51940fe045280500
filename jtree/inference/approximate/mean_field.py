"""Mean field from several starts, and its lower bound on ln Z."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.mini_buckets import MiniBuckets, fit_mini_buckets, widen_bounds
from jtree.inference.approximate.populations import draw_starts
from jtree.inference.approximate.problem import Problem
from jtree.inference.approximate.reports import Estimate, Report

WORK_PER_ENTRY = 16  # of the mini-buckets, which give the starts and the upper bound
MAX_SWEEPS, TOLERANCE = 200, 1e-7
TRIAL_SWEEPS, TRIAL_TOLERANCE = 12, 1e-2
TRIAL_ENTRIES = 3e5  # of the model's tables, over all starts of one kind
MAX_STARTS = 8
# The gap between the bounds exceeds the KL divergence, and so twice the squared Hellinger error of any marginal.
MAX_RELIABLE_GAP = 2e-4


class MeanField(NamedTuple):
    lower_bound: float
    marginals: NDArray[np.float64]


def search_mean_field(problem: Problem, buckets: MiniBuckets) -> MeanField:
    """Return the best of a few short runs. Starts from samples avoid the zeros, and random ones find other modes."""
    context, cards = problem.context, problem.vertex_cards
    start_count = int(np.clip(TRIAL_ENTRIES / (context.network.layout.entry_count + 1), 1, MAX_STARTS))
    starts = [np.repeat(1 / cards, cards)]
    for assignment in draw_starts(problem, buckets.propagation, start_count):
        starts.append(np.isin(problem.state_indices, context.state_offsets[:-1] + assignment).astype(np.float64))
    for _ in range(start_count - 1):
        starts.append(np.zeros(len(starts[0])))
        starts[-1][problem.factors.state_offsets[:-1] + problem.random.integers(cards)] = 1
    bounds = [problem.factors.fit_mean_field(start, TRIAL_SWEEPS, TRIAL_TOLERANCE)[0] for start in starts]
    best = int(np.argmax(bounds))
    return MeanField(widen_bounds(bounds[best], 0)[0], starts[best])


def estimate_by_mean_field(problem: Problem) -> Estimate:
    buckets = fit_mini_buckets(problem, work_per_entry=WORK_PER_ENTRY)
    marginals = search_mean_field(problem, buckets).marginals
    log_z, residual, sweep_count = problem.factors.fit_mean_field(marginals, MAX_SWEEPS, TOLERANCE)
    lower, upper = widen_bounds(log_z, 0)[0], buckets.bounds[1]
    doubt = None
    if log_z == -inf:
        log_z, doubt = upper, "it found no assignment of positive weight"
    elif upper - lower > MAX_RELIABLE_GAP:
        doubt = f"its lower bound on ln Z is {upper - lower:.3g} below the upper bound"
    diagnostics = {"converged": residual <= TOLERANCE, "residual": residual, "iteration_count": sweep_count}
    return Estimate(problem.select_targets(marginals), log_z, Report("mean-field", (lower, upper), doubt, diagnostics))
