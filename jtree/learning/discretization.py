"""The states of a variable, from the values in its column."""

import re
from collections import Counter
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.intervals import Intervals, is_pandas_interval
from jtree.model.labels import Label
from jtree.model.numerals import parse_number
from jtree.support.messages import format_list
from jtree.tabular.number_cells import NumberCellDecoder
from jtree.tabular.number_sources import replace_markers
from jtree.tabular.options import ReadOptions
from jtree.tabular.profiles import MAX_SKETCH_SIZE, Profile, profile_numbers

MIN_IDENTIFIER_COUNT = 10  # of values that are all distinct
MAX_SPARSE_STATES = 20  # more labels than this need two cells each, on average
MAX_STRAY_TEXTS = 3  # among numbers, where they are probably markers of a missing value
MIN_EXPECTED_REPEATS = 14  # integers drawn at random would have none with a probability below 1e-6
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|key|index))$|[a-z](Id|ID)$|^(?i:id[\W_]|row$|Unnamed: )")


def infer_states(
    name: str, profile: Profile, bin_count: int, is_target: bool, options: ReadOptions
) -> tuple[Label, ...]:
    """Return the column's own values as labels, or `Intervals` at its quantiles."""
    if profile.categories:
        _reject_sparse_labels(name, len(profile.others), profile.others.total())
        markers = options.list_missing_markers()
        return _convert_values(name, [value for value in profile.categories if str(value) not in markers])
    profile = _parse_numerals(name, _drop_markers(profile, options), inf if is_target else bin_count, options)
    numbers = profile.numbers
    has_infinity = bool(np.isinf(numbers).any())
    if profile.others or ((is_target or len(numbers) <= bin_count) and not has_infinity):
        count = profile.number_count + profile.others.total()
        if profile.others or len(numbers) > bin_count:
            _reject_sparse_labels(name, len(numbers) + len(profile.others), count)
        others = sorted(profile.others, key=_build_sort_key)
        return _convert_values(name, [*numbers, *others])
    if _is_identifier(name, profile):
        raise _build_identifier_error(name, f"its {profile.number_count:,} integers are all distinct")
    is_used = (profile.weights > 0) | (not profile.weights.any())
    return compute_quantile_intervals(numbers[is_used].astype(np.float64), profile.weights[is_used], bin_count)


def compute_quantile_intervals(numbers: NDArray[np.float64], weights: NDArray[np.float64], bin_count: int) -> Intervals:
    """Return at most `bin_count` bins of about equal weight. Equal numbers stay in one bin."""
    cumulative, starts = np.cumsum(weights), [0]
    for remaining_count in range(min(bin_count, len(numbers)), 1, -1):
        if starts[-1] == len(numbers) - 1:
            break
        used_weight = cumulative[starts[-1] - 1] if starts[-1] else 0.0
        goal = used_weight + (cumulative[-1] - used_weight) / remaining_count
        last = min(int(np.searchsorted(cumulative, goal)), len(numbers) - 1)
        last -= bool(last and goal - cumulative[last - 1] < cumulative[last] - goal)
        starts.append(min(max(last, starts[-1]) + 1, len(numbers) - 1))
    cuts = [_find_short_number(float(numbers[start - 1]), float(numbers[start])) for start in starts[1:]]
    bounds = [-inf, *(cut for cut in dict.fromkeys(cuts) if abs(cut) < inf), inf]
    with np.errstate(all="ignore"):
        totals = np.add.reduceat(weights, starts)
        means = np.add.reduceat(weights * numbers, starts) / totals
        means = np.clip(means, numbers[starts], numbers[np.array([*starts[1:], len(numbers)]) - 1])  # against rounding
        deviations = numbers - np.repeat(means, np.diff([*starts, len(numbers)]))
        variances = np.add.reduceat(weights * deviations**2, starts) / totals
    if len(bounds) != len(starts) + 1 or not np.isfinite(variances).all():
        return Intervals(bounds)
    return Intervals(bounds, means=means, variances=variances)


def _find_short_number(low: float, high: float) -> float:
    """Return a number with few digits, above `low` and at most `high`."""
    middle = low / 2 + high / 2 if high < inf else low + abs(low) + 1
    candidates = (float(f"{middle:.{digit_count}g}") for digit_count in range(1, 18))
    is_integer = low.is_integer() and high.is_integer()
    return next((cut for cut in candidates if low < cut <= high and (cut.is_integer() or not is_integer)), high)


