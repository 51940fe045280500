"""The UAI competition's files: models, evidence, and the variables of a marginal MAP query."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from jtree.errors import EvidenceError, ModelError
from jtree.formats.limits import MAX_IMPLICIT_STATES
from jtree.formats.parsing.assembly import assemble_network, build_acyclic_layout
from jtree.formats.parsing.counted_lists import read_cards, read_scopes, read_tables
from jtree.formats.parsing.errors import ParseError, format_file_error
from jtree.formats.parsing.normalization import FloatArray, clip_rounding_residues
from jtree.formats.parsing.scanner import Scanner
from jtree.formats.streams import PathOrFile, decode_content, get_file_name, read_content, write_text
from jtree.formats.writing.text import format_rows
from jtree.model.bayesian import BayesianNetwork
from jtree.model.labels import Label
from jtree.model.layout import Layout
from jtree.model.markov import MarkovNetwork
from jtree.model.network import Network, build_network
from jtree.model.variables import MISSING, Variables
from jtree.model.weights import ROW_TOLERANCE, find_invalid_weight

_HEADER = re.compile(r"(?:\s*+#.*+)*+\s*+[a-z]++(?P<numbers>[\s\d]*+)#(?P<comment>.*)", re.IGNORECASE)


def parse(text: str, allow_weights: bool = False) -> Network:
    """Parse a model. With `allow_weights`, BAYES tables whose rows do not sum to 1 give a Markov network."""
    scanner = Scanner(text, comment_prefix="#")
    is_bayesian = scanner.accept("bayes")
    if not is_bayesian and not scanner.accept("markov"):
        raise scanner.build_token_error("'MARKOV' or 'BAYES'")
    cards_line = scanner.line
    cards = read_cards(scanner)
    scopes, sizes = read_scopes(scanner, cards)
    if sum(cards) > MAX_IMPLICIT_STATES + len(text):  # a state in a table occupies some of the text
        limit = f"{MAX_IMPLICIT_STATES:,} states"
        raise ParseError(f"The variables that are in no table exceed the limit of {limit}.", cards_line)
    values, lines = read_tables(scanner, sizes)
    if scanner.peek():
        raise scanner.build_token_error(f"the end of the file after {len(scopes):,} tables")
    depends_on_order = max(map(len, scopes), default=0) > (2 if is_bayesian else 1)
    if depends_on_order and _has_agrum_comment(text, is_bayesian, len(cards), scopes[0]):
        raise ParseError(
            "The comments show that aGrUM wrote this file, and its tables do not follow UAI's order of variables. "
            "Save from it in another format, or use jtree.interop.from_pyagrum. "
            "If aGrUM did not write the file, delete its comments."
        )
    labels_by_card = {card: tuple(range(card)) for card in set(cards)}
    variables = Variables({str(index): labels_by_card[card] for index, card in enumerate(cards)})
    layout = Layout(variables, scopes)
    if is_bayesian:
        return _assemble_bayesian(layout, values, lines, allow_weights)
    return assemble_network(MarkovNetwork, layout, values, lambda table, _: lines[table])


def _assemble_bayesian(layout: Layout, values: FloatArray, lines: list[int], allow_weights: bool) -> Network:
    remedy = "To read the tables as plain weights, change BAYES to MARKOV."
    try:
        layout, values, lines = _sort_by_child(layout, values, lines)
    except ParseError as error:
        raise ParseError(f"{error} {remedy} From pgmpy, save as BIF instead.", error.line) from None
    clip_rounding_residues(layout, values)
    try:
        return assemble_network(BayesianNetwork, layout, values, lambda table, _: lines[table])
    except ParseError as error:
        if find_invalid_weight(values) is not None:
            raise
        if _are_columns_normalized(layout, values):
            remedy = "The tables are transposed, as pgmpy writes them. From pgmpy, save as BIF instead."
        elif allow_weights:
            return build_network(MarkovNetwork, layout, values)
        raise ParseError(f"{error} {remedy}", error.line) from None


def _has_agrum_comment(text: str, is_bayesian: bool, variable_count: int, first_scope: tuple[int, ...]) -> bool:
    """Return whether the first comment after the keyword is aGrUM's, whose scopes and entries differ in order.

    In MARKOV it follows the number of variables. In BAYES it follows the first scope, and is a variable's name.
    """
    if not (header := _HEADER.match(text)):
        return False
    comment = "".join(header["comment"].split())
    if not is_bayesian:
        return comment == "nbrNodes"
    return len(header["numbers"].split()) == 3 + variable_count + len(first_scope) and comment[:2] not in ("P(", "p(")


def _are_columns_normalized(layout: Layout, values: FloatArray) -> bool:
    """Return whether every table is a conditional distribution if its child's state changes slowest."""
    tables = (layout.get_table(values, index).reshape(shape[-1], -1) for index, shape in enumerate(layout.shapes))
    with np.errstate(over="ignore"):
        return all(np.abs(table.sum(axis=0) - 1).max() <= ROW_TOLERANCE for table in tables)


