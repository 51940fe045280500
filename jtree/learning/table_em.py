"""The steps of EM for the tables of a Bayesian network."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.inference.batches import compute_expected_counts
from jtree.inference.settings import Settings
from jtree.inference.tree import create_engine
from jtree.learning.coverage import Coverage, TableGroup, compute_coverage, group_rare_tables
from jtree.learning.em import Estimator
from jtree.learning.estimation import compute_log_likelihood, normalize_counts, sum_rows
from jtree.learning.initialization import Initializer, SaddleThresholds
from jtree.learning.partitions import Partitions, add_items
from jtree.learning.training_data import TrainingData, TrainingSummary
from jtree.model.bayesian import BayesianNetwork
from jtree.tabular.table import CodeArray

NEGLIGIBLE = 1e-13  # as an entry, and as an expected count relative to the lightest row


class TableEstimator(Estimator[BayesianNetwork, NDArray[np.float64]]):
    def __init__(
        self,
        network: BayesianNetwork,
        settings: Settings,
        partitions: Partitions[TrainingData],
        summary: TrainingSummary,
        pseudo_counts: NDArray[np.float64],
        rng: np.random.Generator,
    ) -> None:
        self._original, self._settings, self.total_weight = network, settings, summary.total_weight
        self._complete_counts = summary.complete_counts
        self._coverage = compute_coverage(network.layout, partitions, summary)
        self._partitions = partitions.transform(partial(_add_rare_groups, self._coverage))
        self._pseudo_counts = pseudo_counts * self._coverage.in_informed_table
        has_prior = sum_rows(network.layout, self._pseudo_counts) > 0
        self._in_learnt_row = self._coverage.in_informed_row | has_prior
        self._is_unsupported = (summary.complete_counts == 0) & (self._pseudo_counts == 0)
        self._negligible_count = NEGLIGIBLE * summary.min_incomplete_weight
        self._initializer = Initializer(self._coverage, rng)

    def choose_start(self, is_random: bool) -> BayesianNetwork:
        return self._initializer.draw_tables(self._original) if is_random else self._original

    def leave_saddle_point(self, network: BayesianNetwork, thresholds: SaddleThresholds) -> BayesianNetwork | None:
        return self._initializer.leave_saddle_point(network, thresholds)

    def lift_zeros(self, network: BayesianNetwork) -> BayesianNetwork:
        return self._initializer.lift_zeros(network)

    def compute_log_prior(self, network: BayesianNetwork) -> float:
        return compute_log_likelihood(network.flat_values, self._pseudo_counts)

    def compute_statistics(self, network: BayesianNetwork) -> tuple[NDArray[np.float64], float]:
        """Return the expected counts of all rows, and their log-likelihood."""
        counts, log_likelihood = self._partitions.aggregate(partial(_run_e_step, network, self._settings), add_items)
        complete_counts = self._complete_counts
        return complete_counts + counts, compute_log_likelihood(network.flat_values, complete_counts) + log_likelihood

    def estimate_parameters(self, network: BayesianNetwork, counts: NDArray[np.float64]) -> BayesianNetwork:
        # The expected counts of an uninformed row only repeat its numbers, with rounding errors.
        counts = counts * self._in_learnt_row + self._pseudo_counts
        values = normalize_counts(self._original, counts)
        # An entry that decays toward zero would make the kernels underflow. Its expected count bounds the share of any
        # row's probability that depends on it, so flushing it leaves every row possible.
        is_decaying = (values < np.minimum(network.flat_values, NEGLIGIBLE)) & (counts > 0)
        values[is_decaying & self._is_unsupported & (counts < self._negligible_count)] = 0.0
        return network.with_flat_values(values)


def _add_rare_groups(coverage: Coverage, data: TrainingData) -> tuple[TrainingData, list[TableGroup]]:
    return data, group_rare_tables(coverage, data)


def _run_e_step(
    network: BayesianNetwork, settings: Settings, partition: tuple[TrainingData, list[TableGroup]]
) -> tuple[Any, ...]:
    """Return the expected counts of one partition's incomplete rows, and their log-likelihood."""
    (data, rare_groups), layout = partition, network.layout
    engine = create_engine(network, settings)
    counts, log_evidence = compute_expected_counts(engine, CodeArray(data.codes, data.columns), data.weights)
    # Where a table is barren, its expected counts only repeat its numbers. In a rarely relevant table they would
    # swamp the data, and EM would stop with that table almost unchanged.
    for tables, rows in rare_groups:
        rare_counts, _ = compute_expected_counts(engine, CodeArray(data.codes[rows], data.columns), data.weights[rows])
        for table in tables:
            layout.get_table(counts, table)[...] = layout.get_table(rare_counts, table)
    return counts, float(np.sum(data.weights * log_evidence))
