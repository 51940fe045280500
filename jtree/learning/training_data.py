"""The training data, read once: complete rows become counts, and the distinct other rows are kept for the E step."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.errors import EvidenceError
from jtree.inference.evidence import iter_batches
from jtree.learning.counting import count_complete_rows, merge_duplicate_rows
from jtree.model.layout import Layout
from jtree.model.weights import find_invalid_weight, to_float_array
from jtree.native.evidence_batch import UNOBSERVED
from jtree.tabular.table import Table

MAX_WEIGHT = 1e280  # so that no count and no log-likelihood overflows


@dataclass(frozen=True)
class TrainingData:
    complete_counts: NDArray[np.float64]  # of the complete rows, laid out like the tables
    codes: NDArray[np.signedinteger]  # the distinct incomplete rows
    columns: tuple[int, ...]  # the variable of each column of `codes`
    weights: NDArray[np.float64]  # the total weight of each row of `codes`
    total_weight: float  # of all rows


@dataclass(frozen=True)
class TrainingSummary:
    """The totals of all partitions."""

    complete_counts: NDArray[np.float64]
    total_weight: float
    incomplete_weight: float
    min_incomplete_weight: float  # of one distinct row
    has_observation: bool  # in a row of positive weight

    def __add__(self, other: TrainingSummary) -> TrainingSummary:
        return TrainingSummary(
            self.complete_counts + other.complete_counts,
            self.total_weight + other.total_weight,
            self.incomplete_weight + other.incomplete_weight,
            min(self.min_incomplete_weight, other.min_incomplete_weight),
            self.has_observation or other.has_observation,
        )


def summarize_data(data: TrainingData) -> TrainingSummary:
    has_observation = bool(data.complete_counts.any() or data.codes.max(initial=-1) >= 0)
    weight, min_weight = float(data.weights.sum()), float(data.weights.min(initial=np.inf))
    return TrainingSummary(data.complete_counts, data.total_weight, weight, min_weight, has_observation)


def read_training_data(layout: Layout, table: Table, row_weights: ArrayLike | None) -> TrainingData:
    weights = read_row_weights(table, row_weights)
    counts, is_pending = np.zeros(layout.entry_count), weights > 0
    code_type = layout.variables.code_type
    chunks = [np.empty((0, len(table.column_variables)), code_type)]
    for rows, batch in iter_batches(layout.variables, table, {}):
        if UNOBSERVED not in batch.pattern:  # otherwise some variable is missing from every row
            is_pending[rows] &= ~count_complete_rows(layout, batch.codes, table.column_variables, weights[rows], counts)
        chunks.append(batch.codes[is_pending[rows]].astype(code_type))
    codes, merged_weights = merge_duplicate_rows(np.concatenate(chunks), weights[is_pending])
    return TrainingData(counts, codes, table.column_variables, merged_weights, float(weights.sum()))


def read_row_weights(table: Table, row_weights: ArrayLike | None) -> NDArray[np.float64]:
    file_weights = table.read_weights()
    if row_weights is None:
        row_weights = np.ones(table.row_count) if file_weights is None else file_weights
    elif file_weights is not None:
        raise EvidenceError("The file states the weight of each case, and weights= is given too. Omit weights=.")
    weights = validate_row_weights(row_weights, table.row_count)
    table.origin.validate_row_order("weights", row_weights)
    return weights


def validate_row_weights(row_weights: ArrayLike, row_count: int) -> NDArray[np.float64]:
    if (weights := to_float_array(row_weights)) is None:
        raise EvidenceError(f"weights must be real numbers, one for each row, got {row_weights!r:.60}.")
    if weights.shape != (row_count,):
        raise EvidenceError(f"weights has shape {weights.shape}, but the data has {row_count:,} rows.")
    if (row := find_invalid_weight(weights)) is not None:
        raise EvidenceError(f"Row {row} has the weight {weights[row]}; weights must be finite and not negative.")
    if weights.max(initial=0) > MAX_WEIGHT:
        raise EvidenceError(f"Row {weights.argmax()} has the weight {weights.max()}; the limit is {MAX_WEIGHT}.")
    return weights
