"""Hugin's NET language, as Hugin, SamIam, UnBBayes, GeNIe, bnlearn, aGrUM and pgmpy write it."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from jtree.formats.annotations.attributes import read_value
from jtree.formats.annotations.collector import UNWRITABLE_TEXT, Collector, get_text
from jtree.formats.annotations.hugin import (
    attach_annotations,
    collect_attribute,
    create_scanner,
    format_attributes,
    format_potential_attributes,
)
from jtree.formats.annotations.intervals import join_numerals
from jtree.formats.annotations.positions import arrange_nodes
from jtree.formats.annotations.source_comments import PERCENT_COMMENTS, collect_comments, format_line_comments
from jtree.formats.parsing.errors import ParseError, build_unsupported_error, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.gaussian_family import GaussianFamily, Rows
from jtree.formats.parsing.hugin_normals import iter_normals
from jtree.formats.parsing.labels import fill_empty_labels
from jtree.formats.parsing.mixed_declarations import MixedDeclarations
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.scanner import STRING_PATTERN, Scanner, unquote_string
from jtree.formats.writing.distributions import iter_distributions, validate_identifiers
from jtree.formats.writing.text import format_rows, iter_groups, quote_string
from jtree.formats.writing.validation import DirectedNetwork, validate_writable
from jtree.model.base import Model
from jtree.support.messages import format_list, format_suggestion

# The `data` of a potential: its numbers or, unless its node is known to be discrete, a scanner at its start.
type TableSource = FloatArray | Scanner | None

_UNSUPPORTED_NODES = {
    "decision": "a decision node",
    "utility": "a utility node",
    "function": "a function node",
    "instance": "an instance of a class, in an object-oriented network",
    "temporal": "a temporal clone, in a dynamic network",
}
_LIST_ITEM = re.compile(rf'{STRING_PATTERN}|[^\s",](?:[^\s"]*[^\s",])?')
_INVALID_NAME = r"\A(?![\w.-]+(?:\([\w.,-]*\))?\Z)"  # UnBBayes appends arguments, as in `related(a,b)`
MAX_NAME_WORDS = 12  # in a name that contains spaces


def parse(text: str) -> DirectedNetwork:
    scanner = create_scanner(text)
    declarations = MixedDeclarations[TableSource]()
    if scanner.accept("class"):
        _parse_class(scanner, declarations, text)
    elif scanner.accept("net"):
        scanner.read_until("{")
        _parse_header(scanner.copy(), declarations.collector)
        scanner.skip_block()
    while scanner.peek():
        if not _accept_declaration(scanner, declarations):
            raise scanner.build_token_error("'node' or 'potential'")
    collect_comments(declarations.collector, text, PERCENT_COMMENTS, declarations.list_blocks())
    network = declarations.build_model(_build_table, _prepare_rows, has_weights=True)
    return attach_annotations(declarations.collector, network)


def _parse_header(scanner: Scanner, collector: Collector) -> None:
    """Read the attributes of the `net` block. Some writers put other text there, which is skipped up to a semicolon."""
    while scanner.peek() not in ("", "}"):
        try:
            if not scanner.accept(";"):
                key = _parse_key(scanner)
                collect_attribute(collector, None, key, read_value(scanner, "net"))
        except ParseError:
            if not scanner.read_statement():
                return


def _parse_class(scanner: Scanner, declarations: MixedDeclarations[TableSource], text: str) -> None:
    """Consume a class, which must be the rest of `text`."""
    declarations.collector.get_section(None, "net")["class"] = scanner.read_until("{")
    while not scanner.accept("}"):
        if not _accept_declaration(scanner, declarations):
            key = _parse_key(scanner)
            collect_attribute(declarations.collector, None, key, read_value(scanner, "net"))
    if scanner.accept("class"):
        if instance := re.search(r"^[ \t]*+instance\s++(\w+)", text, re.MULTILINE):
            line = text.count("\n", 0, instance.start()) + 1
            raise build_unsupported_error(instance[1], _UNSUPPORTED_NODES["instance"], line)
        raise scanner.build_error("The file holds several classes. Object-oriented networks cannot be read")
    if scanner.peek():
        raise scanner.build_token_error("the end of the file")


def _accept_declaration(scanner: Scanner, declarations: MixedDeclarations[TableSource]) -> bool:
    """Consume a node or a potential, and return whether one was next."""
    scanner.accept("discrete")
    if scanner.accept("node"):
        _parse_node(scanner, declarations)
    elif scanner.accept("potential"):
        _parse_potential(scanner, declarations)
    elif scanner.accept("continuous"):
        scanner.expect("node")
        _parse_continuous_node(scanner, declarations)
    elif description := _UNSUPPORTED_NODES.get(scanner.peek().lower()):
        line = scanner.line
        scanner.read_name()
        for keyword in ("node", "decision", "function"):
            scanner.accept(keyword)
        raise build_unsupported_error(scanner.read_name(), description, line)
    else:
        return scanner.accept(";")
    scanner.variable_name = None
    return True


def _parse_key(scanner: Scanner) -> str:
    key = scanner.read_name("an attribute or '}'")
    scanner.expect("=")
    return key


def _iter_keys(scanner: Scanner) -> Iterator[tuple[str, str]]:
    """Yield the name of each remaining attribute of a block, in lower case and as written.

    The caller consumes its value.
    """
    seen_keys = set()
    while not scanner.accept("}"):
        if not scanner.accept(";"):
            key = (spelling := _parse_key(scanner)).lower()
            if key in seen_keys and key in ("states", "data"):
                raise scanner.build_error(f"The attribute {key!r} is specified twice")
            seen_keys.add(key)
            yield key, spelling


def _parse_node_header(scanner: Scanner) -> tuple[str, int]:
    """Consume a node's name and its opening brace. Return the name and its line."""
    line = scanner.line
    name = scanner.read_until("{")
    if not name:
        raise ParseError("A node has no name.", line)
    scanner.variable_name = name
    return name, line


