"""Tiered compilation: which plans to compile, and when to recompile them.

1. Per-row: each row is compiled on its own, quickly, and its plan is freed.
2. Generic: one cached plan for a query takes any evidence.
3. Specialized: one cached plan serves a hot evidence pattern.

Compilation gets a bounded share of the execution cost. All costs are nanoseconds estimated from counts and never timed,
so the same calls give the same plans.
"""

import os
from dataclasses import replace
from math import inf

from jtree.errors import Timeout
from jtree.inference.exact.triangulation import CachedOrder, TriangulationCache
from jtree.native.evidence_batch import GENERAL, EvidenceBatch
from jtree.native.jobs import get_remaining_seconds, limit_time
from jtree.native.plan_cache import PlanCache, PlanCacheEntry, is_worth_batching, is_worth_specializing, make_key
from jtree.native.plans import NativeModel, PlanStatistics
from jtree.native.queries import QuerySpec

COMPILE_SHARE = 0.25  # of the execution cost
MAX_COMPILE_COST_NS, MAX_ATTEMPTS = 3e9, 64  # for one entry
FULL_SHARE_ATTEMPTS = 12  # later attempts gain less, so their share falls
PER_ROW_COMPILE_NS, PER_ROW_COMPILE_NS_PER_VARIABLE = 1e4, 1.5e3  # the estimate until rows are profiled
# Rows to profile before the per-row cost is trusted. Where their patterns differ, it can vary a thousandfold.
PROFILE_ROWS, PROFILE_ROWS_IF_GENERAL = 3, 16
COMPILE_TIMEOUT_SHARE = 0.5  # of the time that remains for a call
TIMEOUT_BACKOFF = 4  # after a compilation times out, the execution cost grows by this factor before the next
MAX_CACHED_ORDERS = 16


