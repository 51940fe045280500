"""A file of cases as state indices and numbers: block by block for the command, or as one table for Python calls."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.labels import parse_grouped_integer
from jtree.model.numerals import parse_number
from jtree.model.variables import MISSING, Variables
from jtree.native.jobs import check_deadline
from jtree.support.validation import is_unordered
from jtree.tabular.column_table import CellError, ColumnDecoder, ColumnTable
from jtree.tabular.columns import split_columns
from jtree.tabular.files.base import Block, CaseFile, FileError, ReadRequest, RecordNumbers
from jtree.tabular.files.header import is_mostly_names
from jtree.tabular.files.opening import open_case_file
from jtree.tabular.files.selection import find_evidence_columns, find_named_columns
from jtree.tabular.interval_columns import build_column_decoders
from jtree.tabular.names import NameIndex, strip_cell
from jtree.tabular.number_columns import NumberDecoder
from jtree.tabular.number_sources import unwrap_number_column
from jtree.tabular.table import DEFAULT_ORIGIN, CodeArray


@dataclass(frozen=True)
class DecodedBlock:
    """Consecutive cases, ready for the engine."""

    codes: NDArray[np.int32]  # (rows, discrete columns)
    numbers: NDArray[np.float64]  # (rows, continuous columns)
    kept_columns: list[Any]  # chunked arrays of Arrow
    weight_cells: Any  # a chunked array of text, or None if the block has no weights
    record_numbers: RecordNumbers
    progress: float


class CaseReader:
    """Decodes the evidence columns of an open file."""

    def __init__(self, file: CaseFile, request: ReadRequest) -> None:
        self._file = file
        self.weights_may_number_rows = file.weights_may_number_rows
        self._request = request
        kept_columns = find_named_columns(file, request.kept_names)
        evidence_columns = find_evidence_columns(file, request, set(kept_columns.values()))
        discrete_columns, number_columns = split_columns(request.variables, evidence_columns.items())
        self.column_variables = tuple(discrete_columns)
        self.number_variables = tuple(number_columns)
        self._evidence_names = request.variables.get_names([*discrete_columns, *number_columns])
        self.kept_types = {name: file.get_type(column) for name, column in kept_columns.items()}
        self._columns = [*discrete_columns.values(), *number_columns.values(), *kept_columns.values()]
        self._column_names = NameIndex(file.names)
        self._variable_names = NameIndex(request.variables.names)
        decode_cell = file.build_cell_decoder(request.options)
        self._decoders = build_column_decoders(request.variables, self.column_variables, decode_cell, request.options)
        self._name_detectors = [
            ColumnDecoder(request.variables, variable, self._detect_column_name)
            for variable in (*discrete_columns, *number_columns)
        ]
        number_names = request.variables.get_names(number_columns)
        self._number_decoder = NumberDecoder(number_names, file.build_number_cell_decoder(request.options))

    def iter_blocks(self, with_weights: bool = False, defer_notation: bool = False) -> Iterator[DecodedBlock]:
        """With `defer_notation`, the whole file decides what `1,234` means, and `numbers` is final only at its end."""
        weight_column = self._file.weight_column if with_weights else None
        columns = self._columns if weight_column is None else [*self._columns, weight_column]
        for block in self._file.iter_blocks(columns):
            check_deadline()
            codes, numbers = self._decode_block(block)
            if not defer_notation:
                self._number_decoder.resolve_numbers()
            kept_columns = block.columns[len(self._evidence_names) : len(self._columns)]
            has_weights = weight_column is not None and block.columns[-1].null_count < len(codes)
            weight_cells = block.columns[-1] if has_weights else None
            yield DecodedBlock(codes, numbers, kept_columns, weight_cells, block.record_numbers, block.progress)
        self._number_decoder.resolve_numbers()

    def _decode_block(self, block: Block) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        row_count = len(block.record_numbers.numbers)
        try:
            codes = ColumnTable(self._decoders, block.columns[: len(self._decoders)], row_count).read_codes(
                0, row_count
            )
        except CellError as error:
            raise self._build_cell_error(block, error.row, error.column, error.cause) from None
        numbers = np.empty((len(self.number_variables), len(codes)))
        build_error = partial(self._build_cell_error, block)
        for column, out in enumerate(numbers):
            values = unwrap_number_column(block.columns[len(self._decoders) + column])
            self._number_decoder.decode_column(column, values, out, build_error)
        if self._request.options.on_unknown == "missing" and self._file.may_repeat_header and self._evidence_names:
            self._reject_extra_header(block, (codes == MISSING).all(axis=1) & np.isnan(numbers).all(axis=0))
        return codes, numbers.T

    def _build_cell_error(self, block: Block, row: int, name: str, cause: str) -> FileError:
        is_name = self._is_column_name(block.columns[self._evidence_names.index(name)][row].as_py())
        hint = f" {self._describe_extra_header()}" if is_name else ""
        return FileError(f"{block.record_numbers.format_location(row)}, column {name!r}: {cause}{hint}")

    def _reject_extra_header(self, block: Block, is_empty: NDArray[np.bool]) -> None:
        """Reject a second header, which decodes as a row of unknown values and may precede other columns."""
        rows = np.flatnonzero(is_empty)
        if not len(rows):
            return
        # Most numbers are distinct, so only the cells of these rows are worth looking up.
        columns = [column.take(rows) for column in block.columns[: len(self._name_detectors)]]
        detected = ColumnTable(self._name_detectors, columns, len(rows)).read_codes(0, len(rows))
        is_header = 2 * (detected != MISSING).sum(axis=1) >= len(columns)
        if is_header.any():
            location = block.record_numbers.format_location(int(rows[is_header.argmax()]))
            raise FileError(f"{location}: the row contains names of columns. {self._describe_extra_header()}")

    def _detect_column_name(self, name: str, labels: object, cell: object) -> int:
        """Decode the name of a column to 0, and any other cell to MISSING."""
        return 0 if self._is_column_name(cell) else MISSING

    def _is_column_name(self, cell: object) -> bool:
        """Return whether `cell` is a column's name, or a whole header with another separator."""
        if not self._file.may_repeat_header or not isinstance(cell, str):
            return False
        text = strip_cell(cell)
        if text and not text.isdecimal() and self._column_names.find_matches(cell):
            return True
        return not self._variable_names.find_matches(cell) and is_mostly_names(text, self._variable_names)

    def _describe_extra_header(self) -> str:
        if self._request.options.names is None:
            return "The line looks like a second header: remove it, or put each table in a file of its own."
        return f"The line looks like a header, but {self._request.format_option('names')} is for a file without one."


