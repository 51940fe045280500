"""Splits delimited text into cells.

Python's `csv` module limits a cell to 128 KiB, and that limit can only be raised for the whole process.
"""

import re
from collections.abc import Iterator
from functools import cache

from jtree.tabular.files.text import MAX_LINE_LENGTH

SPACE = " "  # as a separator, it stands for any run of spaces and tabs
_QUOTED_BODY = re.compile(r'((?:[^"]++|"")*+)"')
_SPACED_CELL = re.compile(r'"(?:[^"]++|"")*+"[^ \t\r\n]*|[^ \t\r\n]+')


class QuoteError(ValueError):
    """A quote is never closed, or it spans lines and is closed in the middle of a cell."""


def split_record(line: str, next_lines: Iterator[str], separator: str, skip_padding: bool = False) -> list[str]:
    """Split at each `separator` outside quotes. A quoted cell may continue on `next_lines`.

    With `skip_padding`, spaces may precede an opening quote.
    """
    if '"' not in line or _compile_simple_record_pattern(separator).fullmatch(line):
        return line.rstrip("\r\n").replace('"', "").split(separator)
    pattern = _compile_cell_pattern(separator, skip_padding)
    cells = []
    offset = 0
    while True:
        match = pattern.match(line, offset)
        assert match
        quoted, is_open, unquoted, delimiter = match.groups("")
        if is_open:
            quoted, line, offset = _read_multiline_cell(line[match.end(2) :], next_lines)
            unquoted = ""
            delimiter = line[offset : offset + 1].strip("\r\n")
            if delimiter not in ("", separator):
                raise QuoteError
            offset += 1
        else:
            offset = match.end()
        cells.append(quoted.replace('""', '"') + unquoted)
        if not delimiter:
            return cells


def find_spaced_cells(line: str) -> list[re.Match[str]]:
    """Return the cells of a line in which runs of spaces and tabs separate, with their quotes."""
    return list(_SPACED_CELL.finditer(line))


def split_spaced(line: str) -> list[str]:
    """Split at runs of spaces and tabs outside quotes."""
    cells = _SPACED_CELL.findall(line)
    return [_unquote_cell(cell) if cell[0] == '"' else cell for cell in cells] if '"' in line else cells


def split_line(line: str, separator: str) -> list[str]:
    """Split one line of free text, in which an unclosed quote is an ordinary character."""
    try:
        return split_spaced(line) if separator == SPACE else split_record(line, iter(()), separator)
    except QuoteError:
        return split_line(line.replace('"', "'"), separator)


def _unquote_cell(cell: str) -> str:
    if (match := _QUOTED_BODY.match(cell, 1)) is None:
        raise QuoteError
    return match[1].replace('""', '"') + cell[match.end() :]


@cache
def _compile_simple_record_pattern(separator: str) -> re.Pattern[str]:
    """Match a line in which no cell contains a separator or an inner quote."""
    text = rf'[^"{re.escape(separator)}\r\n]*+'
    cell = f'(?:"{text}"|{text})'
    return re.compile(rf"{cell}(?:{re.escape(separator)}{cell})*+[\r\n]*")


@cache
def _compile_cell_pattern(separator: str, skip_padding: bool) -> re.Pattern[str]:
    """Match one cell, with the groups: quoted text, unclosed quote, unquoted text and separator."""
    escaped = re.escape(separator)
    padding = " *" if skip_padding else ""
    return re.compile(rf'(?:{padding}(?:"{_QUOTED_BODY.pattern}|(")))?([^{escaped}\r\n]*)({escaped})?')


def _read_multiline_cell(first_part: str, next_lines: Iterator[str]) -> tuple[str, str, int]:
    """Return the cell's text, the line that closes it, and the offset after the closing quote."""
    parts = [first_part]
    length = len(first_part)
    for line in next_lines:
        if match := _QUOTED_BODY.match(line):
            return "".join([*parts, match[1]]), line, match.end()
        parts.append(line)
        length += len(line)
        if length >= MAX_LINE_LENGTH:
            break
    raise QuoteError
