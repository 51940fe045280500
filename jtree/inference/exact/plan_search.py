"""The search for one plan at full effort, and its outcome, from which the plan is compiled again without a search."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from jtree.errors import Timeout
from jtree.inference.exact import tiering
from jtree.native.jobs import get_remaining_seconds, limit_time
from jtree.native.plans import NativeModel, Plan, PlanStatistics
from jtree.native.queries import QuerySpec

# After the order is chosen, further seeds vary only the join tree, at a fraction of the cost of a search.
REFINEMENT_ATTEMPTS, REFINEMENT_SHARE = 32, 0.3
IMPROVEMENT_TIMEOUT_SHARE = 0.4  # of the remaining time, which leaves some for the next plan
MAX_CLIQUE_GROWTH = 2  # beyond it, a stored order relied on a reduction that this compiler does not make


class SearchOutcome(NamedTuple):
    """The arguments that reproduce a plan. Pickles hold these fields by name."""

    order: tuple[int, ...] | None  # None if every row is impossible
    seed: int
    budget_ns: float
    widest_clique_size: float


class CompiledPlan(NamedTuple):
    plan: Plan
    statistics: PlanStatistics
    outcome: SearchOutcome


@dataclass
class PlanSearch:
    """Keeps the cheapest plan of at most `max_bytes` for one query and evidence pattern."""

    model: NativeModel
    query: QuerySpec
    pattern: bytes
    is_batched: bool
    max_bytes: float
    best: CompiledPlan | None = None

    def search_plan(self, max_cost_ns: float) -> PlanStatistics:
        """Find a plan, and improve it while the cost and the deadline allow. Return the statistics of the first one.

        If none fits, they are those of the last attempt.
        """
        attempts = self._iter_attempts(max_cost_ns)
        for statistics in attempts:
            if self.best is not None or statistics.aborted:
                break
        if self.best is not None:
            with suppress(Timeout), limit_time(IMPROVEMENT_TIMEOUT_SHARE * get_remaining_seconds()):
                for _ in attempts:
                    pass
                self._refine_plan(self.best.outcome, REFINEMENT_SHARE * max_cost_ns)
        return statistics

    def restore_plan(self, outcome: SearchOutcome) -> bool:
        """Compile the plan of an earlier search. Return False if that outcome does not suit this model or compiler."""
        if outcome.order is not None and sorted(outcome.order) != list(range(self.model.variable_count)):
            return False
        statistics = self._try_compile(outcome.order, outcome.seed, outcome.budget_ns)
        return self.best is not None and statistics.widest_clique_size <= MAX_CLIQUE_GROWTH * outcome.widest_clique_size

    def _iter_attempts(self, max_cost_ns: float) -> Iterator[PlanStatistics]:
        """Make the attempts that tiering makes for an entry that stays hot."""
        budget_ns = 2 * tiering.estimate_per_row_compile_cost(self.model)
        for seed in range(tiering.MAX_ATTEMPTS):
            yield (statistics := self._try_compile(None, seed, budget_ns))
            max_cost_ns -= statistics.compile_cost_ns
            budget_ns = tiering.compute_next_budget(budget_ns, statistics)
            if budget_ns >= max_cost_ns:
                break

    def _refine_plan(self, outcome: SearchOutcome, max_cost_ns: float) -> None:
        for seed in range(tiering.MAX_ATTEMPTS, tiering.MAX_ATTEMPTS + REFINEMENT_ATTEMPTS):
            max_cost_ns -= self._try_compile(outcome.order, seed, outcome.budget_ns).compile_cost_ns
            if max_cost_ns <= 0:
                break

    def _try_compile(self, order: tuple[int, ...] | None, seed: int, budget_ns: float) -> PlanStatistics:
        plan, statistics = self.model.compile_plan(
            self.query,
            self.pattern,
            is_batched=self.is_batched,
            budget_ns=budget_ns,
            seed=seed,
            cost_bound_ns=inf if self.best is None else self.best.plan.row_cost_ns,
            order=None if order is None else np.array(order, np.int32),
        )
        if plan is not None and plan.bytes <= self.max_bytes:
            if order is None and (found_order := plan.order) is not None:
                order = tuple(found_order.tolist())
            outcome = SearchOutcome(order, seed, budget_ns, statistics.widest_clique_size)
            self.best = CompiledPlan(plan, statistics, outcome)
        return statistics
