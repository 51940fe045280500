"""Bayesian networks: one conditional table for each variable, on a directed acyclic graph."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError, TooLarge
from jtree.model.editing import DirectedModel, Parts
from jtree.model.gate_set import GateSet
from jtree.model.gates import Deterministic, Gate, GateContext, tabulate_function
from jtree.model.graph import build_family_scopes
from jtree.model.labels import Label
from jtree.model.layout import Layout, Scope
from jtree.model.network import Network
from jtree.model.variables import States, Variables
from jtree.model.weights import ROW_TOLERANCE, Weights
from jtree.support.text import format_count, join_items
from jtree.support.validation import get_items

if TYPE_CHECKING:
    from jtree.inference.tree import JunctionTree  # noqa: F401
    from jtree.learning.priors import Prior

type Distribution = Weights | Gate | Deterministic


class BayesianNetwork(Network, DirectedModel["JunctionTree"]):
    """An immutable directed model.

    Args:
        states: For each variable its labels, which are strings or integers, a count n for the labels 0 to n - 1, or
            `Intervals`.
        parents: The ordered parents of each variable that has any.
        tables: For each variable, an array or labelled numbers with the axes (*parents, variable). Each row must sum
            to within 0.01 of 1, and is then normalized. A gate, such as `NoisyOr`, may stand for a table.

    Raises:
        ModelError: A name, a label or a table is invalid, or the graph has a cycle.

    Example:
        >>> net = jtree.BayesianNetwork(
        ...     states={"rain": ["yes", "no"], "wet": ["yes", "no"]},
        ...     parents={"wet": ["rain"]},
        ...     tables={"rain": [0.2, 0.8], "wet": {"yes": [0.9, 0.1], "no": [0.1, 0.9]}},
        ... )
        >>> round(net.compile().query()["wet"]["yes"], 2)
        0.26
    """

    _gate_set: GateSet | None = None  # with gates, the layout and the numbers are those of their expansion

    def __init__(
        self,
        states: States,
        parents: Mapping[str, Iterable[str]] | None = None,
        tables: Mapping[str, Distribution] | None = None,
    ) -> None:
        variables = Variables(states)
        scopes = build_family_scopes(variables, parents)
        weights: dict[int, Any] = dict(_index_tables(variables, tables))
        for variable, name in enumerate(variables.names):
            if variable not in weights:
                raise ModelError(f"Variable {name!r} has no table.")
            if type(weights[variable]) is Deterministic:
                context = GateContext(variables, name, variables.get_names(scopes[variable][:-1]))
                weights[variable] = tabulate_function(weights[variable], context)
        gates = {variable: gate for variable, gate in weights.items() if isinstance(gate, Gate)}
        base = object.__new__(BayesianNetwork) if gates else self
        base._layout = Layout(variables, [scope[-1:] if scope[-1] in gates else scope for scope in scopes])
        weights |= {variable: np.eye(1, variables.cards[variable])[0] for variable in gates}
        base._set_values(
            np.concatenate([base._flatten_table(table, weights[table]) for table in range(len(variables))])
        )
        if gates:
            self._gate_set = GateSet(base, scopes, gates)

    @classmethod
    def from_data(
        cls,
        data: Any,
        parents: Mapping[str, Iterable[str]] | None = None,
        *,
        structure: str | None = None,
        target: str | None = None,
        bins: int = 5,
        states: States | None = None,
        prior: Prior = 1.0,
        **options: Any,
    ) -> BayesianNetwork:
        """Learn a network with one variable for each column: its states, its tables and, unless it is given, its graph.

        Args:
            data: Any table of cases that `fit` takes. Cells may be missing.
            parents: The graph, as in the constructor.
            structure: The graph to learn instead: "naive", "chow-liu" or "tan". The default is "tan" with a `target`,
                and otherwise "chow-liu".
            target: The column to predict. It is the root, and keeps its values as labels.
            bins: A numeric column with more distinct values than this becomes `Intervals` at its quantiles.
            states: The states of some variables, which are then not inferred. With `parents`, a name that is not a
                column is a hidden variable.
            prior: As in `jtree.learn`. The default keeps combinations possible that the data lacks.
            options: The other keyword arguments of `jtree.learn`, except `codes`. The columns of an array are named
                by `columns`, or else x0, x1, ...

        Returns:
            A new network.

        Raises:
            EvidenceError: The data is invalid, or a column is empty or looks like an identifier.
            ModelError: `parents` or `states` is invalid.
            OptionError, TooLarge: An option is invalid, or a table would not fit in memory.

        Example:
            >>> data = {"rain": [True, True, False, False], "mm": [4.5, 9.0, 0.0, 0.5]}
            >>> jtree.BayesianNetwork.from_data(data, parents={"mm": ["rain"]}, bins=2).states["mm"]
            Intervals([-inf, 2.0, inf])
        """
        from jtree.learning.building import learn_network

        return learn_network(data, parents, structure, target, bins, states, prior, **options).network

    @property
    def variable_index(self) -> Variables:
        """The index and the labels of each variable."""
        return self._layout.variables if self._gate_set is None else self._gate_set.variables

    @property
    def gates(self) -> Mapping[str, Gate]:
        """The gate of each variable that has one."""
        return MappingProxyType({} if self._gate_set is None else self._gate_set.gates)

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """The parents of each variable, in the order of its table's axes."""
        return MappingProxyType(self._parents)

    @property
    def tables(self) -> Mapping[str, NDArray[np.float64]]:
        """The conditional table of each variable, read-only. A gate is expanded, or raises `TooLarge`."""
        return MappingProxyType(self._tables if self._gate_set is None else self._gate_set)

    def with_tables(self, tables: Mapping[str, Distribution]) -> Self:
        """Replace some tables or gates.

        Args:
            tables: The new table of each of these variables, in any form that the constructor takes.

        Returns:
            A new network with the same graph.

        Raises:
            ModelError: A variable is unknown, or a table is invalid.
        """
        items = _index_tables(self.variable_index, tables)
        if self._gate_set is None and not any(isinstance(table, Gate | Deterministic) for _, table in items):
            return self._replace_tables(items)
        parts = self._split_parts()
        parts.tables |= {self.variables[variable]: table for variable, table in items}
        return self._rebuild(parts)

    def do(self, interventions: Mapping[str, Label | Weights | None]) -> Self:
        """Intervene on variables: cut them from their parents and fix their states or distributions.

        Args:
            interventions: For each fixed variable a label, or a distribution in any form that a table takes. None
                leaves a variable as it is.

        Returns:
            A new network.

        Raises:
            EvidenceError: A variable or a label is unknown.
            ModelError: A distribution is invalid.

        Example:
            >>> jtree.read("examples/clinic.bif").do({"flu": "yes"}).tables["flu"]
            array([1., 0.])
        """
        parts = self._split_parts()
        for name, value in get_items(interventions, "interventions", "each variable to a label or a distribution"):
            self._intervene(parts, name, value)
        return self._rebuild(parts)

    def fit(self, data: Any, prior: Prior = 0.0, **options: Any) -> BayesianNetwork:
        """Learn the tables from cases. This is `jtree.learn(...).network`.

        Args:
            data: Any table of cases that `query_batch` takes, or a Dask frame.
            prior: Pseudo-counts, `BDeu` or `CurrentTables`, as in `jtree.learn`.
            options: The other keyword arguments of `jtree.learn`.

        Returns:
            A new network with the same graph.

        Raises:
            EvidenceError, OptionError, TooLarge: As in `jtree.learn`.

        Example:
            >>> coin = jtree.BayesianNetwork({"side": ["heads", "tails"]}, tables={"side": [0.5, 0.5]})
            >>> coin.fit({"side": ["heads", "tails", "tails", "tails"]}).tables["side"]
            array([0.25, 0.75])
        """
        from jtree.learning import learn

        return learn(self, data, prior, **options).network

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BayesianNetwork) or self._gate_set is other._gate_set is None:
            return super().__eq__(other)
        if list(self.states.items()) != list(other.states.items()) or self._scopes != other._scopes:
            return False
        forms, other_forms = ({} if (gates := network._gate_set) is None else gates.forms for network in (self, other))
        try:
            return all(
                (variable in forms and forms[variable] == other_forms.get(variable))
                or np.array_equal(self.tables[name], other.tables[name])
                for variable, name in enumerate(self.variables)
            )
        except TooLarge:
            return False

    __hash__ = Network.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        if self._gate_set is None:
            return super().__reduce__()
        parts = self._split_parts()
        return type(self), (parts.states, parts.parents, parts.tables), self._get_pickle_state()

    @cached_property
    def _layout(self) -> Layout:  # type: ignore[override]
        assert self._gate_set is not None
        self._gate_set.require_expandable()
        return Layout(self._gate_set.variables, self._gate_set.scopes)

    @cached_property
    def _flat_values(self) -> NDArray[np.float64]:  # type: ignore[override]
        assert self._gate_set is not None
        self._gate_set.require_expandable()
        flat_values = np.concatenate(list(self._gate_set.values()), axis=None)
        flat_values.flags.writeable = False
        return flat_values

    @property
    def _scopes(self) -> tuple[Scope, ...]:
        return self._layout.scopes if self._gate_set is None else self._gate_set.scopes

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        variables = self.variable_index
        return {variables.names[scope[-1]]: variables.get_names(scope[:-1]) for scope in self._scopes}

    @cached_property
    def _tables(self) -> dict[str, NDArray[np.float64]]:
        return {name: self._layout.get_table(self._flat_values, table) for table, name in enumerate(self.variables)}

    def _split_parts(self) -> Parts:
        base = self if self._gate_set is None else self._gate_set.base
        return Parts(dict(self.states), dict(self.parents), {**base.tables, **self.gates})

    def _join_parts(self, parts: Parts) -> Self:
        for name in parts.gaussians:
            raise ModelError(f"Variable {name!r} needs states. Only a ConditionalGaussianNetwork has continuous ones.")
        return type(self)(parts.states, parts.parents, parts.tables)

    def _normalize_values(self, flat_values: NDArray[np.float64]) -> NDArray[np.float64]:
        widths, offsets = get_table_rows(self._layout)
        with np.errstate(over="ignore"):
            sums = np.add.reduceat(flat_values, offsets)
        errors = np.abs(sums - 1)
        if errors.max() > ROW_TOLERANCE:
            row = int(np.argmax(errors > ROW_TOLERANCE))
            raise ModelError(f"{self._describe_row(int(offsets[row]))} sums to {sums[row]:.6g}, not to 1.")
        # Rows within rounding of 1 stay as they are, so that saving and loading changes no number.
        needs_scaling = errors > widths * np.finfo(np.float64).eps
        if not needs_scaling.any():
            return flat_values
        return flat_values / np.repeat(np.where(needs_scaling, sums, 1.0), widths)

    def _describe_table(self, table: int) -> str:
        return f"The table of {self.variables[table]!r}"

    def _describe_row(self, offset: int) -> str:
        table, states = self._layout.locate_entry(offset)
        labels = self._layout.variables.labels
        configuration = zip(self._layout.scopes[table][:-1], states, strict=False)
        key = ", ".join(f"{self.variables[parent]}={labels[parent][state]}" for parent, state in configuration)
        return f"The row ({key}) of {self.variables[table]!r}" if key else self._describe_table(table)

    def _summarize_graph(self, names: tuple[str, ...]) -> tuple[str, dict[str, list[str]]]:
        size = format_count(sum(map(len, self._scopes)) - len(self._scopes), "arc")
        columns = {"parents": [join_items(self.parents[name], 6) for name in names]}
        if gates := self.gates:
            size += f", {format_count(len(gates), 'gate')}"
            columns["gate"] = [type(gates[name]).__name__ if name in gates else "" for name in names]
        return size, columns

    def _count_entries(self) -> int:
        if (gate_set := self._gate_set) is None:
            return super()._count_entries()
        return gate_set.base.layout.entry_count - int(gate_set.variables.cards[list(gate_set.forms)].sum())


def get_gate_set(network: object) -> GateSet | None:
    return network._gate_set if isinstance(network, BayesianNetwork) else None


def expand_gates(network: BayesianNetwork) -> BayesianNetwork:
    return network.with_flat_values(network.flat_values) if network.gates else network


def _index_tables(variables: Variables, tables: Mapping[str, Any] | None) -> list[tuple[int, Any]]:
    items = get_items(tables, "tables", "each variable to its table", ModelError)
    return [(variables.require_declared(name, "There is a table for"), table) for name, table in items]


def get_table_rows(layout: Layout) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the width and the offset in the flat array of every row of every conditional table."""
    cards = layout.variables.cards.astype(np.int64)
    widths = np.repeat(cards, np.diff(layout.table_offsets) // cards)
    return widths, np.cumsum(widths) - widths
