"""An engine for one query, which compiles all its plans when it is built and none afterwards."""

from collections.abc import Mapping
from functools import partial
from math import inf
from typing import Any

import numpy as np

from jtree.errors import EvidenceError, TooLarge
from jtree.inference.engine import Solution
from jtree.inference.exact.engine import CACHE_SHARE, WORKSPACE_SHARE, ExactEngine
from jtree.inference.exact.plan_search import CompiledPlan, PlanSearch, SearchOutcome
from jtree.inference.exact.tiering import MAX_COMPILE_COST_NS
from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.model.network import Network
from jtree.model.variables import Names
from jtree.native.evidence_batch import GENERAL, OBSERVED, UNOBSERVED, EvidenceBatch
from jtree.native.jobs import limit_time
from jtree.native.plan_cache import FixedPlanCache
from jtree.native.queries import QuerySpec
from jtree.support.messages import format_bytes, format_list

# By the name in a pickle: (is_partial, is_batched). In a partial row, an observed variable is missing or has a
# likelihood. The plans for single rows come first, since they can also run batches if memory is short.
PLAN_KINDS = {
    "single": (False, False),
    "partial_single": (True, False),
    "batch": (False, True),
    "partial_batch": (True, True),
}
PARTIAL_SEARCH_SHARE = 0.25  # of the full search, since partial rows are the exception
TOTAL_PLAN_BYTES_RATIO = 2  # of the limit on one plan

type StoredOutcomes = Mapping[str, Mapping[str, Any] | None]  # by kind: a `SearchOutcome`, or None if no plan fits


