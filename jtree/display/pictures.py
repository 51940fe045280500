"""Pictures of a network with its posteriors, and of its junction tree. Stored pickles name `Picture`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isnan, prod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jtree.display.density import build_density_plot, format_moments
from jtree.display.discrete_part import compile_discrete_part
from jtree.display.graph_layout import MAX_NODES, Edge, validate_graph_size
from jtree.display.numbers import format_value
from jtree.display.svg import DEFAULT_PALETTE, EVIDENCE_PALETTE, SEPARATOR_PALETTE, Node, Palette, render_graph
from jtree.errors import ModelError, OptionError
from jtree.inference.result_summaries import list_top_states
from jtree.inference.tree import JunctionTree, get_tabular_network
from jtree.model.base import Model, summarize_network
from jtree.model.evidence import ConditionedModel, Evidence, Likelihood
from jtree.model.markov import MarkovNetwork
from jtree.model.network import Network
from jtree.model.variables import Names
from jtree.support.decoding import find_undecodable
from jtree.support.files import open_atomic
from jtree.support.messages import format_list
from jtree.support.text import escape_unprintable, format_count, format_number, get_display_width, shorten_text
from jtree.support.validation import validate_integer

if TYPE_CHECKING:
    from jtree.inference.gaussian.tree import GaussianJunctionTree
    from jtree.model.gaussian import ConditionalGaussianNetwork

MAX_SHOWN_STATES = 200
MAX_LINE_WIDTH = 26  # characters in a line of variable names


@dataclass(frozen=True, repr=False)
class Picture:
    """An SVG document. A notebook displays it inline.

    Args:
        svg: The text of the document.
    """

    svg: str

    def write(self, path: str | PathLike[str]) -> None:
        """Write the document atomically: after a failure, an existing file is unchanged.

        Args:
            path: The output file, with the suffix .svg or no suffix.

        Raises:
            OptionError: `path` has another suffix.
            OSError: The file cannot be written.
        """
        if Path(path).suffix.lower() not in (".svg", ""):
            raise OptionError(f"A picture is SVG, so its path must have the suffix .svg, got {str(path)!r}.")
        with open_atomic(path) as file:
            file.write(self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {format_count(len(self.svg), 'character')} of SVG>"


def draw_network(
    model: Model[Any] | JunctionTree | GaussianJunctionTree,
    evidence: Evidence | None = None,
    *,
    likelihood: Likelihood | None = None,
    around: Names | None = None,
    radius: int = 1,
    bars: bool = True,
) -> Picture:
    """Draw a network's graph, with a posterior bar for each state. Variables with evidence are highlighted.

    A node shows its title if it has one. A continuous variable has its mean, its standard deviation and a plot of its
    posterior density.

    Args:
        model: A network, or a compiled tree whose settings apply to the inference.
        evidence, likelihood: As in `JunctionTree.query`.
        around: Draw only the neighbourhood of these variables. The posteriors are still those of the whole network.
        radius: The maximum distance from a variable in `around`, in edges.
        bars: Whether to draw the posteriors. If false, no inference runs.

    Returns:
        A `Picture`.

    Raises:
        EvidenceError: A variable, a label or a likelihood is invalid.
        ImpossibleEvidence: `bars` is true and the evidence has probability zero.
        OptionError: `around` is empty, or `radius` is not an integer >= 0.
        TooLarge: The graph exceeds the layout's limits, or the inference exceeds the tree's.
        ImportError: The extra `plot` is not installed.

    Example:
        >>> from jtree.display.pictures import draw_network
        >>> network = jtree.read("examples/clinic.bif")
        >>> "fever = high" in draw_network(network, {"fever": "high"}, around="flu").svg
        True
    """
    tree = _ensure_compiled(model)
    network = tree.network
    variables, scopes = network.variable_index, list_scopes(network)
    is_directed = not isinstance(network, MarkovNetwork)
    hyperedges = [(parent, scope[-1]) for scope in scopes for parent in scope[:-1]] if is_directed else scopes
    sources = range(len(variables)) if around is None else variables.get_indices(around)
    subgraph = _find_neighbourhood(sources, hyperedges, radius)
    edges: set[Edge] = set()
    for hyperedge in hyperedges:
        endpoints = [subgraph.node_indices[variable] for variable in hyperedge if variable in subgraph.node_indices]
        edges.update(combinations(endpoints if is_directed else sorted(endpoints), 2))
    validate_graph_size(len(subgraph.node_indices), len(edges))

    suffixes = _format_evidence_suffixes(network, evidence, likelihood)
    names = variables.get_names(subgraph.node_indices)
    posterior = tree.query(evidence, targets=names, likelihood=likelihood) if bars else None
    nodes = []
    for variable, name in zip(subgraph.node_indices, names, strict=True):
        node = Node(
            header=shorten_text(_get_title(network, name)) + suffixes.get(variable, ""),
            palette=EVIDENCE_PALETTE if variable in suffixes else DEFAULT_PALETTE,
            is_dashed=variable in subgraph.boundary,
            tooltip=escape_unprintable(name),
        )
        if posterior is not None:
            node = _add_posterior(node, network, name, posterior[name], variable in suffixes)
        nodes.append(node)
    return Picture(render_graph(summarize_network(network).title, nodes, sorted(edges), is_directed))


def draw_tree(
    model: Model[Any] | JunctionTree | GaussianJunctionTree,
    evidence: Evidence | None = None,
    *,
    likelihood: Likelihood | None = None,
    around: Names | None = None,
    radius: int = 1,
) -> Picture:
    """Draw the cliques and separators with their table sizes. Cliques that contain evidence are highlighted.

    For a network with continuous variables, it is the tree of the discrete variables alone.

    Args:
        model: A compiled tree, or a network to compile with the default settings.
        evidence, likelihood: As in `JunctionTree.query`. No inference runs.
        around: Draw only the neighbourhood of the cliques that contain one of these variables.
        radius: The maximum distance from such a clique, in tree edges.

    Returns:
        A `Picture`.

    Raises:
        EvidenceError: A variable, a label or a likelihood is invalid.
        ModelError: The network has no discrete variable.
        OptionError: `around` is empty or names a continuous variable, or `radius` is not an integer >= 0.
        TooLarge: The graph exceeds the layout's limits.
        ImportError: The extra `plot` is not installed.

    Example:
        >>> from jtree.display.pictures import draw_tree
        >>> draw_tree(jtree.read("examples/clinic.bif")).svg.count("separator")
        5
    """
    compiled = _ensure_compiled(model)
    if (tree := compile_discrete_part(compiled)) is None:
        raise ModelError("The network has no discrete variable, so it has no junction tree to draw. Draw the network.")
    network, variables = get_tabular_network(tree), compiled.network.variable_index
    observed_names = set(variables.get_names(_format_evidence_suffixes(compiled.network, evidence, likelihood)))
    source_names = set(variables.states if around is None else variables.get_names(variables.get_indices(around)))
    if continuous_names := sorted(source_names - variables.states.keys()):
        raise OptionError(
            f"The junction tree has only discrete variables, but around names {format_list(continuous_names)}."
        )
    sources = [index for index, clique in enumerate(tree.cliques) if not source_names.isdisjoint(clique)]
    subgraph = _find_neighbourhood(sources, tree.edges, radius)
    separators = {
        (subgraph.node_indices[parent], subgraph.node_indices[child]): separator
        for (child, parent), separator in zip(tree.edges, tree.structure.separators, strict=True)
        if child in subgraph.node_indices and parent in subgraph.node_indices
    }
    validate_graph_size(len(subgraph.node_indices) + len(separators), 2 * len(separators))

    nodes = []
    for index in subgraph.node_indices:
        clique = tree.cliques[index]
        palette = DEFAULT_PALETTE if observed_names.isdisjoint(clique) else EVIDENCE_PALETTE
        nodes.append(_build_scope_node(network, f"clique {index}", clique, palette, index in subgraph.boundary))
    edges = []
    for (parent_node, child_node), separator in separators.items():
        separator_node = len(nodes)
        nodes.append(_build_scope_node(network, "separator", separator, SEPARATOR_PALETTE))
        edges += [(parent_node, separator_node), (separator_node, child_node)]
    subject = "Junction tree" if tree is compiled else "Junction tree of the discrete variables"
    title = f"{subject}: {format_count(len(tree.cliques), 'clique')}, total size {format_number(tree.total_size)}"
    return Picture(render_graph(title, nodes, edges, is_directed=False))


def list_scopes(network: Network | ConditionalGaussianNetwork) -> Sequence[Sequence[int]]:
    """Return the variables of each table or distribution. In a directed network, the child is last."""
    if isinstance(network, MarkovNetwork):
        return network.layout.scopes
    parents: Mapping[str, Sequence[str]] = network.parents  # type: ignore[union-attr]
    return [network.variable_index.get_indices([*names, child]) for child, names in parents.items()]


class _Subgraph(NamedTuple):
    node_indices: dict[int, int]  # by vertex, in ascending order: the index of its node in the picture
    boundary: set[int]  # the vertices that have a neighbour outside the subgraph


def _find_neighbourhood(sources: Iterable[int], hyperedges: Sequence[Sequence[int]], radius: int) -> _Subgraph:
    """Return the vertices within `radius` hyperedges of `sources`. The search stops once it exceeds MAX_NODES."""
    vertices = set(sources)
    if not vertices:
        raise OptionError("around must name at least one variable. Omit it to draw the whole graph.")
    for _ in range(validate_integer("radius", radius, 0)):
        previous_count = len(vertices)
        vertices.update(*[hyperedge for hyperedge in hyperedges if not vertices.isdisjoint(hyperedge)])
        if len(vertices) == previous_count or len(vertices) > MAX_NODES:
            break
    cut_hyperedges = (hyperedge for hyperedge in hyperedges if not vertices.issuperset(hyperedge))
    boundary = {vertex for hyperedge in cut_hyperedges for vertex in hyperedge if vertex in vertices}
    return _Subgraph({vertex: index for index, vertex in enumerate(sorted(vertices))}, boundary)


def _ensure_compiled(model: Model[Any] | JunctionTree | GaussianJunctionTree) -> JunctionTree | GaussianJunctionTree:
    return model.compile() if isinstance(model, Model) else model


def _format_evidence_suffixes(
    network: Network | ConditionalGaussianNetwork, evidence: Evidence | None, likelihood: Likelihood | None
) -> dict[int, str]:
    """Validate the evidence, and return the end of the header of each variable that has any."""
    variables = network.variable_index
    if isinstance(network, Network):
        model = ConditionedModel(network, evidence, likelihood)
        codes, soft, numbers = model.build_codes(1), model.soft, []
    else:
        from jtree.inference.gaussian.rows import RowEncoder

        row = RowEncoder(network).encode_row(evidence, likelihood)
        codes, soft, numbers = row.codes, row.soft, row.numbers[0].tolist()
    suffixes = dict.fromkeys(soft, " (soft evidence)")
    for variable, code in enumerate(codes[0].tolist()):
        if code >= 0:
            suffixes[variable] = f" = {shorten_text(variables.labels[variable][code])}"
    for variable, number in enumerate(numbers, variables.discrete_count):
        if not isnan(number):
            suffixes[variable] = f" = {format_value(number, 0.0, 1)}"
    return suffixes


def _get_title(network: Model[Any], name: str) -> str:
    """Return the title on one line, or the name if there is none or its bytes did not decode."""
    title = " ".join(network.metadata[name].get("title", "").split())
    return title if title and find_undecodable(title) is None else name


def _add_posterior(node: Node, network: Model[Any], name: str, posterior: Any, has_evidence: bool) -> Node:
    """`posterior` is a `Factor`, or for a continuous variable a `GaussianMixture`."""
    if name in network.states:
        return replace(node, bars=list_top_states(network.states[name], posterior.values, MAX_SHOWN_STATES))
    plot = build_density_plot(posterior, is_normal=not network.states)
    return replace(node, lines=[] if has_evidence else [format_moments(posterior)], plot=plot)


def _build_scope_node(
    network: Network, title: str, scope: Sequence[str], palette: Palette, is_dashed: bool = False
) -> Node:
    """Return the node of a clique or a separator."""
    table_size = prod(len(network.states[name]) for name in scope)
    return Node(f"{title}, size {format_number(table_size)}", _wrap_names(scope), palette=palette, is_dashed=is_dashed)


def _wrap_names(names: Sequence[str]) -> list[str]:
    """Return comma-separated `names` as lines that break only between names."""
    lines: list[str] = []
    for name in map(shorten_text, names):
        if lines:
            lines[-1] += ","
        if lines and get_display_width(lines[-1]) + get_display_width(name) < MAX_LINE_WIDTH:
            lines[-1] += f" {name}"
        else:
            lines.append(name)
    return lines
