from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

type _Axes = Sequence[Hashable]
type _Table = tuple[NDArray[np.float64], _Axes]

def multiply(
    left: _Table, right: _Table, output_axes: _Axes, *, extended: bool = False, thread_count: int = 1, isa: int = 0
) -> NDArray[np.float64]: ...
def marginalize(
    table: _Table,
    output_axes: _Axes,
    *,
    times: _Table | None = None,
    maximize: bool = False,
    extended: bool = False,
    thread_count: int = 1,
    isa: int = 0,
) -> NDArray[np.float64]: ...
def divide(
    numerator: _Table,
    denominator: _Table,
    output_axes: _Axes,
    *,
    extended: bool = False,
    thread_count: int = 1,
    isa: int = 0,
) -> NDArray[np.float64]: ...
def absorb(
    receiver: _Table,
    new_separator: _Table,
    old_separator: _Table,
    output_axes: _Axes,
    *,
    extended: bool = False,
    thread_count: int = 1,
    isa: int = 0,
) -> NDArray[np.float64]: ...
def extend_range(values: NDArray[np.float64]) -> NDArray[np.float64]: ...
