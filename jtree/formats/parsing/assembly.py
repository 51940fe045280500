"""Construction of a network from parsed tables, with a line number for each error that the model raises."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from jtree.errors import ModelError
from jtree.formats.parsing.errors import ParseError
from jtree.formats.parsing.normalization import FloatArray, compute_row_sums
from jtree.model.graph import build_family_scopes
from jtree.model.layout import Layout
from jtree.model.network import Network, build_network
from jtree.model.variables import Variables
from jtree.model.weights import ROW_TOLERANCE, find_invalid_weight


def build_acyclic_layout(
    variables: Variables, parents: Mapping[str, Sequence[str]], get_line: Callable[[str], int]
) -> Layout:
    """Return the layout of a Bayesian network whose parents are all declared. `get_line` takes a variable's name."""
    return Layout(variables, build_acyclic_scopes(variables, parents, get_line))


def build_acyclic_scopes(
    variables: Variables, parents: Mapping[str, Sequence[str]], get_line: Callable[[str], int]
) -> list[list[int]]:
    """Return the indices (*parents, v) for each variable v. The error for a cycle has the line of one of its nodes."""
    try:
        return build_family_scopes(variables, parents)
    except ModelError as error:
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as cycle_error:
            cycle = cycle_error.args[1]
            raise ParseError(str(error), get_line(cycle[0])) from None
        raise


def reject_continuous_parents(
    child: str, parents: Iterable[str], continuous_names: Container[str], line: int | None = None
) -> None:
    """Raise if the discrete variable `child` has a continuous parent."""
    for parent in parents:
        if parent in continuous_names:
            remedy = "Only continuous variables can have one: reverse the arc, or discretize the parent"
            raise ParseError(f"The discrete variable {child!r} has the continuous parent {parent!r}. {remedy}.", line)


def assemble_network[N: Network](
    network_type: type[N], layout: Layout, values: FloatArray, get_line: Callable[[int, int], int]
) -> N:
    """Return the network with these tables. `get_line` takes a table's index and the offset of an entry in it."""
    try:
        return build_network(network_type, layout, values)
    except ModelError as error:
        if (offset := find_invalid_weight(values)) is None:
            _, row_offsets, sums = compute_row_sums(layout, values)
            offset = int(row_offsets[np.argmax(np.abs(sums - 1) > ROW_TOLERANCE)])
        table, _ = layout.locate_entry(offset)
        raise ParseError(str(error), get_line(table, offset - layout.table_offsets[table])) from None
