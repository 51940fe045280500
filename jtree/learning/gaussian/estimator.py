"""The steps of EM for a conditional Gaussian network. On complete rows, its M step is least squares."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from operator import add

import numpy as np
from numpy.typing import NDArray

from jtree.inference.settings import Settings
from jtree.learning.coverage import MAX_RARE_SHARE
from jtree.learning.em import Estimator
from jtree.learning.estimation import compute_log_likelihood, normalize_counts, sum_rows
from jtree.learning.gaussian.expectation import Expectation, Statistics, add_statistics
from jtree.learning.gaussian.initialization import Skeleton, cluster_rows, needs_clustering, perturb_hidden_parents
from jtree.learning.gaussian.training_data import GaussianSummary, GaussianTrainingData
from jtree.learning.initialization import AT_START, Initializer, SaddleThresholds
from jtree.learning.partitions import LocalPartition, Partitions
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork, build_gaussian_network
from jtree.model.linear_gaussian import VARIANCE

NEGLIGIBLE = 1e-13  # as the weight of a configuration, relative to the lightest row
LEAST_SQUARES_PASSES = 2  # the second refines the first, since normal equations lose half of the digits
MAX_GATHERED_ROWS = 1 << 14  # of a Dask frame, to find a starting point


class GaussianEstimator(Estimator[ConditionalGaussianNetwork, Statistics]):
    def __init__(
        self,
        network: ConditionalGaussianNetwork,
        settings: Settings,
        partitions: Partitions[GaussianTrainingData],
        summary: GaussianSummary,
        pseudo_counts: NDArray[np.float64],
        variance_floor: float,
        rng: np.random.Generator,
    ) -> None:
        self._original, self._partitions, self._summary, self._rng = network, partitions, summary, rng
        self.total_weight = summary.total_weight
        self._layout, self._start = network.gaussian_layout, network.variable_index.discrete_count
        relevant_weights = summary.relevant_weights[: self._start]
        is_rare = (relevant_weights > 0) & (relevant_weights < MAX_RARE_SHARE * summary.total_weight)
        self._expectation = Expectation(settings, np.flatnonzero(is_rare).tolist())
        self._min_variances = []
        for variable in range(len(self._layout.parents)):
            variances = self._layout.get_parameters(network.flat_parameters, variable)[..., VARIANCE]
            scale = summary.measure_scale(variable) or float(variances.max()) or 1.0
            self._min_variances.append(max(variance_floor * scale, 1e-290))
        self._pseudo_counts, self._skeleton = pseudo_counts, None
        if network.discrete_network is not None:
            self._skeleton = Skeleton(network, partitions)
            coverage, count = self._skeleton.coverage, len(pseudo_counts)
            self._pseudo_counts = pseudo_counts * coverage.in_informed_table[:count]
            has_prior = sum_rows(network.discrete_network.layout, self._pseudo_counts) > 0
            self._in_learnt_row = coverage.in_informed_row[:count] | has_prior

    def fit_complete_rows(self) -> ConditionalGaussianNetwork:
        """Return the estimate, if no value is missing."""
        network = self.lift_zeros(self.choose_start(is_random=False))
        for _ in range(LEAST_SQUARES_PASSES):
            network = self.estimate_parameters(network, self.compute_statistics(network)[0])
        return network

    def choose_start(self, is_random: bool) -> ConditionalGaussianNetwork:
        network, parameters = self._original, self._original.flat_parameters.copy()
        for variable, min_variance in enumerate(self._min_variances):
            if self._summary.relevant_weights[self._start + variable]:
                variances = self._layout.get_parameters(parameters, variable)[..., VARIANCE]
                np.maximum(variances, min_variance, out=variances)
        network = build_gaussian_network(network.discrete_network, self._layout, parameters)
        if not is_random:
            return network
        parameters = perturb_hidden_parents(network, self._summary, True, self._rng)
        network = build_gaussian_network(network.discrete_network, self._layout, parameters)
        return self._cluster_states(self._change_tables(network, Initializer.draw_tables), self._get_latent_states())

    def leave_saddle_point(
        self, network: ConditionalGaussianNetwork, thresholds: SaddleThresholds
    ) -> ConditionalGaussianNetwork | None:
        latent_states = {
            variable: is_latent
            for variable, is_latent in self._get_latent_states().items()
            if needs_clustering(network, variable, is_latent, thresholds)
        }
        result = self._change_tables(
            network, lambda initializer, tables: initializer.leave_saddle_point(tables, thresholds)
        )
        if thresholds is AT_START:
            parameters = perturb_hidden_parents(result, self._summary, False, self._rng)
            result = build_gaussian_network(result.discrete_network, self._layout, parameters)
        result = self._cluster_states(result, latent_states)
        return None if result == network else result

    def lift_zeros(self, network: ConditionalGaussianNetwork) -> ConditionalGaussianNetwork:
        return self._change_tables(network, Initializer.lift_zeros)

    def compute_statistics(self, network: ConditionalGaussianNetwork) -> tuple[Statistics, float]:
        statistics = self._partitions.aggregate(partial(self._expectation.compute_statistics, network), add_statistics)
        return statistics, statistics.log_likelihood

    def compute_log_likelihood(self, network: ConditionalGaussianNetwork) -> float:
        return float(self._partitions.aggregate(partial(self._expectation.compute_log_likelihood, network), add))

    def estimate_parameters(
        self, network: ConditionalGaussianNetwork, statistics: Statistics
    ) -> ConditionalGaussianNetwork:
        """What the data says nothing about keeps the numbers of the original network."""
        discrete, parameters = self._original.discrete_network, self._original.flat_parameters.copy()
        if discrete is not None:
            counts = statistics.counts * self._in_learnt_row + self._pseudo_counts
            discrete = discrete.with_flat_values(normalize_counts(discrete, counts))
        min_weight = NEGLIGIBLE * self._summary.min_weight
        for variable, regression in enumerate(statistics.regressions):
            out = self._layout.get_parameters(parameters, variable)
            regression.estimate_parameters(self._min_variances[variable], min_weight, out)
        return build_gaussian_network(discrete, self._layout, parameters)

    def compute_log_prior(self, network: ConditionalGaussianNetwork) -> float:
        discrete = network.discrete_network
        return 0.0 if discrete is None else compute_log_likelihood(discrete.flat_values, self._pseudo_counts)

    def _get_latent_states(self) -> dict[int, NDArray[np.bool]]:
        """Return those of the discrete variables that have continuous children."""
        latent_states = {} if self._skeleton is None else self._skeleton.coverage.latent_states
        parents = set().union(*self._layout.discrete_parents)
        return {variable: latent_states[variable] for variable in sorted(parents.intersection(latent_states))}

    def _cluster_states(
        self, network: ConditionalGaussianNetwork, latent_states: dict[int, NDArray[np.bool]]
    ) -> ConditionalGaussianNetwork:
        """Make one step of EM in which clusters of the rows stand for the hidden states."""
        if not latent_states:
            return network
        data = self._gather_rows()
        codes = data.rows.codes.copy()
        for variable, is_latent in latent_states.items():
            states = np.flatnonzero(is_latent)
            clusters = cluster_rows(network, data, variable, len(states), self._rng)
            codes[:, variable] = np.where(codes[:, variable] < 0, states[clusters], codes[:, variable])
        data.rows, network = replace(data.rows, codes=codes), self.lift_zeros(network)
        return self.lift_zeros(self.estimate_parameters(network, self._expectation.compute_statistics(network, data)))

    def _gather_rows(self) -> GaussianTrainingData:
        """Return a copy of the rows in this process, or evenly spaced ones from the workers."""
        is_local = isinstance(self._partitions, LocalPartition)
        step = 1 if is_local else ceil(self._summary.row_count / MAX_GATHERED_ROWS)
        return self._partitions.aggregate(
            partial(GaussianTrainingData.select_rows, step=step), GaussianTrainingData.__add__
        )

    def _change_tables(
        self,
        network: ConditionalGaussianNetwork,
        change: Callable[[Initializer, BayesianNetwork], BayesianNetwork | None],
    ) -> ConditionalGaussianNetwork:
        if self._skeleton is None or network.discrete_network is None:
            return network
        tables = self._skeleton.add_children(network.discrete_network)
        if (changed := change(Initializer(self._skeleton.coverage, self._rng), tables)) is None:
            return network
        return build_gaussian_network(self._skeleton.remove_children(changed), self._layout, network.flat_parameters)
