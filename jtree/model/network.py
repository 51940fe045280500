"""The base class of Bayesian and Markov networks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError
from jtree.model.alignment import Axis, align_weights
from jtree.model.base import Model
from jtree.model.factor import Factor, build_factor
from jtree.model.layout import Layout
from jtree.model.variables import Variables
from jtree.model.weights import Weights, find_invalid_weight, to_float_array
from jtree.native.float_mode import use_standard_float_mode
from jtree.support.messages import format_list
from jtree.support.summary import MAX_SUMMARY_VARIABLES, Summary, format_omitted
from jtree.support.text import format_count, join_items, shorten_text

if TYPE_CHECKING:
    from jtree.inference.approximate.tree import ApproximateTree
    from jtree.inference.settings import Settings
    from jtree.inference.tree import JunctionTree


class Network(Model["JunctionTree"]):
    """Discrete variables and a product of tables over them. It is immutable."""

    _layout: Layout
    _flat_values: NDArray[np.float64]

    @classmethod
    def _from_flat(cls, layout: Layout, flat_values: NDArray[np.float64]) -> Self:
        """Stored pickles call this method by name."""
        network = object.__new__(cls)
        network._layout = layout
        network._set_values(flat_values)
        return network

    @property
    def variable_index(self) -> Variables:
        """The index and the labels of each variable."""
        return self._layout.variables

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The tables as labelled factors. Their product is the joint weight."""
        layout, variables = self._layout, self._layout.variables
        return tuple(
            build_factor(variables.get_names(scope), layout.get_table(self._flat_values, table), variables.states)
            for table, scope in enumerate(layout.scopes)
        )

    @property
    def layout(self) -> Layout:
        """The scope of each table, and its offset in `flat_values`."""
        return self._layout

    @property
    def flat_values(self) -> NDArray[np.float64]:
        """All tables end to end, read-only."""
        return self._flat_values.view()

    def compile_approximate(
        self,
        method: str = "auto",
        max_table_size: int | None = None,
        sample_count: int | None = None,
        seed: int | None = 0,
        *,
        threads: int | None = None,
        memory_limit: int | None = None,
        work_limit: float | None = None,
        timeout: float | None = None,
    ) -> ApproximateTree:
        """Build an object that answers queries on a network that is too wide for `compile`.

        Args:
            method: "auto", "belief-propagation", "mini-bucket", "importance-sampling", "mean-field" or "gibbs".
            max_table_size: The most entries in any table that it builds, unless one of the network's own is larger.
                By default an approximation takes up to 65,536, and only `memory_limit` bounds an exact answer.
            sample_count: The samples for one case. By default it samples until the error is small, within a budget.
            seed: The same seed gives the same answers on any number of threads. None picks one.
            threads, memory_limit, timeout: As in `compile`.
            work_limit: The maximum multiply-adds of an exact answer for one case. The default is 1e10.

        Returns:
            An `ApproximateTree`, whose results say whether they are reliable.

        Raises:
            OptionError: An option is invalid.

        Example:
            >>> engine = jtree.read("examples/clinic.bif").compile_approximate("importance-sampling")
            >>> posterior = engine.query({"cough": "yes", "fever": "high"}, "pneumonia")
            >>> round(posterior["pneumonia"]["yes"], 2), posterior.is_reliable
            (0.58, True)
        """
        from jtree.inference.approximate.tree import build_approximate_tree

        return build_approximate_tree(
            self, method, max_table_size, sample_count, seed, threads, memory_limit, work_limit, timeout
        )

    def with_flat_values(self, flat_values: NDArray[np.float64]) -> Self:
        """Return a network with the same layout and other numbers.

        Args:
            flat_values: All tables end to end, as in the attribute of that name.

        Returns:
            A new network of the same class.

        Raises:
            ModelError: The array has another length, an entry is invalid, or a conditional row does not sum to 1.
        """
        if (values := to_float_array(flat_values)) is None:
            raise ModelError("flat_values must be an array of real numbers.")
        if values.shape != self._flat_values.shape:
            raise ModelError(f"flat_values must have shape {self._flat_values.shape}, got {values.shape}.")
        return self._replace_values(values)

    @use_standard_float_mode
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network) or type(other) is not type(self):
            return NotImplemented
        return (
            list(self.states.items()) == list(other.states.items())
            and self._layout.scopes == other._layout.scopes
            and np.array_equal(self._flat_values, other._flat_values)
        )

    def __hash__(self) -> int:
        return hash(self.variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_flat, (self._layout, self._flat_values), self._get_pickle_state()

    def _create_tree(self, settings: Settings) -> JunctionTree:
        from jtree.inference.tree import JunctionTree

        return JunctionTree(self, settings)

    def _summarize(self) -> Summary:
        names = self.variables[:MAX_SUMMARY_VARIABLES]
        graph_size, graph_columns = self._summarize_graph(names)
        columns = {
            "variable": [shorten_text(name) for name in names],
            "states": [join_items(self.states[name], 6) for name in names],
        } | graph_columns
        variable_count = format_count(len(self.variables), "variable")
        entry_count = format_count(self._count_entries(), "table entry", "table entries")
        title = f"{type(self).__name__}: {variable_count}, {graph_size}, {entry_count}"
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        note = format_omitted(len(self.variables) - len(names), "variable")
        return Summary(title, list(columns), rows, "<" * len(columns), note)

    @use_standard_float_mode
    def _set_values(self, flat_values: NDArray[np.float64]) -> None:
        """Validate the numbers, and store a copy."""
        if (offset := find_invalid_weight(flat_values)) is not None:
            description = self._describe_table(self._layout.locate_entry(offset)[0])
            raise ModelError(
                f"{description} has the entry {flat_values[offset]}; entries must be finite and not negative."
            )
        # Adding zero copies the array and turns -0.0 into 0.0.
        self._flat_values = np.require(self._normalize_values(flat_values) + 0.0, np.float64, ["C", "O"])
        self._flat_values.flags.writeable = False

    def _flatten_table(self, table: int, weights: Weights) -> NDArray[np.float64]:
        """Align and validate the user's input for one table."""
        layout = self._layout
        if type(weights) is np.ndarray and weights.dtype == np.float64:
            array = weights
        else:
            array = align_table(layout, table, weights, self._describe_table(table))
        if array.shape != layout.shapes[table]:
            axes = format_list(layout.variables.get_names(layout.scopes[table]))
            raise ModelError(
                f"{self._describe_table(table)} has shape {array.shape}, but its axes ({axes}) need "
                f"{layout.shapes[table]}."
            )
        return array.ravel()

    def _replace_tables(self, tables: Iterable[tuple[int, Weights]]) -> Self:
        flat_values = self._flat_values.copy()
        for table, weights in tables:
            self._layout.get_table(flat_values, table).flat = self._flatten_table(table, weights)
        return self._replace_values(flat_values)

    def _replace_values(self, flat_values: NDArray[np.float64]) -> Self:
        network = self._from_flat(self._layout, flat_values)
        network._set_metadata(self._metadata)
        return network

    def _count_entries(self) -> int:
        return self._layout.entry_count

    def _normalize_values(self, flat_values: NDArray[np.float64]) -> NDArray[np.float64]:
        return flat_values

    def _describe_table(self, table: int) -> str:
        """Return the subject of an error message about a table."""
        raise NotImplementedError

    def _summarize_graph(self, names: tuple[str, ...]) -> tuple[str, dict[str, list[str]]]:
        """Return the size of the graph in words, and further summary columns for these variables."""
        raise NotImplementedError


def build_network[N: Network](network_type: type[N], layout: Layout, flat_values: NDArray[np.float64]) -> N:
    """Return a network over a ready layout. It validates the numbers."""
    return network_type._from_flat(layout, flat_values)


def align_table(layout: Layout, table: int, weights: Weights, description: str) -> NDArray[np.float64]:
    """Align `weights` to the axes of one table. The caller validates the shape."""
    variables = layout.variables
    axes = [Axis(variables.names[variable], variables.labels[variable]) for variable in layout.scopes[table]]
    if isinstance(weights, Factor) and set(weights.variables) != {axis.name for axis in axes}:
        raise ModelError(f"{description} cannot be a factor over ({format_list(weights.variables)}).")
    return align_weights(weights, axes, description)
