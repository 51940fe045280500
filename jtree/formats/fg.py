"""libDAI's factor graphs: sparse tables over integer variable labels, in which the first variable changes fastest."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import prod

import numpy as np

from jtree.errors import ModelError
from jtree.formats.limits import MAX_ENTRIES, MAX_IMPLICIT_STATES
from jtree.formats.parsing.assembly import assemble_network
from jtree.formats.parsing.counted_lists import read_sparse_entries
from jtree.formats.parsing.errors import ParseError
from jtree.formats.parsing.scanner import Scanner
from jtree.model.layout import MAX_AXES, Layout
from jtree.model.markov import MarkovNetwork
from jtree.model.network import Network
from jtree.model.variables import Variables


def parse(text: str) -> MarkovNetwork:
    scanner = Scanner(text, comment_prefix="#")
    cards: dict[int, int] = {}
    scopes, entries, lines = [], [], []
    entry_count = 0
    for factor in range(scanner.read_integer("the number of factors")):
        lines.append(scanner.line)
        scope = _parse_scope(scanner, factor, cards)
        scopes.append(scope)
        size = prod(map(cards.__getitem__, scope))
        entry_count += size
        if entry_count > MAX_ENTRIES:
            raise ParseError(f"Factor {factor} exceeds the limit of {MAX_ENTRIES:,} entries for all tables.", lines[-1])
        entries.append(read_sparse_entries(scanner, factor, size))
    if scanner.peek():
        raise scanner.build_token_error(f"the end of the file after {len(scopes):,} factors")
    if not cards:
        raise ParseError("The file declares no variables.")
    if sum(cards.values()) > MAX_IMPLICIT_STATES:
        raise ParseError(f"The variables exceed the limit of {MAX_IMPLICIT_STATES:,} states.")
    indices = {label: index for index, label in enumerate(sorted(cards))}
    variables = Variables({str(label): cards[label] for label in indices})
    layout = Layout(variables, [tuple(map(indices.__getitem__, scope)) for scope in scopes])
    values = np.zeros(entry_count)
    for factor, (entry_indices, weights) in enumerate(entries):
        np.put(layout.get_table(values, factor).T, entry_indices, weights)
    return assemble_network(MarkovNetwork, layout, values, lambda factor, _: lines[factor])


def _parse_scope(scanner: Scanner, factor: int, cards: dict[int, int]) -> tuple[int, ...]:
    """Return the variable labels of a factor, and record their numbers of states in `cards`."""
    line = scanner.line
    variable_count = scanner.read_integer("the number of a factor's variables")
    if variable_count > MAX_AXES:
        raise ParseError(f"Factor {factor} has {variable_count:,} variables; the limit is {MAX_AXES}.", line)
    line = scanner.line
    scope = tuple([scanner.read_integer("the integer label of a variable") for _ in range(variable_count)])
    for label in scope:
        if scope.count(label) > 1:
            raise ParseError(f"Factor {factor} covers variable '{label}' twice.", line)
        card_line = scanner.line
        card = scanner.read_integer("a variable's number of states")
        if not card:
            raise ParseError(f"Variable '{label}' has no states.", card_line)
        if cards.setdefault(label, card) != card:
            cause = f"has {card:,} states in factor {factor}, but {cards[label]:,} in an earlier factor"
            raise ParseError(f"Variable '{label}' {cause}.", card_line)
    return scope


def serialize(network: Network) -> Iterator[str]:
    layout = network.layout
    labels = _choose_labels(network.variables)
    cards = layout.variables.cards.tolist()
    tables = [(scope, layout.get_table(network.flat_values, index)) for index, scope in enumerate(layout.scopes)]
    # The format declares a variable only through its factors, so one without any gets a factor of ones.
    isolated = sorted(set(range(len(cards))).difference(*layout.scopes))
    tables += [((variable,), np.ones(cards[variable])) for variable in isolated]
    if sum(table.size for _, table in tables) > MAX_ENTRIES or sum(cards) > MAX_IMPLICIT_STATES:
        limits = f"{MAX_ENTRIES:,} entries or {MAX_IMPLICIT_STATES:,} states"
        raise ModelError(f"The network exceeds the limit of {limits} for FG. Save as JSON.")
    yield f"{len(tables)}\n"
    for scope, table in tables:
        weights = table.ravel(order="F")
        nonzero = np.flatnonzero(weights)
        yield f"\n{len(scope)}\n{' '.join(labels[variable] for variable in scope)}\n"
        yield f"{' '.join(map(str, table.shape))}\n{len(nonzero)}\n"
        yield from (f"{index} {weights.item(index)!r}\n" for index in map(int, nonzero))


def _choose_labels(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return `names` if they are increasing integers, which read back unchanged. Otherwise return the indices."""
    are_integers = all(re.fullmatch("0|[1-9][0-9]{0,17}", name) for name in names)
    if are_integers and all(first < second for first, second in pairwise(map(int, names))):
        return names
    return tuple(map(str, range(len(names))))
