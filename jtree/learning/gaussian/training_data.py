"""The training data of a conditional Gaussian network, and which parameters its likelihood depends on."""

from copy import copy
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.inference.batches import BatchOptions, read_cases
from jtree.inference.gaussian.rows import Rows, iter_table_rows
from jtree.learning.partitions import Cases
from jtree.learning.training_data import read_row_weights
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.tabular.table import Table


class GaussianTrainingData:
    """The rows of positive weight.

    Attributes:
        is_relevant: As (variables, rows): whether the variable or a descendant is observed. Otherwise it sums out.
    """

    def __init__(self, network: ConditionalGaussianNetwork, table: Table, row_weights: ArrayLike | None) -> None:
        variables, weights = network.variable_index, read_row_weights(table, row_weights)
        start, self.weights = variables.discrete_count, weights[weights > 0]
        codes = np.empty((len(self.weights), start), np.int32)
        numbers = np.empty((len(self.weights), len(table.number_variables)), order="F")
        self.rows = Rows(variables, codes, {}, numbers, np.full(len(variables) - start, -1, np.int64))
        row_count = 0
        for chunk, rows in iter_table_rows(network, table, {}):
            is_kept = weights[chunk] > 0
            kept = slice(row_count, row_count := row_count + int(np.count_nonzero(is_kept)))
            codes[kept], numbers[kept] = rows.codes[is_kept], rows.numbers[is_kept]
            self.rows = replace(self.rows, number_columns=rows.number_columns)

        self.is_observed = np.zeros((len(variables), row_count), np.bool)
        self.is_observed[:start] = codes.T >= 0
        self.is_observed[list(table.number_variables)] = ~np.isnan(numbers.T)
        self.is_relevant = self.is_observed.copy()
        for name in reversed(list(TopologicalSorter(network.parents).static_order())):
            for parent in network.parents[name]:
                self.is_relevant[variables.indices[parent]] |= self.is_relevant[variables.indices[name]]

    def select_rows(self, step: int) -> GaussianTrainingData:
        """Return every row whose index is a multiple of `step`."""
        return self._replace_arrays([self], slice(None, None, step))

    def __add__(self, other: GaussianTrainingData) -> GaussianTrainingData:
        return (self if len(self.weights) else other)._replace_arrays([self, other], slice(None))

    def _replace_arrays(self, parts: list[GaussianTrainingData], rows: slice) -> GaussianTrainingData:
        data = copy(self)
        codes = np.concatenate([part.rows.codes[rows] for part in parts])
        numbers = np.asfortranarray(np.concatenate([part.rows.numbers[rows] for part in parts]))
        data.rows = replace(self.rows, codes=codes, numbers=numbers)
        data.weights = np.concatenate([part.weights[rows] for part in parts])
        data.is_observed = np.hstack([part.is_observed[:, rows] for part in parts])
        data.is_relevant = np.hstack([part.is_relevant[:, rows] for part in parts])
        return data


@dataclass(frozen=True)
class GaussianSummary:
    """The totals of all partitions."""

    row_count: int
    total_weight: float
    min_weight: float
    observed_counts: NDArray[np.int64]  # by variable: the rows that observe it
    relevant_weights: NDArray[np.float64]  # by variable: the weight of the rows in which it is relevant
    means: NDArray[np.float64]  # of each continuous variable's column, without weights
    scatters: NDArray[np.float64]  # the sum of its squared deviations

    def __add__(self, other: GaussianSummary) -> GaussianSummary:
        first_counts, second_counts = (part._get_number_counts() for part in (self, other))
        shares, differences = second_counts / np.maximum(first_counts + second_counts, 1), other.means - self.means
        return GaussianSummary(
            self.row_count + other.row_count,
            self.total_weight + other.total_weight,
            min(self.min_weight, other.min_weight),
            self.observed_counts + other.observed_counts,
            self.relevant_weights + other.relevant_weights,
            self.means + shares * differences,
            self.scatters + other.scatters + first_counts * shares * differences**2,
        )

    def measure_scale(self, variable: int) -> float | None:
        """Return a continuous column's variance, or for a constant one its square or 1. None if it has no number."""
        if not (count := int(self._get_number_counts()[variable])):
            return None
        return float(self.scatters[variable]) / count or max(float(self.means[variable]) ** 2, 1.0)

    def _get_number_counts(self) -> NDArray[np.int64]:
        return self.observed_counts[len(self.observed_counts) - len(self.means) :]


def read_gaussian_cases(
    network: ConditionalGaussianNetwork, options: BatchOptions, cases: Cases
) -> GaussianTrainingData:
    return GaussianTrainingData(network, read_cases(network, cases[0], options), cases[1])


def summarize_rows(data: GaussianTrainingData) -> GaussianSummary:
    means, scatters = np.zeros((2, len(data.rows.number_columns)))
    for variable in np.flatnonzero(data.is_observed[data.rows.codes.shape[1] :].any(axis=1)).tolist():
        values: NDArray[np.float64] = data.rows.get_numbers(variable)
        values = values[~np.isnan(values)]
        offsets = values - values[0]  # so that a constant column has exactly no variance
        means[variable], scatters[variable] = values[0] + offsets.mean(), offsets.var() * len(offsets)
    return GaussianSummary(
        len(data.weights),
        float(data.weights.sum()),
        float(data.weights.min(initial=np.inf)),
        data.is_observed.sum(axis=1),
        np.array([data.weights[mask].sum() for mask in data.is_relevant]),
        means,
        scatters,
    )
