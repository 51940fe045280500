"""Damped belief propagation over clusters. With the smallest clusters it is plain loopy belief propagation."""

from math import inf

from jtree.inference.approximate.mini_buckets import build_whole_propagation, explain_doubt, fit_mini_buckets
from jtree.inference.approximate.problem import Problem
from jtree.inference.approximate.reports import Estimate, Report
from jtree.native.approximation import Propagation

WORK_PER_ENTRY = 40  # lower than for mini-buckets, since it takes many more passes
MAX_ITERATIONS = 100
TOLERANCE = 1e-5  # on the change of any probability
SKIP_TOLERANCE, MIN_SKIP_TOLERANCE = 0.03, 1e-6  # the first is relative to the residual
DAMPINGS = (0.0, 0.3, 0.5, 0.7)  # the next is taken when the residual stops falling
STALLED_ITERATIONS = 12


def estimate_by_belief_propagation(problem: Problem) -> Estimate:
    buckets = fit_mini_buckets(problem, work_per_entry=WORK_PER_ENTRY, max_passes=1)
    has_barren = len(problem.factors.barren_vertices) > 0
    propagation = build_whole_propagation(problem, WORK_PER_ENTRY) if has_barren else buckets.propagation
    propagation.reset(False)
    iteration_count, residual = _iterate(propagation)
    propagation.distribute(True)
    lower, upper = buckets.bounds
    log_z = min(max(propagation.estimate_log_z(), lower), upper)
    diagnostics = {
        "converged": residual <= TOLERANCE,
        "residual": residual,
        "iteration_count": iteration_count,
        "table_size": propagation.graph.largest_size,
    }
    doubt = explain_doubt(propagation)
    if residual > TOLERANCE:
        doubt = f"it did not converge in {MAX_ITERATIONS} iterations, and the residual is {residual:.2g}"
    report = Report("belief-propagation", buckets.bounds, doubt, diagnostics)
    return Estimate(problem.select_targets(propagation.copy_marginals()), log_z, report)


def _iterate(propagation: Propagation) -> tuple[int, float]:
    """Return the number of iterations and the residual. Settled regions are skipped, except in the last iteration."""
    stall_count, skip_tolerance, best_residual = 0, 0.0, inf
    for iteration in range(1, MAX_ITERATIONS + 1):
        propagation.collect(DAMPINGS[min(stall_count // STALLED_ITERATIONS, len(DAMPINGS) - 1)], skip_tolerance)
        residual = propagation.distribute(False)
        if residual <= TOLERANCE and not skip_tolerance:
            break
        stall_count += residual >= best_residual
        best_residual = min(best_residual, residual)
        is_last = residual <= TOLERANCE or iteration == MAX_ITERATIONS - 1
        skip_tolerance = 0 if is_last else max(SKIP_TOLERANCE * residual, MIN_SKIP_TOLERANCE)
    return iteration, residual
