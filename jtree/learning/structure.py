"""Graphs from data: naive Bayes, the Chow-Liu tree, and the tree-augmented classifier."""

from functools import partial
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.learning.counting import count_pairs
from jtree.learning.partitions import Cases, Partitions, add_items
from jtree.model.variables import Variables
from jtree.native.jobs import check_deadline
from jtree.support.chunking import iter_chunks
from jtree.support.messages import format_bytes
from jtree.support.resources import get_default_memory_limit

STRUCTURES = ("naive", "chow-liu", "tan")
CHUNK_CELLS = 1 << 23  # of four bytes each
MAX_GROUP_SLOTS = 256  # so that the counts in use stay in the cache
MIN_ROWS_PER_SLOT = 32  # with fewer, unpacking the counts would cost more than packing saves


def learn_parents(
    structure: str, variables: Variables, partitions: Partitions[Cases], target: str | None
) -> dict[str, list[str]]:
    """Return each variable's parents. The tables of `partitions` have a column for every variable, in order."""
    condition = variables.indices[target] if target is not None and structure != "chow-liu" else None
    nodes = [variable for variable in range(len(variables)) if variable != condition]
    parents = {variables.names[node]: [] if condition is None else [variables.names[condition]] for node in nodes}
    if structure == "naive" or len(nodes) < 2:
        return parents
    information = compute_mutual_information(variables, partitions, nodes, condition)
    root = variables.indices[target] if target is not None and condition is None else 0
    for node, parent in zip(nodes, _find_spanning_tree(information, root).tolist(), strict=True):
        if parent >= 0:
            parents[variables.names[node]].append(variables.names[nodes[parent]])
    return parents


def compute_mutual_information(
    variables: Variables, partitions: Partitions[Cases], nodes: list[int], condition: int | None
) -> NDArray[np.float64]:
    """Return the upper triangle of I(X; Y | condition) for the pairs of `nodes`, each from the rows that show it."""
    from scipy.special import xlogy

    cards = variables.cards[nodes].astype(np.int64)
    class_count = 1 if condition is None else int(variables.cards[condition])
    offsets = np.cumsum([0, *(cards + 1)])  # each column has a slot for a missing value, and then its states
    shapes = [
        (class_count * int(card) + 1, int(offsets[-1] - end))
        for card, end in zip(cards[:-1], offsets[1:], strict=False)
    ]
    if (byte_count := 8 * sum(height * width for height, width in shapes)) > get_default_memory_limit() // 2:
        raise TooLarge(
            f"Counting all pairs of columns would take {format_bytes(byte_count)}. "
            f"{variables.names[nodes[cards.argmax()]]!r} has the most states, {cards.max():,}. "
            "Use fewer columns or states."
        )
    total_weight, row_count, *counts = partitions.aggregate(
        partial(_count_all_pairs, nodes, condition, offsets, shapes), add_items
    )
    information = np.zeros((len(nodes), len(nodes)))
    for first, block in enumerate(counts):
        starts = offsets[first + 1 : -1] - offsets[first + 1]
        joint = block[1:].reshape(class_count, cards[first], -1) / (total_weight or 1.0)
        joint[..., starts] = 0.0
        first_marginals, second_marginals = np.add.reduceat(joint, starts, axis=2), joint.sum(axis=1)
        class_shares = first_marginals.sum(axis=1)
        gains = np.add.reduceat(
            xlogy(joint, joint).sum(axis=(0, 1)) - xlogy(second_marginals, second_marginals).sum(axis=0), starts
        )
        gains += xlogy(class_shares, class_shares).sum(axis=0) - xlogy(first_marginals, first_marginals).sum(
            axis=(0, 1)
        )
        shares = class_shares.sum(axis=0)  # of the rows that show each pair
        with np.errstate(divide="ignore", invalid="ignore"):
            # The estimate is inflated by (degrees of freedom) / (2 * rows). This removes the excess due to gaps.
            degrees = class_count * (cards[first] - 1) * (cards[first + 1 :] - 1)
            bias = degrees / (2 * max(row_count, total_weight, 1)) * (1 / shares - 1)
            information[first, first + 1 :] = np.where(shares > 0, np.maximum(gains / shares - bias, 0.0), 0.0)
    return information


def _count_all_pairs(
    nodes: list[int], condition: int | None, offsets: NDArray[np.int64], shapes: list[tuple[int, int]], cases: Cases
) -> tuple[float | NDArray[np.float64], ...]:
    """Return the total weight, the row count, and each node's joint counts with all later ones."""
    (table, weights), counts = cases, [np.zeros(shape) for shape in shapes]
    packing = _Packing(np.diff(offsets).tolist(), min(MAX_GROUP_SLOTS, table.row_count // MIN_ROWS_PER_SLOT))
    for rows in iter_chunks(table.row_count, len(nodes), CHUNK_CELLS):
        codes = table.read_codes(rows.start, rows.stop).T
        packed_slots = packing.pack_codes([codes[node] for node in nodes])
        for first, block in enumerate(counts):
            check_deadline()
            states = codes[nodes[first]]
            if condition is not None:
                card = np.int32(offsets[first + 1] - offsets[first] - 1)
                states = np.where((states >= 0) & (codes[condition] >= 0), codes[condition] * card + states, -1)
            group = packing.groups[first + 1]
            start = packing.offsets[group]
            packed_counts = np.zeros((len(block), packing.offsets[-1] - start))
            count_pairs(states + 1, packed_slots[group:], start, weights[rows], packed_counts)
            block += (packed_counts @ packing.marginalizer[start:])[:, offsets[first + 1] :]
    return float(weights.sum()), table.row_count, *counts


class _Packing:
    """Joins consecutive columns into one, so that a single addition counts several pairs.

    Attributes:
        groups: The group of each column.
        offsets: The first slot of each group, and the total. A group has a slot for each combination of its columns'.
        marginalizer: The sparse matrix from those slots to the slots of the columns.
    """

    def __init__(self, sizes: list[int], max_slots: int) -> None:
        from scipy.sparse import block_diag

        shapes: list[list[int]] = []
        self._sizes, self.groups = sizes, []
        for size in sizes:
            if not shapes or prod(shapes[-1]) * size > max_slots:
                shapes.append([])
            shapes[-1].append(size)
            self.groups.append(len(shapes) - 1)
        self.offsets = list(accumulate(map(prod, shapes), initial=0))
        self.marginalizer = block_diag(list(map(_build_marginalizer, shapes)), "csr")

    def pack_codes(self, columns: list[NDArray[np.int32]]) -> NDArray[np.int32]:
        slots = np.zeros((len(self.offsets) - 1, len(columns[0])), np.int32)
        for codes, size, group in zip(columns, self._sizes, self.groups, strict=True):
            slots[group] *= size
            slots[group] += codes + 1
        slots += np.array(self.offsets[:-1], np.int32)[:, None]
        return slots


def _build_marginalizer(shape: list[int]) -> Any:
    from scipy.sparse import coo_array

    columns = np.indices(shape).reshape(len(shape), -1).T + np.cumsum([0, *shape[:-1]])
    return coo_array((np.ones(columns.size), (np.arange(len(columns)).repeat(len(shape)), columns.ravel())))


def _find_spanning_tree(information: NDArray[np.float64], root: int) -> NDArray[np.int32]:
    """Return the parent of each node in the tree of most information, and a negative number for `root`."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    tree = minimum_spanning_tree(np.triu(information.max() + 1 - information, 1))  # SciPy takes 0 for "no edge"
    parents: NDArray[np.int32] = breadth_first_order(tree, root, directed=False)[1]
    return parents
