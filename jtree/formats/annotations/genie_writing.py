"""Builds the elements of an XDSL file around the model, from the metadata that `genie_reading` describes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from jtree.errors import ModelError
from jtree.formats.annotations.collector import DEFAULT_NAME, PROPERTY_KEY, UNWRITABLE_XML, get_text, iter_properties
from jtree.formats.annotations.elements import Node, list_children, validate_element
from jtree.formats.annotations.genie_reading import DEFAULT_SIZE, DEFAULT_STYLE, LEADING_TAGS, ORDER_KEY, STYLE_TAGS
from jtree.formats.annotations.intervals import describe_intervals, get_bounds, has_default_labels, join_numerals
from jtree.formats.annotations.positions import arrange_nodes
from jtree.formats.writing.validation import DirectedNetwork
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gates import LogicGate
from jtree.model.metadata import Entry

APPLICATION_NAME = "jtree"
_SUBMODEL_HEADER_TAGS = ("name", *STYLE_TAGS, "position", "window", "comment")


class GenieWriter:
    def __init__(self, network: DirectedNetwork) -> None:
        self._network = network
        self._positions, self._internal_properties = arrange_nodes(network, "down", fills=True)
        # In an equation, a parent with intervals no longer stands for the index of its state.
        continuous_names = (name for name in network.variables if name not in network.states)
        self._equation_parents = {parent for name in continuous_names for parent in network.parents[name]}

    def build_root(self) -> tuple[dict[str, str], list[Node], list[Node]]:
        """Return the attributes of <smile>, and its children before and after <nodes>."""
        entry = dict(self._network.annotations)
        smile, genie = (self._prune(_get_element(entry, key)) for key in ("smile", "genie"))
        identifier = (
            entry.pop("name") if PROPERTY_KEY.fullmatch(get_text(entry, "name", UNWRITABLE_XML)) else DEFAULT_NAME
        )
        icons: defaultdict[object, list[Node]] = defaultdict(list)  # by submodel
        submodels = _list_submodels(genie)
        for name, node_entry in self._network.metadata.items():
            submodel = node_entry.get("xdsl", {}).get("submodel")
            icons[submodel if isinstance(submodel, str) and submodel in submodels else None].append(
                self._build_icon(name)
            )
        order = {ORDER_KEY: " ".join(self._network.variables)} if submodels else {}
        properties = _build_properties(entry, self._internal_properties | order)
        properties += [child for element in list_children(smile, "properties") for child in element[2:]]
        title = get_text(entry, "title", UNWRITABLE_XML) or DEFAULT_NAME
        attributes = {**genie[1], "version": "1.0", "app": APPLICATION_NAME, "name": title}
        drawing = ("genie", attributes, *_build_comment(entry), *icons[None], *_fill_submodels(genie[2:], icons))
        extensions = (
            "extensions",
            {},
            drawing,
            *list_children(_get_element(entry, "extensions"), "genie", excludes=True),
        )
        return (
            {"version": "1.0", "id": identifier} | {k: v for k, v in smile[1].items() if k not in ("version", "id")},
            [("properties", {}, *properties)] if properties else [],
            [*list_children(smile, "properties", "nodes", "extensions", excludes=True), extensions],
        )

    def is_deterministic(self, name: str) -> bool:
        """Return whether the author made the node deterministic, and it still is."""
        is_logic = isinstance(self._network, BayesianNetwork) and isinstance(self._network.gates.get(name), LogicGate)
        is_marked = is_logic or _get_element(self._network.metadata[name], "node")[0] == "deterministic"
        if name not in self._network.states or not is_marked:
            return False
        table, labels = self._network.tables[name], self._network.states[name]
        return bool(((table == 0) | (table == 1)).all()) and all(len(str(label).split()) == 1 for label in labels)

    def build_node(self, tag: str, name: str, definitions: list[Node], properties: Mapping[str, str]) -> Node:
        """Return the element of a variable. `definitions` are the children with its numbers or its equation."""
        entry, labels = self._network.metadata[name], self._network.states.get(name, ())
        stored = _get_element(entry, "node")
        bounds = None if name in self._equation_parents else get_bounds(labels)
        bounds = bounds if bounds and list(bounds) == sorted(bounds) else None
        ids = list(map(str, labels))
        if bounds and tag == "cpt" and entry.get("xdsl", {}).get("unnamed_states") and has_default_labels(labels):
            ids = [""] * len(ids)
        states = list_children(stored, "state")
        states = states if len(states) == len(ids) else [("state", {})] * len(ids)
        children = [
            ("state", {"id": id} | state[1] | {"id": id}, *state[2:]) for id, state in zip(ids, states, strict=True)
        ]
        children += [("intervals", {}, join_numerals(bounds))] if bounds else []
        children += list_children(stored, "points", *["intervals"] * (not bounds))
        children += _build_properties(entry, {**describe_intervals(labels, has_levels=bool(bounds)), **properties})
        children += list_children(stored, "property")
        children += [("parents", {}, " ".join(parents))] if (parents := self._network.parents[name]) else []
        tags = [definition[0] for definition in definitions]
        for child_tag, _, *content in definitions:
            children.append((child_tag, next((child[1] for child in list_children(stored, child_tag)), {}), *content))
        children += list_children(stored, "state", "parents", *tags, *LEADING_TAGS, excludes=True)
        return tag, {"id": name} | stored[1] | {"id": name}, *children

    def _build_icon(self, name: str) -> Node:
        entry = self._network.metadata[name]
        section = entry.get("xdsl", {})
        stored = _get_element(entry, "genie") if "size" in section or "genie" in section else DEFAULT_STYLE
        match section.get("size", DEFAULT_SIZE):
            case (int() | float() as width, int() | float() as height):
                x, y = self._positions[name]
            case size:
                raise ModelError(f"The 'size' under 'xdsl' of {name!r} must be a pair of numbers, got {size!r:.60}.")
        return (
            "node",
            {"id": name} | stored[1] | {"id": name},
            ("name", {}, get_text(entry, "title", UNWRITABLE_XML) or name),
            *list_children(stored, *STYLE_TAGS),
            ("position", {}, " ".join(str(round(number)) for number in (x, y, x + width, y + height))),
            *_build_comment(entry),
            *list_children(stored, *STYLE_TAGS, excludes=True),
        )

    def _prune(self, node: Node) -> Node:
        """Drop the descendants that refer to a node or an arc that no longer exists."""
        children = [child for child in node[2:] if isinstance(child, str) or not self._is_stale(child)]
        return *node[:2], *(child if isinstance(child, str) else self._prune(child) for child in children)

    def _is_stale(self, node: Node) -> bool:
        tag, attributes, parents = node[0].lower(), node[1], self._network.parents
        if tag == "arccomment":
            return attributes.get("parent") not in parents.get(attributes.get("child"), ())
        names = [attributes[key] for key in ("node", "id" if tag == "node" else "node") if key in attributes]
        texts = (text for child in list_children(node, "parents") for text in child[2:] if isinstance(text, str))
        return not all(name in parents for name in (*names, *" ".join(texts).split()))


def _get_element(entry: Entry, key: str) -> Node:
    return validate_element(entry["xdsl"][key]) if key in entry.get("xdsl", ()) else (key, {})


def _build_comment(entry: Entry) -> list[Node]:
    return [("comment", {}, text)] if (text := get_text(entry, "comment", UNWRITABLE_XML)) else []


def _build_properties(entry: Entry, internal_properties: Mapping[str, str]) -> list[Node]:
    properties = (*iter_properties(entry, UNWRITABLE_XML), *internal_properties.items())
    return [("property", {"id": key}, value) for key, value in properties]


def _list_submodels(node: Node) -> set[str]:
    submodels = list_children(node, "submodel")
    return {name for submodel in submodels for name in (submodel[1].get("id", ""), *_list_submodels(submodel))}


def _fill_submodels(children: Iterable[Node], icons: dict[object, list[Node]]) -> list[Node]:
    """Return `children`, with the icons of its nodes in each submodel."""
    filled = []
    for child in children:
        if not isinstance(child, str) and child[0].lower() == "submodel":
            content = _fill_submodels(list_children(child, *_SUBMODEL_HEADER_TAGS, excludes=True), icons)
            header = list_children(child, *_SUBMODEL_HEADER_TAGS)
            child = (*child[:2], *header, *icons.pop(child[1].get("id", ""), ()), *content)
        filled.append(child)
    return filled
