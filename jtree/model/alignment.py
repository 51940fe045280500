"""Alignment of labelled numbers to named axes. Every table, prior, likelihood and factor passes through here.

A level of keys that is named after a variable addresses that axis. The other levels address the remaining axes in
order, from the outermost container inwards. Only an axis without keys is read by position.
"""

from collections.abc import Mapping, Sequence
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import Error, EvidenceError, ModelError
from jtree.model.containers import Container, Level, inspect_container, is_positional
from jtree.model.labels import Label, get_label_index
from jtree.model.weights import Weights, to_float_array
from jtree.support.messages import format_list

type Indices = NDArray[np.intp]


class Axis:
    """One axis of the result."""

    def __init__(self, name: str | None, labels: tuple[Label, ...] | None = None) -> None:
        self.name = name  # None for the rows of a batch, which always go by position
        self.labels = labels  # if None, alignment sets it to the first keys that it finds


class _AlignmentError(Exception):
    """The message continues a sentence whose subject is the input."""


def align_weights(
    weights: Weights, axes: Sequence[Axis], description: str, error_type: type[Error] = ModelError
) -> NDArray[np.float64]:
    """Return `weights` as an array whose dimensions follow `axes`. It may share the input's memory.

    The caller validates the shape and the values. An error is of `error_type`, and starts with `description`.
    """
    try:
        return _Aligner(axes).align(weights, list(axes))
    except _AlignmentError as error:
        raise error_type(f"{description} {error}") from None


def align_row_weights(weights: Weights, axis: Axis, description: str) -> NDArray[np.float64]:
    """Return a batch's likelihood as one vector over `axis`, or as an array of (rows, states)."""
    if isinstance(weights, Mapping):  # a dict of columns, like the cases themselves
        return align_weights(weights, [axis, Axis(None)], description, EvidenceError).T
    is_vector = hasattr(type(weights), "_fields") or len(getattr(weights, "shape", ())) == 1
    is_vector = is_vector and all(np.isscalar(item) for item in np.asarray(weights, dtype=object)[:1])
    if is_vector:
        return align_weights(weights, [axis], description, EvidenceError)
    if hasattr(type(weights), "axes") and _has_states_as_rows(weights, axis):
        raise EvidenceError(
            f"{description} can be read in two ways: its index could hold the cases, or the states of {axis.name!r}. "
            "Pass one row for each case and one column for each state, or a dict of columns."
        )
    return align_weights(weights, [Axis(None), axis], description, EvidenceError)


def _has_states_as_rows(weights: Any, axis: Axis) -> bool:
    """Test whether the index of a pandas object seems to hold the labels of `axis`, while its columns do not."""
    index, labels = weights.index, set(axis.labels or ())
    if index.name == axis.name:
        return True
    has_labelled_columns = weights.ndim == 2 and set(weights.columns) == labels
    return (
        len(index) == len(labels) and index.dtype.kind not in "iu" and set(index) == labels and not has_labelled_columns
    )


