"""Edits to the graph of a directed network. Each splits it into parts, changes those, and builds a new one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError, TooLarge
from jtree.model.base import Model, copy_metadata
from jtree.model.gates import Deterministic, Gate, NoisyMax, NoisyOr
from jtree.model.graph import build_family_scopes
from jtree.model.labels import Label
from jtree.model.layout import MAX_AXES
from jtree.model.linear_gaussian import LinearGaussian
from jtree.model.variables import MISSING, MixedVariables, Names, Variables
from jtree.model.weights import Weights
from jtree.support.messages import format_bytes, format_list
from jtree.support.resources import get_default_memory_limit

MAX_ROUNDING_DIFFERENCE = 1e-14  # relative, between two entries that count as equal
TABLE_COPY_COUNT = 4  # that exist at once while a network is built


@dataclass
class Parts:
    """The arguments of a directed network's constructor."""

    states: dict[str, Any]
    parents: dict[str, Any]
    tables: dict[str, Any]
    gaussians: dict[str, Any] = field(default_factory=dict)

    def set_distribution(self, name: str, distribution: object) -> None:
        (self.tables if name in self.states else self.gaussians)[name] = distribution

    def resolve_parents(self, name: str, parents: Any) -> tuple[str, ...]:
        """Validate the parents of `name` against the rest of the graph, and set and return them."""
        discrete = Variables(self.states) if self.states else None
        variables = MixedVariables(discrete, self.gaussians)
        scope = build_family_scopes(variables, self.parents | {name: parents})[variables.indices[name]]
        parent_names = variables.get_names(scope[:-1])
        self.states, self.parents[name] = dict(variables.states), parent_names
        return parent_names


class DirectedModel[Tree](Model[Tree]):
    """A model with one conditional distribution for each variable."""

    def with_variable(
        self,
        name: str,
        states: int | Iterable[Label] | None = None,
        parents: Names | None = (),
        table: Weights | Gate | Deterministic | LinearGaussian | None = None,
    ) -> Self:
        """Add a variable.

        Args:
            name: Its name, which must be new.
            states: Its labels, a count or `Intervals`. None adds a continuous variable.
            parents: Its ordered parents.
            table: Its table, in any form that the constructor takes, or for a continuous variable its `LinearGaussian`.
                The default is uniform, or a standard normal distribution.

        Returns:
            A new network, with the metadata of this one.

        Raises:
            ModelError: The name is taken, a parent is unknown, the states or the table are invalid, or the variable is
                continuous and the network is a `BayesianNetwork`.
            TooLarge: The table would not fit in memory.

        Example:
            >>> net = jtree.read("examples/clinic.bif")
            >>> net.with_variable("rash", ["yes", "no"], ["flu"], [[0.1, 0.9], [0.01, 0.99]]).parents["rash"]
            ('flu',)
        """
        if not isinstance(name, str) or name in self.variable_index.indices:
            raise ModelError(f"name must be a string that is not yet a variable, got {name!r}.")
        parts = self._split_parts()
        if states is None:
            parts.gaussians[name] = LinearGaussian()
        else:
            parts.states[name] = states
        parent_names = parts.resolve_parents(name, parents)
        if table is None and states is not None:
            parts.tables[name] = np.full(len(parts.states[name]), 1 / len(parts.states[name]))
        if table is None:
            _adapt_distribution(parts, name, (), parent_names)
        else:
            parts.set_distribution(name, table)
        return self._rebuild(parts)

    def with_parents(
        self, name: str, parents: Names | None, table: Weights | Gate | Deterministic | LinearGaussian | None = None
    ) -> Self:
        """Replace the parents of a variable.

        Args:
            name: The variable.
            parents: All of its parents, in order.
            table: Its new table or `LinearGaussian`. Without it, the distribution stays as it is: a new parent has no
                effect yet, and only a parent without effect can be dropped.

        Returns:
            A new network, with the metadata of this one.

        Raises:
            ModelError: A variable is unknown, the graph would have a cycle, the table is invalid, or a dropped parent
                has an effect and there is no `table`.
            TooLarge: The table would not fit in memory.

        Example:
            >>> jtree.read("examples/clinic.bif").with_parents("xray", ["smoker", "pneumonia"]).tables["xray"].shape
            (2, 2, 2)
        """
        self.variable_index.require_declared(name, "Parents are given for")
        parts = self._split_parts()
        old_parents, new_parents = parts.parents[name], parts.resolve_parents(name, parents)
        if table is not None:
            parts.set_distribution(name, table)
        elif lost_parents := _adapt_distribution(parts, name, old_parents, new_parents):
            raise ModelError(
                f"Variable {name!r} depends on {format_list(lost_parents)}, so dropping that would lose information. "
                "Pass the new distribution as table=."
            )
        return self._rebuild(parts)

    def without_variable(self, name: str) -> Self:
        """Remove a variable on which no other depends. The distribution of the others stays as it is.

        Args:
            name: The variable. An arc from it is removed too if it has no effect.

        Returns:
            A new network, with the metadata of the remaining variables.

        Raises:
            ModelError: The variable is unknown or the only one, or a child depends on it.

        Example:
            >>> "xray" in jtree.read("examples/clinic.bif").without_variable("xray").variables
            False
        """
        self.variable_index.require_declared(name, "There is a request to remove")
        parts, dependent_children = self._split_parts(), []
        for child, parents in parts.parents.items():
            if name in parents:
                parts.parents[child] = tuple(parent for parent in parents if parent != name)
                if _adapt_distribution(parts, child, parents, parts.parents[child]):
                    dependent_children.append(child)
        if dependent_children:
            raise ModelError(
                f"Removing {name!r} would lose its effect on {format_list(dependent_children)}. First remove each "
                "child, or give it other parents and a table with with_parents."
            )
        for mapping in vars(parts).values():
            mapping.pop(name, None)
        return self._rebuild(parts)

    def _intervene(self, parts: Parts, name: str, value: Any) -> None:
        """Cut a discrete variable from its parents, and give it one state or a distribution."""
        variables = self.variable_index
        variable = variables.get_index(name)
        if isinstance(value, Mapping | list | tuple) or len(getattr(value, "shape", ())) > 0:
            parts.parents[name], parts.tables[name] = (), value
        elif (state := variables.get_code(variable, value)) != MISSING:
            parts.parents[name] = ()
            parts.tables[name] = (np.arange(variables.cards[variable]) == state).astype(np.float64)

    def _rebuild(self, parts: Parts) -> Self:
        return copy_metadata(self, self._join_parts(parts))

    def _split_parts(self) -> Parts:
        raise NotImplementedError

    def _join_parts(self, parts: Parts) -> Self:
        raise NotImplementedError


