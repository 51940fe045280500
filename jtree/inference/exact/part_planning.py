"""The search for elimination orders for one large row and its parts.

Parts with the same cutset variables share one search. Each is still compiled from that order with its own states as
constants, so zeros prune it. Where the parts are expected to exceed the work limit, all searches draw on one small
budget until a part fits, so a refusal is quick.
"""

from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.jobs import check_deadline
from jtree.native.plans import NativeModel, PlanStatistics
from jtree.native.queries import QuerySpec

# Budgets are at effort 1, and the compiler spends less on a small row.
QUICK_SEARCH_NS = 2e8  # for the first attempt at a row
MAX_QUICK_RUN_NS = 2e9  # a row that runs for longer is worth the full search
FEASIBILITY_SEARCH_NS = 3.5e8  # for all later searches until a part fits
SEARCH_SHARE_PER_SPLIT = 1 / 8  # of what remains of that
MAX_SEARCH_GAIN = 4  # a longer search is not expected to divide the work by more
MAX_SHARED_WORK_RATIO = 1.25  # a part that takes more with the order of another has other zeros, and is searched
# With the full search, dividing the memory of a grid by r multiplies its work by about r to this power. Graphs without
# small separators lose less, and need no long search for that.
WORK_GROWTH_EXPONENT = 0.6

type Cutset = tuple[int, ...]


class PartialResult(NamedTuple):
    """The result for some states of the cutset variables."""

    values: NDArray[Any]
    log_weight: float
    log_joints: NDArray[np.float64] = np.empty(0)  # of each row of `values`, for the k best


type Attempt = tuple[PartialResult | None, PlanStatistics]  # without a result if the row was not solved


@dataclass
class PartPlanner:
    """Solves a row, or the parts of one row, without splitting them."""

    model: NativeModel
    query: QuerySpec
    output_row_count: int = 1
    seed: int = 0
    _remaining_search_ns: float = FEASIBILITY_SEARCH_NS
    _best_by_cutset: dict[Cutset, PlanStatistics] = field(default_factory=dict)

    def solve_whole(self, row: EvidenceBatch, work_limit: float, statistics: PlanStatistics | None = None) -> Attempt:
        """`statistics` are those of the quick attempt, if the caller has made it."""
        if statistics is None:
            result, statistics = self.run(row, work_limit, cost_bound_ns=MAX_QUICK_RUN_NS)
            if result is not None:
                return result, statistics
        memory_ratio = max(statistics.bytes / self.model.memory_limit, 1)
        if statistics.too_large and statistics.multiply_adds * memory_ratio**WORK_GROWTH_EXPONENT <= work_limit:
            self._remaining_search_ns = inf
            return (None, statistics) if statistics.within_budget else self.run(row, work_limit, search_budget_ns=inf)
        return self._refine_and_run(row, work_limit, statistics)

    def solve_part(self, part: EvidenceBatch, cutset: Cutset, parent: PlanStatistics, work_limit: float) -> Attempt:
        """Solve a part in which `cutset` is observed. `parent` describes what was split to get it."""
        if (shared := self._best_by_cutset.get(cutset)) is not None:
            shared_limit = min(work_limit, MAX_SHARED_WORK_RATIO * shared.multiply_adds)
            result, statistics = self.run(part, shared_limit, order=shared.order)
            if result is not None or (shared.too_large and statistics.multiply_adds <= shared_limit):
                return result, statistics
        if self._remaining_search_ns == inf:
            result, statistics = self.run(part, work_limit, search_budget_ns=inf)
        else:
            budget_ns = self._take_search_budget(SEARCH_SHARE_PER_SPLIT)
            statistics = self.estimate(part, work_limit, search_budget_ns=budget_ns, initial_order=parent.order)
            result, statistics = self._refine_and_run(part, work_limit, statistics)
        if statistics.order is not None:
            self._best_by_cutset[cutset] = statistics
        return result, statistics

    def estimate(self, row: EvidenceBatch, work_limit: float, **options: Any) -> PlanStatistics:
        """Compile as `run` does, without running."""
        return self.run(row, work_limit, cost_bound_ns=0, **options)[1]

    def run(
        self,
        row: EvidenceBatch,
        work_limit: float,
        *,
        cost_bound_ns: float = inf,
        search_budget_ns: float = QUICK_SEARCH_NS,
        order: NDArray[np.int32] | None = None,
        initial_order: NDArray[np.int32] | None = None,
    ) -> Attempt:
        """Compile `row` once, and solve it if it is within the limits and below `cost_bound_ns`."""
        check_deadline()
        values, log_weights = self.query.allocate_values(self.output_row_count), np.empty(1)
        log_ratios = np.full(self.output_row_count if self.query.properties.enumerates else 0, -np.inf)
        statistics = self.model.run_per_row(
            self.query,
            row,
            0,
            1,
            values,
            log_weights,
            work_limit=work_limit,
            cost_bound_ns=cost_bound_ns,
            search_budget_ns=search_budget_ns,
            order=order,
            initial_order=initial_order,
            seed=self.seed,
            log_ratios=log_ratios,
        )
        if statistics.has_unsolved_rows:
            return None, statistics
        return PartialResult(values, float(log_weights[0]), log_weights[0] + log_ratios), statistics

    def _take_search_budget(self, share: float) -> float:
        budget_ns = share * self._remaining_search_ns
        self._remaining_search_ns -= budget_ns
        return budget_ns

    def _refine_and_run(self, row: EvidenceBatch, work_limit: float, best: PlanStatistics) -> Attempt:
        """Search further where that may avoid a refusal or shorten a long run, and run the best order if it fits."""

        def refine(budget_ns: float) -> PlanStatistics:
            refined = self.estimate(row, work_limit, search_budget_ns=budget_ns, initial_order=best.order)
            return _select_best(best, refined)

        if work_limit < best.multiply_adds < MAX_SEARCH_GAIN * work_limit and self._remaining_search_ns:
            best = refine(self._take_search_budget(1))
        if best.too_large:
            return None, best
        if best.order is not None:  # otherwise zeros make the row impossible, which says nothing about other parts
            self._remaining_search_ns = inf
        return self.run(row, work_limit, order=refine(inf).order)


def _select_best(*candidates: PlanStatistics) -> PlanStatistics:
    """Prefer an order that fits, then one that can be split, then the least work."""
    return min(
        candidates,
        key=lambda candidate: (
            candidate.too_large,
            candidate.too_large and candidate.cutset_variable is None,
            candidate.multiply_adds or inf,
        ),
    )
