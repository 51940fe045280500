"""The properties of BIF and XMLBIF, which are free text and by convention `key = value`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from jtree.formats.annotations.collector import (
    INTERNAL_PREFIX,
    PROPERTY_KEY,
    Collector,
    Owner,
    get_text,
    iter_properties,
)
from jtree.formats.annotations.positions import Position, parse_coordinates
from jtree.model.metadata import Entry
from jtree.model.numerals import format_numeral

_ASSIGNMENT = re.compile(rf"({PROPERTY_KEY.pattern})\s*+=\s*+(.*)", re.DOTALL)
# Other programs fail on some characters even in quotes, so a value that has them is written as a URL would be.
_ENCODED_SUFFIX = "_percent_encoded"


class Dialect(NamedTuple):
    unwritable: re.Pattern[str]
    unsafe: re.Pattern[str]  # matches each ASCII character that must be encoded
    format_value: Callable[[str], str]
    format_note: Callable[[str], str]


def collect_statement(collector: Collector, owner: Owner, text: str, unquote: Callable[[str], str] = str) -> None:
    """Record one property. Text that is not the first assignment to its key is a note."""
    if match := _ASSIGNMENT.fullmatch(text):
        key, value = match[1], unquote(match[2])
        if key.endswith(_ENCODED_SUFFIX):
            key = key.removesuffix(_ENCODED_SUFFIX)
            value = re.sub("%([0-7][0-9A-F])", lambda escape: chr(int(escape[1], 16)), value)
        if key not in collector.entries[owner]:
            if key in ("title", "comment"):
                return collector.set_value(owner, key, value)
            if key == "position" and owner is not None and (position := parse_coordinates(value)):
                return collector.set_value(owner, key, position)
            if collector.accept_property(owner, key, value):
                return None
    return collector.append_text(owner, "notes", text)


def iter_statements(
    entry: Entry, position: Position | None, internal_properties: Mapping[str, str], dialect: Dialect
) -> Iterator[str]:
    """Yield the text of each property of one variable or of the network."""
    texts = {key: text for key in ("title", "comment") if (text := get_text(entry, key, dialect.unwritable))}
    for key, value in (*texts.items(), *iter_properties(entry, dialect.unwritable), *internal_properties.items()):
        if dialect.unsafe.search(value) or key.endswith(_ENCODED_SUFFIX):
            key += _ENCODED_SUFFIX
            value = dialect.unsafe.sub(lambda match: f"%{ord(match[0]):02X}", value.replace("%", "%25"))
        yield f"{key} = {dialect.format_value(value)}"
    if position is not None:
        yield f"position = ({', '.join(map(format_numeral, position))})"
    yield from iter_notes(entry, "notes", dialect)


def iter_notes(entry: Entry, key: str, dialect: Dialect) -> Iterator[str]:
    for note in entry.get(key, ()):
        if not dialect.unwritable.search(note) and not note.lstrip().startswith(INTERNAL_PREFIX):
            yield dialect.format_note(note)
