"""The syntax that BIF and DSC share: lists of states, and the `probability (child | parents) { rows }` block."""

import re
from collections.abc import Container

from jtree.formats.annotations.attributes import parse_string
from jtree.formats.annotations.positions import restore_positions
from jtree.formats.annotations.source_comments import SLASH_COMMENTS, collect_comments
from jtree.formats.parsing.declarations import Declarations
from jtree.formats.parsing.errors import ParseError, build_unsupported_error, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.keyed_rows import KeyedRows
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.scanner import STRING_PATTERN, Scanner, unquote_string
from jtree.model.bayesian import BayesianNetwork

_HEADER_ITEM = re.compile(rf'{STRING_PATTERN}|(?:\([^()"]*+\)|[^",|])++')
NOISY_GATE = re.compile(r'"?\s*(?:function|type)\b\W*(?:is\s+)?(?:max|plus|sum|noisy|ci)', re.IGNORECASE)
_LABEL_WITH_INTERVALS = r"(?:[(\[][^()\[\],]*+,[^()\[\],]*+[)\[\]]|[^,])++"


class BlockParser:
    """Records where each probability block starts, and parses it once every variable is declared.

    With `has_index_keys`, as in DSC, the key of a row holds state indices instead of labels.
    """

    def __init__(self, has_index_keys: bool) -> None:
        self.declarations = Declarations[Scanner]()
        self._has_index_keys = has_index_keys
        self._blocks: list[tuple[str, tuple[str, ...], int, Scanner]] = []  # header, its names, its line, body

    def defer_block(self, scanner: Scanner) -> None:
        """Record and skip a block whose keyword has been consumed."""
        line = scanner.line
        scanner.expect("(")
        header = scanner.read_until("{")
        if not header.endswith(")") or not (names := _split_header(header[:-1], self.declarations.states)):
            raise ParseError(f"Expected '(variable | parents)', but found {format_excerpt(f'({header}')}.", line)
        scanner.variable_name = names[0]
        while self._accept_attribute(scanner):  # a noisy gate is reported before any other error
            pass
        self._blocks.append((header[:-1], names, line, scanner.copy()))
        scanner.skip_block()

    def build_network(self, text: str) -> BayesianNetwork:
        """Return the network with its annotations. `text` is that of the whole file."""
        states = self.declarations.states
        for header, names, line, scanner in self._blocks:
            if not all(map(states.__contains__, names)):
                names = _split_header(header, states)  # a name with spaces may have been declared after the block
            scanner.variable_name = names[0]
            self.declarations.add_table(names[0], names[1:], line, scanner)
        self._blocks.clear()
        collector = self.declarations.collector
        collect_comments(collector, text, SLASH_COMMENTS, self.declarations.list_blocks())
        network = self.declarations.build_network(self._parse_table)
        restore_positions(collector, network, "down")
        return collector.attach_to(network)

    def _parse_table(self, scanner: Scanner, family: Family) -> FloatArray:
        keyed_rows = KeyedRows(family, self._has_index_keys)
        full_table = default = None
        while not scanner.accept("}"):
            line = scanner.line
            token = scanner.peek().lower()
            if token == "(":
                keyed_rows.read_rows(scanner)
            elif token == "default" and default is None:
                default = _parse_numbers(scanner, "default"), line
            elif full_table is None and (token == "table" or (token[:1] in "0123456789.+-" and not family.parents)):
                family.line = line
                full_table = family.reshape_column_major(_parse_numbers(scanner, "table"))
            elif not self._accept_attribute(scanner):
                raise scanner.build_token_error("a row with its key, one 'table' or one 'default'")
        if full_table is None:
            return family.fill_missing_rows(keyed_rows.values, keyed_rows.lines, default)
        if keyed_rows.lines.any():
            raise family.build_error("is specified twice: in full, and row by row")
        return full_table

    def _accept_attribute(self, scanner: Scanner) -> bool:
        """Consume a statement that holds no table entries, and return whether one was next."""
        line = scanner.line
        token = scanner.peek().lower()
        is_dsc_attribute = self._has_index_keys and token.isidentifier() and token not in ("default", "table")
        if not scanner.accept("property") and not is_dsc_attribute:
            return scanner.accept(";")
        if NOISY_GATE.match(statement := scanner.read_statement()):
            cause = f"is defined by {format_excerpt(statement)}, a noisy gate that lists only some rows"
            raise ParseError(f"The table of {scanner.variable_name!r} {cause}. Save it in full.", line)
        self.declarations.collector.append_text(scanner.variable_name, "table_notes", unquote_text(statement))
        return True


def unquote_text(text: str) -> str:
    """Return the content of a statement or of a value, which may be one quoted string."""
    content = parse_string(text := text.strip())
    return text if content is None else content


def parse_variable_name(scanner: Scanner) -> str:
    """Consume the name of a variable, which may contain spaces, and the brace that opens its block."""
    line = scanner.line
    name = scanner.read_until("{")
    if not name:
        raise ParseError("A variable has no name.", line)
    if name[0] == '"' and re.fullmatch(STRING_PATTERN, name):
        name = unquote_string(name)
    scanner.variable_name = name
    return name


def parse_discrete_type(scanner: Scanner, name: str) -> list[str]:
    """Consume `discrete [n] { a, b }`, and return the labels."""
    line = scanner.line
    if (type_name := scanner.read_name("'discrete'").lower()) != "discrete":
        raise build_unsupported_error(name, f"of the type {format_excerpt(type_name)}", line)
    state_count = None
    if scanner.accept("["):
        state_count = scanner.read_integer("the number of states")
        scanner.expect("]")
    scanner.accept("=")
    scanner.expect("{")
    return _split_labels(scanner.read_until("}"), state_count)


def _split_header(header: str, declared_names: Container[str]) -> tuple[str, ...]:
    """Return the child and its parents. A space separates two names unless it is part of a declared one."""
    names: list[str] = []
    for item in filter(None, map(str.strip, _HEADER_ITEM.findall(header))):
        if item.startswith('"'):
            names.append(unquote_string(item))
        elif item in declared_names:
            names.append(item)
        else:
            names += item.split()
    return tuple(names)


def _split_labels(text: str, state_count: int | None) -> list[str]:
    """Split a list of labels. Unquoted ones may contain spaces or commas, so `state_count` resolves the ambiguity."""
    if '"' in text:
        items = filter(None, map(str.strip, re.findall(rf'{STRING_PATTERN}|[^",]+', text)))
        return [unquote_string(item) if item[0] == '"' else item for item in items]
    comma_separated = [label for item in text.split(",") if (label := item.strip())]
    if len(comma_separated) == state_count:
        return comma_separated
    intervals = [item.strip() for item in re.findall(_LABEL_WITH_INTERVALS, text)]
    if len(intervals) == state_count:
        return intervals
    space_separated = text.replace(",", " ").split()
    return space_separated if len(space_separated) == state_count or "," not in text else comma_separated


def _parse_numbers(scanner: Scanner, optional_keyword: str) -> FloatArray:
    scanner.accept(optional_keyword)
    if not scanner.accept(":"):
        scanner.accept("=")
    return scanner.read_numbers()
