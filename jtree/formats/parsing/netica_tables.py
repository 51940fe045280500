"""Conversion of Netica's `probs` and `functable` fields to tables."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.normalization import FloatArray
from jtree.model.weights import ROW_TOLERANCE

_UNDEFINED = ("@undef", "*")
_PLACEHOLDERS = ("@imposs", *_UNDEFINED)  # a row of these is uniform: it never occurs, or was left empty
_NO_STATE = -1


def build_probability_table(numbers: FloatArray, first_row_length: int, family: Family) -> FloatArray:
    """Return the table for `probs`, whose first innermost list has `first_row_length` numbers."""
    short_width = family.width - 1  # early files omit the last number of each row
    has_short_rows = len(numbers) == family.row_count * short_width and (
        first_row_length == short_width or not _are_normalized_rows(numbers, family.width)
    )
    if not has_short_rows:
        return family.reshape_row_major(numbers)
    rows = numbers.reshape(family.row_count, short_width)
    with np.errstate(all="ignore"):
        return np.column_stack([rows, np.maximum(1 - rows.sum(axis=1), 0)])


def expand_probability_entries(entries: Sequence[str], family: Family) -> FloatArray:
    """Return the numbers of `probs`. `#k` is a row with probability 1 for state k, and `@imposs` among numbers is 0."""
    numbers: list[float] = []
    placeholders: dict[int, str] = {}
    for entry in entries:
        if len(numbers) >= family.row_count * family.width:
            raise family.build_error(f"has more than the {len(numbers):,} numbers needed")
        if (state := _parse_state_index(entry, family)) is not None:
            numbers += [0.0] * state + [1.0] + [0.0] * (family.width - state - 1)
        elif entry in _PLACEHOLDERS:
            placeholders[len(numbers)] = entry
            numbers.append(0.0)
        else:
            numbers.append(_parse_number(entry, family))
    if not placeholders or len(numbers) % family.row_count:  # build_probability_table reports a wrong count
        return np.array(numbers)
    rows = np.reshape(numbers, (family.row_count, -1))
    row_length = rows.shape[1]
    is_uniform = np.bincount(np.array(list(placeholders)) // row_length, minlength=family.row_count) == row_length
    for offset, entry in placeholders.items():
        row = offset // row_length
        if entry in _UNDEFINED and not is_uniform[row]:
            cause = f"has the undefined entry {entry!r} among numbers"
            raise ParseError(f"{family.describe_row(row)} {cause}.", family.line)
    rows[is_uniform] = 1 / family.width
    return rows.ravel()


def build_function_table(
    entries: Sequence[str], levels: Sequence[str], is_continuous: bool, family: Family
) -> FloatArray:
    """Return the table for `functable`, which gives each row a label, a state index, or a value among `levels`."""
    values = [_parse_number(level, family) for level in levels]
    states_by_value = {value: state for state, value in enumerate(values)}
    labels = family.states[family.child]
    states_by_interval = range(family.width)
    if is_continuous and values[0] > values[-1]:
        values.reverse()
        states_by_interval = states_by_interval[::-1]

    def resolve_state(entry: str) -> int:
        if entry in _PLACEHOLDERS and entry not in labels:
            return _NO_STATE
        if (state := _parse_state_index(entry, family)) is not None:
            return state
        if entry in labels or not values:
            return family.get_state_index(family.child, entry)
        value = _parse_number(entry, family)
        if is_continuous and values[0] <= value <= values[-1]:
            low, high = bisect_left(values, value), bisect_right(values, value)
            is_point = high - low > 1  # a repeated level is an interval of one value
            return states_by_interval[low if is_point else min(high, family.width) - 1]
        if value not in states_by_value:
            raise family.build_error(f"has the value {entry}, which matches no level")
        return states_by_value[value]

    states_by_entry = {entry: resolve_state(entry) for entry in dict.fromkeys(entries)}
    outcomes = [states_by_entry[entry] for entry in entries]
    table = family.build_deterministic_table(outcomes)
    table[np.array(outcomes) == _NO_STATE] = 1 / family.width
    return table


def _are_normalized_rows(numbers: FloatArray, width: int) -> bool:
    """Return whether `numbers` could also be a table with full rows, some of which are missing."""
    if len(numbers) % width:
        return False
    with np.errstate(all="ignore"):
        return bool((abs(numbers.reshape(-1, width).sum(axis=1) - 1) <= ROW_TOLERANCE).all())


def _parse_state_index(entry: str, family: Family) -> int | None:
    """Return k if `entry` is `#k` and the child has that state."""
    return int(entry[1:]) if re.fullmatch(r"#[0-9]{1,9}", entry) and int(entry[1:]) < family.width else None


def _parse_number(entry: str, family: Family) -> float:
    try:
        return float(entry)
    except ValueError:
        raise family.build_error(f"has the entry {format_excerpt(entry)}, which is not a number") from None
