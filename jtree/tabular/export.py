"""Exposes the cells of a short frame or dict of columns to the native encoder, in the cheapest form of each library."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jtree.native.table_encoder import MAX_COLUMN_LENGTH
from jtree.tabular.columns import is_library_instance
from jtree.tabular.origin import Origin
from jtree.tabular.table import DEFAULT_ORIGIN

# The column names; the row count; the rows as tuples, or None; a function that returns the columns, which is called if
# the rows do not decode; and the origin. The columns are a list, one exporter of Arrow record batches, or None.
type TableExport = tuple[Sequence[Any], int, list[Any] | None, Callable[[], Any], Origin]

MAX_POLARS_TUPLE_ROWS = 16  # up to here, converting each cell costs less than exporting each column
_POLARS_ORIGIN = Origin(by_column=True, backend="polars")
_ARROW_ORIGIN = Origin(by_column=True, backend="pyarrow")
_NATIVE_COLUMN_TYPES = (list, tuple, np.ndarray)


def export_table(data: Any, columns: Any) -> TableExport | None:
    """Export all columns of `data` or those in `columns`. Return None for a table that needs `read_table`."""
    if columns is not None:
        columns = [columns] if type(columns) is str else columns
        if type(columns) not in (list, tuple) or not _are_strings(columns):
            return None
    table_type = type(data)
    if table_type is dict:
        return _export_dict(data, columns)
    library = table_type.__module__.partition(".")[0]
    export = _EXPORTERS.get((library, table_type.__name__))
    return export(data, columns) if export and 0 < len(data) <= MAX_COLUMN_LENGTH else None


def _are_strings(names: Any) -> bool:
    return set(map(type, names)) == {str}


def _can_select(names: Sequence[Any], selected_names: Sequence[str]) -> bool:
    """Test whether `names` are distinct strings that include `selected_names`."""
    return _are_strings(names) and len(name_set := set(names)) == len(names) and name_set.issuperset(selected_names)


def _export_dict(data: dict[Any, Any], selected_names: Sequence[str] | None) -> TableExport | None:
    names = list(data)
    if not names or (selected_names and not _can_select(names, selected_names)):
        return None
    columns = [data[name] for name in selected_names or names]
    if not all(type(column) in _NATIVE_COLUMN_TYPES or _is_arrow_exporter(column) for column in columns):
        return None
    if getattr(columns[0], "ndim", 1) != 1 or len(columns[0]) > MAX_COLUMN_LENGTH:
        return None
    return selected_names or names, len(columns[0]), None, lambda: columns, DEFAULT_ORIGIN


def _is_arrow_exporter(column: Any) -> bool:
    if is_library_instance(column, "polars", "Series"):
        return not column.dtype.is_object()
    return is_library_instance(column, "pyarrow", "Array", "ChunkedArray")


def _export_polars(frame: Any, selected_names: Sequence[str] | None) -> TableExport | None:
    if selected_names:
        if not set(frame.columns).issuperset(selected_names):
            return None
        series = [frame.get_column(name) for name in selected_names]
        is_exportable = all(map(_is_arrow_exporter, series))
        return selected_names, frame.height, None, lambda: series if is_exportable else None, _POLARS_ORIGIN
    rows = frame.rows() if frame.height <= MAX_POLARS_TUPLE_ROWS else None
    return frame.columns, frame.height, rows, lambda: frame, _POLARS_ORIGIN


def _export_arrow(table: Any, selected_names: Sequence[str] | None) -> TableExport | None:
    names = table.schema.names
    if selected_names:
        if not _can_select(names, selected_names):
            return None
        table = table.select(selected_names)
    return selected_names or names, len(table), None, lambda: table, _ARROW_ORIGIN


def _export_pandas(frame: Any, selected_names: Sequence[str] | None) -> TableExport | None:
    if selected_names:
        if not _can_select(frame.columns.tolist(), selected_names):
            return None
        series = {name: frame[name] for name in selected_names}
    else:
        series = dict(frame.items())
    columns = [_unwrap_pandas_array(column.array) for column in series.values()]
    if len(columns) != (len(selected_names) if selected_names else frame.shape[1]):  # a name is repeated
        return None
    return list(series), len(frame), None, lambda: columns, Origin(True, "pandas", frame.index.view())


def _unwrap_pandas_array(array: Any) -> Any:
    """Return a list, a NumPy array or an Arrow array with the values of a column, or else an empty tuple."""
    arrays = sys.modules["pandas"].arrays
    if isinstance(array, arrays.ArrowExtensionArray):
        return array.__arrow_array__()
    if type(array) is arrays.NumpyExtensionArray:
        return np.asarray(array)
    if isinstance(array, arrays.StringArray | arrays.IntegerArray | arrays.BooleanArray):
        return array.to_numpy(object)
    if isinstance(array, arrays.Categorical) and array.categories.dtype.kind != "f":
        categories = [*array.categories.tolist(), None] if len(array.categories) <= MAX_COLUMN_LENGTH else None
        return [categories[code] for code in array.codes.tolist()] if categories else ()
    return ()  # has the wrong length, so the encoder declines it


_EXPORTERS: dict[tuple[str, str], Callable[[Any, Sequence[str] | None], TableExport | None]] = {
    ("polars", "DataFrame"): _export_polars,
    ("pandas", "DataFrame"): _export_pandas,
    ("pyarrow", "Table"): _export_arrow,
    ("pyarrow", "RecordBatch"): _export_arrow,
}
