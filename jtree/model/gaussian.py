"""Conditional linear Gaussian networks: a discrete Bayesian network, and continuous variables that depend on it."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError
from jtree.model.alignment import Axis
from jtree.model.base import copy_metadata
from jtree.model.bayesian import BayesianNetwork, expand_gates
from jtree.model.editing import DirectedModel, Parts
from jtree.model.gaussian_layout import GaussianLayout
from jtree.model.graph import build_family_scopes
from jtree.model.linear_gaussian import (
    FIRST_COEFFICIENT,
    MAX_PARAMETER,
    VARIANCE,
    LinearGaussian,
    pack_parameters,
    unpack_parameters,
)
from jtree.model.metadata import Metadata
from jtree.model.numbers import parse_observed_number
from jtree.model.variables import MixedVariables, States, Variables
from jtree.model.weights import Weights
from jtree.native.float_mode import use_standard_float_mode
from jtree.support.summary import MAX_SUMMARY_VARIABLES, Summary, format_omitted
from jtree.support.text import format_count, join_items, shorten_text
from jtree.support.validation import get_items

if TYPE_CHECKING:
    from jtree.inference.gaussian.tree import GaussianJunctionTree
    from jtree.inference.settings import Settings
    from jtree.learning.priors import Prior


class ConditionalGaussianNetwork(DirectedModel["GaussianJunctionTree"]):
    """An immutable directed model in which each continuous variable is normal, with a mean linear in its parents.

    `variables` lists the discrete variables, and then the continuous ones. A discrete one has no continuous parent.

    Args:
        states: The labels of each discrete variable, as in `BayesianNetwork`. There may be none.
        parents: The ordered parents of each variable that has any.
        tables: The conditional table of each discrete variable.
        gaussians: The `LinearGaussian` of each continuous variable.

    Raises:
        ModelError: A name, a table or a distribution is invalid, a discrete variable has a continuous parent, or the
            graph has a cycle.

    Example:
        >>> net = jtree.ConditionalGaussianNetwork(
        ...     states={"filter": ["intact", "defect"]},
        ...     parents={"dust": ["filter"]},
        ...     tables={"filter": [0.9, 0.1]},
        ...     gaussians={"dust": jtree.LinearGaussian(intercept=[1.0, 4.0], variance=1.0)},
        ... )
        >>> round(net.compile().query({"dust": 2.5})["filter"]["defect"], 2)
        0.1
    """

    _discrete: BayesianNetwork | None
    _layout: GaussianLayout
    _parameters: NDArray[np.float64]

    def __init__(
        self,
        states: States | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        tables: Mapping[str, Weights] | None = None,
        gaussians: Mapping[str, LinearGaussian] | None = None,
    ) -> None:
        distributions = dict(get_items(gaussians, "gaussians", "each variable to a LinearGaussian", ModelError))
        discrete_variables = None if states is None or states == {} else Variables(states)
        variables = MixedVariables(discrete_variables, distributions)
        scopes, discrete_count = build_family_scopes(variables, parents), variables.discrete_count
        for scope in scopes[:discrete_count]:
            if max(scope) >= discrete_count:
                raise ModelError(
                    f"The discrete variable {variables.names[scope[-1]]!r} has the continuous parent "
                    f"{variables.names[max(scope)]!r}. In a conditional Gaussian network, arcs lead only from discrete "
                    "to continuous variables: reverse the arc, or discretize the parent."
                )
        _reject_continuous_tables(variables, tables)
        self._discrete = None
        if discrete_count:
            arcs = {variables.names[scope[-1]]: variables.get_names(scope[:-1]) for scope in scopes[:discrete_count]}
            self._discrete = expand_gates(BayesianNetwork(variables.states, arcs, tables))
        self._layout = GaussianLayout(variables, [scope[:-1] for scope in scopes[discrete_count:]])
        self._set_parameters(np.empty(self._layout.parameter_count), distributions)

    @classmethod
    def _from_parts(
        cls, discrete: BayesianNetwork | None, layout: GaussianLayout, parameters: NDArray[np.float64]
    ) -> Self:
        """Stored pickles call this method by name."""
        network = object.__new__(cls)
        network._discrete, network._layout = discrete, layout
        network._set_parameters(np.array(parameters, np.float64), {})
        return network

    @property
    def variable_index(self) -> MixedVariables:
        """The index of each variable, and the labels of the discrete ones."""
        return self._layout.variables

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """The parents of each variable, in the given order."""
        return MappingProxyType(self._parents)

    @property
    def tables(self) -> Mapping[str, NDArray[np.float64]]:
        """The conditional table of each discrete variable, read-only."""
        return MappingProxyType({}) if self._discrete is None else self._discrete.tables

    @property
    def gaussians(self) -> Mapping[str, LinearGaussian]:
        """The distribution of each continuous variable, with an axis for each discrete parent."""
        return MappingProxyType(self._gaussians)

    @property
    def discrete_network(self) -> BayesianNetwork | None:
        """The discrete variables alone, or None if there are none."""
        return self._discrete

    @property
    def gaussian_layout(self) -> GaussianLayout:
        """The parents of each continuous variable, and its offset in `flat_parameters`."""
        return self._layout

    @property
    def flat_parameters(self) -> NDArray[np.float64]:
        """The intercept, the variance and the coefficients of every configuration, end to end and read-only."""
        return self._parameters.view()

    def with_tables(self, tables: Mapping[str, Weights]) -> Self:
        """Replace the tables of some discrete variables.

        Args:
            tables: The new table of each of these variables.

        Returns:
            A new network with the same graph.

        Raises:
            ModelError: A variable is unknown or continuous, or a table is invalid.
        """
        _reject_continuous_tables(self._layout.variables, tables)
        discrete = self._discrete and self._discrete.with_tables(tables)
        return copy_metadata(self, self._from_parts(discrete, self._layout, self._parameters))

    def with_gaussians(self, gaussians: Mapping[str, LinearGaussian]) -> Self:
        """Replace the distributions of some continuous variables.

        Args:
            gaussians: The new distribution of each of these variables.

        Returns:
            A new network with the same graph.

        Raises:
            ModelError: A variable is unknown or discrete, or a distribution is invalid.
        """
        distributions = dict(get_items(gaussians, "gaussians", "each variable to a LinearGaussian", ModelError))
        network = self._from_parts(self._discrete, self._layout, self._parameters)
        network._set_parameters(self._parameters.copy(), distributions)
        return copy_metadata(self, network)

    def do(self, interventions: Mapping[str, Any]) -> Self:
        """Intervene on variables: cut them from their parents and fix their values.

        Args:
            interventions: For each fixed variable a label or a number, or a distribution: a table without parents or a
                `LinearGaussian`. None leaves a variable as it is.

        Returns:
            A new network, in which a continuous variable that is fixed to a number has variance 0.

        Raises:
            EvidenceError: A variable or a label is unknown, or a number is not finite.
            ModelError: A distribution is invalid.
        """
        variables, parts = self._layout.variables, self._split_parts()
        for name, value in get_items(interventions, "interventions", "each variable to a value or a distribution"):
            if variables.get_index(name) < variables.discrete_count:
                self._intervene(parts, name, value)
            elif isinstance(value, LinearGaussian):
                parts.parents[name], parts.gaussians[name] = (), value
            elif not np.isnan(number := parse_observed_number(name, value)):
                parts.parents[name], parts.gaussians[name] = (), LinearGaussian(number, variance=0.0)
        return self._rebuild(parts)

    def fit(self, data: Any, prior: Prior = 0.0, **options: Any) -> ConditionalGaussianNetwork:
        """Learn the tables and the distributions from cases. This is `jtree.learn(...).network`.

        Args:
            data: Any table of cases that `query_batch` takes.
            prior: Pseudo-counts for the tables of the discrete variables, as in `jtree.learn`.
            options: The other keyword arguments of `jtree.learn`.

        Returns:
            A new network with the same graph.

        Raises:
            EvidenceError, OptionError, TooLarge: As in `jtree.learn`.

        Example:
            >>> net = jtree.ConditionalGaussianNetwork(gaussians={"x": jtree.LinearGaussian()})
            >>> net.fit({"x": [1.0, 5.0]}).gaussians["x"]
            LinearGaussian(intercept=3.0, coefficients=[], variance=4.0)
        """
        from jtree.learning import learn

        return learn(self, data, prior, **options).network

    @use_standard_float_mode
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ConditionalGaussianNetwork):
            return NotImplemented
        return (
            self.variables == other.variables
            and self._discrete == other._discrete
            and self._layout.parents == other._layout.parents
            and np.array_equal(self._parameters, other._parameters)
        )

    def __hash__(self) -> int:
        return hash(self.variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_parts, (self._discrete, self._layout, self._parameters), self._get_pickle_state()

    def _set_metadata(self, metadata: Metadata) -> None:
        self._metadata = metadata
        if self._discrete is not None:  # which other networks may share
            self._discrete = copy(self._discrete)
            self._discrete._set_metadata(metadata.select_variables(self._discrete.states))

    def _split_parts(self) -> Parts:
        return Parts(dict(self.states), dict(self.parents), dict(self.tables), dict(self.gaussians))

    def _join_parts(self, parts: Parts) -> Self:
        return type(self)(parts.states, parts.parents, parts.tables, parts.gaussians)

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        variables = self._layout.variables
        parents = dict(zip(variables.continuous_names, map(variables.get_names, self._layout.parents), strict=True))
        return parents if self._discrete is None else {**self._discrete.parents, **parents}

    @cached_property
    def _gaussians(self) -> dict[str, LinearGaussian]:
        names = enumerate(self._layout.variables.continuous_names)
        return {name: unpack_parameters(self._layout.get_parameters(self._parameters, index)) for index, name in names}

    @use_standard_float_mode
    def _set_parameters(self, parameters: NDArray[np.float64], gaussians: Mapping[str, LinearGaussian]) -> None:
        """Write `gaussians` into `parameters`, validate all of them, and keep the array."""
        layout, variables = self._layout, self._layout.variables
        for name, gaussian in gaussians.items():
            index = variables.require_declared(name, "There is a distribution for") - variables.discrete_count
            if index < 0:
                raise ModelError(f"Variable {name!r} is discrete, so it takes a table and no LinearGaussian.")
            axes = [
                Axis(variables.names[parent], variables.labels[parent]) for parent in layout.discrete_parents[index]
            ]
            parent_names = [variables.continuous_names[parent] for parent in layout.continuous_parents[index]]
            pack_parameters(name, gaussian, axes, parent_names, layout.get_parameters(parameters, index))
        is_invalid = ~(np.abs(parameters) <= MAX_PARAMETER)
        is_invalid[layout.variance_offsets] |= parameters[layout.variance_offsets] < 0
        if is_invalid.any():
            raise ModelError(self._describe_invalid_parameter(parameters, int(is_invalid.argmax())))
        parameters += 0.0  # turns -0.0 into 0.0
        parameters.flags.writeable = False
        self._parameters = parameters

    def _describe_invalid_parameter(self, parameters: NDArray[np.float64], offset: int) -> str:
        variables = self._layout.variables
        index, states, column = self._layout.locate_parameter(offset)
        pairs = zip(self._layout.discrete_parents[index], states, strict=True)
        key = ", ".join(f"{variables.names[parent]}={variables.labels[parent][state]}" for parent, state in pairs)
        subject = "A coefficient" if column >= FIRST_COEFFICIENT else f"The {('intercept', 'variance')[column]}"
        lowest = "0" if column == VARIANCE else f"-{MAX_PARAMETER:g}"
        is_negative = column == VARIANCE and parameters[offset] < 0
        return (
            f"{subject} of {variables.continuous_names[index]!r}{f' for ({key})' if key else ''} is "
            f"{'negative: ' if is_negative else ''}{parameters[offset]}. It must be a finite number from {lowest} to "
            f"{MAX_PARAMETER:g}."
        )

    def _create_tree(self, settings: Settings) -> GaussianJunctionTree:
        from jtree.inference.gaussian.tree import GaussianJunctionTree

        return GaussianJunctionTree(self, settings)

    def _summarize(self) -> Summary:
        variables, names = self._layout.variables, self.variables[:MAX_SUMMARY_VARIABLES]
        rows = [
            [
                shorten_text(name),
                join_items(self.states[name], 6) if name in self.states else "(continuous)",
                join_items(self.parents[name], 6),
            ]
            for name in names
        ]
        continuous_count = format_count(len(variables.continuous_names), "continuous variable")
        arc_count = format_count(sum(map(len, self.parents.values())), "arc")
        title = f"{type(self).__name__}: {variables.discrete_count:,} discrete and {continuous_count}, {arc_count}"
        note = format_omitted(len(variables) - len(names), "variable")
        return Summary(title, ["variable", "states", "parents"], rows, "<<<", note)


def build_gaussian_network(
    discrete: BayesianNetwork | None, layout: GaussianLayout, parameters: NDArray[np.float64]
) -> ConditionalGaussianNetwork:
    """Return a network over a ready layout. It validates and copies the parameters."""
    return ConditionalGaussianNetwork._from_parts(discrete, layout, parameters)


def _reject_continuous_tables(variables: MixedVariables, tables: Mapping[str, Weights] | None) -> None:
    for name, _ in get_items(tables, "tables", "each variable to its table", ModelError):
        if variables.require_declared(name, "There is a table for") >= variables.discrete_count:
            raise ModelError(f"Variable {name!r} is continuous, so it takes a LinearGaussian and no table.")