class _Aligner:
    """The state that the nested containers of one input share."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._named_axes = {axis.name: axis for axis in axes if axis.name is not None}
        self._row_index: Any = None

    def align(self, value: Any, axes: list[Axis]) -> NDArray[np.float64]:
        container = None if is_positional(value, len(axes)) else inspect_container(value, self._list_key_columns(axes))
        if container is None:
            return _require_numbers(value, value)
        dimensions, values = _unwrap_long_form(container, axes)
        if axes[0].name is None and dimensions:
            self._check_row_index(value)
            dimensions = [[Level(None)], *dimensions[1:]]
        levels = [level for dimension in dimensions for level in dimension]
        if len(levels) > len(axes):
            raise _AlignmentError(f"has {len(levels)} levels of keys for the axes ({_format_axes(axes)}).")
        level_axes = self._assign_axes(levels, axes)
        inner_axes = [axis for axis in axes if axis not in level_axes]
        if inner_axes and len(dimensions) == 1:
            array = _require_numbers([self.align(item, inner_axes) for item in values], value)
        else:
            array = _require_numbers(values, value)

        shape: list[int] = []
        for number, dimension in enumerate(dimensions):
            dimension_axes = level_axes[len(shape) : len(shape) + len(dimension)]
            order, sizes = self._find_order(dimension, dimension_axes, array.shape[number])
            array = array if order is None else array.take(order, axis=number)
            shape += sizes
        array = array.reshape(*shape, *array.shape[len(dimensions) :]) if shape else array
        current_axes = level_axes + inner_axes
        return array.transpose([current_axes.index(axis) for axis in axes]) if array.ndim == len(axes) else array

    def _check_row_index(self, value: Any) -> None:
        if isinstance(value, Mapping):
            raise _AlignmentError(
                "is a dict of dicts, which could hold a dict for each state or one for each row. "
                "Pass a frame, a dict of lists or a list of dicts."
            )
        if hasattr(type(value), "axes"):
            if self._row_index is not None and not value.index.equals(self._row_index):
                raise _AlignmentError("has series with different indexes. Align them in a DataFrame first.")
            self._row_index = value.index

    def _list_key_columns(self, axes: list[Axis]) -> list[str]:
        """Return the column names that mean "this column holds the labels of that variable"."""
        if any(axis.name is None for axis in axes):
            return []
        return [axis.name for axis in axes if axis.name is not None and axis.name not in (axes[-1].labels or ())]

    def _assign_axes(self, levels: list[Level], axes: list[Axis]) -> list[Axis]:
        """Return the axis that each level addresses."""
        named = [self._named_axes.get(level.name) if isinstance(level.name, str) else None for level in levels]
        remaining = list(axes)
        for axis in filter(None, named):
            if axis not in remaining:
                raise _AlignmentError(
                    f"can be read in two ways: by its name, an index addresses {axis.name!r}; by its position, it "
                    f"addresses {_format_axes(remaining[:1])}. Outer keys address the first axis: transpose it."
                )
            remaining.remove(axis)
        return [axis or remaining.pop(0) for axis in named]

    def _find_order(self, levels: list[Level], axes: list[Axis], length: int) -> tuple[Indices | None, list[int]]:
        """Return the permutation that sorts one dimension, None for the identity, and the sizes of its axes."""
        matches = [self._match_keys(level, axis) for level, axis in zip(levels, axes, strict=True)]
        if len(matches) == 1 and matches[0] is None:
            return None, [length]
        indices = [
            np.array(level.keys) if match is None else match for level, match in zip(levels, matches, strict=True)
        ]
        sizes = [len(axis.labels or set(index.tolist())) for axis, index in zip(axes, indices, strict=True)]
        combinations = list(zip(*(index.tolist() for index in indices), strict=True)) if levels else [()]
        offsets: dict[tuple[int, ...], int] = {}
        for offset, combination in enumerate(combinations):
            if offsets.setdefault(combination, offset) != offset:
                raise _AlignmentError(f"has the key {_format_key(combination, axes)} twice.")
        order = []
        for combination in np.ndindex(*sizes):
            if combination not in offsets:
                raise _AlignmentError(f"has no entry for {_format_key(combination, axes)}.")
            order.append(offsets[combination])
        if len(offsets) > prod(sizes):
            raise _AlignmentError(
                f"has {len(offsets)} entries, but its axes ({_format_axes(axes)}) need {prod(sizes)}."
            )
        return np.array(order, np.intp), sizes

    def _match_keys(self, level: Level, axis: Axis) -> Indices | None:
        """Return the state index of each key, or None if the level goes by position."""
        if level.keys is None or axis.name is None:
            return None
        try:
            keys = list(dict.fromkeys(level.keys))
        except TypeError:
            raise _AlignmentError(f"has a key for {axis.name!r} that is not hashable.") from None
        is_numbering = level.may_be_default and all(type(key) is int and key == index for index, key in enumerate(keys))
        is_default = is_numbering and level.name != axis.name
        if axis.labels is None:
            could_be_labels = len(keys) == len(level.keys) and all(isinstance(key, str | Integral) for key in keys)
            if is_default or (level.is_optional and not could_be_labels):
                return None
            axis.labels = tuple(keys)
        # An index is not a number in an interval.
        label_index = get_label_index(tuple(axis.labels) if is_numbering else axis.labels)
        try:
            states = {key: label_index.get_index(axis.name, key) for key in keys}
        except EvidenceError as cause:
            if is_numbering or level.is_optional:
                return None
            raise _AlignmentError(f"is labelled. {cause} {self._suggest_remedy(keys, axis)}") from None
        if level.is_optional and not len(level.keys) == len(set(states.values())) == len(axis.labels):
            return None
        if is_default and list(states.values()) != keys:
            raise _AlignmentError(
                f"can be read in two ways: its keys {format_list(keys)} could be positions, or labels of "
                f"{axis.name!r}: {format_list(axis.labels)}. Pass a list for positions, or a dict for labels."
            )
        return np.array([states[key] for key in level.keys], np.intp)

    def _suggest_remedy(self, keys: list[Any], axis: Axis) -> str:
        for other in self._named_axes.values():
            if (
                other.labels is not None
                and all(map(get_label_index(other.labels).find_matches, keys))
                and other is not axis
            ):
                return f"These keys fit {other.name!r}, but their position is that of {axis.name!r}: transpose it."
        return "To go by position, pass a list or an array."


def _unwrap_long_form(container: Container, axes: list[Axis]) -> Container:
    """Drop the column dimension of a frame whose row keys address every axis and which has one value column."""
    dimensions, values = container
    is_long_form = len(dimensions) == 2 and len(dimensions[0]) == len(axes) and axes[0].name is not None
    if is_long_form and np.shape(values)[1] == 1:
        return Container(dimensions[:1], np.asarray(values)[:, 0])
    return container


def _require_numbers(values: Any, source: Any) -> NDArray[np.float64]:
    if (array := to_float_array(values)) is None:
        raise _AlignmentError(f"must be a rectangular array of real numbers, not {source!r:.60}.")
    return array


def _format_axes(axes: Sequence[Axis]) -> str:
    return ", ".join("rows" if axis.name is None else repr(axis.name) for axis in axes)


def _format_key(combination: tuple[int, ...], axes: Sequence[Axis]) -> str:
    labels = [
        axis.labels[i] if axis.labels and i < len(axis.labels) else i for axis, i in zip(axes, combination, strict=True)
    ]
    return ", ".join(f"{axis.name}={label!r}" for axis, label in zip(axes, labels, strict=True))
