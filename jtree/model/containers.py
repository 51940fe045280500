"""One view of every labelled container: dicts, series, frames, data arrays, factors and lists of these."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np


class Level(NamedTuple):
    """The keys that address one axis of the result, one for each index of a container's dimension."""

    keys: Sequence[Any] | None  # None where the dimension has no keys
    name: object = None  # the variable, if the container names it
    may_be_default: bool = False  # the keys 0, 1, ... may have been assigned by the library and not by the user
    is_optional: bool = False  # the keys apply only if they are exactly the axis's labels


class Container(NamedTuple):
    """An array of numbers or of nested containers, and the levels of each of its dimensions."""

    dimensions: list[list[Level]]  # a MultiIndex or tuple keys give one dimension several levels
    values: Any


def is_positional(value: Any, depth: int) -> bool:
    """Test whether the first `depth` levels of nesting hold only lists, tuples, numbers and numeric arrays."""
    items = [value]
    for remaining in reversed(range(depth)):
        sequences = [item for item in items if type(item) in (list, tuple)]
        if len(sequences) < len(items) and not all(map(_is_unlabelled, items)):
            return False
        items = list(chain.from_iterable(sequences)) if remaining else []
    return True


def inspect_container(value: Any, variables: Collection[str]) -> Container | None:
    """Describe the outermost container of `value`, or return None if it is none.

    A frame's column that is named after one of `variables` holds keys, not numbers.
    """
    kind = type(value)  # pandas exposes keys as attributes of an instance
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return Container([[Level(value._fields, is_optional=True)]], list(value))
    if isinstance(value, Mapping):
        return Container([_split_keys(list(value))], list(value.values()))
    if hasattr(kind, "declared_states"):  # Factor
        return Container([[Level(value.declared_states.get(name), name)] for name in value.variables], value.values)
    if hasattr(kind, "dims") and hasattr(kind, "indexes"):  # xarray
        indexes = value.indexes
        levels = [_read_index(indexes[name]) if name in indexes else [Level(None, name)] for name in value.dims]
        return Container(levels, value.values)
    if hasattr(kind, "columns"):
        return _inspect_frame(
            value, getattr(value, "column_names" if hasattr(kind, "column_names") else "columns"), variables
        )
    if hasattr(kind, "axes"):  # a pandas series
        return Container([_read_index(value.index)], value.to_numpy())
    if hasattr(kind, "to_pylist") or hasattr(kind, "to_list"):  # Arrow and Polars structs are labelled by their fields
        return Container([[Level(None)]], value.to_pylist() if hasattr(kind, "to_pylist") else value.to_list())
    is_object_array = isinstance(value, np.ndarray) and value.dtype.hasobject and value.ndim > 0
    if is_object_array or (isinstance(value, Sequence) and not isinstance(value, str | bytes)):
        # A series that was taken from a frame carries its row's key as its name.
        names = [item.name if hasattr(type(item), "axes") and item.ndim == 1 else None for item in value]
        if all(name is not None for name in names):
            return Container([[Level(names, may_be_default=True, is_optional=True)]], value)
        return Container([[Level(None)]], value)
    return None


def _is_unlabelled(item: Any) -> bool:
    return type(item) in (list, tuple, float, int) or (type(item) is np.ndarray and not item.dtype.hasobject)


def _inspect_frame(frame: Any, columns: Any, variables: Collection[str]) -> Container:
    is_pandas = hasattr(type(frame), "axes")
    row_levels = _read_index(frame.index) if is_pandas else [Level(None)]
    column_levels = _read_index(columns) if is_pandas else [Level(list(columns))]
    key_columns = [name for name in columns if name in variables]
    value_columns = [name for name in columns if name not in variables]
    if not key_columns or not value_columns or len(set(columns)) < len(columns):
        return Container([row_levels, column_levels], frame)
    row_levels = [level for level in row_levels if level.name in variables]
    row_levels += [Level(np.asarray(frame[name]).tolist(), name) for name in key_columns]
    values = np.column_stack([np.asarray(frame[name]) for name in value_columns])
    return Container([row_levels, [Level(value_columns)]], values)


def _read_index(index: Any) -> list[Level]:
    """Return the levels of a pandas index."""
    if index.nlevels == 1 and len(index) and isinstance(index[0], tuple):
        return _split_keys(index.tolist())
    return [Level(index.get_level_values(number), name, may_be_default=True) for number, name in enumerate(index.names)]


def _split_keys(keys: list[Any]) -> list[Level]:
    """Return one level for each element of tuple keys of equal length, and otherwise one level."""
    if keys and all(isinstance(key, tuple) and len(key) == len(keys[0]) for key in keys):
        return [Level(level_keys) for level_keys in zip(*keys, strict=True)]
    return [Level(keys)]
