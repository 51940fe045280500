"""Decodes the columns of variables with `Intervals`, in which most cells are distinct numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.intervals import UNRESOLVED, Intervals, get_number_search
from jtree.model.variables import Variables
from jtree.support.optional import import_optional
from jtree.tabular.cells import CellDecoder
from jtree.tabular.column_table import CellError, ColumnDecoder
from jtree.tabular.columns import PolarsColumn, is_library_instance
from jtree.tabular.names import strip_cell
from jtree.tabular.number_cells import NumberCellDecoder
from jtree.tabular.number_columns import convert_cells
from jtree.tabular.number_notation import NotationResolver, describe_ambiguous_number
from jtree.tabular.number_sources import copy_numbers, is_numeric, replace_markers, unwrap_number_column
from jtree.tabular.number_text import parse_arrow_texts, parse_number_text
from jtree.tabular.options import ReadOptions


class IntervalDecoder(ColumnDecoder):
    """Searches the numbers in native code, and passes the other cells to `decode_cell`.

    The columns of a table share `resolver`, since any cell can decide what `1,234` means. So the codes are final only
    after `finish_rows`.
    """

    def __init__(
        self,
        variables: Variables,
        variable: int,
        decode_cell: CellDecoder,
        marker_numbers: list[float],
        resolver: NotationResolver,
    ) -> None:
        super().__init__(variables, variable, decode_cell)
        assert isinstance(self._labels, Intervals)
        self._search = get_number_search(self._labels)
        self._texts = frozenset(map(str, self._labels))
        self._marker_numbers, self._resolver = marker_numbers, resolver
        self._pending: tuple[Any, int, NDArray[np.float64], NDArray[np.bool]] | None = None

    def decode_rows(self, column: Any, start: int, out: NDArray[np.int32]) -> None:
        self._pending = None
        if not len(out) or _is_categorical(column):
            super().decode_rows(column, start, out)
            return
        rows = slice(start, start + len(out))
        chunk = PolarsColumn(column.series[rows], column[rows]) if isinstance(column, PolarsColumn) else column[rows]
        values, numbers = unwrap_number_column(chunk), np.full(len(out), np.nan)
        if is_numeric(values):
            copy_numbers(values, numbers, ())
            is_present = ~np.isnan(numbers)
            source_type = values.dtype if isinstance(values, np.ndarray) else np.dtype(values.type.to_pandas_dtype())
            replace_markers(numbers, self._marker_numbers, source_type)
            self._pending = values, start, numbers, is_present & np.isnan(numbers)
        elif (is_other := self._parse_cells(values, start, numbers)) is not None:
            self._pending = values, start, numbers, is_other
        else:
            super().decode_rows(column, start, out)

    def finish_rows(self, out: NDArray[np.int32]) -> None:
        if self._pending is None:
            return
        (values, start, numbers, is_other), self._pending = self._pending, None
        self._resolver.resolve_numbers()
        self._search.find_codes(numbers, out)
        if self._marker_numbers:
            is_other |= np.isin(numbers, self._marker_numbers)
        rows = np.flatnonzero(is_other | (out == UNRESOLVED))
        if not len(rows):
            return
        cells = values[rows] if isinstance(values, np.ndarray) and is_numeric(values) else _take_cells(values, rows)
        if isinstance(cells, list):  # the notation of a number in text is resolved by now
            pairs = zip(cells, numbers[rows].tolist(), strict=True)
            cells = [number if isinstance(cell, str) and number == number else cell for cell, number in pairs]
        codes = np.empty(len(rows), np.int32)
        try:
            super().decode_rows(cells, 0, codes)
        except CellError as error:
            raise CellError(start + int(rows[error.row]), self.name, error.cause) from None
        out[rows] = codes

    def _parse_cells(self, values: Any, start: int, numbers: NDArray[np.float64]) -> NDArray[np.bool] | None:
        """Write the numbers, and return the mask of the cells that may be something else, or None if all are labels."""
        cells = convert_cells(values)
        if isinstance(cells, np.ndarray):
            numbers[:] = cells
            return np.zeros(len(numbers), np.bool)
        notations = np.zeros(len(numbers), np.uint8)
        remaining: Iterable[tuple[int, object]] = enumerate(cells)
        is_other = np.ones(len(numbers), np.bool)
        if not isinstance(cells, list):
            arrow, compute = import_optional("pyarrow", "frames"), import_optional("pyarrow.compute", "frames")
            is_label = compute.is_in(cells, arrow.array(self._texts, cells.type))
            if is_label.true_count + cells.null_count == len(cells):
                return None
            is_other = parse_arrow_texts(compute.if_else(is_label, None, cells), numbers, notations)
            numbers[is_other] = np.nan
            rows = np.flatnonzero(is_other)
            remaining = zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True)
            is_other |= is_label.to_numpy(zero_copy_only=False)
        for row, cell in remaining:
            if type(cell) is float:
                numbers[row], is_other[row] = cell, False
            elif (
                isinstance(cell, str)
                and (text := strip_cell(cell)) not in self._texts
                and (parsed := parse_number_text(text))
            ):
                numbers[row], notations[row], is_other[row] = *parsed, False

        def build_ambiguity_error(row: int) -> EvidenceError:
            return CellError(start + row, self.name, describe_ambiguous_number(strip_cell(str(cells[row]))))

        self._resolver.add_rows(self.variable, numbers, notations, build_ambiguity_error)
        return is_other


def build_column_decoders(
    variables: Variables, indices: Iterable[int], decode_cell: CellDecoder, options: ReadOptions
) -> list[ColumnDecoder]:
    """Return a decoder for each of these discrete variables, for one table."""
    decoders: list[ColumnDecoder] = []
    shared_arguments = None
    for variable in indices:
        if options.codes or not isinstance(variables.labels[variable], Intervals):
            decoders.append(ColumnDecoder(variables, variable, decode_cell))
            continue
        shared_arguments = shared_arguments or (
            NumberCellDecoder(options).marker_numbers,
            NotationResolver(len(variables)),
        )
        decoders.append(IntervalDecoder(variables, variable, decode_cell, *shared_arguments))
    return decoders


def _is_categorical(column: Any) -> bool:
    if isinstance(column, PolarsColumn):
        return not column.series.dtype.is_numeric() and str(column.series.dtype) != "String"
    if is_library_instance(column, "pyarrow", "ChunkedArray"):
        return hasattr(column.type, "index_type")
    return is_library_instance(column, "pandas", "Categorical")


def _take_cells(values: Any, rows: NDArray[np.intp]) -> Any:
    if not is_library_instance(values, "pyarrow", "ChunkedArray"):
        return [values[row] for row in rows.tolist()]
    if is_numeric(values):
        return values.take(rows)
    cells = convert_cells(values)
    return _take_cells(cells, rows) if not hasattr(cells, "to_pylist") else cells.take(rows).to_pylist()