class PreparedEngine(ExactEngine):
    """Solves the marginals of `targets`, for evidence on `observed` or for None on any variables."""

    plan_cache: FixedPlanCache

    def __init__(
        self,
        network: Network,
        settings: Settings,
        observed: Names | None,
        targets: Names | None,
        outcomes: StoredOutcomes,
    ) -> None:
        super().__init__(network, settings)
        variables = network.variable_index
        self.query = self.queries.get_marginals(targets)
        self.targets: tuple[str, ...] = self.query.targets.names
        self.observed = None if observed is None else variables.get_names(variables.get_indices(observed))
        pattern = np.full(len(variables), GENERAL if observed is None else UNOBSERVED, np.uint8)
        pattern[list(variables.get_indices(self.observed or ()))] = OBSERVED
        self._pattern = pattern.tobytes()
        self._is_observed, self._is_unobserved = pattern == OBSERVED, pattern == UNOBSERVED
        self._plans: dict[tuple[bool, bool], CompiledPlan] = {}
        # The timeout bounds a search as a whole. Loading has none, since it must succeed on a slower machine too.
        timeout, self._model.timeout = self._model.timeout, inf
        with limit_time(None if outcomes else settings.timeout):
            self.outcomes = {name: self._add_plan(name, outcomes) for name in PLAN_KINDS}
        self._model.timeout = timeout
        optional_plans = [self._plans[kind].plan if kind in self._plans else None for kind in PLAN_KINDS.values()][1:]
        self.plan_cache = FixedPlanCache(self.query, self._pattern, self._plans[False, False].plan, *optional_plans)

    def get_cost(self) -> Cost:
        """Return the work of one complete row, and the memory of all plans and the largest workspace."""
        workspace_bytes = max(item.statistics.bytes - item.plan.bytes for item in self._plans.values())
        multiply_adds = self._plans[False, False].statistics.total_multiply_adds
        return Cost(int(multiply_adds), int(self._count_plan_bytes() + max(workspace_bytes, 0)))

    def _count_plan_bytes(self) -> int:
        return sum(item.plan.bytes for item in self._plans.values())

    def _add_plan(self, name: str, outcomes: StoredOutcomes) -> Mapping[str, Any] | None:
        """Compile the plan of this kind, from its stored outcome if that still serves, and return the outcome."""
        is_partial, is_batched = kind = PLAN_KINDS[name]
        stored = outcomes.get(name)
        if (is_partial and not self.observed) or (is_batched and (is_partial, False) not in self._plans):
            return None
        if stored is None and name in outcomes:
            return None
        pattern = self._pattern.replace(bytes([OBSERVED]), bytes([GENERAL])) if is_partial else self._pattern
        max_bytes = CACHE_SHARE * self.memory_limit
        max_bytes = min(max_bytes, TOTAL_PLAN_BYTES_RATIO * max_bytes - self._count_plan_bytes())
        search = PlanSearch(self._model, self.query, pattern, is_batched, max_bytes)
        if stored is None or not search.restore_plan(SearchOutcome(**stored)):
            statistics = search.search_plan(MAX_COMPILE_COST_NS * (PARTIAL_SEARCH_SHARE if is_partial else 1))
            if search.best is None and not self._plans:
                raise TooLarge(
                    f"One plan for {'any evidence' if self.observed is None else 'these observed variables'} needs "
                    f"about {max(statistics.multiply_adds, statistics.total_multiply_adds):.2g} multiply-adds and "
                    f"{format_bytes(min(statistics.bytes, 1e300))}, which is too much for {self._format_limits()}. "
                    "Name the variables that every row has in observed, ask for fewer targets, raise the limits, or "
                    "call tree.query, which plans for each row's own evidence."
                )
        if search.best is None:
            return None
        self._plans[kind] = search.best
        return search.best.outcome._asdict()

    def _solve_rows(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution, pending_row_count: int, may_group: bool
    ) -> None:
        assert query.signature == self.query.signature
        partial_variables = [] if batch.pattern == self._pattern else self._list_partial_variables(batch)
        plan = self.plan_cache.get_plan(bool(partial_variables), batch.row_count)
        if plan is None:
            names = self.network.variable_index.get_names(partial_variables)
            raise TooLarge(
                f"This prepared query needs one label for {format_list(names)} in every row, because a plan for "
                f"missing values and likelihoods is too much for {self._format_limits()}. Call tree.query for such "
                "rows, or raise the limits."
            )
        if may_group and partial_variables and self._try_split_rows(batch, out):
            return
        if not plan.run(query, batch, 0, batch.row_count, out.values, out.log_weights):
            raise TooLarge(
                f"A row's probabilities need the extended range, whose workspace is too much for "
                f"{self._format_limits()}. Call tree.query for such rows, or raise memory_limit."
            )

    def _list_partial_variables(self, batch: EvidenceBatch) -> list[int]:
        """Return the observed variables that lack a state in some row. Raise if any other variable has evidence."""
        if self.observed is None:
            return []
        pattern = np.frombuffer(batch.pattern, np.uint8)
        if unexpected := np.flatnonzero(self._is_unobserved & (pattern != UNOBSERVED)).tolist():
            raise EvidenceError(
                f"There is evidence on {format_list(self.network.variable_index.get_names(unexpected))}, but this "
                f"query was prepared for evidence on {format_list(self.observed) if self.observed else 'no variable'}. "
                "Leave that evidence out, or add the variable to observed in tree.prepare."
            )
        partial_variables: list[int] = np.flatnonzero(self._is_observed & (pattern != OBSERVED)).tolist()
        return partial_variables

    def _try_split_rows(self, batch: EvidenceBatch, out: Solution) -> bool:
        """Solve the complete and the partial rows separately, if that costs less than running all as partial."""
        is_worth_splitting = partial(self.plan_cache.is_worth_splitting, batch.row_count)
        if batch.likelihoods or not is_worth_splitting(batch.row_count - 1):
            return False
        is_complete = np.count_nonzero(batch.codes >= 0, axis=1) == np.count_nonzero(self._is_observed)
        if not is_worth_splitting(int(np.count_nonzero(is_complete))):
            return False
        for is_in_group in (is_complete, ~is_complete):
            self._solve_group(self.query, batch, np.flatnonzero(is_in_group), out, 1)
        return True

    def _format_limits(self) -> str:
        return (
            f"work_limit={self._settings.work_limit:.2g} and memory_limit={format_bytes(self.memory_limit)}, of which "
            f"a plan may take {CACHE_SHARE:.1%} and its workspace {WORKSPACE_SHARE:.0%}"
        )
