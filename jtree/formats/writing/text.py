"""Strings and numbers as the text of a model file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
INVALID_XML_CHARACTER = r"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
CHUNK_ROWS = 1024

_STRING_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
# After an undecodable byte, a backslash may be the rest of a Shift JIS character, so it is not doubled needlessly.
_TRAILING_BYTE = re.compile(r"(?<=[\udc80-\udcff]\\)\\(?=[^\\nr])")
_XML_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)


def quote_string(text: str) -> str:
    """Return a string literal of BIF and NET."""
    escaped = text.translate(_STRING_ESCAPES)
    return f'"{escaped if text.isascii() else _TRAILING_BYTE.sub("", escaped)}"'


def escape_xml(text: str) -> str:
    """Escape `text` for an element, or for an attribute in double quotes."""
    return text.translate(_XML_ESCAPES)


def iter_groups(items: Iterable[str], cards: Sequence[int]) -> Iterator[tuple[int, str, int]]:
    """Nest one item for each configuration. Yield it between the numbers of groups that open and close at it."""
    group_sizes = [prod(cards[axis:]) for axis in range(len(cards))]
    opening_count = len(cards)
    for item_number, item in enumerate(items, 1):
        closing_count = sum(item_number % size == 0 for size in group_sizes)
        yield opening_count, item, closing_count
        opening_count = closing_count


def format_rows(table: NDArray[np.float64], separator: str = " ") -> Iterator[str]:
    """Yield each row of `table`, in the fewest digits that parse to the same numbers."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1)
    for start in range(0, len(rows), CHUNK_ROWS):
        yield from (separator.join(map(repr, row)) for row in rows[start : start + CHUNK_ROWS].tolist())
