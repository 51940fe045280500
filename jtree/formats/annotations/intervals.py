"""`Intervals` in files: a format's own list of levels, and a property for what that list cannot say."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import batched, chain, pairwise
from math import isfinite

from jtree.formats.parsing.labels import generate_labels
from jtree.model.intervals import Intervals
from jtree.model.numerals import format_numeral

INTERVALS_KEY = "jtree_intervals"


def build_intervals(labels: tuple[str, ...], level_texts: Sequence[str], description: str) -> Intervals | None:
    """Return the states of a variable as intervals, or None if the file gives no valid ones.

    `level_texts` has their bounds, in either direction, or one value for each. `description` is the property.
    """
    if not level_texts and not description:
        return None
    with suppress(ValueError):
        fields = {words[0]: words[1:] for field in description.split("|") if (words := field.split())}
        ranges = _pair_levels(labels, level_texts) or list(
            batched(map(float, fields.get("ranges", ())), 2, strict=True)
        )
        # Netica and Hugin include the highest bound. A description always states the closed side.
        is_inclusive = "inclusive" in fields or not fields
        means, variances = (
            list(map(float, fields[key])) if len(fields.get(key, ())) == len(labels) else None
            for key in ("means", "variances")
        )
        return Intervals(ranges, labels, "right" if "right" in fields else "left", is_inclusive, means, variances)
    return None


def describe_intervals(labels: tuple[str | int, ...], has_levels: bool) -> dict[str, str]:
    """Return the property for these states, if they need one. With `has_levels`, the file lists the bounds itself."""
    if not isinstance(labels, Intervals):
        return {}
    low, high = max(labels.ranges)
    has_default_end = labels.inclusive or low == high or not isfinite(high)
    if has_levels and labels.closed == "left" and has_default_end and not labels.means and not labels.variances:
        return {}
    numbers = {"means": labels.means, "variances": labels.variances}
    if not has_levels:
        numbers = {"ranges": tuple(chain.from_iterable(labels.ranges))} | numbers
    fields = [labels.closed, *["inclusive"] * labels.inclusive]
    fields += [f"{key} {join_numerals(values)}" for key, values in numbers.items() if values]
    return {INTERVALS_KEY: " | ".join(fields)}


def get_bounds(labels: tuple[str | int, ...]) -> tuple[float, ...] | None:
    return labels.bounds if isinstance(labels, Intervals) else None


def has_default_labels(labels: tuple[str | int, ...]) -> bool:
    """Return whether a reader would derive these labels from the bounds."""
    return tuple(generate_labels(join_numerals(get_bounds(labels) or ()).split(), len(labels))) == labels


def join_numerals(numbers: Iterable[float]) -> str:
    return " ".join(map(format_numeral, numbers))


def _pair_levels(labels: tuple[str, ...], level_texts: Sequence[str]) -> list[tuple[float, ...]]:
    levels = list(map(float, level_texts))
    if len(levels) == len(labels) + 1:
        return [tuple(sorted(pair)) for pair in pairwise(levels)]
    with suppress(ValueError):
        if list(map(float, labels)) == levels:  # such labels are numbers already
            return []
    return [(level, level) for level in levels]
