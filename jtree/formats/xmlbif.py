"""XMLBIF 0.2 and 0.3, as JavaBayes, Weka, aGrUM and pgmpy write it."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from jtree.formats.annotations.collector import DEFAULT_NAME, UNWRITABLE_XML, get_text
from jtree.formats.annotations.intervals import describe_intervals
from jtree.formats.annotations.positions import arrange_nodes, restore_positions
from jtree.formats.annotations.source_comments import XML_COMMENTS, collect_comments, format_xml_comments
from jtree.formats.annotations.statements import Dialect, collect_statement, iter_notes, iter_statements
from jtree.formats.parsing.declarations import Declarations
from jtree.formats.parsing.errors import ParseError, build_unsupported_error
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.xml_tree import Element, XmlDocument
from jtree.formats.writing.text import INVALID_XML_CHARACTER, XML_DECLARATION, escape_xml, format_rows
from jtree.formats.writing.validation import validate_writable
from jtree.model.bayesian import BayesianNetwork
from jtree.model.network import Network

# pgmpy fails on a second "=", and parsers strip the padding.
_DIALECT = Dialect(UNWRITABLE_XML, re.compile(r"=|\A\s|\s\Z", re.ASCII), str, str)


def parse(text: str) -> BayesianNetwork:
    document = XmlDocument(text)
    network = _find_network(document)
    declarations = Declarations[Element]()
    collector = declarations.collector
    collector.set_network_name(next(iter(_list_annotations(document, network, "name")), ""))
    for statement in _list_annotations(document, network, "property"):
        collect_statement(collector, None, statement)
    for variable in document.find_children(network, "variable"):
        name = document.get_text(document.require_child(variable, "name")).strip()
        _validate_type(document, variable, name)
        labels = _get_child_texts(document, variable, "outcome", "value")
        declarations.add_variable(name, labels, document.get_line(variable))
        for statement in _list_annotations(document, variable, "property"):
            collect_statement(collector, name, statement)
    for definition in document.find_children(network, "definition", "probability"):
        child = document.get_text(document.require_child(definition, "for")).strip()
        parents = _get_child_texts(document, definition, "given")
        declarations.add_table(child, parents, document.get_line(definition), definition)
        for statement in _list_annotations(document, definition, "property"):
            collector.append_text(child, "table_notes", statement)
    collect_comments(collector, text, XML_COMMENTS, declarations.list_blocks())
    model = declarations.build_network(partial(_parse_table, document))
    restore_positions(collector, model, "down")
    return collector.attach_to(model)


def _list_annotations(document: XmlDocument, element: Element, tag: str) -> list[str]:
    """Return the text of each child with `tag`, which unlike a name may contain markup."""
    return [document.restore_bytes("".join(child.itertext())).strip() for child in document.find_children(element, tag)]


def _find_network(document: XmlDocument) -> Element:
    root = document.root
    tag = document.get_tag(root)
    line = document.get_line(root)
    networks = document.find_children(root, "network")
    if tag.rpartition(":")[2] == "xmlbif" or any(document.find_children(network, "variables") for network in networks):
        raise ParseError("UnBBayes' XMLBIF 0.4 to 0.6 cannot be read. In UnBBayes, save the network as .net.", line)
    if tag not in ("bif", "network"):
        raise ParseError(f"The root element is <{tag}>, but that of XMLBIF 0.2 and 0.3 is <BIF>.", line)
    return document.require_child(root, "network") if tag == "bif" else root


def _validate_type(document: XmlDocument, variable: Element, name: str) -> None:
    """Reject a variable whose TYPE attribute or element is not that of a chance node."""
    attribute_names = variable.keys()
    type_names = [document.get_attribute(variable, key) for key in attribute_names if key.lower() == "type"]
    for type_name in type_names + _get_child_texts(document, variable, "type"):
        type_name = type_name.strip().lower()
        if type_name not in ("nature", "discrete", "chance", ""):
            raise build_unsupported_error(name, f"a {type_name[:60]} node", document.get_line(variable))


def _get_child_texts(document: XmlDocument, element: Element, *tags: str) -> list[str]:
    return [document.get_text(child).strip() for child in document.find_children(element, *tags)]


def _parse_table(document: XmlDocument, definition: Element, family: Family) -> FloatArray:
    if document.find_children(definition, "entry", "default"):
        return _parse_keyed_table(document, definition, family)
    table = document.require_child(definition, "table", family.child)
    family.line = document.get_line(table)
    numbers = document.parse_numbers(table, family.child)
    is_version_0_2 = document.get_tag(definition) == "probability"
    return family.reshape_column_major(numbers) if is_version_0_2 else family.reshape_row_major(numbers)


def _parse_keyed_table(document: XmlDocument, definition: Element, family: Family) -> FloatArray:
    """Parse a table of version 0.2 whose rows are listed separately."""

    def parse_row(element: Element) -> FloatArray:
        return document.parse_numbers(document.require_child(element, "table", family.child), family.child)

    if document.find_children(definition, "table"):
        raise family.build_error("is specified twice: in full, and row by row")
    table = np.zeros((family.row_count, family.width))
    row_lines = np.zeros(family.row_count, np.intp)
    for entry in document.find_children(definition, "entry"):
        line = document.get_line(entry)
        key = _get_child_texts(document, entry, "value")
        if len(key) != len(family.parents):
            cause = f"has {len(key)} states for {len(family.parents)} parents"
            raise ParseError(f"A row of {family.child!r} {cause}.", line)
        row = 0
        for parent, card, label in zip(family.parents, family.cards, key, strict=True):
            row = row * card + family.get_state_index(parent, label)
        if row_lines[row]:
            raise ParseError(f"{family.describe_row(row)} is repeated.", line)
        table[row] = family.validate_row(parse_row(entry), line)
        row_lines[row] = line
    default = document.find_child(definition, "default")
    default_row = None if default is None else (parse_row(default), document.get_line(default))
    return family.fill_missing_rows(table, row_lines, default_row)


def serialize(model: Network) -> Iterator[str]:
    invalid_text = rf"{INVALID_XML_CHARACTER}|\A\s|\s\Z|\A\Z"  # parsers strip the padding
    network, states = validate_writable(model, "XMLBIF", invalid_text, invalid_text)
    positions, internal_properties = arrange_nodes(network, "down", fills=False)
    entry = dict(network.annotations)
    network_name = entry.pop("name") if get_text(entry, "name", UNWRITABLE_XML) else DEFAULT_NAME
    yield XML_DECLARATION
    yield from format_xml_comments(entry)
    yield f'<BIF VERSION="0.3">\n<NETWORK>\n<NAME>{escape_xml(network_name)}</NAME>\n'
    yield from _format_properties(iter_statements(entry, None, internal_properties, _DIALECT))
    for name, labels in states.items():
        yield '<VARIABLE TYPE="nature">\n'
        yield from format_xml_comments(network.metadata[name], "  ")
        yield f"  <NAME>{escape_xml(name)}</NAME>\n"
        yield from (f"  <OUTCOME>{escape_xml(label)}</OUTCOME>\n" for label in labels)
        intervals = describe_intervals(network.states[name], has_levels=False)
        yield from _format_properties(iter_statements(network.metadata[name], positions.get(name), intervals, _DIALECT))
        yield "</VARIABLE>\n"
    for name, parents in network.parents.items():
        yield f"<DEFINITION>\n  <FOR>{escape_xml(name)}</FOR>\n"
        yield from (f"  <GIVEN>{escape_xml(parent)}</GIVEN>\n" for parent in parents)
        yield "  <TABLE>\n"
        yield from (f"    {row}\n" for row in format_rows(network.tables[name]))
        yield "  </TABLE>\n"
        yield from _format_properties(iter_notes(network.metadata[name], "table_notes", _DIALECT))
        yield "</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def _format_properties(statements: Iterable[str]) -> Iterator[str]:
    return (f"  <PROPERTY>{escape_xml(statement)}</PROPERTY>\n" for statement in statements)