class TieringPolicy:
    def __init__(self, model: NativeModel, cache: PlanCache, triangulations: TriangulationCache) -> None:
        self.model, self.cache = model, cache
        self._orders = triangulations.orders
        self._generic_pattern = bytes([GENERAL]) * model.variable_count
        self._initial_compile_ns = estimate_per_row_compile_cost(model)
        # One call compiles at a time: by process id, its token. Unlike a lock, this is not held in a forked child.
        self._compile_tokens: dict[int, object] = {}

    def select_entry(self, query: QuerySpec, batch: EvidenceBatch, pending_row_count: int) -> PlanCacheEntry:
        """Return the entry that serves `batch`, whose rows are the first of `pending_row_count`."""
        is_batched = is_worth_batching(pending_row_count)
        key = make_key(query, is_batched, batch.pattern_hash)
        entry = self.cache.find(query, key)
        if entry is not None and entry.pattern == batch.pattern:
            return entry
        generic_key = make_key(query, is_batched)
        generic = self.cache.find(query, generic_key)
        if generic is None or generic.pattern is not self._generic_pattern:
            generic = self._add_entry(generic_key, query, self._generic_pattern, is_batched, self._initial_compile_ns)
        threshold_ns = generic.get_specialization_threshold()
        if (
            not is_worth_specializing(batch.partial_column_count, len(batch.pattern))
            or self.cache.update_hotness(key, pending_row_count * generic.get_row_cost()) <= threshold_ns
        ):
            return generic
        # A stream of patterns that are each hot once must still lead to a generic plan.
        generic.execution_cost_ns += threshold_ns
        self.recompile_if_due(generic, 0)
        entry = self._add_entry(key, query, batch.pattern, is_batched, generic.per_row_compile_ns)
        entry.plan = generic.plan
        return entry

    def recompile_if_due(self, entry: PlanCacheEntry, pending_row_count: int) -> None:
        """Recompile while the execution cost plus that of `pending_row_count` rows reaches the entry's threshold."""
        if not _is_due(entry, pending_row_count):
            return
        process_id, token = os.getpid(), object()
        try:
            if self._compile_tokens.setdefault(process_id, token) is not token:  # an atomic test-and-set
                return
            with limit_time(COMPILE_TIMEOUT_SHARE * get_remaining_seconds()):
                while _is_due(entry, pending_row_count):
                    self._update_threshold(entry, self._compile(entry))
                    if _is_profiling(entry):
                        break
        except Timeout:  # the rows can still run on the current plan
            entry.recompile_threshold_ns = TIMEOUT_BACKOFF * _estimate_execution_cost(entry, pending_row_count)
        finally:
            if self._compile_tokens.get(process_id) is token:
                del self._compile_tokens[process_id]

    def _compile(self, entry: PlanCacheEntry) -> PlanStatistics:
        """Try for a cheaper plan, from a cached elimination order if that already covers this attempt."""
        order_key = entry.query.signature, entry.pattern, entry.is_batched
        cached = self._orders.get(order_key)
        order = cached.order if cached is not None and entry.attempt_count < cached.attempt_count else None
        plan, statistics = self.model.compile_plan(
            entry.query,
            entry.pattern,
            is_batched=entry.is_batched,
            budget_ns=entry.compile_budget_ns,
            seed=entry.attempt_count,
            cost_bound_ns=_get_cost_bound(entry),
            order=order,
        )
        if plan is not None and plan.bytes <= self.cache.max_bytes:
            entry.plan = plan
            self.cache.evict()
        if order is None and plan is not None:
            if len(self._orders) >= MAX_CACHED_ORDERS:
                self._orders.clear()
            self._orders[order_key] = CachedOrder(plan.order, statistics.widest_clique_size, entry.attempt_count + 1)
        elif order is None and cached is not None:
            self._orders[order_key] = replace(cached, attempt_count=entry.attempt_count + 1)
        elif cached is not None and statistics.widest_clique_size > 2 * cached.widest_clique_size:
            self._orders.pop(order_key, None)  # that order relied on zeros which these tables lack
        return statistics

    def _update_threshold(self, entry: PlanCacheEntry, statistics: PlanStatistics) -> None:
        """Set the budget of the next attempt, and the execution cost that pays for it."""
        entry.attempt_count += 1
        entry.compile_cost_ns += statistics.compile_cost_ns
        if entry.plan is None and not _is_profiling(entry) and statistics.run_cost_ns > 30 * entry.per_row_cost_ns:
            # Only a far better plan could beat per-row compilation.
            entry.compile_budget_ns = max(statistics.compile_cost_ns, 10 * entry.compile_budget_ns)
        else:
            entry.compile_budget_ns = compute_next_budget(entry.compile_budget_ns, statistics)
        total_ns = entry.compile_cost_ns + entry.compile_budget_ns
        share = COMPILE_SHARE * min(1.0, FULL_SHARE_ATTEMPTS / entry.attempt_count)
        may_continue = total_ns < MAX_COMPILE_COST_NS and entry.attempt_count < MAX_ATTEMPTS
        entry.recompile_threshold_ns = total_ns / share if may_continue else inf

    def _add_entry(
        self, key: int, query: QuerySpec, pattern: bytes, is_batched: bool, per_row_compile_ns: float
    ) -> PlanCacheEntry:
        entry = PlanCacheEntry(query, pattern, is_batched, per_row_compile_ns)
        entry.compile_budget_ns = 2 * per_row_compile_ns
        entry.recompile_threshold_ns = per_row_compile_ns / COMPILE_SHARE
        self.cache.insert(key, entry)
        return entry


def estimate_per_row_compile_cost(model: NativeModel) -> float:
    return PER_ROW_COMPILE_NS + PER_ROW_COMPILE_NS_PER_VARIABLE * model.variable_count


def compute_next_budget(budget_ns: float, statistics: PlanStatistics) -> float:
    """Return the budget of the attempt that follows one with this budget and these statistics."""
    return max(statistics.compile_cost_ns, budget_ns if statistics.within_budget else 3 * budget_ns)


def _estimate_execution_cost(entry: PlanCacheEntry, pending_row_count: int) -> float:
    return entry.execution_cost_ns + pending_row_count * entry.get_row_cost()


def _is_due(entry: PlanCacheEntry, pending_row_count: int) -> bool:
    return _estimate_execution_cost(entry, pending_row_count) >= entry.recompile_threshold_ns


def _is_profiling(entry: PlanCacheEntry) -> bool:
    """Test whether too few rows have run per row to tell what that costs."""
    if entry.plan is not None:
        return False
    return entry.per_row_count < (PROFILE_ROWS_IF_GENERAL if GENERAL in entry.pattern else PROFILE_ROWS)


def _get_cost_bound(entry: PlanCacheEntry) -> float:
    """Return the row cost that a new plan must beat. While profiling, only the per-row compilation counts."""
    return entry.per_row_compile_ns if _is_profiling(entry) else entry.get_row_cost()