def _parse_continuous_node(scanner: Scanner, declarations: MixedDeclarations[TableSource]) -> None:
    name, line = _parse_node_header(scanner)
    for key, spelling in _iter_keys(scanner):
        if key != "states":
            collect_attribute(declarations.collector, name, spelling, read_value(scanner, "net"))
        elif scanner.skip_value():
            raise ParseError(f"Node {name!r} is continuous, but has states.", line)
    declarations.add_continuous_variable(name, line)


def _parse_node(scanner: Scanner, declarations: MixedDeclarations[TableSource]) -> None:
    name, line = _parse_node_header(scanner)
    labels: list[str] = []
    state_values: list[str] = []
    for key, spelling in _iter_keys(scanner):
        if key == "states":
            labels = _parse_list(scanner)
            continue
        if key == "state_values":
            state_values = declarations.collector.level_texts[name] = _parse_list(scanner.copy())
        elif key == "subtype" and scanner.copy().accept("boolean"):
            state_values = ["false", "true"]
        collect_attribute(declarations.collector, name, spelling, read_value(scanner, "net"))
    declarations.add_variable(name, fill_empty_labels(labels, state_values), line)


def _parse_list(scanner: Scanner) -> list[str]:
    scanner.expect("(")
    items = _LIST_ITEM.findall(scanner.read_until(")"))
    return [unquote_string(item).strip() if item[0] == '"' else item for item in items]


