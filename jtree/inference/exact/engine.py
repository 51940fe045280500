"""The exact `Engine`. It runs each row on a cached plan, on a plan of its own, or by cutset conditioning."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.engine import Solution, allocate_solution
from jtree.inference.exact.conditioning import Conditioner
from jtree.inference.exact.grouping import group_rows, is_worth_grouping
from jtree.inference.exact.part_planning import MAX_QUICK_RUN_NS, QUICK_SEARCH_NS, PartPlanner
from jtree.inference.exact.tiering import TieringPolicy
from jtree.inference.exact.triangulation import TriangulationCache, get_heuristic_index, get_triangulation_cache
from jtree.inference.results import Targets
from jtree.inference.settings import Settings, get_instruction_set_index, resolve_limits
from jtree.inference.solver import Cost
from jtree.model.bayesian import BayesianNetwork
from jtree.model.network import Network
from jtree.native.evidence_batch import GENERAL, OBSERVED, UNOBSERVED, EvidenceBatch
from jtree.native.jobs import enter_step, limit_time
from jtree.native.plan_cache import PlanCache, PlanCacheEntry
from jtree.native.plans import Backend, NativeModel, Plan, PlanStatistics
from jtree.native.queries import QueryCache, QuerySpec, Task
from jtree.support.chunking import iter_chunks
from jtree.support.messages import format_bytes

# Shares of the memory limit. The rest is left for compilation and for the allocator's slack.
WORKSPACE_SHARE, CACHE_SHARE = 0.7, 0.125
MAX_CACHE_ENTRIES = 1024
MAX_RESULT_BYTES = 2**36
JOINT_BYTES_PER_ENTRY = 48  # the result, and its copies in the workspace
GROUP_CHUNK_CELLS = 1 << 20  # of a group's results, which are copied to their rows
COST_SEARCH_BUDGET_NS, BRIEF_SEARCH_NS = 4e8, 3e7

type PolicyFactory = Callable[[NativeModel, PlanCache, TriangulationCache], TieringPolicy]


def create_native_model(network: Network, settings: Settings, max_table_size: float = inf) -> NativeModel:
    memory_limit, work_limit, thread_count = resolve_limits(settings)
    return NativeModel(
        network.layout,
        network.flat_values,
        isinstance(network, BayesianNetwork),
        instruction_set=get_instruction_set_index(),
        thread_count=thread_count,
        memory_limit=WORKSPACE_SHARE * memory_limit,
        work_limit=work_limit,
        heuristic=get_heuristic_index(settings),
        effort=settings.effort,
        order=settings.order,
        timeout=settings.timeout,
        max_table_size=max_table_size,
    )


class ExactEngine:
    """Implements `Engine`, which documents the public methods."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        create_policy: PolicyFactory = TieringPolicy,
        max_table_size: float = inf,
    ) -> None:
        self.network, self._settings, self._create_policy = network, settings, create_policy
        self._max_table_size = max_table_size
        self.memory_limit, _, self.thread_count = resolve_limits(settings)
        self.queries = QueryCache(network.layout, Targets)
        self.plan_cache = PlanCache(CACHE_SHARE * self.memory_limit, MAX_CACHE_ENTRIES)
        is_directed = isinstance(network, BayesianNetwork)
        self._model = create_native_model(network, settings, max_table_size)
        self._policy = create_policy(self._model, self.plan_cache, get_triangulation_cache(network.layout, settings))
        self._conditioner = Conditioner(
            self._model, network.layout, is_directed, self.memory_limit, settings.work_limit
        )

    def with_network(self, network: Network) -> ExactEngine:
        return ExactEngine(network, self._settings, self._create_policy, self._max_table_size)

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None = None, pending_row_count: int | None = None
    ) -> Solution:
        if query.properties.outputs_joint:
            self._require_result_memory("The joint table", JOINT_BYTES_PER_ENTRY * query.column_count)
        if out is None:
            out = allocate_solution(query, batch.row_count)
        with limit_time(self._settings.timeout):
            self._solve_rows(query, batch, out, pending_row_count or batch.row_count, may_group=True)
        return out

    def find_top_k(self, row: EvidenceBatch, k: int) -> Solution:
        assignment_count = 1
        for card in row.cards[row.codes[0] < 0].tolist():
            assignment_count = min(assignment_count * card, k)
        byte_count = assignment_count * (16 * len(row.cards) + 64)
        self._require_result_memory(f"A list of {assignment_count:,} assignments", byte_count)
        with limit_time(self._settings.timeout):
            return self._conditioner.find_top_k(self.queries.get_for_all(Task.TOP_K), row, assignment_count)

    def sample(self, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence) -> NDArray[np.int32] | None:
        with limit_time(self._settings.timeout):
            return self._conditioner.sample(self.queries.get_for_all(Task.SAMPLE), row, count, seeds)

    def estimate_cost(self, query: QuerySpec, observed: Sequence[int] | None) -> Cost:
        pattern = np.full(self._model.variable_count, GENERAL if observed is None else UNOBSERVED, np.uint8)
        pattern[list(observed or ())] = OBSERVED
        _, statistics = self._model.compile_plan(
            query, pattern.tobytes(), is_batched=False, budget_ns=COST_SEARCH_BUDGET_NS, backend=Backend.ESTIMATE_ONLY
        )
        if not statistics.total_multiply_adds:
            raise TooLarge(
                f"Estimating the cost needs more than the memory limit of {format_bytes(self.memory_limit)}. "
                "Compile with a higher memory_limit."
            )
        return Cost(int(min(statistics.total_multiply_adds, 1e300)), int(min(statistics.total_bytes, 1e300)))

    def estimate_row_work(self, query: QuerySpec, row: EvidenceBatch) -> float:
        """Return the multiply-adds of a plan for this row alone, after a brief search, or inf if that gave up."""
        statistics = PartPlanner(self._model, query).estimate(row, inf, search_budget_ns=BRIEF_SEARCH_NS)
        return inf if statistics.aborted else statistics.multiply_adds

    def _solve_rows(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution, pending_row_count: int, may_group: bool
    ) -> None:
        entry = self._policy.select_entry(query, batch, pending_row_count)
        start = 0
        while start < batch.row_count:
            self._policy.recompile_if_due(entry, pending_row_count - start)
            plan = entry.plan
            is_cost_known = plan is not None or entry.per_row_count > 0
            if may_group and is_cost_known and is_worth_grouping(batch, start, entry.get_row_cost()):
                may_group = False
                if groups := group_rows(batch, start):
                    for group in groups:
                        with enter_step(start, start + len(group), batch.row_count):
                            self._solve_group(query, batch, group, out, pending_row_count / batch.row_count)
                        start += len(group)
                    return
            if plan is not None and self._run_cached_plan(entry, plan, batch, start, out):
                return
            start = self._run_per_row(entry, batch, start, out)

    def _run_cached_plan(
        self, entry: PlanCacheEntry, plan: Plan, batch: EvidenceBatch, start: int, out: Solution
    ) -> bool:
        """Solve all rows from `start` on. If that exceeds the memory limit, retire the plan and return False."""
        # A run that fails midway must not leave partial sums.
        values = np.zeros_like(out.values) if entry.query.properties.sums_over_rows else out.values
        with enter_step(start, batch.row_count, batch.row_count):
            fits = plan.run(entry.query, batch, start, batch.row_count, values, out.log_weights)
        if not fits:
            entry.plan = None
            entry.recompile_threshold_ns = np.inf
            return False
        if values is not out.values:
            out.values[...] += values
        entry.execution_cost_ns += (batch.row_count - start) * plan.row_cost_ns
        return True

    def _run_per_row(self, entry: PlanCacheEntry, batch: EvidenceBatch, start: int, out: Solution) -> int:
        """Solve some rows from `start` on, and return the next. Their number doubles, so the policy runs rarely."""
        query = entry.query
        stop = min(start + max(self.thread_count, entry.per_row_count), batch.row_count)
        with enter_step(start, stop, batch.row_count):
            statistics = self._model.run_per_row(
                query,
                batch,
                start,
                stop,
                *out,
                row_cost_ns=entry.per_row_cost_ns,
                cost_bound_ns=MAX_QUICK_RUN_NS,
                search_budget_ns=QUICK_SEARCH_NS,
            )
        if statistics.has_unsolved_rows:
            rows = (start + np.flatnonzero(np.isnan(out.log_weights[start:stop]))).tolist()
            self._solve_large_rows(query, batch, rows, out, statistics if stop - start == 1 else None)
        # A row that is refused must not count, or its cost would pay for seconds of planning in the next call.
        entry.record_per_row_run(stop - start, statistics.run_cost_ns, statistics.compile_cost_ns)
        return stop

    def _solve_large_rows(
        self, query: QuerySpec, batch: EvidenceBatch, rows: list[int], out: Solution, statistics: PlanStatistics | None
    ) -> None:
        for row in rows:
            with enter_step(row, row + 1, batch.row_count):
                values, out.log_weights[row] = self._conditioner.solve(query, batch.expand_row(row), statistics)
            if query.properties.sums_over_rows:
                out.values[...] += values * (1.0 if batch.row_weights is None else batch.row_weights[row])
            else:
                out.values[row] = values

    def _solve_group(
        self, query: QuerySpec, batch: EvidenceBatch, group: NDArray[np.intp], out: Solution, batch_count: float
    ) -> None:
        """Solve the rows in `group`. `batch_count` batches like this one are pending."""
        pending_row_count = int(batch_count * len(group))
        sums_over_rows = query.properties.sums_over_rows
        chunks = iter_chunks(len(group), query.column_count + 1, GROUP_CHUNK_CELLS, multiple=32)
        for chunk in [slice(0, len(group))] if sums_over_rows else chunks:
            rows = group[chunk]
            part = Solution(out.values, np.empty(len(rows))) if sums_over_rows else allocate_solution(query, len(rows))
            with enter_step(chunk.start, chunk.stop, len(group)):
                self._solve_rows(query, batch.select_rows(rows), part, pending_row_count - chunk.start, may_group=False)
            out.log_weights[rows] = part.log_weights
            if not sums_over_rows:
                out.values[rows] = part.values

    def _require_result_memory(self, description: str, byte_count: int) -> None:
        if byte_count > min(WORKSPACE_SHARE * self.memory_limit, MAX_RESULT_BYTES):
            raise TooLarge(
                f"{description} needs at least {format_bytes(min(byte_count, 10**300) / WORKSPACE_SHARE)}, and the "
                f"memory limit is {format_bytes(self.memory_limit)}. Ask for less, or raise memory_limit."
            )
