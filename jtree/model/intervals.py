"""States that stand for ranges of numbers. Stored pickles call `Intervals` with positional arguments."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite, isinf, nextafter
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np

from jtree.errors import ModelError
from jtree.model.numerals import format_numeral, parse_number
from jtree.native.interval_search import IntervalSearch
from jtree.support.validation import is_unordered

UNRESOLVED = -2  # the code of a number that is in no interval, or that a label may spell
_BRACKETS = re.compile(r"([(\[])([^,]{1,40}),([^,]{1,40})([)\]])")

type Range = tuple[float, float]


class Intervals(tuple[str | int, ...]):
    """The states of a variable that is a measured number. It is the tuple of their labels, and is immutable.

    Evidence on the variable may be a label or a number. A label that equals the number wins, and a number that is in no
    interval is an `EvidenceError`. It equals a tuple of the same labels, and `Intervals` that also have the same ranges
    and closed side.

    Args:
        bounds: Increasing numbers, one more than there are states, of which the outer two may be infinite. Or for each
            state a pair (low, high) or a `pandas.Interval`: these may have gaps and any order, and (x, x) is one value.
        labels: The label of each state. The default is like "0_to_18".
        closed: The side on which an interval holds its bound: "left" or "right". The default is the side of the pandas
            intervals, or else "left".
        inclusive: Whether the outermost bound on the open side belongs to its interval too.
        means, variances: Of the numbers within each state. The default is that of a uniform distribution.

    Raises:
        ModelError: The bounds do not increase, the intervals overlap, or another argument does not fit them.

    Example:
        >>> age = jtree.Intervals([0, 18, 65, float("inf")])
        >>> net = jtree.BayesianNetwork({"age": age}, tables={"age": [0.2, 0.6, 0.2]})
        >>> net.compile().query({"age": 42.5})["age"].to_dict()
        {'0_to_18': 0.0, '18_to_65': 1.0, '65_to_inf': 0.0}
    """

    _ranges: tuple[Range, ...]
    _closed: str
    _inclusive: bool
    _means: tuple[float, ...] | None
    _variances: tuple[float, ...] | None

    def __new__(
        cls,
        bounds: Iterable[Any],
        labels: Iterable[str | int] | None = None,
        closed: str | None = None,
        inclusive: bool = False,
        means: Iterable[float] | None = None,
        variances: Iterable[float] | None = None,
    ) -> Self:
        items = _list_items("bounds", bounds)
        ranges = _parse_ranges(items)
        self = super().__new__(cls, _resolve_labels(labels, ranges))
        closed = _resolve_closed_side(closed, items)
        outer_low, outer_high = max(ranges) if closed == "left" else min(ranges)
        is_bounded = outer_low < outer_high and isfinite(outer_high if closed == "left" else outer_low)
        vars(self).update(
            _ranges=ranges,
            _closed=closed,
            _inclusive=bool(inclusive) and is_bounded,
            _means=_parse_moments("means", means, len(ranges), -inf),
            _variances=_parse_moments("variances", variances, len(ranges), 0.0),
        )
        return self

    @property
    def ranges(self) -> tuple[Range, ...]:
        """The pair (low, high) of each state."""
        return self._ranges

    @property
    def bounds(self) -> tuple[float, ...] | None:
        """The bounds in order, or None unless each interval starts where the one before it ends."""
        if any(previous[1] != current[0] for previous, current in pairwise(self._ranges)):
            return None
        return self._ranges[0][0], *(high for _, high in self._ranges)

    @property
    def closed(self) -> str:
        """The side on which an interval holds its bound: "left" or "right"."""
        return self._closed

    @property
    def inclusive(self) -> bool:
        """Whether the outermost bound on the open side is finite and belongs to its interval."""
        return self._inclusive

    @property
    def means(self) -> tuple[float, ...] | None:
        """The mean within each state, if it was given."""
        return self._means

    @property
    def variances(self) -> tuple[float, ...] | None:
        """The variance within each state, if it was given."""
        return self._variances

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Intervals) and (self._ranges, self._closed) != (other._ranges, other._closed):
            return False
        return tuple.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Intervals are immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Intervals, (self._ranges, tuple(self), self._closed, self._inclusive, self._means, self._variances)

    def __repr__(self) -> str:
        is_flat = self.bounds is not None and all(low < high for low, high in self._ranges)
        arguments = [repr(list(self.bounds if is_flat and self.bounds else self._ranges))]
        if tuple(self) != _resolve_labels(None, self._ranges):
            arguments.append(f"labels={list(self)}")
        arguments += ["closed='right'"] * (self._closed == "right") + ["inclusive=True"] * self._inclusive
        return f"Intervals({', '.join(arguments)})"

    @cached_property
    def _range_search(self) -> IntervalSearch:
        return _build_search(self, ())

    @cached_property
    def _number_search(self) -> IntervalSearch:
        """Leaves the numbers that a label spells, in any precision, to the rule for labels. Native code reads it."""
        numbers = [to_float(number) for label in self if (number := parse_number(label)) is not None]
        with np.errstate(all="ignore"):
            rounded = [float(dtype(number)) for number in numbers for dtype in (np.float32, np.float16)]
        return _build_search(self, numbers + rounded)


def get_number_search(intervals: Intervals) -> IntervalSearch:
    """Return the search for many numbers. Where it gives UNRESOLVED, `LabelIndex` decides."""
    return intervals._number_search


def find_interval(intervals: Intervals, value: object) -> int | None:
    """Return the state that holds a number, or all of a range that pandas gives as an object or as text."""
    search = intervals._range_search
    if isinstance(value, Real):
        return state if (state := search.find_code(to_float(value))) >= 0 else None
    if (ends := find_range_ends(value)) is None or (state := search.find_code(ends[0])) < 0:
        return None
    return state if search.find_code(ends[1]) == state else None


def find_range_ends(value: Any) -> Range | None:
    """Return the least and the greatest number in a `pandas.Interval` or in text such as "(0, 18]", or None."""
    if is_pandas_interval(value) and isinstance(value.left, Real):
        low, high, has_low, has_high = float(value.left), float(value.right), value.closed_left, value.closed_right
    elif isinstance(value, str) and (match := _BRACKETS.fullmatch(value)):
        try:
            low, high, has_low, has_high = float(match[2]), float(match[3]), match[1] == "[", match[4] == "]"
        except ValueError:
            return None
    else:
        return None
    return (low if has_low else nextafter(low, inf), high if has_high else nextafter(high, -inf))


def is_pandas_interval(value: object) -> bool:
    return type(value).__name__ == "Interval" and hasattr(value, "closed_left")


def describe_ranges(intervals: Intervals) -> str:
    """Return the covered numbers in bracket notation, for a message."""
    ranges = sorted(intervals.ranges)
    opening = "[" if intervals.closed == "left" or intervals.inclusive or ranges[0][0] == ranges[0][1] else "("
    closing = "]" if intervals.closed == "right" or intervals.inclusive or ranges[-1][0] == ranges[-1][1] else ")"
    has_gaps = any(previous[1] < current[0] for previous, current in pairwise(ranges))
    span = f"{opening}{format_numeral(ranges[0][0])}, {format_numeral(ranges[-1][1])}{closing}"
    return f"parts of {span}" if has_gaps else span


def to_float(number: Any) -> float:
    """Convert a real number, of which a huge integer becomes infinite."""
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf


def _build_search(intervals: Intervals, unresolved_numbers: Sequence[float]) -> IntervalSearch:
    edges = np.unique([*np.ravel(intervals.ranges), *unresolved_numbers])
    codes = np.full(2 * len(edges) + 1, UNRESOLVED, np.int32)
    cells = (2 * np.searchsorted(edges, intervals.ranges) + 1).tolist()  # of each state's two bounds in `codes`
    is_left_closed = intervals.closed == "left"
    outer_bound = max(intervals.ranges)[1] if is_left_closed else min(intervals.ranges)[0]
    # A single value comes last, since it takes its number from the interval that is closed there.
    for state in sorted(range(len(cells)), key=lambda state: cells[state][0] == cells[state][1]):
        (low, high), (first, last) = intervals.ranges[state], cells[state]
        is_closed = low == high or (outer_bound in (low, high) and (intervals.inclusive or isinf(outer_bound)))
        codes[first + (not is_left_closed and not is_closed) : last + (not is_left_closed or is_closed)] = state
    codes[2 * np.searchsorted(edges, unresolved_numbers) + 1] = UNRESOLVED
    return IntervalSearch(edges, codes)


def _list_items(parameter: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or is_unordered(values) or not isinstance(values, Iterable):
        raise ModelError(f"The {parameter} of Intervals must be an ordered list, got {values!r:.60}.")
    return list(values)


def _parse_number(parameter: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool | np.timedelta64) or value != value:
        raise ModelError(f"The {parameter} of Intervals must be numbers, got {value!r:.60}.")
    return to_float(value) + 0.0


def _parse_ranges(items: list[Any]) -> tuple[Range, ...]:
    pairs: list[Any] = [(item.left, item.right) if is_pandas_interval(item) else item for item in items]
    is_flat = not all(isinstance(pair, list | tuple | np.ndarray) and len(pair) == 2 for pair in pairs)
    ranges = tuple(
        (_parse_number("bounds", low), _parse_number("bounds", high))
        for low, high in (pairwise(items) if is_flat else pairs)
    )
    if not ranges:
        raise ModelError(f"Intervals need at least two bounds, got {items!r:.60}.")
    for low, high in ranges:
        if low > high or (low == high and (is_flat or isinf(low))):
            raise ModelError(f"The bounds of Intervals must increase, but {high} follows {low}.")
    for previous, current in pairwise(sorted(ranges)):
        if previous[1] > current[0] or previous == current:
            raise ModelError(f"Intervals must not overlap, but {previous} and {current} do.")
    return ranges


def _resolve_labels(labels: Iterable[str | int] | None, ranges: tuple[Range, ...]) -> tuple[str | int, ...]:
    if labels is None:
        return tuple("_to_".join(map(format_numeral, dict.fromkeys(pair))) for pair in ranges)
    items = [label.item() if isinstance(label, np.generic) else label for label in _list_items("labels", labels)]
    if not {str, int}.issuperset(map(type, items)) or not len(items) == len(set(items)) == len(ranges):
        raise ModelError(f"{len(ranges)} intervals need as many distinct strings or integers, got {items!r:.80}.")
    return tuple(items)


def _resolve_closed_side(closed: str | None, items: list[Any]) -> str:
    sides = [*dict.fromkeys(item.closed for item in items if is_pandas_interval(item))]
    if closed is not None and closed not in sides:
        sides.append(closed)
    if sides not in ([], ["left"], ["right"]):
        raise ModelError(f"Intervals must all be closed on the 'left' or all on the 'right', got {sides!r:.60}.")
    return str(sides[0]) if sides else "left"


def _parse_moments(parameter: str, values: Any, state_count: int, minimum: float) -> tuple[float, ...] | None:
    if values is None:
        return None
    numbers = tuple(_parse_number(parameter, value) for value in _list_items(parameter, values))
    if len(numbers) != state_count or not all(isfinite(number) and number >= minimum for number in numbers):
        sign = " that are not negative" if not minimum else ""
        raise ModelError(
            f"The {parameter} of Intervals must be {state_count} finite numbers{sign}, got {numbers!r:.60}."
        )
    return numbers
