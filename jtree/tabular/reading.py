"""Selects the reader for a table of cases, and matches its columns to variables."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.variables import Variables
from jtree.support.messages import format_list, format_suggestion
from jtree.support.optional import import_optional
from jtree.support.validation import find_duplicate, is_unordered
from jtree.tabular.cells import build_cell_decoder
from jtree.tabular.column_table import ColumnDecoder, ColumnTable
from jtree.tabular.columns import split_columns, unwrap_column
from jtree.tabular.frames import build_dict_origin, split_frame
from jtree.tabular.interval_columns import build_column_decoders
from jtree.tabular.number_table import MixedTable, select_number_columns
from jtree.tabular.options import ReadOptions
from jtree.tabular.origin import Origin
from jtree.tabular.table import DEFAULT_ORIGIN, CodeArray, Table

_PATH_TYPES = (str, os.PathLike)


def read_table(variables: Variables, data: Any, options: ReadOptions) -> Table:
    """Return the cases in a file, an array, a list of rows, a dict of columns or a frame."""
    if isinstance(data, _PATH_TYPES):
        return _read_file(variables, os.fsdecode(data), options)
    options.reject_file_options(data)
    if isinstance(options.missing, Iterator):  # both kinds of column read it
        options = replace(options, missing=options.list_missing_markers())
    if isinstance(data, np.ndarray):
        if data.dtype.names is None:
            return _read_array(variables, data, options)
        return _read_dict(variables, {name: data[name] for name in data.dtype.names}, options.columns, options)
    if isinstance(data, Table):
        return data
    if is_record_list(data):
        return _read_records(variables, data, options)
    if isinstance(data, list | tuple):
        return _read_array(variables, np.array(data, dtype=object), options)
    if isinstance(data, Mapping):
        return _read_dict(variables, data, options.columns, options)
    return _read_frame(variables, data, options)


def split_table(data: Any, names: Iterable[str] | None) -> dict[str, Any]:
    """Return the unwrapped columns of a table in memory. `names` selects them, or names those of an array."""
    sources: Mapping[Any, Any]
    if isinstance(data, np.ndarray) and data.dtype.names is not None:
        sources = {name: data[name] for name in data.dtype.names}
    elif is_record_list(data):
        sources = {key: [record.get(key) for record in data] for key in dict.fromkeys(chain.from_iterable(data))}
    elif isinstance(data, np.ndarray | list | tuple):
        array = data if hasattr(data, "mask") else np.asarray(data, None if isinstance(data, np.ndarray) else object)
        array = np.asanyarray(array)
        if is_unordered(names):
            raise _build_unordered_error()
        keys = (
            [f"x{column}" for column in range(array.shape[-1] if array.ndim else 0)] if names is None else list(names)
        )
        if array.ndim != 2 or array.shape[1] != len(keys):
            raise _build_shape_error(array.shape, len(keys), has_names=True)
        sources = dict(zip(keys, array.T, strict=True))
    else:
        sources = data if isinstance(data, Mapping) else split_frame(data)[0]
    if not sources:
        return {}
    names = (
        [_convert_key(key) for key in sources]
        if names is None
        else sorted(names)
        if is_unordered(names)
        else list(names)
    )
    variables = Variables(dict.fromkeys(names, 1))
    keys_by_variable = _select_columns(variables, list(sources), names)
    return {variables.names[variable]: unwrap_column(key, sources[key]) for variable, key in keys_by_variable.items()}


def is_record_list(data: Any) -> bool:
    """Return whether `data` is a list with a dict of evidence for each row."""
    return isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)


def _read_file(variables: Variables, path: str, options: ReadOptions) -> Table:
    import_optional("pyarrow", "frames")
    from jtree.tabular.files.base import ReadRequest
    from jtree.tabular.files.cases import read_case_file

    return read_case_file(path, ReadRequest(variables, options))


def _read_array(variables: Variables, array: NDArray[Any], options: ReadOptions) -> Table:
    names = options.columns
    if is_unordered(names):
        raise _build_unordered_error()
    column_variables = tuple(range(len(variables))) if names is None else variables.get_indices(names)
    if array.ndim != 2 or array.shape[1] != len(column_variables):
        raise _build_shape_error(array.shape, len(column_variables), has_names=names is not None)
    if not hasattr(array, "mask"):
        array = np.asarray(array)  # a subclass such as `np.matrix` may have no one-dimensional slices
    if not _has_continuous(variables, column_variables):
        if options.codes and array.dtype.kind in "iu" and not hasattr(array, "mask"):
            return CodeArray(array, column_variables)
        return _build_table(variables, column_variables, list(array.T), len(array), DEFAULT_ORIGIN, options)
    discrete_columns, number_columns = split_columns(variables, zip(column_variables, count()))
    decoders = _build_decoders(variables, discrete_columns, options)
    discrete = ColumnTable(decoders, [array[:, column] for column in discrete_columns.values()], len(array))
    sources = select_number_columns(array, list(number_columns.values()))
    return MixedTable(discrete, variables, tuple(number_columns), sources, options)


def _read_records(variables: Variables, records: Sequence[Mapping[Any, Any]], options: ReadOptions) -> Table:
    selected_names = None
    if options.columns is not None:
        selected_names = [variables.names[variable] for variable in variables.get_indices(options.columns)]
    # Records without any key still need one column, which carries the row count.
    keys = selected_names or dict.fromkeys(chain.from_iterable(records)) or variables.names[:1]
    columns = {key: [record.get(key) for record in records] for key in keys}
    return _read_dict(variables, columns, selected_names, options)


def _read_dict(
    variables: Variables, data: Mapping[Any, Any], selected_names: Iterable[str] | None, options: ReadOptions
) -> Table:
    keys = _select_columns(variables, list(data), selected_names)
    # If no column is selected, the first one supplies the row count and the index.
    sources = {key: data[key] for key in list(keys.values()) or list(data)[:1]}
    columns = {key: unwrap_column(key, values) for key, values in sources.items()}
    row_count = _get_common_length(columns)
    selected_columns = [columns[key] for key in keys.values()]
    return _build_table(variables, keys, selected_columns, row_count, build_dict_origin(sources), options)


def _read_frame(variables: Variables, frame: Any, options: ReadOptions) -> Table:
    series, row_count, origin = split_frame(frame)
    keys = _select_columns(variables, list(series), options.columns)
    columns = [unwrap_column(key, series[key]) for key in keys.values()]
    return _build_table(variables, keys, columns, row_count, origin, options)


def _build_table(
    variables: Variables,
    column_variables: Collection[int],
    columns: list[Any],
    row_count: int,
    origin: Origin,
    options: ReadOptions,
) -> Table:
    if not _has_continuous(variables, column_variables):
        return ColumnTable(_build_decoders(variables, column_variables, options), columns, row_count, origin)
    discrete_columns, number_columns = split_columns(variables, zip(column_variables, columns, strict=True))
    decoders = _build_decoders(variables, discrete_columns, options)
    discrete = ColumnTable(decoders, list(discrete_columns.values()), row_count, origin)
    return MixedTable(discrete, variables, tuple(number_columns), list(number_columns.values()), options)


def _has_continuous(variables: Variables, column_variables: Iterable[int]) -> bool:
    return variables.discrete_count < len(variables) and max(column_variables, default=-1) >= variables.discrete_count


def _build_decoders(variables: Variables, column_variables: Iterable[int], options: ReadOptions) -> list[ColumnDecoder]:
    return build_column_decoders(variables, column_variables, build_cell_decoder(options), options)


def _select_columns(variables: Variables, keys: list[Any], selected_names: Iterable[str] | None) -> dict[int, Any]:
    """Return the key of the column of each variable in use, by variable index."""
    names = list(map(_convert_key, keys))
    keys_by_name = dict(zip(names, keys, strict=True))
    if len(keys_by_name) < len(keys):
        raise EvidenceError(f"Two columns are named {find_duplicate(names)!r}.")
    if selected_names is None:
        try:
            return {variables.get_index(name): key for name, key in keys_by_name.items()}
        except EvidenceError as error:
            raise EvidenceError(
                f"A column is not a variable. {error} Select the columns to use with columns=."
            ) from None
    selected_keys = {}
    for variable in variables.get_indices(selected_names):
        name = variables.names[variable]
        if name not in keys_by_name:
            raise EvidenceError(
                f"The cases have no column {name!r}.{format_suggestion(name, keys_by_name)} "
                f"Their columns are {format_list(keys)}."
            )
        selected_keys[variable] = keys_by_name[name]
    return selected_keys


def _convert_key(key: Any) -> Any:
    """pandas numbers unnamed columns, as UAI files number their variables."""
    return str(key) if isinstance(key, Integral) else key


def _build_unordered_error() -> EvidenceError:
    return EvidenceError("columns= is a set, but its order names the array's columns: use a list.")


def _get_common_length(columns: Mapping[Any, Any]) -> int:
    if not columns:
        return 0
    first_key = next(iter(columns))
    row_count = len(columns[first_key])
    for key, column in columns.items():
        if len(column) != row_count:
            raise EvidenceError(f"Column {key!r} has {len(column):,} rows, but {first_key!r} has {row_count:,}.")
    return row_count


def _build_shape_error(shape: tuple[int, ...], column_count: int, has_names: bool) -> EvidenceError:
    if len(shape) != 2:
        return EvidenceError(f"The cases must be rows of equal length or a dict of columns, but have shape {shape}.")
    if has_names:
        return EvidenceError(f"The cases have shape {shape}, but the names in columns= need (rows, {column_count}).")
    return EvidenceError(
        f"The cases have shape {shape}, but a column for every variable needs (rows, {column_count}). "
        "Name the array's columns with columns=."
    )
