"""Hugin propagation (Jensen, Lauritzen and Olesen, 1990)."""

from collections.abc import Sequence

from jtree.textbook.potentials import ONE, Algebra, Edge, Potential


def propagate_hugin(algebra: Algebra, cliques: list[Potential], edges: Sequence[Edge]) -> list[Potential]:
    """Turn the clique potentials into beliefs, in place, and return the beliefs of the separators."""
    separators = [ONE] * len(edges)

    def pass_message(sender: int, edge_index: int, receiver: int) -> None:
        new_separator = algebra.marginalize(cliques[sender], edges[edge_index].separator)
        cliques[receiver] = algebra.absorb(cliques[receiver], new_separator, separators[edge_index])
        separators[edge_index] = new_separator

    for index, edge in enumerate(edges):  # collect to the root
        pass_message(edge.child, index, edge.parent)
    for index, edge in reversed(list(enumerate(edges))):  # distribute from the root
        pass_message(edge.parent, index, edge.child)
    return separators
