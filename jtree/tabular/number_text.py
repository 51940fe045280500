"""Parses numbers written with a decimal point or a decimal comma, one text at a time or an Arrow array at once."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.support.optional import import_optional

# The notation of a text is a set of these flags. Each flag for a comma is that for a point, shifted left by one.
DECIMAL_POINT, DECIMAL_COMMA = 1, 2
GROUPING_POINT, GROUPING_COMMA = 4, 8
AMBIGUOUS_POINT, AMBIGUOUS_COMMA = 16, 32  # as in `1.234`, which is parsed as if the mark were decimal

_UNICODE_MINUS = "\u2212"
_UNGROUPED = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}([.,' \u2019\u00a0\u2009\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)([.,])[0-9]*)?"
)
_INFINITY = re.compile(r"([+\u2212-]?)(?:inf|infinity|\u221e|1\.#inf)", re.IGNORECASE)
_DECIMAL_FLAGS = {".": DECIMAL_POINT, ",": DECIMAL_COMMA}
_GROUPING_FLAGS = {".": GROUPING_POINT, ",": GROUPING_COMMA}
_PROBE_LENGTH = 64


def parse_number_text(text: str) -> tuple[float, int] | None:
    """Return the number that `text` spells and its notation, or None. `text` has no padding."""
    text = text.replace(_UNICODE_MINUS, "-")
    if _UNGROUPED.fullmatch(text):
        has_comma = "," in text
        flag = AMBIGUOUS_POINT if _AMBIGUOUS.fullmatch(text) else DECIMAL_POINT
        return float(text.replace(",", ".")), flag << has_comma if has_comma or "." in text else 0
    if match := _GROUPED.fullmatch(text):
        notation = _GROUPING_FLAGS.get(match[1], 0) | _DECIMAL_FLAGS.get(match[2], 0)
        return float(text.replace(match[1], "").replace(",", ".")), notation
    return None


def parse_any_number_text(text: str) -> tuple[float, int] | None:
    """Like `parse_number_text`, with the spellings of infinity too."""
    if match := _INFINITY.fullmatch(text):
        return float("inf" if match[1] in "+" else "-inf"), 0
    return parse_number_text(text)


def parse_arrow_texts(cells: Any, numbers: NDArray[np.float64], notations: NDArray[np.uint8]) -> NDArray[np.bool]:
    """Parse the finite numbers without thousands separators, and return the mask of the other non-empty cells."""
    compute = import_optional("pyarrow.compute", "frames")
    lengths = _compute_lengths(cells)
    is_filled = lengths > 0
    texts = cells if is_filled.all() else compute.if_else(is_filled, cells, None)
    has_comma: NDArray[np.bool] | bool = False
    if (parsed := _cast_to_float(texts)) is None:
        texts = compute.replace_substring(compute.utf8_trim_whitespace(cells), _UNICODE_MINUS, "-")
        texts = compute.if_else(_match_texts(texts, _UNGROUPED), texts, None)
        has_comma = _find_mark(texts, ",") >= 0
        texts = compute.replace_substring(texts, ",", ".")
        lengths = _compute_lengths(texts)
        parsed = texts.cast("float64")
    numbers[:] = parsed.to_numpy(zero_copy_only=False)
    offsets = _find_mark(texts, ".")
    notations[:] = offsets >= 0
    rows = np.flatnonzero((offsets > 0) & (lengths - offsets == len(".000")))
    if len(rows):
        notations[rows[_match_texts(texts.take(rows), _AMBIGUOUS)]] = AMBIGUOUS_POINT
    notations <<= has_comma
    return np.asarray(is_filled & ~np.isfinite(numbers))


def _cast_to_float(texts: Any) -> Any:
    """Return None unless Arrow parses every text."""
    with suppress(ValueError):
        if len(texts) > _PROBE_LENGTH:  # a cast builds a message for each invalid text, which is slow
            texts[:_PROBE_LENGTH].cast("float64")
        return texts.cast("float64")
    return None


def _compute_lengths(texts: Any) -> NDArray[Any]:
    return _convert_to_numpy(import_optional("pyarrow.compute", "frames").binary_length(texts), 0)


def _find_mark(texts: Any, mark: str) -> NDArray[Any]:
    return _convert_to_numpy(import_optional("pyarrow.compute", "frames").find_substring(texts, mark), -1)


def _match_texts(texts: Any, pattern: re.Pattern[str]) -> NDArray[np.bool]:
    compute = import_optional("pyarrow.compute", "frames")
    return _convert_to_numpy(compute.match_substring_regex(texts, f"^{pattern.pattern}$"), False)


def _convert_to_numpy(array: Any, null_value: object) -> NDArray[Any]:
    return np.asarray((array.fill_null(null_value) if array.null_count else array).to_numpy(zero_copy_only=False))
