"""The forms of a prior, and the pseudo-counts that they stand for."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError, OptionError
from jtree.learning.training_data import MAX_WEIGHT
from jtree.model.alignment import Axis, align_weights
from jtree.model.bayesian import BayesianNetwork
from jtree.model.containers import inspect_container
from jtree.model.network import align_table
from jtree.model.weights import Weights, find_invalid_weight
from jtree.support.validation import validate_number


@dataclass(frozen=True)
class _SizedPrior:
    equivalent_sample_size: float

    def __post_init__(self) -> None:
        if validate_number("equivalent_sample_size", self.equivalent_sample_size, 0) > MAX_WEIGHT:
            raise OptionError(
                f"equivalent_sample_size must be at most {MAX_WEIGHT}, got {self.equivalent_sample_size}."
            )

    def _compute_counts(self, table: NDArray[np.float64]) -> NDArray[np.float64]:
        raise NotImplementedError


class CurrentTables(_SizedPrior):
    """A prior that trusts each row of the network's tables as if it had been learnt from a number of cases.

    Args:
        equivalent_sample_size: The cases that each row stands for. As many real ones move it halfway to the data.

    Attributes:
        equivalent_sample_size: As given.

    Raises:
        OptionError: The size is not a finite number >= 0.

    Example:
        >>> coin = jtree.BayesianNetwork({"side": ["heads", "tails"]}, tables={"side": [0.5, 0.5]})
        >>> coin.fit({"side": ["tails"] * 4}, prior=jtree.CurrentTables(4)).tables["side"]
        array([0.25, 0.75])
    """

    def _compute_counts(self, table: NDArray[np.float64]) -> NDArray[np.float64]:
        return float(self.equivalent_sample_size) * table


class BDeu(_SizedPrior):
    """A prior that spreads a number of cases evenly over the entries of each table.

    Args:
        equivalent_sample_size: The cases that each table stands for.

    Attributes:
        equivalent_sample_size: As given.

    Raises:
        OptionError: The size is not a finite number >= 0.
    """

    def _compute_counts(self, table: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.full(table.shape, float(self.equivalent_sample_size) / table.size)


type Prior = float | CurrentTables | BDeu | Mapping[str, Weights | CurrentTables | BDeu]


def build_pseudo_counts(network: BayesianNetwork, prior: Prior) -> NDArray[np.float64]:
    """Return what the prior adds to each entry's count, laid out like the tables."""
    layout, counts = network.layout, np.zeros(network.layout.entry_count)
    if isinstance(prior, _SizedPrior):
        prior = dict.fromkeys(network.variables, prior)
    if not isinstance(prior, Mapping):
        if (constant := align_weights(prior, (), "The prior")).ndim:
            raise OptionError(f"prior must be one number, or map variables to pseudo-counts, got {prior!r:.60}.")
        return counts + _validate_pseudo_counts(constant, "The prior")
    for name, weights in prior.items():
        variable = layout.variables.require_declared(name, "There is a prior for")
        if isinstance(weights, _SizedPrior):
            table = weights._compute_counts(network.tables[name])
        else:
            table = _align_pseudo_counts(network, variable, weights)
        layout.get_table(counts, variable)[...] = table
    return counts


def _align_pseudo_counts(network: BayesianNetwork, variable: int, weights: Weights) -> NDArray[np.float64]:
    """Return one number, one row for all parent configurations, or a whole table."""
    name, shape = network.variables[variable], network.layout.shapes[variable]
    description, container = f"The prior of {name!r}", inspect_container(weights, ())
    levels = [] if container is None else [level for dimension in container.dimensions for level in dimension]
    if not any(level.name in network.parents[name] for level in levels):
        with suppress(ModelError):  # then it is a whole table, or gets the error for one
            if (row := align_weights(weights, [Axis(name, network.states[name])], description)).shape == shape[-1:]:
                return _validate_pseudo_counts(row, description)
    table = _validate_pseudo_counts(align_table(network.layout, variable, weights, description), description)
    if table.shape not in ((), shape):
        raise OptionError(
            f"{description} has shape {table.shape}, but must be one number, one row, or of shape {shape}."
        )
    return table


def _validate_pseudo_counts(counts: NDArray[np.float64], description: str) -> NDArray[np.float64]:
    if find_invalid_weight(counts) is not None or counts.max(initial=0) > MAX_WEIGHT:
        raise OptionError(f"{description} must be pseudo-counts from 0 to {MAX_WEIGHT}, got {counts.tolist()!r:.60}.")
    return counts