class FileTable(CodeArray):
    """All cases of a file, with the codes in the narrowest integer type."""

    def __init__(self, reader: CaseReader, variables: Variables) -> None:
        code_type = variables.code_type
        codes = [np.empty((0, len(reader.column_variables)), code_type)]
        numbers = [np.empty((0, len(reader.number_variables)))]
        self._record_numbers: list[RecordNumbers] = []  # of each block
        self._weight_cells: list[Any] = []  # parsed on demand, so that an invalid weight does not stop a query
        for block in reader.iter_blocks(with_weights=True, defer_notation=True):
            codes.append(block.codes.astype(code_type))
            numbers.append(block.numbers)
            self._record_numbers.append(block.record_numbers)
            self._weight_cells.append(block.weight_cells)
        self._weights_may_number_rows = reader.weights_may_number_rows
        super().__init__(
            np.concatenate(codes),
            reader.column_variables,
            DEFAULT_ORIGIN,
            np.concatenate(numbers),
            reader.number_variables,
        )

    def read_weights(self) -> NDArray[np.float64] | None:
        if all(cells is None for cells in self._weight_cells):
            return None
        cells: list[str | None] = []
        for column, record_numbers in zip(self._weight_cells, self._record_numbers, strict=True):
            cells += [None] * len(record_numbers.numbers) if column is None else column.to_pylist()
        weights_by_cell = {cell: _parse_weight(cell) for cell in set(cells)}
        weights = np.array([weights_by_cell[cell] for cell in cells], np.float64)
        for row in np.flatnonzero(np.isnan(weights)).tolist():
            has_number = not np.isnan(self.read_numbers(row, row + 1)).all()
            if strip_cell(cells[row] or "") or has_number or (self.read_codes(row, row + 1) != MISSING).any():
                raise FileError(
                    f"{self.format_location(row)}: the weight of a case must be a finite number >= 0, "
                    f"got {cells[row]!r}."
                )
            weights[row] = 0.0  # an empty row of a spreadsheet
        if self._weights_may_number_rows and len(weights) > 1 and weights[0] <= 1 and (np.diff(weights) == 1).all():
            raise FileError(
                f"{self.format_location(0)}: the column '#' could hold case counts or row numbers. "
                "Name it NumCases for counts, or IDnum for row numbers."
            )
        return weights

    def format_location(self, row: int) -> str | None:
        for record_numbers in self._record_numbers:
            if row < len(record_numbers.numbers):
                return record_numbers.format_location(row)
            row -= len(record_numbers.numbers)
        return None


@contextmanager
def open_cases(path: str, request: ReadRequest) -> Iterator[CaseReader]:
    """Open a file of cases, for reading block by block."""
    request = resolve_request(request)
    with open_case_file(path, request) as file:
        yield CaseReader(file, request)


def resolve_request(request: ReadRequest) -> ReadRequest:
    """Return `request` with tuples for the options that the formats read repeatedly."""
    options = replace(request.options, missing=request.options.list_missing_markers(), names=_parse_names(request))
    return replace(request, options=options)


def read_case_file(path: str, request: ReadRequest) -> FileTable:
    with open_cases(path, request) as reader:
        return FileTable(reader, request.variables)


def _parse_names(request: ReadRequest) -> tuple[str, ...] | None:
    value = request.options.names
    if value is None:
        return None
    names: tuple[str, ...] = ()
    if isinstance(value, str):
        names = tuple(value.split(","))
    elif isinstance(value, Iterable) and not is_unordered(value):
        names = tuple(map(str, value))
    if not any(map(strip_cell, names)):
        raise EvidenceError(f"{request.format_option('names')} must list the file's columns in order, got {value!r}.")
    return names


def _parse_weight(cell: str | None) -> float:
    """Return the weight in `cell`, which may have a decimal comma: 1 for null, and NaN unless it is valid."""
    if cell is None:
        return 1.0
    text = strip_cell(cell)
    if parse_grouped_integer(text) is None:  # `1,000` is ambiguous
        text = text.replace(",", ".")
    weight = parse_number(text)
    return weight if weight is not None and 0 <= weight <= sys.float_info.max else np.nan
