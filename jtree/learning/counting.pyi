from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.model.layout import Layout

def count_complete_rows(
    layout: Layout,
    codes: NDArray[np.int32],
    variables: Sequence[int],
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> NDArray[np.bool]: ...
def mark_relevant(
    layout: Layout,
    codes: NDArray[np.int32],
    variables: Sequence[int],
    children_first: NDArray[np.int32],
    row_marks: NDArray[np.uint8],
    state_marks: NDArray[np.uint8],
) -> None: ...
def merge_duplicate_rows(
    codes: NDArray[Any], weights: NDArray[np.float64]
) -> tuple[NDArray[Any], NDArray[np.float64]]: ...
def count_pairs(
    first: NDArray[np.int32],
    others: NDArray[np.int32],
    offset: int,
    weights: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None: ...
