"""Matching values to the labels of one variable, in constant time per value."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from jtree.errors import EvidenceError
from jtree.model.intervals import Intervals, describe_ranges, find_interval, find_range_ends, is_pandas_interval
from jtree.model.numerals import parse_number
from jtree.support.messages import format_list, format_suggestion

type Label = str | int

MAX_SCANNED_LABELS = 16  # scanning a tuple of this length is faster than fetching its index
_GROUPED_INTEGER = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'\u2019\s])[0-9]{3}(\1[0-9]{3}){0,20}")
_LOW_PRECISION_TYPES = (np.float32, np.float16)


class LabelIndex:
    """Hash tables from values to label indices. Each table is built on first use."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = tuple(labels)
        self.intervals = labels if isinstance(labels, Intervals) else None
        self._by_rounded_number: dict[type, dict[float, list[int]]] = {}

    def find_matches(self, value: Any) -> list[int]:
        """Return the indices of the labels that `value` could stand for, or else of the interval that holds it."""
        matches = self.find_labels(value)
        if matches or self.intervals is None or isinstance(value, bool | np.bool | np.timedelta64):
            return matches
        state = find_interval(self.intervals, _convert_to_number(value))
        return [] if state is None else [state]

    def find_labels(self, value: Any) -> list[int]:
        """Return the indices of the labels that `value` could stand for.

        A label equal to `value` wins. Otherwise, since table readers convert `TRUE` and `1` to booleans and numbers
        and files convert every label to text, a boolean or a number matches the labels that spell it, and text matches
        the integer that it spells. A float32 or float16 matches the labels that round to it.
        """
        if isinstance(value, np.float32 | np.float16):
            return self._find_rounded(float(value), type(value))
        if isinstance(value, np.floating) or type(value).__name__ == "Decimal":
            value = float(value)
        elif isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bool):
            return sorted(self.find_number(value) + self._by_boolean[value])
        if isinstance(value, str | int) and (index := self.by_label.get(value)) is not None:
            return [index]
        if isinstance(value, str):
            matches = [index for index in self.find_number(parse_number(value)) if type(self.labels[index]) is int]
            return matches and matches + self.find_number(parse_grouped_integer(value))
        if isinstance(value, Real):
            return self.find_number(value)
        return self.find_labels(str(value)) if is_pandas_interval(value) else []

    def get_index(self, name: str, value: object) -> int:
        """Return the index of the one label that matches `value`. `name` is the variable's, for the error message."""
        matches = self.find_matches(value)
        if len(matches) != 1:
            raise self.build_match_error(name, value, matches)
        return matches[0]

    def find_number(self, number: Any) -> list[int]:
        """Return the indices of the labels that are or spell `number`, which may be None."""
        if number in self._by_number:
            return list(self._by_number[number])
        # `tolist` and `to_dict` widen a float32 0.1 to 0.10000000149011612: over 9 digits, yet exact as a float32.
        if isinstance(number, float) and number % 1 > 0 and float(f"{number:.9g}") != number:
            for dtype in _LOW_PRECISION_TYPES:
                if matches := self._find_rounded(number, dtype):
                    return matches
        return []

    def build_match_error(self, name: str, value: object, matches: list[int]) -> EvidenceError:
        """Return the error for a `value` of variable `name` that matches no label, or several."""
        if isinstance(value, np.generic):
            value = float(str(value)) if isinstance(value, np.floating) else value.item()
        if matches:
            candidates = format_list([self.labels[index] for index in matches])
            return EvidenceError(f"{value!r} is ambiguous for {name!r}: it fits {candidates}.")
        if self.intervals is not None and isinstance(_convert_to_number(value), Real) and not isinstance(value, bool):
            return EvidenceError(
                f"The number {value!s:.60} is outside the intervals of {name!r}, which cover "
                f"{describe_ranges(self.intervals)}."
            )
        if self.intervals is not None and find_range_ends(value):
            return EvidenceError(
                f"The range {value} is not within one interval of {name!r}: {format_list(self.labels, 30)}, closed on "
                f"the {self.intervals.closed}. Pass the numbers, or cut them at those bounds with "
                f"right={self.intervals.closed == 'right'}."
            )
        return EvidenceError(
            f"Unknown label {value!r} for {name!r}.{format_suggestion(value, self.labels)} "
            f"Its labels are {format_list(self.labels, 30)}."
        )

    @cached_property
    def by_label(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def _by_number(self) -> dict[float, list[int]]:
        table: dict[float, list[int]] = {}
        for index, label in enumerate(self.labels):
            if (number := parse_number(label)) is not None:
                table.setdefault(number, []).append(index)
        return table

    @cached_property
    def _by_boolean(self) -> list[list[int]]:
        words = [isinstance(label, str) and label.lower() for label in self.labels]
        return [[index for index, word in enumerate(words) if word == boolean] for boolean in ("false", "true")]

    def _find_rounded(self, number: float, dtype: type[np.floating[Any]]) -> list[int]:
        if dtype not in self._by_rounded_number:
            table: dict[float, list[int]] = {}
            max_value = float(np.finfo(dtype).max)
            with np.errstate(under="ignore"):
                for exact, indices in self._by_number.items():
                    if abs(exact) <= max_value:
                        table.setdefault(float(dtype(float(exact))), []).extend(indices)
            self._by_rounded_number[dtype] = table
        return sorted(self._by_rounded_number[dtype].get(number, ()))


def _convert_to_number(value: Any) -> Any:
    """Return the number that text or a Decimal stands for, or else `value`."""
    if isinstance(value, str):
        return value if (number := parse_number(value)) is None else number
    return float(value) if type(value).__name__ == "Decimal" else value


def get_label_index(labels: tuple[Label, ...]) -> LabelIndex:
    """Return the shared index of `labels`, from a cache of the most recently used tuples."""
    return _get_cached_index(id(labels), labels)


@lru_cache(maxsize=256)
def _get_cached_index(identity: int, labels: tuple[Label, ...]) -> LabelIndex:
    """A tuple caches its hash, and `identity` in the key avoids comparing equal tuples item by item."""
    return LabelIndex(labels)


def get_state_index(name: str, labels: tuple[Label, ...], value: object) -> int:
    """Return the index of the one label of variable `name` that matches `value`."""
    return get_label_index(labels).get_index(name, value)


@lru_cache(maxsize=64)
def get_default_labels(state_count: int) -> tuple[int, ...]:
    """Return the labels 0, 1, ... as a shared tuple, so that its index is built once."""
    return tuple(range(state_count))


def find_exact_label(labels: tuple[Label, ...], text: str) -> int | None:
    """Return the index of the label equal to `text`, or None. This is the fast path for the most common value."""
    if len(labels) > MAX_SCANNED_LABELS:
        return get_label_index(labels).by_label.get(text)
    return labels.index(text) if text in labels else None


def parse_grouped_integer(text: str) -> int | None:
    """Return the integer that `text` spells with thousands separators, as in `1.000` or `1 000 000`, or None."""
    match = _GROUPED_INTEGER.fullmatch(text)
    return None if match is None else int(text.replace(match[1], ""))
