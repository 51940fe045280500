"""Reads the annotations of an XDSL file.

Under "xdsl", an entry has what is left of its elements once the model, the title, the comment, the position and the
properties are taken out. For a variable these are "node", "genie", "size", "submodel", "strengths" and
"unnamed_states"; for the network "smile", "extensions" and "genie".
"""

from collections.abc import Iterable
from typing import Any

from jtree.formats.annotations.collector import DEFAULT_NAME, Collector, Owner
from jtree.formats.annotations.elements import Node, export_element
from jtree.formats.annotations.intervals import has_default_labels
from jtree.formats.annotations.positions import parse_coordinates, restore_positions
from jtree.formats.genie_gates import GATE_KEY
from jtree.formats.parsing.xml_tree import Element, XmlDocument
from jtree.formats.writing.validation import DirectedNetwork
from jtree.model.intervals import Intervals

ORDER_KEY = "jtree_order"
DEFAULT_SIZE = (110, 40)
DEFAULT_STYLE: Node = (
    "node",
    {},
    ("interior", {"color": "ffffff"}),
    ("outline", {"color": "000000"}),
    ("font", {"color": "000000", "name": "Arial", "size": "8"}),
)
STYLE_TAGS = ("interior", "outline", "font")
LEADING_TAGS = ("intervals", "points", "property")  # between a node's states and its parents
_MODEL_TAGS = ("parents", "probabilities", "resultingstates", "parameters", "strengths")


class GenieReader:
    def __init__(self, document: XmlDocument, collector: Collector) -> None:
        self._document, self._collector = document, collector

    def read_network(self, genie: Element | None) -> None:
        """Read all but the elements under <nodes>. `genie` is the extension that holds the drawing."""
        document, root = self._document, self._document.root
        self._collector.set_network_name(document.get_attribute(root, "id"))
        properties = [child for element in document.find_children(root, "properties") for child in element]
        children: list[Node] = [("properties", {}, *rest)] if (rest := self._read_properties(None, properties)) else []
        children += self._export_others(root, "properties", "nodes", "extensions")
        self._store(None, "smile", export_element(document, root, ("id", "version"), children))
        others = [child for element in document.find_children(root, "extensions") for child in element]
        self._store(
            None, "extensions", ("extensions", {}, *(export_element(document, e) for e in others if e is not genie))
        )
        if genie is not None:
            if (title := document.get_attribute(genie, "name")) != DEFAULT_NAME:
                self._collector.set_value(None, "title", title)
            children = self._read_drawing(self._read_texts(None, genie, {"comment": "comment"}), None)
            self._store(None, "genie", export_element(document, genie, ("version", "app", "name"), children))

    def attach_annotations(self, network: DirectedNetwork, nodes: Iterable[Element]) -> DirectedNetwork:
        """Return `network` with its metadata. `nodes` are the elements that define its variables."""
        generated_names = set(restore_positions(self._collector, network, "down"))
        for node in nodes:
            name = self._document.get_attribute(node, "id")
            self._drop_defaults(name, name in generated_names)
            labels = network.states.get(name, ())
            self._read_definition(name, node, isinstance(labels, Intervals))
            is_unnamed = not any(state.get("id") for state in self._document.find_children(node, "state"))
            if is_unnamed and isinstance(labels, Intervals) and has_default_labels(labels):
                self._collector.get_section(name, "xdsl")["unnamed_states"] = True
        return self._collector.attach_to(network)

    def read_node_properties(self, name: str, node: Element) -> None:
        """Read these before the network is built, since one of them may describe intervals."""
        if properties := self._document.find_children(node, "property"):
            self._collector.get_section(name, "xdsl")["properties"] = self._read_properties(name, properties)

    def _drop_defaults(self, name: str, has_generated_position: bool) -> None:
        """Drop what the writer makes up for a node, since the format requires it."""
        entry, section = self._collector.entries[name], self._collector.get_section(name, "xdsl")
        if has_generated_position and entry.get("title") == name:
            del entry["title"]
        if (section.get("size"), section.get("genie")) == (DEFAULT_SIZE, DEFAULT_STYLE):
            del section["size"], section["genie"]
        elif has_generated_position:
            section.pop("size", None)

    def _read_definition(self, name: str, node: Element, has_intervals: bool) -> None:
        document = self._document
        states = [export_element(document, state, ("id",)) for state in document.find_children(node, "state")]
        children = states if any(map(_has_content, states)) else []
        leading = document.find_children(node, "points", *["intervals"] * (not has_intervals))
        children += [export_element(document, child) for child in leading]
        children += self._collector.get_section(name, "xdsl").pop("properties", ())
        definitions = [export_element(document, child, (), ()) for child in document.find_children(node, "definition")]
        children += filter(_has_content, definitions)
        children += self._export_others(node, "state", "definition", *LEADING_TAGS, *_MODEL_TAGS)
        _, *content = export_element(document, node, ("id",), children)
        if document.get_tag(node) == "deterministic" and (name, GATE_KEY) not in self._collector.internal_properties:
            self._collector.get_section(name, "xdsl")["node"] = ("deterministic", *content)
        else:
            self._store(name, "node", ("node", *content))

    def _read_drawing(self, elements: Iterable[Element], submodel: str | None) -> list[Node]:
        """Read the nodes among `elements` and in their submodels, and return the rest."""
        document, rest = self._document, []
        for element in elements:
            if document.get_tag(element) == "node":
                self._read_icon(element, submodel)
            elif document.get_tag(element) == "submodel":
                children = self._read_drawing(element, document.get_attribute(element, "id"))
                rest.append(export_element(document, element, (), children))
            else:
                rest.append(export_element(document, element))
        return rest

    def _read_icon(self, element: Element, submodel: str | None) -> None:
        document, name = self._document, self._document.get_attribute(element, "id")
        section, children = self._collector.get_section(name, "xdsl"), []
        for child in self._read_texts(name, element, {"name": "title", "comment": "comment"}):
            if document.get_tag(child) != "position":
                children.append(export_element(document, child))
            elif box := parse_coordinates(child.text or "", 4):
                self._collector.set_value(name, "position", box[:2])
                section["size"] = box[2] - box[0], box[3] - box[1]
        children.sort(key=lambda child: child[0].lower() not in STYLE_TAGS)
        self._store(name, "genie", export_element(document, element, ("id",), children))
        if submodel is not None:
            section["submodel"] = submodel

    def _read_texts(self, owner: Owner, parent: Element, keys: dict[str, str]) -> list[Element]:
        """Record the children whose tags `keys` maps to keys of the entry, and return the others."""
        rest = []
        for child in parent:
            key = keys.get(self._document.get_tag(child))
            if key is None or len(child) or child.attrib or key in self._collector.entries[owner]:
                rest.append(child)
            else:
                self._collector.set_value(owner, key, self._document.get_text(child))
        return rest

    def _read_properties(self, owner: Owner, elements: Iterable[Element]) -> list[Node]:
        """Record the properties that can be keys of the entry, and return the others."""
        document = self._document
        return [
            export_element(document, element)
            for element in elements
            if len(element)
            or element.keys() != ["id"]
            or not self._collector.accept_property(owner, element.get("id"), document.get_text(element))
        ]

    def _export_others(self, parent: Element, *tags: str) -> list[Node]:
        return [export_element(self._document, child) for child in parent if self._document.get_tag(child) not in tags]

    def _store(self, owner: Owner, key: str, node: Node) -> None:
        if _has_content(node):
            self._collector.get_section(owner, "xdsl")[key] = node


def _has_content(node: tuple[Any, ...]) -> bool:
    return bool(node[1] or node[2:])
