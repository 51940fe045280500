"""BIF, in the dialects of JavaBayes, bnlearn, aGrUM and pgmpy."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, product

from jtree.formats.annotations.collector import DEFAULT_NAME, PROPERTY_KEY, UNWRITABLE_TEXT, Owner, get_text
from jtree.formats.annotations.intervals import describe_intervals
from jtree.formats.annotations.positions import arrange_nodes
from jtree.formats.annotations.source_comments import format_line_comments
from jtree.formats.annotations.statements import Dialect, collect_statement, iter_notes, iter_statements
from jtree.formats.parsing.blocks import NOISY_GATE, BlockParser, parse_discrete_type, parse_variable_name, unquote_text
from jtree.formats.parsing.scanner import Scanner
from jtree.formats.writing.text import format_rows, quote_string
from jtree.formats.writing.validation import validate_writable
from jtree.model.bayesian import BayesianNetwork
from jtree.model.network import Network

# pyAgrum fails on a quoted statement, and on a quote or a semicolon in a value. pgmpy finds its blocks by their
# braces and keywords, even within quotes.
_DIALECT = Dialect(
    UNWRITABLE_TEXT,
    re.compile('[";{}]'),
    quote_string,
    lambda note: note if re.fullmatch(r"\w[\w .,=()+-]*(?<! )", note) else quote_string(note),
)
_NETWORK_DIALECT = _DIALECT._replace(unsafe=re.compile('[";{}]|v(?=ariable)|p(?=robability)'))


def parse(text: str) -> BayesianNetwork:
    scanner = Scanner(text, punctuation="{}()[],;|", comment_prefix="/")
    parser = BlockParser(has_index_keys=False)
    while scanner.peek():
        if scanner.accept("network"):
            parser.declarations.collector.set_network_name(unquote_text(scanner.read_until("{")))
            while not scanner.accept("}"):  # some writers enclose the whole model in this block
                if not _accept_declaration(scanner, parser):
                    _parse_property(scanner, parser, None, "'property', 'variable', 'probability' or '}'")
        elif not _accept_declaration(scanner, parser) and not scanner.accept(";"):
            raise scanner.build_token_error("'network', 'variable' or 'probability'")
    return parser.build_network(text)


def _accept_declaration(scanner: Scanner, parser: BlockParser) -> bool:
    """Consume a variable block or a probability block, and return whether one was next."""
    if scanner.accept("variable"):
        _parse_variable(scanner, parser)
    elif scanner.accept("probability"):
        parser.defer_block(scanner)
    else:
        return False
    scanner.variable_name = None
    return True


def _parse_variable(scanner: Scanner, parser: BlockParser) -> None:
    line = scanner.line
    name = parse_variable_name(scanner)
    labels: list[str] = []
    while not scanner.accept("}"):
        if not labels and scanner.accept("type"):
            labels = parse_discrete_type(scanner, name)
        else:
            _parse_property(scanner, parser, name, "one 'type', 'property' or '}'")
    parser.declarations.add_variable(name, labels, line)


def _parse_property(scanner: Scanner, parser: BlockParser, owner: Owner, expected: str) -> None:
    if scanner.accept("property"):
        collect_statement(parser.declarations.collector, owner, unquote_text(scanner.read_statement()), unquote_text)
    elif not scanner.accept(";"):
        raise scanner.build_token_error(expected)


def serialize(model: Network) -> Iterator[str]:
    network, states = validate_writable(model, "BIF")
    names = {name: _format_name(name) for name in states}
    states = {name: list(map(_format_name, labels)) for name, labels in states.items()}
    positions, internal_properties = arrange_nodes(network, "down", fills=False)
    entry = dict(network.annotations)
    network_name = get_text(entry, "name", UNWRITABLE_TEXT)
    if not network_name or _NETWORK_DIALECT.unsafe.search(network_name):
        network_name = DEFAULT_NAME
    else:
        del entry["name"]
    yield from format_line_comments(entry, "//")
    yield f"network {network_name if PROPERTY_KEY.fullmatch(network_name) else quote_string(network_name)} {{\n"
    yield from _format_properties(iter_statements(entry, None, internal_properties, _NETWORK_DIALECT))
    yield "}\n"
    for name, labels in states.items():
        yield f"variable {names[name]} {{\n"
        yield from format_line_comments(network.metadata[name], "  //")
        yield f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};\n"
        intervals = describe_intervals(network.states[name], has_levels=False)
        yield from _format_properties(iter_statements(network.metadata[name], positions.get(name), intervals, _DIALECT))
        yield "}\n"
    for name, parents in network.parents.items():
        condition = f" | {', '.join(names[parent] for parent in parents)}" if parents else ""
        yield f"probability ( {names[name]}{condition} ) {{\n"
        keys = product(*map(states.__getitem__, parents))
        for key, row in zip(keys, format_rows(network.tables[name], ", "), strict=True):
            yield f"  ({', '.join(key)}) {row};\n" if key else f"  table {row};\n"
        yield from _format_properties(
            filterfalse(NOISY_GATE.match, iter_notes(network.metadata[name], "table_notes", _DIALECT))
        )
        yield "}\n"


def _format_properties(statements: Iterable[str]) -> Iterator[str]:
    return (f"  property {statement};\n" for statement in statements)


def _format_name(text: str) -> str:
    """Quote a name or a label only if necessary, since pyAgrum reads no quoted name."""
    return text if re.fullmatch(r"[\w.?%+-]+", text) else quote_string(text)
