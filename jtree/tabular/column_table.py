"""Decodes columns of labels: lists, NumPy arrays, and the series of pandas, Polars and Arrow."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.variables import Variables
from jtree.tabular.cells import CellDecoder
from jtree.tabular.code_cache import CodeCache
from jtree.tabular.columns import PolarsColumn, convert_to_arrow, is_library_instance
from jtree.tabular.origin import Origin
from jtree.tabular.table import DEFAULT_ORIGIN, Table

type _CellGetter = Callable[[int], object]  # from a row to its value


class CellError(EvidenceError):
    """A cell cannot be decoded. The fields let the reader of a file report a line instead of a row."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(row, column, cause)
        self.row = row
        self.column = column
        self.cause = cause

    def __str__(self) -> str:
        return f"Row {self.row}, column {self.column!r}: {self.cause}"


class ColumnDecoder:
    """Decodes the cells of one variable, and calls `decode_cell` once for each distinct value."""

    def __init__(self, variables: Variables, variable: int, decode_cell: CellDecoder) -> None:
        self.variable = variable
        self.name = variables.names[variable]
        self._labels = variables.labels[variable]
        self._decode_cell = decode_cell
        self._cache = CodeCache(len(self._labels))
        self._dictionary: Any = None  # of the Arrow array whose indices are in the cache

    def decode_rows(self, column: Any, start: int, out: NDArray[np.int32]) -> None:
        """Write the codes of `len(out)` rows from `start` on. `column` is a result of `unwrap_column`."""
        values = column[start : start + len(out)]
        if type(values) is list:
            self._decode_objects(values, start, out)
        elif isinstance(column, PolarsColumn):
            self._decode_arrow(values, start, out, column.series.__getitem__)
        elif isinstance(values, np.ndarray):
            self._decode_numpy(values, start, out)
        elif is_library_instance(values, "pyarrow", "ChunkedArray"):
            self._decode_arrow(values, start, out)
        elif is_library_instance(values, "pandas", "Categorical"):
            self._cache.decode_numpy(values.codes, out, self._build_row_decoder(values.__getitem__, start))
        elif is_library_instance(values, "polars", "Series"):
            self._decode_objects(values.to_list(), start, out)
        elif is_library_instance(values, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
            self._decode_arrow(convert_to_arrow(values), start, out)
        else:
            self._decode_objects(list(values), start, out)

    def finish_rows(self, out: NDArray[np.int32]) -> None:
        """Complete `out`, once `decode_rows` has seen the same rows of every column."""

    def _decode_objects(self, values: list[Any] | NDArray[Any], start: int, out: NDArray[np.int32]) -> None:
        self._cache.decode_objects(values, out, self._build_row_decoder(values.__getitem__, start))

    def _decode_numpy(self, values: NDArray[Any], start: int, out: NDArray[np.int32]) -> None:
        if hasattr(values, "mask") and values.dtype.kind == "f":
            values = np.ma.filled(values, np.nan)  # `tolist` would widen a float32
        if hasattr(values, "mask") or (values.dtype.hasobject and values.dtype.kind != "O"):
            self._decode_objects(values.tolist(), start, out)
        elif values.dtype.hasobject:
            self._decode_objects(values, start, out)
        else:
            self._cache.decode_numpy(values, out, self._build_row_decoder(values.__getitem__, start))

    def _decode_arrow(self, keys: Any, start: int, out: NDArray[np.int32], get_cell: _CellGetter | None = None) -> None:
        """Decode a chunked array. `get_cell` takes a row of the whole column, where `keys` only identify the values."""
        get_cell = _restore_precision(get_cell or (lambda row: keys[row - start].as_py()), keys.type)
        offset = 0
        for chunk in filter(len, keys.chunks):
            self._decode_arrow_chunk(chunk, start + offset, out[offset : offset + len(chunk)], get_cell)
            offset += len(chunk)

    def _decode_arrow_chunk(self, keys: Any, start: int, out: NDArray[np.int32], get_cell: _CellGetter) -> None:
        types = sys.modules["pyarrow"].types
        key_type = keys.type
        decode_row = self._build_row_decoder(lambda row: get_cell(start + row), start)
        if types.is_string(key_type) or types.is_large_string(key_type):
            self._cache.decode_arrow_strings(keys, types.is_large_string(key_type), out, decode_row)
        elif types.is_string_view(key_type):
            self._cache.decode_arrow_views(keys, out, decode_row)
        elif types.is_dictionary(key_type):
            if self._dictionary is None or not keys.dictionary.equals(self._dictionary):
                self._cache = CodeCache(len(self._labels))
                self._dictionary = keys.dictionary
            self._decode_arrow_chunk(keys.indices, start, out, get_cell)
        elif types.is_boolean(key_type):
            self._decode_arrow_chunk(keys.cast("int8"), start, out, get_cell)
        elif types.is_integer(key_type) or types.is_floating(key_type):
            self._cache.decode_arrow_numbers(keys, key_type.byte_width, out, decode_row)
        else:
            self._cache.decode_objects(keys.to_pylist(), out, decode_row)

    def _build_row_decoder(self, get_cell: _CellGetter, start: int) -> Callable[[int], int]:
        """Return the callback for a cache miss. It and `get_cell` take rows relative to `start`."""

        def decode_row(row: int) -> int:
            value = get_cell(row)
            if isinstance(value, np.generic) and not isinstance(value, np.floating):
                value = value.item()
            try:
                return self._decode_cell(self.name, self._labels, value)
            except EvidenceError as error:
                raise CellError(start + row, self.name, str(error)) from None

        return decode_row


class ColumnTable(Table):
    """Columns of equal length, each with its decoder."""

    def __init__(
        self, decoders: Sequence[ColumnDecoder], columns: Sequence[Any], row_count: int, origin: Origin = DEFAULT_ORIGIN
    ) -> None:
        self._decoders = decoders
        self._columns = columns
        self.row_count = row_count
        self.column_variables = tuple(decoder.variable for decoder in decoders)
        self.origin = origin

    def read_codes(self, start: int, stop: int) -> NDArray[np.int32]:
        codes = np.empty((len(self._columns), self._count_rows(start, stop)), np.int32)
        for decoder, column, out in zip(self._decoders, self._columns, codes, strict=True):
            decoder.decode_rows(column, start, out)
        for decoder, out in zip(self._decoders, codes, strict=True):
            decoder.finish_rows(out)
        return codes.T

    def read_column_codes(self, column: int, start: int, stop: int) -> NDArray[np.int32]:
        codes = np.empty(min(stop, self.row_count) - start, np.int32)
        self._decoders[column].decode_rows(self._columns[column], start, codes)
        self._decoders[column].finish_rows(codes)
        return codes


def _restore_precision(get_cell: _CellGetter, arrow_type: Any) -> _CellGetter:
    """Wrap `get_cell` to undo the widening of float32 and float16 cells, whose precision decides what they match."""
    value_type = getattr(arrow_type, "value_type", arrow_type)  # of a dictionary or run-end encoded array
    if not sys.modules["pyarrow"].types.is_floating(value_type):
        return get_cell
    float_type = np.dtype(f"f{value_type.byte_width}").type

    def get_float(row: int) -> object:
        value = get_cell(row)
        return float_type(value) if isinstance(value, float) else value

    return get_float
