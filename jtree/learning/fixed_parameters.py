"""Keeps the parameters of some variables as they are, while the others are learnt."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ImpossibleEvidence
from jtree.learning.em import Estimator
from jtree.learning.initialization import SaddleThresholds
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.linear_gaussian import LinearGaussian
from jtree.model.variables import Names
from jtree.support.messages import format_list


class FixedParameters[N: (BayesianNetwork, ConditionalGaussianNetwork)]:
    """The variables in `fixed=`, with their parameters in `network`."""

    def __init__(self, network: N, names: Names | None) -> None:
        variables = network.variable_index
        listed = () if names is None else [names] if isinstance(names, str) else names
        self.names = variables.get_names(sorted({variables.require_declared(name, "fixed names") for name in listed}))
        self._tables = {name: network.tables[name] for name in self.names if name in network.tables}
        gaussians: Mapping[str, LinearGaussian] = (
            network.gaussians if isinstance(network, ConditionalGaussianNetwork) and self.names else {}
        )
        self._gaussians: dict[str, LinearGaussian] = {name: gaussians[name] for name in self.names if name in gaussians}

    def restore(self, network: N) -> N:
        if isinstance(network, ConditionalGaussianNetwork) and self._gaussians:
            network = network.with_gaussians(self._gaussians)
        return network.with_tables(self._tables) if self._tables else network

    def extract_result(self, network: N) -> N:
        return network

    def clear_counts(self, network: BayesianNetwork, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Set the entries of the fixed tables in `counts` to zero, and return it."""
        for name in self._tables:
            network.layout.get_table(counts, network.variable_index.indices[name])[...] = 0.0
        return counts


@dataclass
class ConstrainedEstimator[N: (BayesianNetwork, ConditionalGaussianNetwork), Statistics](Estimator[N, Statistics]):
    """Undoes every change to the fixed parameters. That is exact, since the M step treats each variable separately."""

    estimator: Estimator[N, Statistics]
    fixed: FixedParameters[N]

    def __post_init__(self) -> None:
        self.total_weight = self.estimator.total_weight

    def choose_start(self, is_random: bool) -> N:
        return self.fixed.restore(self.estimator.choose_start(is_random))

    def leave_saddle_point(self, network: N, thresholds: SaddleThresholds) -> N | None:
        perturbed = self.estimator.leave_saddle_point(network, thresholds)
        return None if perturbed is None or (perturbed := self.fixed.restore(perturbed)) == network else perturbed

    def lift_zeros(self, network: N) -> N:
        network = self.fixed.restore(self.estimator.lift_zeros(network))
        if self.compute_statistics(network)[1] == -np.inf:
            raise ImpossibleEvidence(
                f"Some cases have probability zero under the fixed tables or gates of {format_list(self.fixed.names)}. "
                "Correct or drop those cases, or let those tables be learnt."
            )
        return network

    def compute_statistics(self, network: N) -> tuple[Statistics, float]:
        return self.estimator.compute_statistics(network)

    def estimate_parameters(self, network: N, statistics: Statistics) -> N:
        return self.fixed.restore(self.estimator.estimate_parameters(network, statistics))

    def compute_log_prior(self, network: N) -> float:
        return self.estimator.compute_log_prior(network)
