"""Conversion and validation of non-negative weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.native.float_mode import use_standard_float_mode

ROW_TOLERANCE = 0.01 + 1e-9  # of the sum of a distribution; the slack admits 3 * 0.33

type Weights = ArrayLike | Mapping[Any, Any] | Sequence[Any]


@use_standard_float_mode
def to_float_array(values: Any) -> NDArray[np.float64] | None:
    """Convert by position, without a copy where possible. Return None unless `values` is an array of real numbers."""
    try:
        array = np.asarray(values)
        if isinstance(values, np.ndarray) and hasattr(values, "mask"):
            array = np.where(values.mask, np.nan, array)
        return array.astype(np.float64, copy=False) if array.dtype.kind in "biufO" else None
    except TypeError, ValueError, OverflowError:
        return None


@use_standard_float_mode
def find_invalid_weight(values: NDArray[np.float64]) -> int | None:
    """Return the flat index of the first entry that is negative or not finite, or None."""
    flat = values.flat  # argmin has a far lower fixed cost than min, and finds a NaN too
    if not values.size or (flat[values.argmin()] >= 0 and flat[values.argmax()] < np.inf):
        return None
    return int(np.argmin((values >= 0) & (values < np.inf)))
