"""GeNIe's XDSL, with its table, deterministic, noisy-MAX and linear equation nodes."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, pairwise
from math import sqrt
from typing import Any

import numpy as np

from jtree.formats.annotations.collector import Collector
from jtree.formats.annotations.elements import Node, format_element, format_start_tag
from jtree.formats.annotations.genie_reading import ORDER_KEY, GenieReader
from jtree.formats.annotations.genie_writing import APPLICATION_NAME, GenieWriter
from jtree.formats.annotations.positions import iter_generations
from jtree.formats.annotations.source_comments import XML_COMMENTS, collect_comments, format_xml_comments
from jtree.formats.genie_gates import GateNodes, list_default_strengths, restore_gates
from jtree.formats.parsing.errors import ParseError, build_unsupported_error, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.genie_equations import EquationReader
from jtree.formats.parsing.labels import fill_empty_labels
from jtree.formats.parsing.mixed_declarations import MixedDeclarations
from jtree.formats.parsing.normalization import MAX_ROUNDING_RESIDUE, FloatArray
from jtree.formats.parsing.xml_tree import Element, XmlDocument
from jtree.formats.writing.distributions import Distribution, iter_distributions, validate_identifiers
from jtree.formats.writing.text import INVALID_XML_CHARACTER, XML_DECLARATION, format_rows, iter_groups
from jtree.formats.writing.validation import DirectedNetwork, validate_writable
from jtree.model.base import Model
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gates import Gate, NoisyMax
from jtree.model.weights import ROW_TOLERANCE

# The releases of aGrUM whose first parent is known to change fastest.
MIN_REVERSED_AGRUM_VERSION = (1, 11)
MAX_REVERSED_AGRUM_VERSION = (3, 3, 1)

_NODE_DESCRIPTIONS = {"mau": "a multi-attribute utility (mau) node"}


def parse(text: str) -> DirectedNetwork:
    document = XmlDocument(text)
    root = document.root
    if (tag := document.get_tag(root)) != "smile":
        raise ParseError(f"The root element is <{tag}>, but that of XDSL is <smile>.", document.get_line(root))
    extensions = document.find_children(root, "extensions")
    genie = next((genie for element in extensions for genie in document.find_children(element, "genie")), None)
    application = document.get_attribute(root if genie is None else genie, "app")
    nodes_element = document.require_child(root, "nodes")
    nodes = list(nodes_element)
    declarations = MixedDeclarations[Element]()
    collector = declarations.collector
    reader = GenieReader(document, collector)
    reader.read_network(genie)
    if application == APPLICATION_NAME:  # <nodes> must list parents first, so the declared order is elsewhere
        icons = () if genie is None else document.find_children(genie, "node")
        order = collector.internal_properties.get((None, ORDER_KEY), "").split() or [icon.get("id") for icon in icons]
        indices = {name: index for index, name in enumerate(order)}
        nodes.sort(key=lambda node: indices.get(node.get("id"), len(indices)))
    for node in nodes:
        _declare_node(document, node, declarations)
        reader.read_node_properties(document.get_attribute(node, "id"), node)
    _reject_temporal_arcs(document)
    later_blocks = [(document.get_line(element), None) for element in nodes_element.itersiblings()]
    collect_comments(collector, text, XML_COMMENTS, [*declarations.list_blocks(), *later_blocks])
    equations = EquationReader(document, nodes)
    network = declarations.build_model(partial(_parse_table, document, application, collector), equations.prepare_rows)
    if isinstance(network, BayesianNetwork):
        network = restore_gates(network, collector.internal_properties)
    return reader.attach_annotations(network, nodes)


def _declare_node(document: XmlDocument, node: Element, declarations: MixedDeclarations[Element]) -> None:
    tag = document.get_tag(node)
    line = document.get_line(node)
    if not (name := document.get_attribute(node, "id")):
        raise ParseError(f"<{tag}> has no id.", line)
    if tag in ("noisyadder", "demorgan"):
        raise ParseError(f"Node {name!r} is a {tag} gate. Change its type to Chance - General in GeNIe.", line)
    if tag not in ("cpt", "deterministic", "noisymax", "equation"):
        raise build_unsupported_error(name, _NODE_DESCRIPTIONS.get(tag, f"a {tag} node"), line)
    if temporal_type := document.get_attribute(node, "dynamic"):
        raise build_unsupported_error(name, f"part of a dynamic network ({format_excerpt(temporal_type)})", line)
    if tag == "equation":
        declarations.add_continuous_variable(name, line)
    else:
        labels = [document.get_attribute(state, "id") for state in document.find_children(node, "state")]
        bounds = _get_words(document, node, "intervals")
        declarations.add_variable(name, fill_empty_labels(labels, bounds), line)
        if len(bounds) == len(labels) + 1:
            declarations.collector.level_texts[name] = bounds
    declarations.add_table(name, _get_words(document, node, "parents"), line, node)
    if tag == "noisymax":
        declarations.mark_gate(name)


def _reject_temporal_arcs(document: XmlDocument) -> None:
    if not (sections := document.find_children(document.root, "dynamic")):
        return
    if len(sections[0]):
        node = sections[0][0]
        name = document.get_attribute(node, "id")
        raise build_unsupported_error(name, "part of a dynamic network", document.get_line(node))
    raise ParseError("The network is dynamic. Only static networks can be read.", document.get_line(sections[0]))


def _get_words(document: XmlDocument, node: Element, tag: str) -> list[str]:
    element = document.find_child(node, tag)
    return [] if element is None else document.get_text(element).split()


def _parse_table(
    document: XmlDocument, application: str, collector: Collector, node: Element, family: Family
) -> FloatArray | Gate:
    match document.get_tag(node):
        case "deterministic":
            return _parse_deterministic(document, node, family)
        case "noisymax":
            return _parse_noisy_max(document, collector, node, family)
        case _:
            return _parse_probabilities(document, application, node, family)


def _parse_probabilities(document: XmlDocument, application: str, node: Element, family: Family) -> FloatArray:
    element = document.require_child(node, "probabilities", family.child)
    family.line = document.get_line(element)
    table = family.reshape_row_major(document.parse_numbers(element, family.child))
    if not application.startswith("aGrUM") or len(family.parents) < 2:
        return table
    version = tuple(map(int, re.findall("[0-9]{1,4}", application)[:3]))
    if not MIN_REVERSED_AGRUM_VERSION <= version <= MAX_REVERSED_AGRUM_VERSION:
        cause = f"comes from {format_excerpt(application)}, some of whose releases reverse the parents"
        raise family.build_error(f"{cause}. Save from it as BIFXML")
    return table[np.arange(family.row_count).reshape(family.cards[::-1]).T.ravel()]


def _parse_deterministic(document: XmlDocument, node: Element, family: Family) -> FloatArray:
    element = document.require_child(node, "resultingstates", family.child)
    family.line = document.get_line(element)
    outcomes = [family.get_state_index(family.child, label) for label in document.get_text(element).split()]
    return family.build_deterministic_table(outcomes)


def _parse_noisy_max(document: XmlDocument, collector: Collector, node: Element, family: Family) -> Gate:
    subject = f"The noisy-MAX gate of {family.child!r}"
    rows = _parse_gate_parameters(document, node, family, subject)
    state_indices = [state for card in family.cards for state in range(card)]
    element = document.find_child(node, "strengths")
    strengths = state_indices if element is None else document.parse_numbers(element, family.child).tolist()
    parent_slices = [slice(start, end) for start, end in pairwise(accumulate(family.cards, initial=0))]
    is_permutation = all(sorted(strengths[span]) == state_indices[span] for span in parent_slices)
    if len(strengths) != len(state_indices) or not is_permutation:
        cause = "has strengths that do not list each state of each parent once"
        raise ParseError(f"{subject} {cause}.", document.get_line(node))
    orders = [list(map(int, strengths[span])) for span in parent_slices]
    causes = [rows[span][np.argsort(order)] for span, order in zip(parent_slices, orders, strict=True)]
    if orders != list(map(list_default_strengths, causes)):
        collector.get_section(family.child, "xdsl")["strengths"] = tuple(map(tuple, orders))
    return NoisyMax(causes, rows[-1])


def _parse_gate_parameters(document: XmlDocument, node: Element, family: Family, subject: str) -> FloatArray:
    """Return a row for each state of each parent, and a last one for the leak. `subject` starts errors."""
    element = document.require_child(node, "parameters", family.child)
    line = document.get_line(element)
    numbers = document.parse_numbers(element, family.child)
    expected_count = (sum(family.cards) + 1) * family.width
    if len(numbers) != expected_count:
        raise ParseError(f"{subject} has {len(numbers):,} parameters, but needs {expected_count:,}.", line)
    numbers[(numbers < 0) & (numbers >= -MAX_ROUNDING_RESIDUE)] = 0
    rows = numbers.reshape(-1, family.width)
    with np.errstate(all="ignore"):
        sums = rows.sum(axis=1)
    has_negative = rows.min(axis=1) < 0
    is_valid = (abs(sums - 1) <= ROW_TOLERANCE) & ~has_negative
    if not is_valid.all():
        row = is_valid.argmin()
        cause = "has a negative entry" if has_negative[row] else f"sums to {sums[row]:.6g}, not to 1"
        raise ParseError(f"{subject} has parameters whose row {row + 1} {cause}.", line)
    return rows


def serialize(model: Model[Any]) -> Iterator[str]:
    invalid_label = rf"{INVALID_XML_CHARACTER}|\A\Z"
    gates = (
        GateNodes(model, gate_set) if isinstance(model, BayesianNetwork) and (gate_set := get_gate_set(model)) else None
    )
    compact_names = gates.noisy_forms if gates else ()
    model = gates.network if gates else model
    network, states = validate_writable(model, "XDSL", rf"{invalid_label}|\s", invalid_label, compact_names)
    writer = GenieWriter(network)
    attributes, leading_elements, trailing_elements = writer.build_root()
    yield XML_DECLARATION
    yield from format_xml_comments(network.annotations)
    yield f"{format_start_tag('smile', attributes)}\n"
    yield from (f"{format_element(element)}\n" for element in leading_elements)
    yield "<nodes>\n"
    distributions = {distribution.name: distribution for distribution in iter_distributions(network, separator="")}
    for name in chain.from_iterable(iter_generations(network)):
        children: list[Node]
        if name not in states:
            validate_identifiers([name, *network.parents[name]], "XDSL")
            tag, children = "equation", [("definition", {}, f"{name}={_format_expression(distributions[name])}")]
        elif gates and name in compact_names:
            tag, children = "noisymax", gates.build_definition(name)
        elif writer.is_deterministic(name):
            labels = map(states[name].__getitem__, network.tables[name].argmax(axis=-1).ravel().tolist())
            tag, children = "deterministic", [("resultingstates", {}, " ".join(labels))]
        else:
            tag, children = "cpt", [("probabilities", {}, " ".join(format_rows(network.tables[name])))]
        node = writer.build_node(tag, name, children, gates.build_properties(name) if gates else {})
        start_tag, _, content = format_element(node, "  ").partition("\n")
        yield f"  {start_tag}\n"
        yield from format_xml_comments(network.metadata[name], "    ")
        yield f"{content}\n"
    yield "</nodes>\n"
    yield from (f"{format_element(element)}\n" for element in trailing_elements)
    yield "</smile>\n"


def _format_expression(distribution: Distribution) -> str:
    """Return one Choose for each discrete parent, nested. GeNIe derives the arcs from the names that it finds."""
    openings = [f"Choose({parent}," for parent in distribution.discrete_parents]
    normals = (_format_normal(mean, variance) for mean, variance in distribution.rows)
    return ",".join(
        f"{''.join(openings[len(openings) - opening_count :])}{normal}{')' * closing_count}"
        for opening_count, normal, closing_count in iter_groups(normals, distribution.cards)
    )


def _format_normal(mean: str, variance: float) -> str:
    if not variance:
        return mean
    deviation = sqrt(variance)
    is_exact = deviation * deviation == variance
    return f"Normal({mean},{deviation!r})" if is_exact else f"Normal({mean},Sqrt({variance!r}))"
