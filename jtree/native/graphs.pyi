from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jtree.native.protocols import LayoutLike

def triangulate(
    layout: LayoutLike, heuristic: int, effort: float, order: tuple[int, ...] | None
) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...], tuple[tuple[int, int], ...]]: ...
def find_greedy_order(cards: Sequence[int], scopes: Sequence[Sequence[int]], heuristic: int) -> list[int]: ...
def compute_width_lower_bound(layout: LayoutLike) -> int: ...
def evaluate_formula(
    probabilities: NDArray[np.float64], operands: NDArray[np.int32], max_bytes: float, max_steps: float
) -> tuple[float, float] | None: ...
