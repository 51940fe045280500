"""Cutset conditioning trades time for memory: a row that does not fit is split on a variable until its parts do."""

from collections.abc import Callable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.engine import Solution
from jtree.inference.exact.part_planning import Cutset, PartialResult, PartPlanner
from jtree.inference.results import Targets
from jtree.model.layout import Layout
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import enter_step
from jtree.native.plans import NativeModel, PlanStatistics
from jtree.native.queries import QuerySpec, Task
from jtree.support.messages import format_bytes

# The time to compile one part, in multiply-adds.
COMPILE_WORK, COMPILE_WORK_PER_VARIABLE = 1e5, 2e3


type Merge = Callable[[PartialResult, PartialResult, int], PartialResult]  # the last is the cutset variable


class _WorkLimitExceeded(Exception):
    """The parts of a row would exceed its share of the work limit."""


@dataclass(frozen=True)
class _Job:
    planner: PartPlanner
    merge: Merge  # of two parts that are both possible

    @property
    def query(self) -> QuerySpec:
        return self.planner.query


@dataclass(frozen=True)
class Conditioner:
    """Solves single rows, each with a column for every variable."""

    model: NativeModel
    layout: Layout
    is_directed: bool
    memory_limit: int
    work_limit: float

    def solve(
        self, query: QuerySpec, row: EvidenceBatch, statistics: PlanStatistics | None
    ) -> tuple[NDArray[Any], float]:
        """Return the values and the log weight of a row that the quick attempt left unsolved, with `statistics`."""

        def keep_best(left: PartialResult, right: PartialResult, cutset_variable: int) -> PartialResult:
            if cutset_variable in query.targets.indices:
                return right if right.log_weight > left.log_weight else left
            return PartialResult(left.values, float(np.logaddexp(left.log_weight, right.log_weight)))

        job = _Job(PartPlanner(self.model, query), keep_best if query.properties.maximizes else _average)
        result = self._solve_job(job, row, statistics)
        return result.values[0], result.log_weight

    def find_top_k(self, query: QuerySpec, row: EvidenceBatch, k: int) -> Solution:
        def merge_rankings(left: PartialResult, right: PartialResult, _cutset_variable: int) -> PartialResult:
            log_joints = np.concatenate([left.log_joints, right.log_joints])
            best = np.argsort(-log_joints, kind="stable")[:k]
            values = np.concatenate([left.values, right.values])[best]
            return PartialResult(values, log_joints[best[0]], log_joints[best])

        result = self._solve_job(_Job(PartPlanner(self.model, query, k), merge_rankings), row, None)
        possible_count = np.count_nonzero(result.log_joints > -np.inf)
        return Solution(result.values[:possible_count], result.log_joints[:possible_count])

    def sample(
        self, query: QuerySpec, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence
    ) -> NDArray[np.int32] | None:
        def mix_samples(left: PartialResult, right: PartialResult, _cutset_variable: int) -> PartialResult:
            log_total = float(np.logaddexp(left.log_weight, right.log_weight))
            takes_right = np.random.default_rng(seeds.spawn(1)[0]).random(count) < np.exp(right.log_weight - log_total)
            left.values[takes_right] = right.values[takes_right]
            return PartialResult(left.values, log_total)

        job = _Job(PartPlanner(self.model, query, count, int(seeds.generate_state(1, np.uint64)[0])), mix_samples)
        result = self._solve_job(job, row, None)
        return result.values if result.log_weight > -np.inf else None

    @use_standard_float_mode
    def _solve_job(self, job: _Job, row: EvidenceBatch, statistics: PlanStatistics | None) -> PartialResult:
        result, statistics = job.planner.solve_whole(row, self.work_limit, statistics)
        if result is not None:
            return result
        try:
            return self._split_targets(job, row, statistics) or self._split_states(
                job, row, (), statistics, self.work_limit
            )
        except _WorkLimitExceeded:
            raise self._build_too_large_error(job, statistics) from None

    def _split_targets(self, job: _Job, row: EvidenceBatch, statistics: PlanStatistics) -> PartialResult | None:
        """Solve a few targets at a time, if it is the targets together and not the evidence that make the row large."""
        all_targets = job.query.targets.indices
        if not self.is_directed or not job.query.properties.outputs_marginals or len(all_targets) < 2:
            return None
        work_per_target = self.work_limit / len(all_targets)

        def create_planner(targets: tuple[int, ...]) -> PartPlanner:
            # These one-off queries would flush the query cache.
            query = QuerySpec(self.layout, Task.MARGINALS, Targets(self.layout.variables, targets))
            return PartPlanner(self.model, query)

        evidence_limit = min(work_per_target, statistics.multiply_adds / len(all_targets))
        evidence_planner = create_planner(())
        evidence_statistics = evidence_planner.estimate(row, evidence_limit)
        if evidence_statistics.too_large:
            return None
        # The deepest target is the likeliest to exceed its share, which is best known before the others are solved.
        if statistics.multiply_adds > work_per_target or statistics.aborted:
            deepest = max(all_targets, key=_compute_depths(self.layout).__getitem__)
            if create_planner((deepest,)).estimate(row, work_per_target).multiply_adds > work_per_target:
                return None
        evidence_result, _ = evidence_planner.run(row, work_per_target, order=evidence_statistics.order)
        if evidence_result is None:
            return None
        # Targets stay together only while that is about as cheap as a plan for each.
        shared_work_per_target = min(work_per_target, COMPILE_WORK + 3 * evidence_statistics.multiply_adds)

        def solve_targets(start: int, stop: int) -> NDArray[Any]:
            planner, count = create_planner(all_targets[start:stop]), stop - start
            with enter_step(start, stop, len(all_targets)):
                if count == 1:
                    result, target_statistics = planner.solve_whole(row, work_per_target)
                    target_job = _Job(planner, _average)
                    result = result or self._split_states(target_job, row, (), target_statistics, work_per_target)
                else:
                    result, _ = planner.run(row, shared_work_per_target * count)
            if result is not None:
                return result.values
            return np.hstack([solve_targets(start, start + count // 2), solve_targets(start + count // 2, stop)])

        return PartialResult(solve_targets(0, len(all_targets)), evidence_result.log_weight)

    def _split_states(
        self, job: _Job, row: EvidenceBatch, cutset: Cutset, statistics: PlanStatistics, work_limit: float
    ) -> PartialResult:
        """Each state gets an equal share of `work_limit`, so an infeasible row fails on the first descent."""
        variable = statistics.cutset_variable
        if variable is None or statistics.multiply_adds > work_limit:
            raise _WorkLimitExceeded
        card = int(row.cards[variable])
        if card * (COMPILE_WORK + COMPILE_WORK_PER_VARIABLE * len(row.cards)) > work_limit:
            raise _WorkLimitExceeded
        merged, cutset = None, (*cutset, variable)
        for state in range(card):
            codes = row.codes.copy()
            codes[0, variable] = state
            part = EvidenceBatch(row.cards, codes, None, row.likelihoods)
            with enter_step(state, state + 1, card):
                result, part_statistics = job.planner.solve_part(part, cutset, statistics, work_limit / card)
                result = result or self._split_states(job, part, cutset, part_statistics, work_limit / card)
            if job.query.properties.differentiates and not np.isfinite(result.values).all():
                raise _WorkLimitExceeded  # a part of negligible weight still has derivatives, which would be lost
            if merged is None or merged.log_weight == -np.inf:
                merged = result
            elif result.log_weight > -np.inf:
                merged = job.merge(merged, result, variable)
        assert merged is not None
        return merged

    def _build_too_large_error(self, job: _Job, statistics: PlanStatistics) -> TooLarge:
        memory_limit, work_limit = format_bytes(self.memory_limit), f"{self.work_limit:.3g}"
        if statistics.multiply_adds > self.work_limit:
            cause = (
                f"This needs at least {statistics.multiply_adds:.3g} multiply-adds, and the work limit is {work_limit}."
            )
        elif statistics.cutset_variable is None or job.query.properties.differentiates:
            cause = f"Compiling and running this needs more than the memory limit of {memory_limit}."
        else:
            cause = (
                f"This needs {format_bytes(statistics.bytes)} of tables, and the memory limit is {memory_limit}. "
                f"In parts it would exceed the work limit of {work_limit} multiply-adds."
            )
        return TooLarge(
            f"{cause}{self._describe_widest_clique(statistics)} Observe some of its variables, ask for fewer targets, "
            "or compile with a higher effort, memory_limit or work_limit. For an approximate answer, use "
            "compile_approximate."
        )

    def _describe_widest_clique(self, statistics: PlanStatistics) -> str:
        if not (rank := statistics.widest_clique_rank):
            return ""
        names = self.layout.variables.get_names(statistics.widest_clique_variables)
        subject = "The search stopped at a widest clique of" if statistics.aborted else "The widest clique has"
        members = ", ".join(names) + (" and others" if rank > len(names) else "")
        return f" {subject} {rank} variables and {statistics.widest_clique_size:.3g} entries: {members}."


def _compute_depths(layout: Layout) -> dict[int, int]:
    """Return the length of the longest path to each variable of a Bayesian network."""
    parents = {scope[-1]: scope[:-1] for scope in layout.scopes}
    depths: dict[int, int] = {}
    for variable in TopologicalSorter(parents).static_order():
        depths[variable] = max((depths[parent] + 1 for parent in parents[variable]), default=0)
    return depths


def _average(left: PartialResult, right: PartialResult, _cutset_variable: int) -> PartialResult:
    log_total = float(np.logaddexp(left.log_weight, right.log_weight))
    values = np.exp(left.log_weight - log_total) * left.values + np.exp(right.log_weight - log_total) * right.values
    return PartialResult(values, log_total)
