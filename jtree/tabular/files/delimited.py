"""Files whose cells are separated by a character, as spreadsheets save them, or by spaces, as GeNIe does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jtree.model.intervals import Intervals
from jtree.model.variables import MISSING
from jtree.tabular.cells import CellDecoder
from jtree.tabular.files.base import FileError, ReadRequest, has_suffix
from jtree.tabular.files.header import MAX_HEADER_LINE, HeaderFinder, find_separator, is_mostly_names
from jtree.tabular.files.plain_header import find_plain_header
from jtree.tabular.files.records import SPACE, QuoteError, find_spaced_cells, split_record, split_spaced
from jtree.tabular.files.text import LineReader, ParsedBlock, TextFile, decode_cells
from jtree.tabular.names import NameIndex, strip_cell
from jtree.tabular.options import ReadOptions

# Netica reserves these names, in its CSV files too.
ID_COLUMN = "IDnum"
WEIGHT_COLUMN = "NumCases"
HUGIN_WEIGHT_COLUMN = "#"  # only as the first column of a .dat file: a spreadsheet numbers its rows under this name
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACE, "\\s+": SPACE}
_IRREGULAR_SPACING = ("  ", "\t", " \n", " \r", "\n ", "\r ")
_LINE_BREAK = re.compile(r"\r\n?|\n")


class DelimitedFile(TextFile):
    """A header, perhaps below a title, and then the cases. With `names`, the cases alone."""

    may_repeat_header = True
    separators: tuple[str, ...] = (",", ";", "\t", "|", SPACE)  # by priority

    def __init__(self, reader: LineReader, request: ReadRequest) -> None:
        super().__init__(reader, request)
        lines = reader.peek_lines(MAX_HEADER_LINE)
        separators = self._list_separators()
        self._header_line = ""
        if request.options.names is None:
            strict_options = replace(request.options, on_unknown="raise")
            decoders = self.build_cell_decoder(strict_options), self.build_number_cell_decoder(strict_options)
            finder = HeaderFinder(reader.path, request, *decoders, (ID_COLUMN, WEIGHT_COLUMN))
            find_header = finder.find_header if request.has_variables else partial(find_plain_header, reader.path)
            header = find_header(lines, separators)
            self.names = header.cells
            self._separator = header.separator
            self._header_line = lines[header.start]
            self.header_location = reader.format_location(header.start + 1)
            reader.skip_lines(header.stop)
            last_line = header.stop - 1
        else:
            self.names = list(request.options.names)
            self._separator = find_separator(lines, separators, len(self.names))
            self.header_location = f"{reader.path}, {request.format_option('names')}"
            last_line = 0
        # Python's csv module ends rows with CR CR LF on Windows, and the second half of that is not a blank case.
        self._has_doubled_cr = lines[last_line + 1 : last_line + 2] == ["\r\n"] and lines[last_line].endswith("\r")
        self._blank_line_is_case = len(self.names) == 1
        # Whether two spaces in a row are known to enclose an empty cell, where a run of them gives too few cells.
        self._has_empty_cells = request.options.separator is not None
        self._unnamed_columns = {column for column, name in enumerate(self.names) if not strip_cell(name)}
        self.weight_column = self._find_reserved_column(WEIGHT_COLUMN)
        if self.weight_column is None and self._has_hugin_weights():
            self.weight_column = 0
            self.weights_may_number_rows = True
            self.missing_markers = ("?",)
        reserved_columns = (self._find_reserved_column(ID_COLUMN), self.weight_column)
        self.optional_columns = self._unnamed_columns | {column for column in reserved_columns if column is not None}

    def build_cell_decoder(self, options: ReadOptions) -> CellDecoder:
        decode_cell = super().build_cell_decoder(options)
        # Writers have no other way to write a null, so an empty cell is missing even where "" is a label.
        return lambda name, labels, cell: decode_cell(name, labels, cell) if cell else MISSING

    def _has_hugin_weights(self) -> bool:
        return has_suffix(self._reader.path, ".dat") and self._find_reserved_column(HUGIN_WEIGHT_COLUMN) == 0

    def _list_separators(self) -> Sequence[str]:
        value = self._request.options.separator
        if value is None:
            is_tsv = has_suffix(self._reader.path, ".tsv")
            separators = list(self.separators)
            has_numbers = any(not labels or isinstance(labels, Intervals) for labels in self._request.variables.labels)
            if has_numbers or not self._request.has_variables:
                separators.remove(",")  # `yes;1,5` has two cells either way
                separators.insert(separators.index(SPACE), ",")
            return sorted(separators, key=lambda separator: not (is_tsv and separator == "\t"))
        separator = _SEPARATOR_NAMES.get(value, value) if isinstance(value, str) else ""
        if len(separator) != 1 or separator in '"\r\n\0' or separator.isalnum():
            raise FileError(
                f"{self._request.format_option('separator')} must be 'tab', 'space' or one punctuation character "
                f"other than a quote, got {value!r}."
            )
        return [separator]

    def _find_reserved_column(self, name: str) -> int | None:
        columns = NameIndex(self.names).find_matches(name)
        if not columns or NameIndex(self._request.variables.names).find_matches(name):
            return None
        if len(columns) > 1:
            raise FileError(f"{self.header_location}: two columns are named {name!r}.")
        return columns[0]

    def _parse_regular(self, lines: list[str], first_line: int) -> ParsedBlock | None:
        if self._has_doubled_cr and self._blank_line_is_case:
            return None
        if self._separator == SPACE:
            is_single_spaced = self._has_empty_cells and len(self.names) > 1 and "\t" not in "".join(lines)
            if is_single_spaced and (parsed := self._parse_with_arrow(lines, first_line, SPACE)):
                return parsed
            normalized = _collapse_spaces(lines)
            if normalized is None:
                return None
            lines = normalized
        return self._parse_with_arrow(lines, first_line, self._separator, skip_empty_lines=not self._blank_line_is_case)

    def _parse_irregular(self, lines: list[str], first_line: int) -> ParsedBlock:
        rows = []
        numbers = []
        record: list[str] = []  # the lines of the current record

        def iter_record_lines() -> Iterator[str]:
            for line in chain(lines, self._reader):  # a quoted cell may continue past the block
                record.append(line)
                yield line

        source = iter_record_lines()
        line_number = first_line
        while line_number < first_line + len(lines):
            try:
                cells = self._read_row(next(source), source, record, line_number)
            except QuoteError:
                location = self._reader.format_location(line_number)
                raise FileError(f"{location}: a quote opens here and is not closed at the end of a cell.") from None
            if cells is not None:
                rows.append(cells)
                numbers.append(line_number)
            line_number += len(record)
            record.clear()
        return self._build_columns(rows, len(self.names)), numbers

    def _read_row(self, line: str, source: Iterator[str], record: list[str], line_number: int) -> list[str] | None:
        """Return the cells of the record that starts with `line`, or None for a blank line that is not a case."""
        if self._separator == SPACE:
            cells = split_spaced(line)
            if len(cells) < len(self.names):
                cells = self._split_at_single_spaces(line, line_number) or cells
        else:
            cells = split_record(line, source, self._separator)
        if len(cells) <= 1 and not "".join(cells).strip():
            is_terminator_remainder = self._has_doubled_cr and line == "\r\n"
            return [""] if self._blank_line_is_case and not is_terminator_remainder else None
        return cells if len(cells) == len(self.names) else self._resize_row(cells, record, line_number)

    def _split_at_single_spaces(self, line: str, line_number: int) -> list[str] | None:
        """Return the cells of a row that writes a missing value as nothing, unless its spaces may be alignment."""
        cells = split_record(line, iter(()), SPACE)
        if len(cells) != len(self.names):
            return None
        if not self._has_empty_cells:
            if self._header_line and split_record(self._header_line, iter(()), SPACE) != self.names:
                return None
            if line.isspace():
                raise FileError(
                    f"{self._reader.format_location(line_number)}: the line has only spaces, so it is either blank or "
                    f"a case of empty cells. Remove it, or pass 'space' to {self._request.format_option('separator')} "
                    "to read it as a case."
                )
            if self._is_aligned_differently(line, cells):
                return None
            self._has_empty_cells = True
        return cells

    def _is_aligned_differently(self, line: str, cells: list[str]) -> bool:
        """Return whether left or right alignment with the header puts `line`'s values in other columns than `cells`."""
        filled_columns = [column for column, cell in enumerate(cells) if cell]
        for get_edge in (re.Match.start, re.Match.end):
            edges = {get_edge(name): column for column, name in enumerate(find_spaced_cells(self._header_line))}
            aligned_columns = [edges.get(get_edge(cell)) for cell in find_spaced_cells(line)]
            if None not in aligned_columns and aligned_columns != filled_columns:
                return True
        return False

    def _resize_row(self, cells: list[str], record: list[str], line_number: int) -> list[str]:
        """Pad or truncate `cells` to the header's width, or raise if that could lose or shift a value."""
        width = len(self.names)
        if self._separator != SPACE and any(
            map(strip_cell, cells[width:])
        ):  # padding hides the quotes around a separator
            cells = split_record(record[0], iter(record[1:]), self._separator, skip_padding=True)
        is_short = not self._unnamed_columns.issuperset(range(len(cells), width)) and any(map(strip_cell, cells))
        if is_short or any(map(strip_cell, cells[width:])):
            problem = self._describe_width(cells, record[0])
            raise FileError(f"{self._reader.format_location(line_number)}: {problem}")
        return (cells + [""] * width)[:width]

    def _describe_width(self, cells: list[str], line: str) -> str:
        request = self._request
        source = "the header" if request.options.names is None else request.format_option("names")
        message = (
            f"the row has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, but {source} has {len(self.names)}. "
            f"It reads {line.strip()[:60]!r}."
        )
        if is_mostly_names(line, NameIndex([*self.names, *request.variables.names])):
            return f"{message} It looks like a second header: put each table in a file of its own."
        if len(cells) == len(self.names) + 1 and cells[0].isdecimal():  # as R's write.table numbers its rows
            message += f" If the first cell numbers the row, add a name for that column to {source}."
        if self._separator != SPACE:
            return message
        if len(cells) > len(self.names):
            return f"{message} Put quotes around a cell that contains a space."
        return (
            f"{message} Write * for a missing value, or if every single space separates two cells, "
            f"pass 'space' to {request.format_option('separator')}."
        )

    def _validate_block(self, parsed: list[Any], numbers: Sequence[int], columns: Sequence[int]) -> None:
        super()._validate_block(parsed, numbers, columns)
        request = self._request
        if request.options.columns is not None or request.options.names is not None or request.ignores_other_columns:
            return
        for column in sorted(self._unnamed_columns.difference(columns)):
            if not pc.max(pc.binary_length(parsed[column].cast(pa.binary()))).as_py():
                continue
            for line_number, cell in zip(numbers, decode_cells(parsed[column]), strict=True):
                if cell.strip():
                    keep_hint = ", copy it with --keep ''," if request.is_command else ","
                    raise FileError(
                        f"{self._reader.format_location(line_number)}: column {column + 1} holds {cell!r} but has no "
                        f"name. Name it{keep_hint} or select the columns with {request.format_option('columns')}."
                    )

    def _count_line_breaks(self, cells: Sequence[str]) -> int:
        return sum(len(_LINE_BREAK.findall(cell)) for cell in cells)


def _collapse_spaces(lines: list[str]) -> list[str] | None:
    """Return `lines` with one space between cells, or None if that could change a cell or drop an empty one."""
    text = "".join(lines)
    if " " not in (text[0], text[-1]) and not any(spacing in text for spacing in _IRREGULAR_SPACING):
        return lines
    contents = [line.rstrip("\r\n") for line in lines]
    if '"' in text or any(map(str.isspace, contents)):
        return None
    return [" ".join(filter(None, content.replace("\t", " ").split(" "))) + "\n" for content in contents]