def _sort_by_child(file_layout: Layout, values: FloatArray, lines: list[int]) -> tuple[Layout, FloatArray, list[int]]:
    """Return the layout, values and lines with the tables in the order of their child, the last variable of a scope."""
    variables = file_layout.variables
    tables_by_child: dict[int, int] = {}
    for table, scope in enumerate(file_layout.scopes):
        if not scope:
            raise ParseError(f"Table {table} covers no variable.", lines[table])
        if tables_by_child.setdefault(scope[-1], table) != table:
            raise ParseError(f"Variable '{scope[-1]}' has a second table.", lines[table])
    if len(tables_by_child) < len(variables):
        raise ParseError(f"Variable '{min(set(range(len(variables))) - set(tables_by_child))}' has no table.")
    order = [tables_by_child[child] for child in range(len(variables))]
    parents = {variables.names[scope[-1]]: variables.get_names(scope[:-1]) for scope in file_layout.scopes}
    layout = build_acyclic_layout(variables, parents, lambda name: lines[tables_by_child[int(name)]])
    shifts = np.array(file_layout.table_offsets)[order] - layout.table_offsets[:-1]
    if shifts.any():
        values = values[np.arange(len(values)) + np.repeat(shifts, np.diff(layout.table_offsets))]
    return layout, values, [lines[table] for table in order]


def serialize(network: Network) -> Iterator[str]:
    layout = network.layout
    yield "BAYES\n" if isinstance(network, BayesianNetwork) else "MARKOV\n"
    yield f"{len(layout.variables)}\n{_format_line(layout.variables.cards.tolist())}{len(layout.scopes)}\n"
    yield from (_format_line([len(scope), *scope]) for scope in layout.scopes)
    for index in range(len(layout.scopes)):
        table = layout.get_table(network.flat_values, index)
        yield f"\n{table.size}\n"
        yield from (f"{row}\n" for row in format_rows(table))


def read_evidence(path: PathOrFile, network: Network) -> dict[str, Label]:
    """Read a UAI evidence file.

    Args:
        path: A path or an open file. The file may be empty, or begin with a count of one sample.
        network: The network whose variables and states the file's indices refer to.

    Returns:
        The label of each observed variable.

    Raises:
        EvidenceError: The file is invalid, holds several samples, or has an index that is out of range.
        OSError: The file cannot be read.

    Example:
        >>> import io
        >>> from jtree.formats.uai import read_evidence
        >>> read_evidence(io.StringIO("1 1 0"), jtree.MarkovNetwork({"a": 2, "b": ["x", "y"]}))
        {'b': 'x'}
    """
    evidence: dict[str, Label] = {}
    with _open_integers(path) as (numbers, lines):
        has_sample_count = len(numbers) % 2 == 0 and numbers[:1] == [1]
        start = 2 if has_sample_count else 1
        if numbers and len(numbers) != start + 2 * numbers[start - 1]:
            raise ParseError(_describe_count_mismatch(numbers, start), lines[0])
        for variable, state, line in zip(numbers[start::2], numbers[start + 1 :: 2], lines[start::2], strict=True):
            name = _get_variable_name(network, variable, line)
            labels = network.states[name]
            if state >= len(labels):
                cause = f"has no state {state}: its states are 0 to {len(labels) - 1}"
                raise ParseError(f"Variable {name!r} {cause}.", line)
            if evidence.setdefault(name, labels[state]) != labels[state]:
                raise ParseError(f"Variable {name!r} is observed in two different states.", line)
    return evidence


