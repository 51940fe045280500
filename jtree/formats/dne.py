"""Netica's DNET language: nested blocks of `key = value;` fields."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from jtree.formats.annotations.collector import Collector
from jtree.formats.annotations.netica import collect_field, iter_statements, skip_statement
from jtree.formats.limits import MAX_NETICA_WORD_LENGTH
from jtree.formats.parsing.declarations import Declarations
from jtree.formats.parsing.errors import ParseError, build_unsupported_error, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.labels import fill_empty_labels, generate_labels
from jtree.formats.parsing.netica_tables import (
    build_function_table,
    build_probability_table,
    expand_probability_entries,
)
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.scanner import Scanner
from jtree.model.bayesian import BayesianNetwork
from jtree.support.messages import format_suggestion

_STATE_KEYS = {"states", "statetitles", "levels", "numstates"}
_PARSED_KEYS = _STATE_KEYS | {"kind", "discrete", "chance", "parents", "delays", "equation", "probs", "functable"}
_DISCONNECTED = "a disconnected link, so the file is a fragment of a network. In Netica, connect the link to a node"


class Field(NamedTuple):
    words: Sequence[str]
    line: int
    numbers: FloatArray | None = None  # replaces `words` if `probs` holds only numbers
    first_row_length: int = 0  # the length of the first innermost list of `numbers`


class FunctionTable(NamedTuple):
    entries: Sequence[str]
    levels: Sequence[str]
    is_continuous: bool


type Node = dict[str, Field]
type TableSource = Field | FunctionTable | None  # `probs`, `functable` or neither


def parse(text: str) -> BayesianNetwork:
    scanner = Scanner(text, punctuation="{}()=;,", comment_prefix="/")
    declarations = Declarations[TableSource]()
    declarations.exclude_node("", _DISCONNECTED)  # an empty entry in `parents`
    classes: dict[str, Node] = {}
    has_network = False
    for keyword in iter_statements(scanner, terminator=""):
        if keyword == "define":
            _parse_definition(scanner, classes)
        elif keyword != "bnet":
            raise scanner.build_error(f"Expected 'bnet', but found {format_excerpt(keyword)}")
        elif has_network:
            raise scanner.build_error("The file holds several networks. Save each in a separate file")
        else:
            has_network = True
            declarations.collector.set_network_name(scanner.read_until("{"))
            _parse_network(scanner, classes, declarations)
    return declarations.collector.attach_to(declarations.build_network(_build_table))


def _parse_network(scanner: Scanner, classes: dict[str, Node], declarations: Declarations[TableSource]) -> None:
    for keyword in iter_statements(scanner):
        if keyword == "node":
            line = scanner.line
            name, node = _parse_node(scanner, classes, declarations.collector)
            _declare_node(name, node, line, declarations)
        elif keyword == "define":
            _parse_definition(scanner, classes)
        else:
            if keyword == "param":
                declarations.exclude_node(scanner.peek(), _DISCONNECTED)
            collect_field(declarations.collector, None, keyword, scanner)


def _parse_definition(scanner: Scanner, classes: dict[str, Node]) -> None:
    if scanner.read_name().lower() == "node":
        name, node = _parse_node(scanner, classes, Collector())
        classes[name] = node
    else:
        skip_statement(scanner)


def _parse_node(scanner: Scanner, classes: dict[str, Node], collector: Collector) -> tuple[str, Node]:
    """Return a node's name and its fields, including the inherited ones."""
    scanner.variable_name = name = scanner.read_name()
    inherited_fields: Node = {}
    if scanner.peek() == "(":
        for base in scanner.read_words():
            if base not in classes:
                raise scanner.build_error(f"The class {format_excerpt(base)} is not defined")
            inherited_fields |= classes[base]
    scanner.expect("{")
    fields: Node = {}
    ignored_key_lines: dict[str, int] = {}
    for key in iter_statements(scanner):
        if key in fields:
            raise scanner.build_error(f"The field {key!r} is specified twice")
        if key == "equation":
            collect_field(collector, name, key, scanner.copy())
        if key in _PARSED_KEYS:
            fields[key] = _parse_field(scanner, key)
        else:
            ignored_key_lines[key] = scanner.line
            collect_field(collector, name, key, scanner)
    fields = inherited_fields | fields
    if "probs" not in fields and "functable" not in fields:  # a misspelled table must not become a uniform one
        for key, line in ignored_key_lines.items():
            if key.startswith("prob") or format_suggestion(key[:20], ["probs", "functable"]):
                cause = f"has no 'probs' or 'functable', but has {format_excerpt(key)}"
                raise ParseError(f"Variable {name!r} {cause}.", line)
    scanner.variable_name = None
    return name, fields


