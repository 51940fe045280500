"""Shafer-Shenoy propagation: each clique sends its potential times the messages of its other neighbours."""

from collections import defaultdict
from collections.abc import Sequence

from jtree.textbook.potentials import ONE, Algebra, Edge, Potential


def propagate_shafer_shenoy(algebra: Algebra, cliques: list[Potential], edges: Sequence[Edge]) -> list[Potential]:
    """Turn the clique potentials into beliefs, in place and without division, and return those of the separators."""
    upward, downward = [ONE] * len(edges), [ONE] * len(edges)
    child_edges: dict[int, list[int]] = defaultdict(list)
    parent_edge = {edge.child: index for index, edge in enumerate(edges)}

    def multiply_upward(edge_indices: list[int]) -> Potential:
        return algebra.multiply(upward[index] for index in edge_indices)

    def send_downward(potential: Potential, edge_indices: list[int]) -> None:
        """`potential` includes every message but those from `edge_indices`. Halving avoids a quadratic cost."""
        left, right = edge_indices[: len(edge_indices) // 2], edge_indices[len(edge_indices) // 2 :]
        for receivers, others in ((left, right), (right, left)):
            if len(receivers) == 1:
                separator = edges[receivers[0]].separator
                downward[receivers[0]] = algebra.marginalize(potential, separator, times=multiply_upward(others))
            elif receivers:
                send_downward(algebra.multiply([potential, multiply_upward(others)]), receivers)

    for index, edge in enumerate(edges):
        incoming = multiply_upward(child_edges[edge.child])
        upward[index] = algebra.marginalize(cliques[edge.child], edge.separator, times=incoming)
        child_edges[edge.parent].append(index)
    for clique in reversed(range(len(cliques))):
        if clique in parent_edge:
            cliques[clique] = algebra.multiply([cliques[clique], downward[parent_edge[clique]]])
        if child_edges[clique]:
            send_downward(cliques[clique], child_edges[clique])
            cliques[clique] = algebra.multiply([cliques[clique], multiply_upward(child_edges[clique])])
    for index in range(len(edges)):  # in place, to free each message early
        upward[index] = algebra.multiply([upward[index], downward[index]])
    return upward
