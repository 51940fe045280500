from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, Final, Protocol, type_check_only

from numpy.typing import NDArray

from jtree.native.protocols import LayoutLike, TargetsLike

class Task(Enum):
    MARGINALS = ...
    JOINT = ...
    COUNTS = ...
    GRADIENT = ...
    MAP = ...
    TOP_K = ...
    SAMPLE = ...

@type_check_only
class TaskProperties(Protocol):
    outputs_marginals: bool
    outputs_joint: bool
    outputs_table_entries: bool
    outputs_states: bool
    maximizes: bool
    enumerates: bool
    samples: bool
    differentiates: bool
    sums_over_rows: bool
    keeps_barren_variables: bool
    supports_circuit: bool

class QuerySpec:
    targets: Final[Any]
    properties: Final[TaskProperties]
    signature: Final[tuple[int, tuple[int, ...]]]
    key: Final[int]
    column_count: Final[int]
    def __init__(self, layout: LayoutLike, task: Task, targets: TargetsLike) -> None: ...
    def allocate_values(self, row_count: int, column_major: bool = False) -> NDArray[Any]: ...

class QueryCache:
    def __init__(self, layout: LayoutLike, targets_type: Callable[[Any, tuple[int, ...]], TargetsLike]) -> None: ...
    def get(self, task: Task, indices: tuple[int, ...] = ()) -> QuerySpec: ...
    def get_for_all(self, task: Task) -> QuerySpec: ...
    def get_marginals(self, names: str | Iterable[str] | None) -> QuerySpec: ...
