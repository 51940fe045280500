"""The statements of a DNE file that are not part of the model."""

from collections.abc import Iterator
from contextlib import suppress

from jtree.formats.annotations.attributes import accept_standard_attribute, parse_string, read_value
from jtree.formats.annotations.collector import Collector, Owner
from jtree.formats.parsing.errors import ParseError
from jtree.formats.parsing.scanner import Scanner

_STANDARD_KEYS = {"title": "title", "comment": "comment", "center": "position"}
_COMPUTED_KEYS = ("belief", "whenchanged", "eqndirty")


def iter_statements(scanner: Scanner, terminator: str = "}") -> Iterator[str]:
    """Yield the first word of each remaining statement of a block. The caller consumes the rest of the statement."""
    while not scanner.accept(terminator):
        if not scanner.accept(";"):
            yield scanner.read_name("a field or '}'" if terminator else "'bnet'").lower()


def skip_statement(scanner: Scanner) -> None:
    if scanner.accept("="):
        scanner.skip_value()
        return
    if scanner.peek() not in ("{", "("):
        scanner.read_name("'=' or the name of a block")
    if scanner.peek() == "(":
        scanner.read_words()
    scanner.expect("{")
    scanner.skip_block()


def collect_field(collector: Collector, owner: Owner, key: str, scanner: Scanner) -> None:
    """Consume the statement that starts with `key`: a field, or a block whose own fields are recorded."""
    if scanner.accept("="):
        _record_value(collector, owner, key, read_value(scanner, "dne"), block=None)
        return
    body = scanner.copy()
    skip_statement(scanner)
    with suppress(ParseError):  # the model does not depend on these blocks, so their syntax is not enforced
        body.read_until("{")
        for field in iter_statements(body):
            if body.accept("="):
                _record_value(collector, owner, field, read_value(body, "dne"), key)
            else:
                skip_statement(body)


def _record_value(collector: Collector, owner: Owner, key: str, value: str, block: str | None) -> None:
    is_standard = block == ("visual" if key == "center" else None)
    if key in _COMPUTED_KEYS or (
        is_standard and accept_standard_attribute(collector, owner, key, value, _STANDARD_KEYS)
    ):
        return
    if block != "user" or not collector.accept_property(owner, key, parse_string(value) or value):
        collector.get_section(owner, "dne")[key if block is None else f"{block}.{key}"] = value