def validate_table_size(name: str, cards: Sequence[int]) -> None:
    """Raise before the table of `name`, whose axes have the lengths `cards`, is allocated."""
    if len(cards) > MAX_AXES:
        raise ModelError(f"The table of {name!r} has {len(cards)} variables; the limit is {MAX_AXES}.")
    if (byte_count := 8 * prod(cards)) > 1 << 20 and TABLE_COPY_COUNT * byte_count > get_default_memory_limit():
        raise TooLarge(f"The table of {name!r} would take {format_bytes(byte_count)}. Use fewer parents or states.")


def _adapt_distribution(parts: Parts, name: str, old_parents: Sequence[str], new_parents: Sequence[str]) -> list[str]:
    """Lay out the distribution of `name` for `new_parents`. Return the dropped parents on which it depends."""
    if isinstance(gate := parts.tables.get(name), Gate):
        return _adapt_gate(parts, name, gate, old_parents, new_parents)
    validate_table_size(name, [len(parts.states[other]) for other in (*new_parents, name) if other in parts.states])
    old_axes, new_axes = ([other for other in names if other in parts.states] for names in (old_parents, new_parents))
    lost_parents: dict[str, None] = {}

    def move_axes(values: Any) -> NDArray[np.float64]:
        array = np.asarray(values, np.float64)
        for axis, parent in reversed(list(enumerate(old_axes))):
            if parent not in new_axes:
                first = array.take([0], axis)
                if not np.allclose(array, first, rtol=MAX_ROUNDING_DIFFERENCE, atol=0):
                    lost_parents[parent] = None
                array = first.squeeze(axis)
        kept_axes = [parent for parent in old_axes if parent in new_axes]
        order = [kept_axes.index(parent) for parent in new_axes if parent in kept_axes]
        array = np.moveaxis(array, order, range(len(order)))
        array = np.expand_dims(array, [axis for axis, parent in enumerate(new_axes) if parent not in kept_axes])
        cards = [len(parts.states[parent]) for parent in new_axes]
        return np.broadcast_to(array, (*cards, *array.shape[len(cards) :]))

    if name in parts.states:
        parts.tables[name] = move_axes(parts.tables[name])
        return list(lost_parents)
    gaussian = parts.gaussians[name]
    old_columns, new_columns = (
        [other for other in names if other in parts.gaussians] for names in (old_parents, new_parents)
    )
    old_slopes = dict(zip(old_columns, np.moveaxis(move_axes(gaussian.coefficients), -1, 0), strict=True))
    intercept = move_axes(gaussian.intercept)
    coefficients = np.zeros((*intercept.shape, len(new_columns)))
    for column, parent in enumerate(new_columns):
        coefficients[..., column] = old_slopes.pop(parent, 0.0)
    parts.gaussians[name] = LinearGaussian(intercept, coefficients, move_axes(gaussian.variance))
    return [*lost_parents, *(parent for parent, slopes in old_slopes.items() if slopes.any())]


def _adapt_gate(
    parts: Parts, name: str, gate: Gate, old_parents: Sequence[str], new_parents: Sequence[str]
) -> list[str]:
    """Like `_adapt_distribution`. A new parent of a noisy gate has no effect, which a logic gate cannot express."""
    dropped = [parent for parent in old_parents if parent not in new_parents]
    added = [parent for parent in new_parents if parent not in old_parents]
    if isinstance(gate, NoisyOr):
        causes = {parent: gate.causes.get(parent, 0.0) for parent in new_parents}
        active = gate.active
        if isinstance(active, Mapping):
            active = {other: label for other, label in active.items() if other not in dropped}
        parts.tables[name] = NoisyOr(causes, gate.leak, active)
        return [parent for parent in dropped if gate.causes[parent]]
    if isinstance(gate, NoisyMax):
        absent = np.eye(len(gate.leak))[-1]
        parameters = {p: gate.parameters.get(p, np.tile(absent, (len(parts.states[p]), 1))) for p in new_parents}
        parts.tables[name] = NoisyMax(parameters, gate.leak)
        return [parent for parent in dropped if (gate.parameters[parent] != absent).any()]
    if added:
        raise ModelError(f"The new parent {added[0]!r} would change the gate of {name!r}. Pass the gate as table=.")
    return dropped
