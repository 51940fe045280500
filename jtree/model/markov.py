"""Markov networks: non-negative weights over any sets of variables."""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np

from jtree.errors import ModelError
from jtree.model.factor import Factor
from jtree.model.layout import Layout
from jtree.model.network import Network
from jtree.model.variables import States, Variables
from jtree.model.weights import Weights
from jtree.support.messages import format_list
from jtree.support.text import format_count
from jtree.support.validation import get_items


class MarkovNetwork(Network):
    """An immutable undirected model, whose joint distribution is the normalized product of its factors.

    Args:
        states: For each variable its labels, which are strings or integers, or a count n for the labels 0 to n - 1.
        factors: The factors. An axis that has labels is aligned by them, and any other by position.

    Raises:
        ModelError: A name or a label is invalid, or a factor does not fit its variables.

    Example:
        >>> net = jtree.MarkovNetwork({"a": 2, "b": ["x", "y"]}, [jtree.Factor(["a", "b"], [[1, 2], [3, 4]])])
        >>> round(net.compile().query()["b"]["y"], 2)
        0.6
    """

    def __init__(self, states: States, factors: Iterable[Factor] = ()) -> None:
        variables = Variables(states)
        factors = [factors] if isinstance(factors, Factor) else list(factors)
        scopes = []
        for index, factor in enumerate(factors):
            if not isinstance(factor, Factor):
                raise ModelError(f"Factor {index} must be a jtree.Factor, got a {type(factor).__name__}.")
            scopes.append([variables.require_declared(name, f"Factor {index} covers") for name in factor.variables])
        self._layout = Layout(variables, scopes)
        # A factor without labels has nothing to align, which matters in a lattice of many small ones.
        weights = [factor if factor.declared_states else factor.values for factor in factors]
        tables = [self._flatten_table(index, table) for index, table in enumerate(weights)]
        self._set_values(np.concatenate([np.empty(0), *tables]))

    def with_tables(self, tables: Mapping[int, Weights]) -> Self:
        """Replace the weights of some factors.

        Args:
            tables: By the index of the factor, its new weights as an array, labelled numbers or a `Factor`.

        Returns:
            A new network with the same scopes.

        Raises:
            ModelError: An index is out of range, or the weights are invalid.
        """
        items = get_items(tables, "tables", "each factor's index to its weights", ModelError)
        factor_count = len(self._layout.scopes)
        for index, _ in items:
            if not isinstance(index, int | np.integer) or index not in range(factor_count):
                raise ModelError(f"There is no factor {index!r}: the {factor_count} factors are indexed from 0.")
        return self._replace_tables((int(index), weights) for index, weights in items)

    def _describe_table(self, table: int) -> str:
        return f"Factor {table} over ({format_list(self._layout.variables.get_names(self._layout.scopes[table]))})"

    def _summarize_graph(self, names: tuple[str, ...]) -> tuple[str, dict[str, list[str]]]:
        return format_count(len(self._layout.scopes), "factor"), {}
