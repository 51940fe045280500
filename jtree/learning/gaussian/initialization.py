"""Starting points for EM, which cannot separate hidden states or hidden parents that have the same effect."""

from functools import partial
from operator import add

import numpy as np
from numpy.typing import NDArray

from jtree.learning.coverage import Coverage, compute_coverage
from jtree.learning.gaussian.training_data import GaussianSummary, GaussianTrainingData, summarize_rows
from jtree.learning.initialization import SaddleThresholds, has_equal_rows
from jtree.learning.partitions import Partitions
from jtree.learning.training_data import TrainingData, read_training_data, summarize_data
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.layout import Layout
from jtree.model.linear_gaussian import FIRST_COEFFICIENT, INTERCEPT, VARIANCE
from jtree.model.network import build_network
from jtree.model.variables import Variables
from jtree.tabular.table import CodeArray

MAX_CLUSTERED_ROWS, CLUSTERING_ATTEMPTS = 4096, 10
RANDOM_ROW_SHARE = 0.02  # so that two hidden variables with the same children get different clusters


class Skeleton:
    """The discrete network, with a child of one state for each set of discrete parents of continuous variables.

    Such a child is observed where one of its continuous variables is relevant. The coverage of this network therefore
    tells which tables the data informs, and which states are hidden.
    """

    def __init__(self, network: ConditionalGaussianNetwork, partitions: Partitions[GaussianTrainingData]) -> None:
        assert network.discrete_network is not None
        self._discrete, start = network.discrete_network, network.variable_index.discrete_count
        groups: dict[tuple[int, ...], list[int]] = {}
        for variable, parents in enumerate(network.gaussian_layout.discrete_parents, start):
            if parents:
                groups.setdefault(parents, []).append(variable)
        cards = [*self._discrete.layout.variables.cards.tolist(), *[1] * len(groups)]
        scopes = [*self._discrete.layout.scopes, *((*parents, child) for child, parents in enumerate(groups, start))]
        self._layout = Layout(Variables({str(index): card for index, card in enumerate(cards)}), scopes)
        table_data = partitions.transform(partial(_observe_children, self._layout, list(groups.values())))
        self.coverage: Coverage = compute_coverage(self._layout, table_data, table_data.aggregate(summarize_data, add))

    def add_children(self, network: BayesianNetwork) -> BayesianNetwork:
        ones = np.ones(self._layout.entry_count - network.layout.entry_count)
        return build_network(BayesianNetwork, self._layout, np.concatenate([network.flat_values, ones]))

    def remove_children(self, network: BayesianNetwork) -> BayesianNetwork:
        return self._discrete.with_flat_values(network.flat_values[: self._discrete.layout.entry_count])


def _observe_children(layout: Layout, groups: list[list[int]], data: GaussianTrainingData) -> TrainingData:
    """Return the rows of a `Skeleton`. `groups` has the continuous variables that each added child stands for."""
    columns = (data.is_relevant[group].any(axis=0).astype(np.int32) - 1 for group in groups)
    codes = np.column_stack([data.rows.codes, *columns])
    return read_training_data(layout, CodeArray(codes, tuple(range(len(layout.variables)))), data.weights)


def needs_clustering(
    network: ConditionalGaussianNetwork, variable: int, is_latent: NDArray[np.bool], thresholds: SaddleThresholds
) -> bool:
    """Test whether a hidden state is unreachable, or two have the same effect on the continuous children."""
    layout, effects = network.gaussian_layout, []
    for child, parents in enumerate(layout.discrete_parents):
        if variable in parents:
            parameters = np.moveaxis(layout.get_parameters(network.flat_parameters, child), parents.index(variable), 0)
            parameters, variances = parameters.copy(), np.maximum(parameters[..., VARIANCE], np.finfo(float).tiny)
            parameters[..., INTERCEPT] /= np.sqrt(variances.max())
            parameters[..., VARIANCE] = np.log(variances)
            effects.append(parameters.reshape(len(is_latent), -1)[is_latent])
    if not effects:
        return False
    probabilities = network.tables[network.variables[variable]].reshape(-1, len(is_latent)).max(axis=0)
    is_unreachable = is_latent.all() and probabilities.min() <= thresholds.probability
    return bool(is_unreachable) or has_equal_rows(np.hstack(effects), thresholds.symmetry)


def cluster_rows(
    network: ConditionalGaussianNetwork, data: GaussianTrainingData, variable: int, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return one of `count` clusters for each row, by k-means on the observed continuous descendants of `variable`."""
    from scipy.cluster.vq import kmeans, vq

    layout, descendants = network.gaussian_layout, set[int]()
    for child in layout.topological_order:
        if variable in layout.discrete_parents[child] or descendants.intersection(layout.continuous_parents[child]):
            descendants.add(child)
    summary = summarize_rows(data)
    columns = [
        np.nan_to_num((values := data.rows.get_numbers(child)) - np.nanmean(values)) / np.sqrt(scale)
        for child in sorted(descendants)
        if (scale := summary.measure_scale(child)) is not None
    ]
    random_clusters = rng.integers(count, size=len(data.weights))
    if not columns or len(data.weights) < count:
        return random_clusters
    points = np.column_stack(columns)
    centroids, _ = kmeans(rng.permutation(points)[:MAX_CLUSTERED_ROWS], count, CLUSTERING_ATTEMPTS, rng=rng)
    return np.where(rng.random(len(points)) < RANDOM_ROW_SHARE, random_clusters, vq(points, centroids)[0])


def perturb_hidden_parents(
    network: ConditionalGaussianNetwork, summary: GaussianSummary, is_forced: bool, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Return the parameters, with random coefficients where those of hidden continuous parents are zero or equal."""
    layout, start = network.gaussian_layout, network.variable_index.discrete_count
    flat_parameters, is_hidden = network.flat_parameters.copy(), summary.observed_counts[start:] == 0
    for child, parents in enumerate(layout.continuous_parents):
        columns = [column for column, parent in enumerate(parents, FIRST_COEFFICIENT) if is_hidden[parent]]
        if not columns or not summary.relevant_weights[start + child]:
            continue
        parameters = layout.get_parameters(flat_parameters, child)
        effects = parameters[..., columns].reshape(-1, len(columns)).T
        if is_forced or has_equal_rows(np.vstack([effects, np.zeros(effects.shape[1])]), 0.0):
            scale = np.sqrt(summary.measure_scale(child) or 1.0)
            parameters[..., columns] += rng.normal(0, scale / 2, parameters[..., columns].shape)
    return flat_parameters
