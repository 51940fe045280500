"""In-place corrections of the rows of conditional tables, before the model validates them."""

import numpy as np
from numpy.typing import NDArray

from jtree.model.bayesian import get_table_rows
from jtree.model.layout import Layout
from jtree.model.weights import ROW_TOLERANCE

type FloatArray = NDArray[np.float64]

# Programs that compute a row's last entry as 1 minus the others, in float32, leave a few times -1.2e-7 instead of 0.
MAX_ROUNDING_RESIDUE = 1e-6


def compute_row_sums(layout: Layout, values: FloatArray) -> tuple[NDArray[np.int64], NDArray[np.int64], FloatArray]:
    """Return the width, the offset and the sum of every row."""
    widths, offsets = get_table_rows(layout)
    with np.errstate(all="ignore"):
        return widths, offsets, np.add.reduceat(values, offsets)


def clip_rounding_residues(layout: Layout, values: FloatArray) -> None:
    """Set to 0 the negative entries that are within rounding of 0, relative to the sum of their row."""
    if values.min() < 0:
        widths, _, sums = compute_row_sums(layout, values)
        values[(values < 0) & (values >= np.repeat(-MAX_ROUNDING_RESIDUE * sums, widths))] = 0


def normalize_weights(layout: Layout, values: FloatArray) -> None:
    """Convert rows of weights to probabilities. If an entry is invalid, change nothing: the model reports it."""
    if values.min() >= 0 and values.max() < np.inf:
        _fill_zero_rows(layout, values)
        _scale_rows(layout, values)


def _fill_zero_rows(layout: Layout, values: FloatArray) -> None:
    """Make the rows of zeros uniform. A table of only zeros is a placeholder, and stays invalid."""
    widths, _, sums = compute_row_sums(layout, values)
    if not sums.all():
        has_counts = np.maximum.reduceat(values, layout.table_offsets[:-1]) > 0
        values[np.repeat(sums == 0, widths) & np.repeat(has_counts, np.diff(layout.table_offsets))] = 1


def _scale_rows(layout: Layout, values: FloatArray) -> None:
    """Normalize the positive rows whose sums are outside the model's tolerance."""
    widths, offsets, sums = compute_row_sums(layout, values)
    needs_scaling = (np.abs(sums - 1) > ROW_TOLERANCE) & (sums > 0)
    if not needs_scaling.any():
        return
    if (has_overflow := np.isinf(sums)).any():
        values /= np.repeat(np.where(has_overflow, np.maximum.reduceat(values, offsets), 1.0), widths)
        sums = np.add.reduceat(values, offsets)
    values /= np.repeat(np.where(needs_scaling, sums, 1.0), widths)