def _parse_potential(scanner: Scanner, declarations: MixedDeclarations[TableSource]) -> None:
    line = scanner.line
    scanner.expect("(")
    header = scanner.read_until("{")
    child_text, _, parent_text = header[:-1].partition("|")
    children = _split_names(child_text, declarations.names)
    if not header.endswith(")") or not children:
        raise ParseError(f"Expected '(node | parents)', but found {format_excerpt(f'({header}')}.", line)
    if len(children) > 1:
        raise ParseError(f"A potential is for {format_list(children)} together; each node needs a separate one.", line)
    scanner.variable_name = child = children[0]
    data: TableSource = None
    missing_data_cause = None
    for key, spelling in _iter_keys(scanner):
        if key == "data":
            line = scanner.line
            if child in declarations.states:
                data = scanner.read_numbers(nested=True)
            else:
                data = scanner.copy()
                scanner.skip_value()
            continue
        has_words = scanner.copy().skip_value()
        section = declarations.collector.get_section(child, "net")
        section.setdefault("potential", {})[spelling] = read_value(scanner, "net")
        if has_words and data is None:
            if key == "model_data":
                remedy = "Save it from Hugin with its tables generated"
                missing_data_cause = f"is an expression (model_data) without data. {remedy}"
            elif len(key) < 7 and format_suggestion(key, ["data"]):  # a misspelled table must not become uniform
                missing_data_cause = f"has no 'data', but has {key!r}"
    if data is None and missing_data_cause:
        raise ParseError(f"The potential of {child!r} {missing_data_cause}.", line)
    declarations.add_table(child, _split_names(parent_text, declarations.names), line, data)


def _build_table(data: TableSource, family: Family) -> FloatArray:
    if isinstance(data, Scanner):  # the potential precedes its node
        scanner, data = data, data.read_numbers(nested=True)
        if scanner.peek() not in (";", "}"):
            raise scanner.build_token_error("';'")
    return family.build_uniform_table() if data is None else family.reshape_row_major(data)


def _prepare_rows(data: TableSource, family: GaussianFamily) -> Rows:
    if not isinstance(data, Scanner):
        raise family.build_error("has no 'data'. A continuous node needs a 'normal (mean, variance)'")
    return iter_normals(data, family)


def _split_names(text: str, declared_names: Container[str]) -> list[str]:
    """Split a list of names. A space separates two names unless it is part of a declared one."""
    words = text.split()
    names = []
    start = 0
    while start < len(words):
        end = min(start + MAX_NAME_WORDS, len(words))
        while (name := " ".join(words[start:end])) not in declared_names and end > start + 1:
            end -= 1
        names.append(name if name in declared_names else name.rstrip(","))
        start = end
    return names


def serialize(model: Model[Any]) -> Iterator[str]:
    network, states = validate_writable(model, "NET", _INVALID_NAME, r"\A\Z|\A\s|\s\Z")
    positions, internal_properties = arrange_nodes(network, "up", fills=True)
    class_name = get_text(network.annotations.get("net", {}), "class", UNWRITABLE_TEXT)
    is_class = bool(re.fullmatch(r"[\w.-]+", class_name))
    yield from format_line_comments(network.annotations, "%")
    yield f"class {class_name}\n{{\n" if is_class else "net\n{\n"
    yield from format_attributes(network.annotations, (), internal_properties)
    yield "" if is_class else "}\n"
    for name, entry in network.metadata.items():
        yield f"\n{'node' if name in states else 'continuous node'} {name}\n{{\n"
        yield from format_line_comments(entry, "  %")
        yield f"  states = ({' '.join(map(quote_string, states[name]))});\n" if name in states else ""
        yield f"  position = ({join_numerals(positions[name])});\n"
        yield from format_attributes(entry, network.states.get(name, ()), {})
        yield "}\n"
    for name, table in network.tables.items():
        rows = (f"({row})" for row in format_rows(table))
        yield from _format_potential(network, name, rows, table.shape[:-1])
    for distribution in iter_distributions(network, separator=" "):
        validate_identifiers(distribution.continuous_parents, "NET")
        rows = (f"normal ({mean}, {variance!r})" for mean, variance in distribution.rows)
        yield from _format_potential(network, distribution.name, rows, distribution.cards)
    yield "}\n" if is_class else ""


def _format_potential(network: DirectedNetwork, name: str, rows: Iterable[str], cards: Sequence[int]) -> Iterator[str]:
    parents = network.parents[name]
    yield f"\npotential ({name}{' | ' if parents else ''}{' '.join(parents)})\n{{\n  data ="
    for opening_count, row, closing_count in iter_groups(rows, cards):
        yield f"\n    {'(' * opening_count}{row}{')' * closing_count}"
    yield ";\n"
    yield from format_potential_attributes(network, name)
    yield "}\n"
