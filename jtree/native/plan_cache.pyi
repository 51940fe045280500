from typing import Final

from jtree.native.plans import Plan
from jtree.native.queries import QuerySpec

def make_key(query: QuerySpec, is_batched: bool, pattern_hash: int = ...) -> int: ...

class PlanCacheEntry:
    query: Final[QuerySpec]
    pattern: Final[bytes]
    is_batched: Final[bool]
    plan: Plan | None
    execution_cost_ns: float
    recompile_threshold_ns: float
    compile_cost_ns: float
    compile_budget_ns: float
    attempt_count: int
    per_row_count: Final[int]
    per_row_cost_ns: Final[float]
    per_row_compile_ns: Final[float]
    def __init__(self, query: QuerySpec, pattern: bytes, is_batched: bool, per_row_compile_ns: float) -> None: ...
    def get_row_cost(self) -> float: ...
    def get_specialization_threshold(self) -> float: ...
    def record_per_row_run(self, row_count: int, run_cost_ns: float, compile_cost_ns: float) -> None: ...

class PlanCache:
    entries: Final[dict[int, PlanCacheEntry]]
    max_bytes: Final[float]
    max_entries: Final[int]
    def __init__(self, max_bytes: float, max_entries: int) -> None: ...
    def find(self, query: QuerySpec, key: int) -> PlanCacheEntry | None: ...
    def insert(self, key: int, entry: PlanCacheEntry) -> None: ...
    def evict(self) -> None: ...
    def update_hotness(self, key: int, cost_ns: float) -> float: ...
