"""Decodes the columns of continuous variables that hold text or objects, and copies those that hold numbers."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.native.jobs import check_deadline
from jtree.support.optional import import_optional
from jtree.tabular.columns import is_library_instance
from jtree.tabular.names import strip_cell
from jtree.tabular.number_cells import NumberCellDecoder
from jtree.tabular.number_notation import NotationResolver, describe_ambiguous_number
from jtree.tabular.number_sources import copy_numbers, is_numeric, replace_markers
from jtree.tabular.number_text import parse_arrow_texts

type ErrorBuilder = Callable[[int, str, str], EvidenceError]  # takes a row, the name of a column and a cause

CHUNK_ROWS = 1 << 16
MIN_ARROW_ROWS = 128  # fewer strings are parsed faster one at a time
_NUMBER_TYPES = {float, int, np.float64, np.int64, NoneType}


class NumberDecoder:
    """Decodes the continuous columns of one table. Its output is final after `resolve_numbers`."""

    def __init__(self, names: Sequence[str], cell_decoder: NumberCellDecoder) -> None:
        self._names = names
        self._cell_decoder = cell_decoder
        self._resolver = NotationResolver(len(names))
        self._unresolved: list[NDArray[np.float64]] = []

    def decode_column(self, column: int, values: Any, out: NDArray[np.float64], build_error: ErrorBuilder) -> None:
        """Write the numbers of `values`, a result of `unwrap_number_column`, to `out`."""
        if is_numeric(values):
            copy_numbers(values, out, self._cell_decoder.marker_numbers)
            return
        for start in range(0, len(out), CHUNK_ROWS):
            check_deadline()
            rows = slice(start, start + CHUNK_ROWS)
            self._decode_chunk(column, values[rows], start, out[rows], build_error)
        self._unresolved.append(out)

    def resolve_numbers(self) -> None:
        """Correct the output so far in place, or raise for an ambiguous cell."""
        self._resolver.resolve_numbers()
        for numbers in self._unresolved:
            replace_markers(numbers, self._cell_decoder.marker_numbers, numbers.dtype)
        self._unresolved.clear()

    def _decode_chunk(
        self, column: int, values: Any, start: int, out: NDArray[np.float64], build_error: ErrorBuilder
    ) -> None:
        name = self._names[column]
        cells = convert_cells(values)
        if isinstance(cells, np.ndarray):
            out[:] = cells
            return
        notations = np.zeros(len(out), np.uint8)
        remaining: Iterable[tuple[int, object]] = enumerate(cells)
        if not isinstance(cells, list):
            is_remaining = parse_arrow_texts(cells, out, notations)
            for number in self._cell_decoder.suspect_numbers:
                is_remaining |= out == number
            rows = np.flatnonzero(is_remaining)
            remaining = zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True) if len(rows) else ()
        results: dict[str, tuple[float, int]] = {}
        for row, cell in remaining:
            try:
                if not isinstance(cell, str):
                    out[row], _ = self._cell_decoder.decode(name, cell)
                    continue
                if cell not in results:
                    results[cell] = self._cell_decoder.decode(name, cell)
                out[row], notations[row] = results[cell]
            except EvidenceError as error:
                raise build_error(start + row, name, str(error)) from None

        def build_ambiguity_error(row: int) -> EvidenceError:
            return build_error(start + row, name, describe_ambiguous_number(strip_cell(str(cells[row]))))

        self._resolver.add_rows(column, out, notations, build_ambiguity_error)


def convert_cells(values: Any) -> Any:
    """Return `values` as a float array, as an Arrow array of text, or else as a list."""
    if is_library_instance(values, "pyarrow", "ChunkedArray"):
        return _convert_arrow_cells(values)
    # `tolist` would turn dates into integers.
    cells = values.tolist() if isinstance(values, np.ndarray) and values.dtype.kind in "OUT" else list(values)
    cell_types = set(map(type, cells))
    if cell_types <= _NUMBER_TYPES:
        with suppress(OverflowError):
            return np.array(cells, np.float64)
    elif cell_types <= {str, NoneType} and len(cells) >= MIN_ARROW_ROWS and find_spec("pyarrow"):
        with suppress(UnicodeEncodeError):
            return import_optional("pyarrow", "frames").array(cells, "large_string")
    return cells


def _convert_arrow_cells(values: Any) -> Any:
    types = import_optional("pyarrow", "frames").types
    if types.is_decimal(values.type):  # the direct cast does not round correctly
        return values.cast("string").cast("float64").to_numpy()
    if types.is_string_view(values.type):
        values = values.cast("large_string")
    if types.is_string(values.type) or types.is_large_string(values.type):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values.to_pylist()
