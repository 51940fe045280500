"""Which parameters the likelihood of the training data depends on.

A variable is relevant in a case if it or a descendant is observed there. Otherwise it is barren and its table sums out.
"""

from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.inference.evidence import CHUNK_CELLS
from jtree.learning.counting import mark_relevant
from jtree.learning.partitions import Partitions, add_items
from jtree.learning.training_data import TrainingData, TrainingSummary
from jtree.model.bayesian import get_table_rows
from jtree.model.graph import sort_parents_first
from jtree.model.layout import Layout
from jtree.support.chunking import iter_chunks

MAX_RARE_SHARE = 0.02  # of the total weight

type Mask = NDArray[np.bool]
type TableGroup = tuple[list[int], NDArray[np.intp]]  # tables, and the incomplete rows in which they are relevant


@dataclass(frozen=True)
class Coverage:
    """Masks over the entries of all tables, and the variables whose states EM must distinguish."""

    in_informed_table: Mask  # the table's variable is relevant in some case
    in_informed_row: Mask  # it is relevant in some case that agrees with the row's parent configuration
    children: dict[int, list[int]]  # the relevant children of each variable
    latent_states: dict[int, Mask]  # the states that no case shows together with a relevant child
    rare_tables: list[int]  # those relevant in under MAX_RARE_SHARE of the data, children first


def compute_coverage(layout: Layout, partitions: Partitions[TrainingData], summary: TrainingSummary) -> Coverage:
    cards = layout.variables.cards
    widths, row_offsets = get_table_rows(layout)
    children_first = np.array(sort_parents_first(layout)[::-1], np.int32)
    row_marks, state_marks, observed_weights = partitions.aggregate(
        partial(_scan_rows, layout, children_first), add_items
    )
    row_marks = row_marks | (np.add.reduceat(summary.complete_counts, row_offsets) > 0)
    in_informed_row = np.repeat(row_marks, widths)
    is_informed = np.logical_or.reduceat(in_informed_row, layout.table_offsets[:-1])

    children: dict[int, list[int]] = {}
    for child in np.flatnonzero(is_informed).tolist():
        for parent in layout.scopes[child][:-1]:
            children.setdefault(parent, []).append(child)
    latent_states = {}
    state_offsets = np.cumsum(cards) - cards
    has_unmarked_pair = np.add.reduceat(state_marks == 0, state_offsets, dtype=np.int64) > 1
    for variable in children.keys() & np.flatnonzero(has_unmarked_pair).tolist():
        is_latent = state_marks[state_offsets[variable] :][: cards[variable]] == 0
        is_latent &= ~layout.get_table(summary.complete_counts, variable).reshape(-1, cards[variable]).any(axis=0)
        if is_latent.sum() > 1:
            latent_states[variable] = is_latent
    in_informed_table = np.repeat(is_informed, np.diff(layout.table_offsets))
    max_weight = MAX_RARE_SHARE * summary.total_weight - (summary.total_weight - summary.incomplete_weight)
    candidates = children_first[(is_informed & (observed_weights < max_weight))[children_first]].tolist()
    rare_tables = []
    if candidates:
        weights = partitions.aggregate(partial(_weigh_relevant_rows, candidates, children, max_weight), add)
        rare_tables = list(compress(candidates, weights < max_weight))
    return Coverage(in_informed_table, in_informed_row, children, latent_states, rare_tables)


def group_rare_tables(coverage: Coverage, data: TrainingData) -> list[TableGroup]:
    """Group the rarely relevant tables by the incomplete rows of `data` in which they are relevant."""
    relevant_rows = _find_relevant_rows(coverage.rare_tables, coverage.children, np.inf, data)
    groups: dict[bytes, list[int]] = {}
    for variable, rows in relevant_rows.items():
        groups.setdefault(rows.tobytes(), []).append(variable)
    return [(tables, relevant_rows[tables[0]]) for tables in groups.values()]


def _scan_rows(layout: Layout, children_first: NDArray[np.int32], data: TrainingData) -> tuple[Any, ...]:
    """Return the masks of `mark_relevant` and the weight of the incomplete rows that observe each variable."""
    row_marks = np.add.reduceat(data.complete_counts, get_table_rows(layout)[1]) > 0
    state_marks, observed_weights = np.zeros(layout.variables.cards.sum(), np.bool), np.zeros(len(layout.variables))
    marks = row_marks.view(np.uint8), state_marks.view(np.uint8)
    for rows in iter_chunks(len(data.codes), len(data.columns), CHUNK_CELLS):
        mark_relevant(layout, data.codes[rows].astype(np.int32), data.columns, children_first, *marks)
        observed_weights[list(data.columns)] += np.einsum("r,rc->c", data.weights[rows], data.codes[rows] >= 0)
    return row_marks, state_marks, observed_weights


def _weigh_relevant_rows(
    variables: list[int], children: dict[int, list[int]], max_weight: float, data: TrainingData
) -> NDArray[np.float64]:
    rows = _find_relevant_rows(variables, children, max_weight, data)
    return np.array([data.weights[rows[variable]].sum() if variable in rows else np.inf for variable in variables])


def _find_relevant_rows(
    children_first: list[int], children: dict[int, list[int]], max_weight: float, data: TrainingData
) -> dict[int, NDArray[np.intp]]:
    """Return the incomplete rows in which each variable is relevant, unless their weight reaches `max_weight`."""
    columns = {variable: column for column, variable in enumerate(data.columns)}
    relevant_rows: dict[int, NDArray[np.intp]] = {}
    for variable in children_first:
        if not all(child in relevant_rows for child in children.get(variable, ())):
            continue
        parts = [relevant_rows[child] for child in children.get(variable, ())]
        if variable in columns:
            parts.append(np.flatnonzero(data.codes[:, columns[variable]] >= 0))
        rows = np.unique(np.concatenate(parts))
        if data.weights[rows].sum() < max_weight:
            relevant_rows[variable] = rows
    return relevant_rows
