import builtins
from enum import Enum
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.protocols import LayoutLike
from jtree.native.queries import QuerySpec

class Backend(Enum):
    CHEAPEST = ...
    DENSE = ...
    CIRCUIT = ...
    ESTIMATE_ONLY = ...

def list_instruction_sets() -> list[str]: ...

class PlanStatistics:
    too_large: Final[bool]
    has_unsolved_rows: Final[bool]
    order: Final[NDArray[np.int32] | None]
    multiply_adds: Final[float]
    bytes: Final[float]
    total_multiply_adds: Final[float]
    total_bytes: Final[float]
    run_cost_ns: Final[float]
    compile_cost_ns: Final[float]
    within_budget: Final[bool]
    aborted: Final[bool]
    cutset_variable: Final[int | None]
    widest_clique_rank: Final[int]
    widest_clique_size: Final[float]
    widest_clique_variables: Final[list[int]]

class NativeModel:
    thread_count: Final[int]
    variable_count: Final[int]
    memory_limit: Final[float]
    timeout: float
    def __init__(
        self,
        layout: LayoutLike,
        flat_values: NDArray[np.float64],
        is_directed: bool,
        *,
        instruction_set: int,
        thread_count: int,
        memory_limit: float,
        work_limit: float,
        heuristic: int,
        effort: float,
        order: tuple[int, ...] | None,
        timeout: float | None,
        max_table_size: float = ...,
    ) -> None: ...
    def compile_plan(
        self,
        query: QuerySpec,
        pattern: builtins.bytes,
        *,
        is_batched: bool,
        budget_ns: float,
        backend: Backend = ...,
        seed: int = 0,
        cost_bound_ns: float = ...,
        order: NDArray[np.int32] | None = None,
    ) -> tuple[Plan | None, PlanStatistics]: ...
    def run_per_row(
        self,
        query: QuerySpec,
        batch: EvidenceBatch,
        start: int,
        stop: int,
        values: NDArray[Any],
        log_weights: NDArray[np.float64],
        *,
        row_cost_ns: float = ...,
        work_limit: float = ...,
        cost_bound_ns: float = ...,
        search_budget_ns: float = ...,
        order: NDArray[np.int32] | None = None,
        initial_order: NDArray[np.int32] | None = None,
        seed: int = 0,
        log_ratios: NDArray[np.float64] | None = None,
    ) -> PlanStatistics: ...

class Plan:
    row_cost_ns: Final[float]
    bytes: Final[int]
    order: Final[NDArray[np.int32] | None]
    def run(
        self,
        query: QuerySpec,
        batch: EvidenceBatch,
        start: int,
        stop: int,
        values: NDArray[Any],
        log_weights: NDArray[np.float64],
        seed: int = 0,
    ) -> bool: ...
