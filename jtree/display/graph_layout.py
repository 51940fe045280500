"""Layered graph layout by Graphviz's `dot`. It receives only node sizes, so no user text reaches its parser."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from threading import Lock
from typing import NamedTuple

from jtree.errors import TooLarge
from jtree.support.optional import import_optional

type Point = tuple[float, float]
type Edge = tuple[int, int]  # the node indices of the tail and the head

MAX_NODES = 2_500
MAX_EDGES = 4_000
MAX_DUMMY_NODES = 30_000
MAX_FULL_QUALITY_NODES = 1_000  # dummy nodes included
PAGE_WIDTH = 1_400
POINTS_PER_INCH = 72

_graphviz_lock = Lock()  # Graphviz has global state


class Size(NamedTuple):
    width: float
    height: float


class EdgeSpline(NamedTuple):
    control_points: list[Point]  # the start, then three points for each cubic Bezier segment
    arrow_tip: Point | None  # None in an undirected graph


class GraphLayout(NamedTuple):
    """Coordinates are in points, with the origin at the top left."""

    size: Size
    node_positions: list[Point]  # the top left corner of each node
    edge_splines: list[EdgeSpline]


def validate_graph_size(node_count: int, edge_count: int) -> None:
    """Raise `TooLarge` if `node_count` or `edge_count` exceeds its limit."""
    if node_count > MAX_NODES or edge_count > MAX_EDGES:
        raise _build_size_error(
            f"has {node_count:,} nodes and {edge_count:,} edges, but the limits are {MAX_NODES:,} and {MAX_EDGES:,}"
        )


def compute_layout(node_sizes: Sequence[Size], edges: Sequence[Edge], is_directed: bool) -> GraphLayout:
    """Lay out a graph from top to bottom, or from left to right if that fits a page better.

    `edges` must be acyclic as ordered pairs, even if the graph is not drawn as directed.
    """
    dummy_node_count = _count_dummy_nodes(len(node_sizes), edges)
    if dummy_node_count > MAX_DUMMY_NODES:
        raise _build_size_error(
            f"has edges that cross {dummy_node_count:,} layers in total, but the limit is {MAX_DUMMY_NODES:,}"
        )
    attributes = {"nodesep": 0.4, "ranksep": 0.6} if is_directed else {"nodesep": 0.25, "ranksep": 0.3}
    if len(node_sizes) + dummy_node_count > MAX_FULL_QUALITY_NODES:
        attributes |= {"nslimit": 0.5, "mclimit": 0.2}  # fewer iterations: seconds instead of minutes
    vertical = _run_dot(node_sizes, edges, is_directed, attributes)
    if vertical.size.width <= max(PAGE_WIDTH, 2 * vertical.size.height):
        return vertical
    horizontal = _run_dot(node_sizes, edges, is_directed, {**attributes, "rankdir": "LR"})
    return horizontal if horizontal.size.width < vertical.size.width else vertical


def _run_dot(
    node_sizes: Sequence[Size], edges: Sequence[Edge], is_directed: bool, attributes: Mapping[str, object]
) -> GraphLayout:
    with _graphviz_lock:
        graph = import_optional("pygraphviz", "plot").AGraph(directed=True, **attributes)
        graph.node_attr.update(shape="box", fixedsize="true", label="")
        graph.edge_attr.update(dir="forward" if is_directed else "none", arrowsize=0.8)
        for node, size in enumerate(node_sizes):
            graph.add_node(node, width=size.width / POINTS_PER_INCH, height=size.height / POINTS_PER_INCH)
        graph.add_edges_from(edges)
        graph.layout("dot")
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))
        center_texts = [graph.get_node(node).attr["pos"] for node in range(len(node_sizes))]
        spline_texts = [graph.get_edge(*edge).attr["pos"] for edge in edges]

    def parse_point(text: str) -> Point:
        """Parse "x,y", or "e,x,y" for an arrow tip. Graphviz's y axis points up."""
        x, y = text.split(",")[-2:]
        return float(x) - left, top - float(y)

    def parse_spline(text: str) -> EdgeSpline:
        points = [parse_point(token) for token in text.split()]
        return EdgeSpline(points[1:], points[0]) if is_directed else EdgeSpline(points, None)

    centers = map(parse_point, center_texts)
    positions = [(x - size.width / 2, y - size.height / 2) for (x, y), size in zip(centers, node_sizes, strict=True)]
    return GraphLayout(Size(right - left, top - bottom), positions, [parse_spline(text) for text in spline_texts])


def _count_dummy_nodes(node_count: int, edges: Sequence[Edge]) -> int:
    """Return an upper bound on the dummy nodes, which dominate layout time: one for each layer that an edge crosses."""
    predecessors: dict[int, list[int]] = {node: [] for node in range(node_count)}
    successors: dict[int, list[int]] = {node: [] for node in range(node_count)}
    for tail, head in edges:
        predecessors[head].append(tail)
        successors[tail].append(head)
    order = list(TopologicalSorter(predecessors).static_order())
    layers = [0] * node_count
    for node in order:  # longest-path layering
        layers[node] = max((layers[tail] + 1 for tail in predecessors[node]), default=0)
    for node in reversed(order):  # move a node down if that shortens more edges than it lengthens
        if len(successors[node]) > len(predecessors[node]):
            layers[node] = min(layers[head] for head in successors[node]) - 1
    return sum(layers[head] - layers[tail] - 1 for tail, head in edges)


def _build_size_error(cause: str) -> TooLarge:
    return TooLarge(f"The picture {cause}. Draw the neighbourhood of a few variables, with around= or --around.")