def _drop_markers(profile: Profile, options: ReadOptions) -> Profile:
    numbers, markers = profile.numbers.astype(np.float64), {"", *options.list_missing_markers()}
    replace_markers(numbers, NumberCellDecoder(options).marker_numbers, profile.numbers.dtype)
    is_kept = ~np.isnan(numbers)
    others = {
        value: count
        for value, count in profile.others.items()
        if not isinstance(value, str) or value.strip() not in markers
    }
    return replace(profile, numbers=profile.numbers[is_kept], weights=profile.weights[is_kept], others=Counter(others))


def _parse_numerals(name: str, profile: Profile, bin_count: float, options: ReadOptions) -> Profile:
    """Turn text into numbers where it holds measurements. Text that only spells integers, such as codes, stays text."""
    numerals = {
        value: number
        for value in profile.others
        if isinstance(value, str) and (number := parse_number(value.strip())) is not None
    }
    if not profile.others or len(numerals) + len(profile.numbers) <= bin_count:
        return profile
    texts = [value for value in profile.others if value not in numerals]
    is_measured = bool(profile.numbers.size) or any(isinstance(number, float) for number in numerals.values())
    is_punctuation = not any(map(str.isalnum, "".join(map(str, texts))))
    if 0 < len(texts) <= MAX_STRAY_TEXTS and (is_measured or is_punctuation or len(numerals) > MAX_SPARSE_STATES):
        raise EvidenceError(
            f"Column {name!r} has numbers, but also {format_list(texts)}. If that marks a missing value, pass it as "
            "missing= (--missing). Otherwise give the column's states in states=."
        )
    if texts or not (is_measured or options.list_missing_markers()):
        return profile
    weights = np.array([profile.others[text] for text in numerals], np.float64)
    parsed = profile_numbers(np.array(list(map(float, map(str.strip, numerals)))), weights)
    return replace(profile, others=Counter()) + replace(
        parsed, number_count=int(weights.sum()), has_repeated_number=bool(weights.max() > 1)
    )


def _is_identifier(name: str, profile: Profile) -> bool:
    """Test for distinct integers that have the name of an identifier, or are too dense to be distinct by chance."""
    numbers = profile.numbers
    if profile.has_repeated_number or profile.weights.sum() >= 2 * profile.number_count:
        return False
    if _IDENTIFIER_NAME.search(name):
        return bool(np.isfinite(numbers).all() and (numbers % 1 == 0).all())
    span = float(numbers[-1]) - float(numbers[0]) + 1
    return numbers.dtype.kind in "iu" and profile.number_count**2 / (2 * span) > MIN_EXPECTED_REPEATS


def _reject_sparse_labels(name: str, label_count: int, cell_count: int) -> None:
    is_unique = label_count == cell_count >= MIN_IDENTIFIER_COUNT
    if is_unique or label_count > max(MAX_SPARSE_STATES, cell_count / 2) or label_count >= MAX_SKETCH_SIZE:
        raise _build_identifier_error(name, f"it has {label_count:,} distinct values in {cell_count:,} cells")


def _build_identifier_error(name: str, cause: str) -> EvidenceError:
    return EvidenceError(
        f"Column {name!r} looks like an identifier, or is continuous where labels are needed: {cause}. Drop it, select "
        "the other columns with columns= (--column), or give its states in states=."
    )


def _build_sort_key(value: Any) -> tuple[Any, ...]:
    return (0, value) if is_pandas_interval(value) else (1, str(value))


def _convert_values(name: str, values: list[Any]) -> tuple[Label, ...]:
    if not values:
        raise EvidenceError(
            f"Column {name!r} has no value, so its states are unknown. Drop it, or give them in states=."
        )
    if all(map(is_pandas_interval, values)):
        return Intervals(values)
    return tuple(dict.fromkeys(_convert_value(name, value) for value in values))


def _convert_value(name: str, value: Any) -> Label:
    """Return a label that `value` matches."""
    if isinstance(value, str | bool | np.bool):
        return str.__str__(value) if isinstance(value, str) else str(value)
    if isinstance(value, int | float | np.integer | np.floating) and abs(float(value)) < inf:
        return int(value) if value == int(value) else str(value)
    raise EvidenceError(
        f"Column {name!r} has the value {value!r:.60}, which is not text, a finite number or a boolean."
    )
