"""The whole junction tree, and the graphs that lead to it."""

from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import combinations
from math import prod

from jtree.model.layout import Layout, Scope
from jtree.native import graphs
from jtree.support.text import format_number, join_items


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """A triangulation of the moral graph, as a tree of maximal cliques.

    Attributes:
        edges: (child, parent) pairs of clique indices. A child precedes its parent, and the root is last.
    """

    # Stored pickles name these fields.
    _layout: Layout
    _order: tuple[int, ...]
    _cliques: tuple[Scope, ...]
    edges: tuple[tuple[int, int], ...]

    @property
    def order_indices(self) -> tuple[int, ...]:
        """`order` as variable indices."""
        return self._order

    @property
    def clique_scopes(self) -> tuple[Scope, ...]:
        """`cliques` as variable indices."""
        return self._cliques

    @cached_property
    def separator_scopes(self) -> tuple[Scope, ...]:
        """`separators` as variable indices."""
        cliques = self._cliques
        return tuple(tuple(sorted(set(cliques[child]).intersection(cliques[parent]))) for child, parent in self.edges)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The elimination order."""
        return self._layout.variables.get_names(self._order)

    @cached_property
    def cliques(self) -> tuple[tuple[str, ...], ...]:
        """The variables of each maximal clique, in declared order."""
        return tuple(map(self._layout.variables.get_names, self._cliques))

    @cached_property
    def separators(self) -> tuple[tuple[str, ...], ...]:
        """The variables that the two cliques of each edge share."""
        return tuple(map(self._layout.variables.get_names, self.separator_scopes))

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The table size of each clique."""
        cards = self._layout.variables.cards.tolist()
        return tuple(prod(cards[variable] for variable in clique) for clique in self._cliques)

    @cached_property
    def total_size(self) -> int:
        """The sum of `sizes`."""
        return sum(self.sizes)

    @cached_property
    def width(self) -> int:
        """The number of variables in the widest clique, minus one."""
        return max(map(len, self._cliques)) - 1

    @cached_property
    def width_lower_bound(self) -> int:
        """A lower bound on the width of every junction tree of this network."""
        return graphs.compute_width_lower_bound(self._layout)

    @cached_property
    def moral_edges(self) -> tuple[tuple[str, ...], ...]:
        """The pairs of variables that share a table."""
        return tuple(map(self._layout.variables.get_names, sorted(_collect_pairs(self._layout.scopes))))

    @cached_property
    def fill_edges(self) -> tuple[tuple[str, ...], ...]:
        """The pairs that triangulation added to the moral graph."""
        pairs = _collect_pairs(self._cliques) - _collect_pairs(self._layout.scopes)
        return tuple(map(self._layout.variables.get_names, sorted(pairs)))


def format_largest_cliques(structure: Structure, max_count: int) -> list[list[str]]:
    """Return a row of the size and the variables for each of the largest cliques."""
    largest = nlargest(max_count, range(len(structure.sizes)), key=structure.sizes.__getitem__)
    return [[format_number(structure.sizes[clique]), join_items(structure.cliques[clique], 12)] for clique in largest]


def _collect_pairs(scopes: tuple[Scope, ...]) -> set[tuple[int, int]]:
    return {pair for scope in scopes for pair in combinations(sorted(scope), 2)}