def read_query(path: PathOrFile, network: Network) -> list[str]:
    """Read a UAI query file, which lists the variables of a marginal MAP query.

    Args:
        path: A path or an open file.
        network: The network whose variables the file's indices refer to.

    Returns:
        The names of the variables, in the file's order.

    Raises:
        EvidenceError: The file is empty or invalid, or has an index that is repeated or out of range.
        OSError: The file cannot be read.
    """
    names: dict[str, None] = {}
    with _open_integers(path) as (numbers, lines):
        if not numbers:
            raise ParseError("The file is empty.")
        if numbers[0] != len(numbers) - 1:
            raise ParseError(f"The file declares {numbers[0]:,} variables, but lists {len(numbers) - 1:,}.", lines[0])
        for variable, line in zip(numbers[1:], lines[1:], strict=True):
            if (name := _get_variable_name(network, variable, line)) in names:
                raise ParseError(f"Variable {name!r} is listed twice.", line)
            names[name] = None
    return list(names)


def write_evidence(path: PathOrFile, network: Network, evidence: Mapping[str, Label | None]) -> None:
    """Write a UAI evidence file.

    Args:
        path: A path or an open file.
        network: The network that gives the indices of the variables and states.
        evidence: The label of each observed variable. A missing value, such as None, is omitted.

    Raises:
        EvidenceError: A variable or a label is unknown.
        OSError: The file cannot be written.
    """
    variables = network.variable_index
    pairs = []
    for name, label in evidence.items():
        variable = variables.get_index(name)
        if (state := variables.get_code(variable, label)) != MISSING:
            pairs.append(f"{variable} {state}")
    write_text([_format_line([len(pairs), *pairs])], path)


def write_query(path: PathOrFile, network: Network, variables: Iterable[str]) -> None:
    """Write a UAI query file.

    Args:
        path: A path or an open file.
        network: The network that gives the indices of the variables.
        variables: The names of the variables of a marginal MAP query.

    Raises:
        EvidenceError: A variable is unknown or repeated.
        OSError: The file cannot be written.
    """
    indices = network.variable_index.get_indices(variables)
    write_text([_format_line([len(indices), *indices])], path)


@contextmanager
def _open_integers(path: PathOrFile) -> Iterator[tuple[list[int], list[int]]]:
    """Yield a file's integers and their lines. A ParseError in the block becomes an EvidenceError that names it."""
    try:
        scanner = Scanner(decode_content(read_content(path)), comment_prefix="#")
        numbers, lines = [], []
        while scanner.peek():
            lines.append(scanner.line)
            numbers.append(scanner.read_integer("a non-negative integer"))
        yield numbers, lines
    except ModelError as error:
        raise EvidenceError(format_file_error(error, get_file_name(path))) from None


def _describe_count_mismatch(numbers: list[int], start: int) -> str:
    """Return the error for an evidence file whose pairs, from the offset `start`, do not match their count."""
    offset = 1
    sample_count = 0
    while offset < len(numbers):
        offset += 1 + 2 * numbers[offset]
        sample_count += 1
    if offset == len(numbers) and sample_count == numbers[0]:
        return f"The file holds {sample_count:,} samples of evidence, but a query takes one."
    declared = f"{numbers[start - 1]:,} observations, of two numbers each"
    return f"The file declares {declared}, but {len(numbers) - start:,} follow."


def _get_variable_name(network: Network, index: int, line: int) -> str:
    if index >= len(network.variables):
        raise ParseError(f"There is no variable {index}: the variables are 0 to {len(network.variables) - 1}.", line)
    return network.variables[index]


def _format_line(items: Iterable[object]) -> str:
    return " ".join(map(str, items)) + "\n"
