"""Finds the header and the separator of a delimited file, by the names that the header should contain.

The header is above the first row that could be a case, and no row above the header may look like one.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby
from math import isnan
from operator import attrgetter
from typing import NamedTuple

from jtree.errors import EvidenceError
from jtree.model.intervals import Intervals
from jtree.model.variables import MISSING
from jtree.tabular.cells import CellDecoder
from jtree.tabular.files.base import FileError, ReadRequest
from jtree.tabular.files.records import SPACE, QuoteError, split_line, split_record
from jtree.tabular.names import NameIndex, strip_cell
from jtree.tabular.number_cells import NumberCellDecoder
from jtree.tabular.number_text import parse_number_text

MAX_HEADER_LINE = 100
_WORD = re.compile(r'[^\s,;|"]+')
_IDENTIFIER = re.compile(r"(?=.*[0-9])\w*+[-#]?\w*+")  # such as 7, P001 or case-12, but not a date


@dataclass(frozen=True)
class Row:
    """One record, as one separator splits it."""

    cells: list[str]
    separator: str
    start: int  # its lines, as a slice
    stop: int

    @property
    def is_blank(self) -> bool:
        return not any(map(strip_cell, filter(None, self.cells)))


class _CellKind(Enum):
    BLANK = auto()
    LABEL = auto()
    NUMBER = auto()
    MISSING_MARKER = auto()
    UNKNOWN = auto()


_VALUE_KINDS = {_CellKind.LABEL, _CellKind.NUMBER}


class _TextShape(NamedTuple):
    """Features that the values of a column of identifiers or names usually share."""

    word_count: int
    has_digit: bool
    has_letter: bool
    is_title_case: bool


@dataclass(frozen=True)
class _Candidate:
    """A row that could be the header."""

    row: Row
    name_count: int  # of distinct cells that are known names
    unknown_count: int  # of distinct other cells
    variables: dict[int, int]  # by column

    @property
    def is_certain(self) -> bool:
        return self.name_count > 1 and not self.unknown_count


class HeaderFinder:
    """The decoders raise for an unknown value. `reserved_names` are columns that the format defines."""

    def __init__(
        self,
        path: str,
        request: ReadRequest,
        decode_cell: CellDecoder,
        number_decoder: NumberCellDecoder,
        reserved_names: Sequence[str],
    ) -> None:
        self._path = path
        self._request = request
        self._decode_cell = decode_cell
        self._number_decoder = number_decoder
        self._variable_names = NameIndex(request.variables.names)
        self._known_names = NameIndex([*request.variables.names, *request.kept_names, *reserved_names])

    def find_header(self, lines: Sequence[str], separators: Sequence[str]) -> Row:
        """Return the header among `lines`. On a tie, the earlier of `separators` wins."""
        rows = [row for separator in separators for row in iter_rows(lines, separator)]
        rows.sort(key=attrgetter("start"))
        if len(separators) > 1:
            rows = [row for row in rows if row.separator != SPACE or len(row.cells) > 1]
        if all(row.is_blank for row in rows):
            extent = f" in its first {MAX_HEADER_LINE} lines" if len(lines) == MAX_HEADER_LINE else ""
            raise FileError(
                f"{self._path} is empty{extent}. It needs a header that names variables, and a line for each case."
            )
        candidates = self._find_candidates(rows)
        if not candidates:
            return _select_unnamed_header([row for row in rows if not row.is_blank], self._known_names)
        header = max(candidates, key=lambda candidate: (candidate.name_count, -candidate.unknown_count))
        first_header = _find_shorter_header(rows, header.row) or header.row
        body = [row for row in rows if row.start >= header.row.stop and row.separator == header.row.separator]
        for row in rows:
            if row.start >= header.row.start:
                break
            is_skipped = row.start < first_header.start
            if self._is_misplaced_case(row, header) or (is_skipped and _has_case_identifiers(row, header, body)):
                raise FileError(
                    f"{self._path}, line {row.start + 1}: this looks like a case, but it is above the header on line "
                    f"{header.row.start + 1}. If it is a case, put the header first; if it is a title, remove it."
                )
        return first_header

    def _find_candidates(self, rows: list[Row]) -> list[_Candidate]:
        """Return the candidates under which the first case is one, or all of them where no row is a case."""
        candidates: list[_Candidate] = []
        for _, group in groupby(rows, attrgetter("start")):
            splits = {row.separator: self._build_candidate(row) for row in group}
            max_name_count = max(split.name_count for split in splits.values())
            headers = [
                candidate
                for candidate in candidates
                if (split := splits.get(candidate.row.separator))
                and self._is_case(split.row, max_name_count, candidate)
            ]
            if headers:
                return headers
            candidates += [split for split in splits.values() if split.name_count]
        return candidates

    def _build_candidate(self, row: Row) -> _Candidate:
        matches = [self._known_names.find_matches(cell) for cell in set(row.cells) if strip_cell(cell)]
        columns = enumerate(map(self._variable_names.find_matches, row.cells)) if any(matches) else ()
        variables = {column: indices[0] for column, indices in columns if indices}
        name_count = len({indices[0] for indices in matches if indices})
        return _Candidate(row, name_count, matches.count([]), variables)

    def _is_case(self, row: Row, name_count: int, header: _Candidate) -> bool:
        """Return whether `row`, which contains `name_count` known names, could be a case below `header`."""
        if row.start < header.row.stop or len(row.cells) != len(header.row.cells):
            return False
        if row.is_blank:  # a spreadsheet pads the empty line below a title with separators
            return header.is_certain
        kinds = self._classify_cells(row, header)
        if kinds & _VALUE_KINDS:  # labels may look like names, as they all do in a UAI model
            return True
        if name_count > header.name_count:
            return False
        return header.is_certain or _CellKind.UNKNOWN not in kinds or self._request.options.on_unknown == "missing"

    def _is_misplaced_case(self, row: Row, header: _Candidate) -> bool:
        """Return whether `row`, which is above `header`, has the labels, numbers or markers of a case."""
        values = [text for cell in row.cells if (text := strip_cell(cell))]
        has_header_width = len(row.cells) == len(header.row.cells)
        # A title may contain a label as one of its words.
        if row.separator == header.row.separator and (has_header_width or row.separator != SPACE):
            kinds = self._classify_cells(row, header)
            if kinds & {_CellKind.LABEL, _CellKind.MISSING_MARKER}:
                return True
            # A note such as `Sample rate,100` has a number too.
            if _CellKind.NUMBER in kinds and _CellKind.UNKNOWN not in kinds and has_header_width:
                return True
            is_number_or_marker = (value.isdecimal() or value == "?" for value in values)
            if has_header_width and len(row.cells) > 1 and values and all(is_number_or_marker):
                return True  # an identifier, with nothing observed
        words = {value for value in values if not value.isdecimal()}
        return bool(words) and all(
            any(self._classify_cell(variable, word) in _VALUE_KINDS for variable in header.variables.values())
            for word in words
        )

    def _classify_cells(self, row: Row, header: _Candidate) -> set[_CellKind]:
        return {
            self._classify_cell(variable, row.cells[column])
            for column, variable in header.variables.items()
            if column < len(row.cells)
        }

    def _classify_cell(self, variable: int, cell: str) -> _CellKind:
        if not strip_cell(cell):
            return _CellKind.BLANK
        variables = self._request.variables
        try:
            if variable >= variables.discrete_count:
                number, _ = self._number_decoder.decode(variables.names[variable], cell)
                return _CellKind.MISSING_MARKER if isnan(number) else _CellKind.NUMBER
            code = self._decode_cell(variables.names[variable], variables.labels[variable], cell)
        except EvidenceError:
            return _CellKind.UNKNOWN
        if code == MISSING:
            return _CellKind.MISSING_MARKER
        is_number = isinstance(variables.labels[variable], Intervals) and parse_number_text(strip_cell(cell))
        return _CellKind.NUMBER if is_number else _CellKind.LABEL


def is_mostly_names(text: str, names: NameIndex) -> bool:
    """Return whether most words of `text` are among `names`. Numbers, as a UAI model has them, do not count."""
    counts = Counter(_WORD.findall(text))
    name_count = sum(count for word, count in counts.items() if not word.isdecimal() and names.find_matches(word))
    return 2 * name_count > counts.total()


def find_separator(lines: Sequence[str], separators: Sequence[str], width: int) -> str:
    """Return the separator that gives the most `lines` `width` cells, or else the one that splits them at all."""

    def count_matches(separator: str) -> tuple[int, int]:
        widths = [len(row.cells) for row in iter_rows(lines, separator)]
        match_count = widths.count(width)
        split_count = sum(row_width > 1 for row_width in widths)
        return match_count, 0 if match_count else split_count

    return max(separators, key=count_matches)


def iter_rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        row = Row(split_line(lines[start], separator), separator, start, start + 1)
        if separator != SPACE and '"' in lines[start]:
            next_lines = iter(lines[start + 1 :])
            try:
                cells = split_record(lines[start], next_lines, separator)
                row = replace(row, cells=cells, stop=len(lines) - len(list(next_lines)))
            except QuoteError:
                pass  # a title is free text, and may open a quote that it never closes
        yield row
        start = row.stop


def _has_case_identifiers(row: Row, header: _Candidate, body: list[Row]) -> bool:
    """Return whether the cells of `row` that are not evidence, such as an identifier, resemble those of `body`.

    A case with nothing observed, `P001,,`, has the same structure as a spreadsheet's title, `My title,,`.
    """
    if row.separator != header.row.separator and len(row.cells) > 1:
        return False
    values = {column: text for column, cell in enumerate(row.cells) if (text := strip_cell(cell))}
    other_values = {column: text for column, text in values.items() if column not in header.variables}
    if not other_values or max(values) >= len(header.row.cells):
        return False
    # A single cell, or text in a variable's column, suggests a note. Then only a similar value with a digit counts.
    is_padded = len(row.cells) > 1 and row.separator != SPACE and len(other_values) == len(values)
    for column, text in other_values.items():
        shape = _compute_shape(text)
        cells = (strip_cell(case.cells[column]) for case in body if column < len(case.cells))
        is_similar = shape in map(_compute_shape, cells)
        is_value = (is_similar or _IDENTIFIER.fullmatch(text)) if is_padded else (is_similar and shape.has_digit)
        if not is_value:
            return False
    return True


def _compute_shape(text: str) -> _TextShape:
    return _TextShape(len(text.split()), any(map(str.isdecimal, text)), any(map(str.isalpha, text)), text.istitle())


def _find_shorter_header(rows: list[Row], header: Row) -> Row | None:
    """Return an earlier row that has several of `header`'s names and nothing else, if there is text between the two."""
    names = NameIndex(header.cells)
    above = [row for row in rows if row.start < header.start and row.separator == header.separator and not row.is_blank]
    for row in above[:-1]:
        cells = list(filter(strip_cell, row.cells))
        if len(cells) > 1 and all(map(names.find_matches, cells)):
            return row
    return None


def _select_unnamed_header(rows: list[Row], names: NameIndex) -> Row:
    """Return the most likely header where no cell is among `names`, for the message that says so."""
    shapes = Counter((row.separator, len(row.cells)) for row in rows if len(row.cells) > 1)
    return max(
        rows, key=lambda row: (is_mostly_names(" ".join(row.cells), names), shapes[row.separator, len(row.cells)])
    )
