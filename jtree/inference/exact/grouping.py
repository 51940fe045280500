"""Grouping the rows of a batch by evidence pattern, so that each frequent pattern can get a specialized plan."""

import numpy as np
from numpy.typing import NDArray

from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.plan_cache import is_worth_sorting

MIN_GROUP_ROWS = 8


def is_worth_grouping(batch: EvidenceBatch, start: int, row_cost_ns: float) -> bool:
    return batch.partial_column_count > 0 and is_worth_sorting(batch.row_count - start, len(batch.pattern), row_cost_ns)


def group_rows(batch: EvidenceBatch, start: int) -> list[NDArray[np.intp]]:
    """Return the rows from `start` on of each frequent pattern, and then all others; [] if no pattern is frequent."""
    masks = np.ascontiguousarray(np.packbits(batch.codes[start:] >= 0, axis=1))
    _, groups, sizes = np.unique(masks.view(f"V{masks.shape[1]}")[:, 0], return_inverse=True, return_counts=True)
    if sizes.max() < MIN_GROUP_ROWS:
        return []
    groups[sizes[groups] < MIN_GROUP_ROWS] = len(sizes)
    order = np.argsort(groups, kind="stable")
    return np.split(start + order, np.flatnonzero(np.diff(groups[order])) + 1)
