"""The approximate `Engine`. It answers each row by one method, and publishes that method's report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.approximate.belief_propagation import estimate_by_belief_propagation
from jtree.inference.approximate.explanation import build_no_assignment_error, search_explanation
from jtree.inference.approximate.gibbs import estimate_by_gibbs, run_chains
from jtree.inference.approximate.importance_sampling import draw_samples, estimate_by_importance_sampling, run_samplers
from jtree.inference.approximate.mean_field import estimate_by_mean_field
from jtree.inference.approximate.mini_buckets import estimate_by_mini_buckets
from jtree.inference.approximate.options import ApproximationOptions
from jtree.inference.approximate.problem import Context, Problem, ProvenImpossible
from jtree.inference.approximate.reports import Estimate, Report, publish_reports
from jtree.inference.engine import Solution, allocate_solution
from jtree.inference.exact.engine import ExactEngine, create_native_model
from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.model.network import Network
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import enter_step, limit_time
from jtree.native.queries import QuerySpec

# Under a bound on table size an exact answer takes cutset conditioning, which is tried briefly before the samplers.
QUICK_WORK_LIMIT, QUICK_EFFORT = 3e8, 0.15
MAX_SCORE_WORK = 1e7
BYTES_PER_JOINT_ENTRY = 200
EXACT_REPORT = Report("exact")  # its bounds follow from the answer

ESTIMATORS: dict[str, Callable[[Problem], Estimate]] = {
    "belief-propagation": estimate_by_belief_propagation,
    "mini-bucket": estimate_by_mini_buckets,
    "importance-sampling": estimate_by_importance_sampling,
    "mean-field": estimate_by_mean_field,
    "gibbs": estimate_by_gibbs,
}


class ApproximateEngine:
    """Implements `Engine`, which documents the public methods."""

    plan_cache = None

    def __init__(self, network: Network, settings: Settings, options: ApproximationOptions) -> None:
        self.network, self._settings, self._options = network, settings, options
        quick_settings = settings
        if options.max_table_size is not None:
            quick_settings = replace(
                settings, work_limit=min(settings.work_limit, QUICK_WORK_LIMIT), effort=QUICK_EFFORT
            )
        self._quick = ExactEngine(network, quick_settings, max_table_size=options.max_table_size or inf)
        self.memory_limit, self.thread_count = self._quick.memory_limit, self._quick.thread_count
        self.queries = self._quick.queries

    def with_network(self, network: Network) -> ApproximateEngine:
        return ApproximateEngine(network, self._settings, self._options)

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None = None, pending_row_count: int | None = None
    ) -> Solution:
        properties = query.properties
        if properties.outputs_table_entries:
            return self._require_exact(lambda engine: engine.solve(query, batch, out, pending_row_count), batch)
        if properties.outputs_joint:
            self._context.require_memory(BYTES_PER_JOINT_ENTRY * query.column_count, 1)
        solution = out or allocate_solution(query, batch.row_count)
        tries_exact = self._options.method == "auto" or not properties.outputs_marginals
        with limit_time(self._settings.timeout):
            if tries_exact and _try_exact(self._quick, query, batch, solution, pending_row_count):
                publish_reports([EXACT_REPORT] * batch.row_count)
                return solution
            reports = []
            for row in range(batch.row_count):
                with enter_step(row, row + 1, batch.row_count):
                    estimate = self._solve_row(query, batch.expand_row(row), tries_exact and batch.row_count > 1)
                solution.values[row], solution.log_weights[row] = estimate.values, estimate.log_weight
                reports.append(estimate.report)
        publish_reports(reports)
        return solution

    def find_top_k(self, row: EvidenceBatch, k: int) -> Solution:
        return self._require_exact(lambda engine: engine.find_top_k(row, k), row)

    def estimate_cost(self, query: QuerySpec, observed: Sequence[int] | None) -> Cost:
        return self._thorough.estimate_cost(query, observed)

    @use_standard_float_mode
    def sample(self, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence) -> NDArray[np.int32] | None:
        with limit_time(self._settings.timeout), np.errstate(under="ignore"):
            try:
                return self._quick.sample(row, count, seeds)
            except TooLarge:
                self._context.require_memory(16.0 * count * len(row.cards), 1)
            try:
                problem = Problem(self._context, self.queries.get_marginals(None), row, np.random.default_rng(seeds))
                sampler, estimate = run_samplers(problem)
            except ProvenImpossible:
                return None
            if sampler.summary is None:
                raise build_no_assignment_error()
            samples = draw_samples(problem, sampler, count)
        publish_reports([estimate.report])
        return samples

    @cached_property
    def _thorough(self) -> ExactEngine:
        size = self._options.max_table_size
        return self._quick if size is None else ExactEngine(self.network, self._settings, max_table_size=size)

    @cached_property
    def _scorer(self) -> ExactEngine:
        """It weighs many assignments, so each gets a small share of the work."""
        settings = replace(self._settings, work_limit=MAX_SCORE_WORK)
        return ExactEngine(self.network, settings, max_table_size=self._options.table_size)

    @cached_property
    def _context(self) -> Context:
        model = create_native_model(self.network, replace(self._settings, work_limit=inf))
        return Context(self.network, model, self.queries, self._options, self.memory_limit)

    def _require_exact(self, solve: Callable[[ExactEngine], Solution], batch: EvidenceBatch) -> Solution:
        try:
            solution = solve(self._thorough)
        except TooLarge:
            raise TooLarge(
                "This query has no approximate method, and its exact answer exceeds max_table_size, memory_limit or "
                "work_limit. Marginals, joints, log_evidence, samples and explanations can be approximated."
            ) from None
        publish_reports([EXACT_REPORT] * batch.row_count)
        return solution

    @use_standard_float_mode
    def _solve_row(self, query: QuerySpec, row: EvidenceBatch, tries_exact: bool) -> Estimate:
        if tries_exact and (estimate := _solve_exactly(self._quick, query, row)):
            return estimate
        try:
            with np.errstate(under="ignore"):
                return self._approximate(Problem(self._context, query, row, np.random.default_rng(self._options.seed)))
        except ProvenImpossible:
            values = np.full(query.column_count, -1 if query.properties.outputs_states else np.nan)
            return Estimate(values, -inf, EXACT_REPORT)

    def _approximate(self, problem: Problem) -> Estimate:
        query, method = problem.query, self._options.method
        if query.properties.maximizes:
            return search_explanation(problem, self._scorer)
        if method != "auto" and query.properties.outputs_marginals:
            return ESTIMATORS[method](problem)
        sampler, estimate = run_samplers(problem)
        if not estimate.report.doubt:
            return estimate
        if self._thorough is not self._quick and (exact := _solve_exactly(self._thorough, query, problem.row)):
            return exact
        candidates = filter(None, [estimate, run_chains(problem, sampler, estimate)])
        return min(candidates, key=lambda candidate: (bool(candidate.report.doubt), candidate.expected_error))


def _try_exact(
    engine: ExactEngine, query: QuerySpec, batch: EvidenceBatch, out: Solution, pending_row_count: int | None = None
) -> bool:
    try:
        engine.solve(query, batch, out, pending_row_count)
    except TooLarge:
        return False
    return True


def _solve_exactly(engine: ExactEngine, query: QuerySpec, row: EvidenceBatch) -> Estimate | None:
    solution = allocate_solution(query, 1)
    if not _try_exact(engine, query, row, solution):
        return None
    return Estimate(solution.values[0], float(solution.log_weights[0]), EXACT_REPORT)
