"""Splits a frame of pandas, Polars, Arrow or any other library that Narwhals supports into columns."""

from collections.abc import Mapping
from typing import Any

from jtree.errors import EvidenceError
from jtree.support.optional import import_optional
from jtree.tabular.columns import is_library_instance
from jtree.tabular.origin import Origin


def split_frame(data: Any) -> tuple[dict[Any, Any], int, Origin]:
    """Return the frame's native series by name, its row count and its origin."""
    if {"columns", "__narwhals_dataframe__"}.isdisjoint(dir(data)):
        raise _build_type_error(data)
    if hasattr(type(data), "collect") or hasattr(type(data), "compute"):
        raise EvidenceError(
            f"The cases must be in memory, got a lazy {type(data).__name__}. Call its collect() or compute() first."
        )
    if is_library_instance(data, "pyarrow", "RecordBatch"):
        data = import_optional("pyarrow", "frames").Table.from_batches([data])
    narwhals = import_optional("narwhals", "frames")
    try:
        frame = narwhals.from_native(data, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise EvidenceError(f"Two columns have the same name. {' '.join(str(error).split())}") from None
    if not isinstance(frame, narwhals.DataFrame):
        raise _build_type_error(data)
    columns = {name: series.to_native() for name, series in frame.to_dict().items()}
    index = narwhals.maybe_get_index(frame)
    origin = Origin(by_column=True, backend=frame.implementation.value, index=None if index is None else index.copy())
    return columns, len(frame), origin


def build_dict_origin(columns: Mapping[Any, Any]) -> Origin:
    """Return the origin of a dict of columns. Its pandas series must share an index, as rows match by position."""
    series = [(name, column) for name, column in columns.items() if is_library_instance(column, "pandas", "Series")]
    if not series:
        return Origin()
    first_name, first_column = series[0]
    for name, column in series[1:]:
        if not column.index.equals(first_column.index):
            raise EvidenceError(
                f"The series {first_name!r} and {name!r} have different indexes. Align them in a DataFrame first."
            )
    return Origin(index=first_column.index.copy())


def _build_type_error(data: object) -> EvidenceError:
    return EvidenceError(
        f"The cases must be a frame, a dict of columns, a list of rows, an array or a path, got {type(data).__name__}."
    )
