"""The graph of a directed network, validated and converted to variable indices."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from jtree.errors import ModelError
from jtree.model.layout import Layout
from jtree.model.variables import Variables
from jtree.support.validation import find_duplicate, get_items, is_unordered

MAX_SHOWN_CYCLE_LENGTH = 20


def build_family_layout(variables: Variables, parents: Mapping[str, Iterable[str]] | None) -> Layout:
    """Return the layout in which table v has the scope (*parents, v). Raise ModelError if the graph has a cycle."""
    return Layout(variables, build_family_scopes(variables, parents))


def build_family_scopes(variables: Variables, parents: Mapping[str, Iterable[str]] | None) -> list[list[int]]:
    """Return the indices (*parents, v) for each variable v. Raise ModelError if the graph has a cycle."""
    scopes = [[variable] for variable in range(len(variables))]
    is_topological = True
    for name, parent_names in get_items(parents, "parents", "each variable to a list of variables", ModelError):
        child = variables.require_declared(name, "Parents are given for")
        if is_unordered(parent_names):
            raise ModelError(f"The parents of {name!r} are a set, but their order gives the table's axes: use a list.")
        if parent_names is None:
            continue
        context = f"Variable {name!r} has the parent"
        listed = [parent_names] if isinstance(parent_names, str) else parent_names
        indices = [variables.require_declared(parent, context) for parent in listed]
        if len(set(indices)) < len(indices):
            raise ModelError(f"{context} {variables.names[find_duplicate(indices)]!r} twice.")
        is_topological = is_topological and max(indices, default=-1) < child
        scopes[child] = [*indices, child]
    if not is_topological:
        _reject_cycles(variables, scopes)
    return scopes


def sort_parents_first(layout: Layout) -> list[int]:
    """Return the variables of a layout of families in topological order."""
    return list(TopologicalSorter({scope[-1]: scope[:-1] for scope in layout.scopes}).static_order())


def _reject_cycles(variables: Variables, scopes: list[list[int]]) -> None:
    try:
        TopologicalSorter({scope[-1]: scope[:-1] for scope in scopes}).prepare()
    except CycleError as error:
        cycle = list(map(repr, variables.get_names(error.args[1])))
        if len(cycle) > MAX_SHOWN_CYCLE_LENGTH:
            cycle[MAX_SHOWN_CYCLE_LENGTH - 1 : -1] = ["..."]
        raise ModelError(f"The graph has a cycle: {' -> '.join(cycle)}.") from None