def _parse_field(scanner: Scanner, key: str) -> Field:
    line = scanner.line
    scanner.expect("=")
    if key == "equation":
        scanner.skip_value()
        return Field((), line)
    if key == "delays":
        return Field([delay for delay in scanner.read_words() if delay.strip("0.")], line)
    if key == "probs" and (field := _accept_numeric_field(scanner, line)) is not None:
        return field
    words = scanner.read_words()
    if key != "statetitles" and max(map(len, words), default=0) > MAX_NETICA_WORD_LENGTH:
        raise scanner.build_error(f"An entry of {key!r} exceeds the limit of {MAX_NETICA_WORD_LENGTH} characters")
    return Field(words, line)


def _accept_numeric_field(scanner: Scanner, line: int) -> Field | None:
    """Consume a value that holds only numbers. Return None if it has other entries, such as @imposs."""
    numbers = None
    with suppress(ParseError):
        numbers = scanner.copy().read_numbers(nested=True)
    if numbers is None:
        return None
    lookahead = scanner.copy()
    scanner.skip_value()
    first_row_length = 0
    while lookahead.accept("("):
        first_row_length = len(lookahead.read_numbers())
    return Field((), line, numbers, first_row_length)


def _declare_node(name: str, node: Node, line: int, declarations: Declarations[TableSource]) -> None:
    kind = _get_keyword(node, "kind") or "nature"
    if kind in ("constant", "assume", "disconnected"):
        declarations.exclude_node(name, _DISCONNECTED if kind == "disconnected" else "a constant node, not a variable")
        return
    if kind != "nature":
        raise build_unsupported_error(name, f"a {kind} node", line)
    if _get_words(node, "delays"):
        raise build_unsupported_error(name, "linked with a time delay, in a dynamic network", line)
    is_continuous = _get_keyword(node, "discrete") == "false"
    levels = _get_words(node, "levels")
    if is_continuous and not levels:
        raise build_unsupported_error(name, "continuous, without levels", line)
    level_state_count = len(levels) - 1 if is_continuous else len(levels)
    declarations.add_variable(name, _resolve_labels(name, node, level_state_count, line, declarations), line)
    if levels:
        declarations.collector.level_texts[name] = levels
    if any(titles := _get_words(node, "statetitles")):
        declarations.collector.set_value(name, "state_titles", titles)
    parents = _get_words(node, "parents")
    if "functable" in node and ("probs" not in node or _get_keyword(node, "chance") == "determin"):
        field = node["functable"]
        declarations.add_table(name, parents, field.line, FunctionTable(field.words, levels, is_continuous))
    elif "probs" in node:
        declarations.add_table(name, parents, node["probs"].line, node["probs"])
    elif "equation" in node:
        raise ParseError(f"Variable {name!r} has an equation but no table. Use Equation to Table in Netica.", line)
    else:
        declarations.add_table(name, parents, line, None)


def _resolve_labels(
    name: str, node: Node, level_state_count: int, line: int, declarations: Declarations[TableSource]
) -> Sequence[str]:
    """Return the states' names, or else labels from their levels, titles or indices."""
    states = _get_words(node, "states")
    levels = _get_words(node, "levels")
    titles = _get_words(node, "statetitles")
    if states and levels and len(states) != level_state_count:
        raise ParseError(f"Variable {name!r} has {len(states):,} states, but levels for {level_state_count:,}.", line)
    state_count = len(states) or level_state_count
    if not state_count:
        declared_count = _get_keyword(node, "numstates")
        state_count = int(declared_count) if declared_count.isdecimal() else len(titles)
    declarations.add_implicit_states(name, state_count, line)
    if states:
        return fill_empty_labels(states, levels)
    if not levels and all(titles) and len(titles) == len(set(titles)) == state_count:
        return titles
    return generate_labels(levels, state_count)


def _build_table(source: TableSource, family: Family) -> FloatArray:
    if source is None:  # Netica treats a missing table as uniform
        return family.build_uniform_table()
    if isinstance(source, FunctionTable):
        return build_function_table(source.entries, source.levels, source.is_continuous, family)
    numbers = expand_probability_entries(source.words, family) if source.numbers is None else source.numbers
    return build_probability_table(numbers, source.first_row_length, family)


def _get_words(node: Node, key: str) -> Sequence[str]:
    return node[key].words if key in node else ()


def _get_keyword(node: Node, key: str) -> str:
    """Return the first word of a field in lower case, or "" if there is none."""
    words = _get_words(node, key)
    return words[0].lower() if words else ""
