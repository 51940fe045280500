"""Decodes one cell of a file, a frame or an array to a state index or MISSING."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from numbers import Real
from typing import Any

from jtree.errors import EvidenceError
from jtree.model.labels import Label, LabelIndex, find_exact_label, get_label_index, parse_grouped_integer
from jtree.model.numerals import parse_number
from jtree.model.variables import MISSING, is_missing
from jtree.tabular.names import NameIndex, strip_cell
from jtree.tabular.number_notation import describe_ambiguous_number
from jtree.tabular.number_text import AMBIGUOUS_COMMA, parse_any_number_text
from jtree.tabular.options import ReadOptions

type CellDecoder = Callable[[str, tuple[Label, ...], Any], int]  # (variable name, labels, cell) to a state index

# The text that `pandas.read_csv` converts to NaN by default. It includes the markers of R and of Excel.
PANDAS_MISSING_MARKERS = frozenset(
    {"", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "None", "NULL", "null"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
MISSING_MARKERS = PANDAS_MISSING_MARKERS | {"*", "#NULL!", "\\N"}  # Netica and Hugin, SPSS, SQL dumps
_CASELESS_MARKERS = frozenset({"na", "n/a", "nan"})  # not "none" or "null", which are words and may be mistyped labels
_PUNCTUATION = re.compile(r"[\W_]+")
_BOOLEANS = {"true": True, "false": False}
_WHOLE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},000")
_DECIMAL_SEPARATOR = re.compile(r"[^0-9+-]")


def build_cell_decoder(options: ReadOptions) -> CellDecoder:
    """Return the decoder for `options.codes`, `on_unknown` and `missing`. It is stateful: use it for one table."""
    return _CodeDecoder(options).decode if options.codes else _LabelDecoder(options).decode


class MarkerDecoder:
    """Recognizes the markers of a missing value."""

    def __init__(self, options: ReadOptions) -> None:
        self._user_markers = options.list_missing_markers()

    @cached_property
    def _user_marker_index(self) -> NameIndex:
        return NameIndex(self._user_markers)

    def _is_user_marker(self, value: object) -> bool:
        """Return whether `value` is in `missing`. The marker `"-999"` also matches the number that a frame holds."""
        if not self._user_markers or isinstance(value, bool):
            return False
        index = get_label_index(self._user_markers)
        if isinstance(value, str):
            return bool(self._user_marker_index.find_matches(value) or index.find_number(parse_number(value)))
        return bool(index.find_matches(value))

    def _is_marker(self, value: object) -> bool:
        is_default = isinstance(value, str) and (value in MISSING_MARKERS or value.lower() in _CASELESS_MARKERS)
        return is_default or self._is_user_marker(value)


class _CodeDecoder(MarkerDecoder):
    """Cells are state indices, as numbers or as text."""

    def decode(self, name: str, labels: tuple[Label, ...], value: Any) -> int:
        if is_missing(value):
            return MISSING
        code = value
        if isinstance(value, str):
            text = strip_cell(value)
            if self._is_user_marker(text) or (self._is_marker(text) and find_exact_label(labels, text) is None):
                return MISSING
            code = parse_number(text)
            grouped = parse_grouped_integer(text)
            if code is not None and grouped is not None and 0 <= grouped < len(labels):
                raise EvidenceError(f"{text!r} is ambiguous: it could be the code {code:g} or {grouped}.")
        elif self._is_user_marker(value):
            return MISSING
        if not isinstance(code, Real) or isinstance(code, bool):
            raise EvidenceError(
                f"{value!r} is not a code. With codes=True (--codes) a cell is a state index; omit that for labels."
            )
        if code < MISSING or not code < len(labels) or code % 1:
            raise EvidenceError(
                f'the code {value} is out of range. Its codes are 0 to {len(labels) - 1}, and -1 for "not observed".'
            )
        return int(float(code))


class _TextIndex:
    """Hash tables from the spellings of one variable's labels to their indices."""

    def __init__(self, labels: tuple[Label, ...]) -> None:
        self.label_index = get_label_index(labels)
        self._spellings = NameIndex(map(str, labels))

    def find_matches(self, cell: str, text: str) -> list[int]:
        """Return the indices of the labels that `cell` could stand for. `text` is `cell` without padding."""
        return self._spellings.find_matches(cell) or self._find_typed_matches(text)

    def find_similar_label(self, marker: str) -> Label | None:
        """Return a label that differs from `marker` only in letter case and punctuation, as `N_A` does from `n/a`."""
        return self._by_letters.get(_extract_letters(marker) or marker)

    def _find_typed_matches(self, text: str) -> list[int]:
        """Return the indices of the labels that `text` spells as a boolean or as a number, in any locale's notation."""
        if (boolean := _BOOLEANS.get(text.lower())) is not None:
            return self.label_index.find_matches(boolean)
        grouped_matches = self.label_index.find_number(parse_grouped_integer(text))
        # `1,000` and `1 000` never select the label 1, but they are ambiguous where 1000 is a label too.
        if not grouped_matches and _WHOLE_THOUSANDS.fullmatch(text):
            return []
        decimal = _DECIMAL_SEPARATOR.sub(".", text) if grouped_matches else text.replace(",", ".")
        return sorted(self.label_index.find_labels(parse_number(decimal)) + grouped_matches)

    @cached_property
    def _by_letters(self) -> dict[str, Label]:
        return {_extract_letters(label): label for label in self.label_index.labels if isinstance(label, str)}


class _LabelDecoder(MarkerDecoder):
    """Cells are labels. A marker means a missing value unless it is a label of the variable."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._unknown_is_missing = options.on_unknown == "missing"
        self._text_indexes: dict[str, _TextIndex] = {}
        # `None` is the label `none` in a column of capitalized labels, but may be Python's among lowercase ones.
        self._lowercase_columns: set[str] = set()
        self._capitalized_none_columns: set[str] = set()

    def decode(self, name: str, labels: tuple[Label, ...], value: Any) -> int:
        if not isinstance(value, str):
            if is_missing(value):
                return MISSING
            index = get_label_index(labels)
            is_marker = index.intervals is not None and self._is_user_marker(value) and not index.find_labels(value)
            return MISSING if is_marker else self._select_match(name, index, value, index.find_matches(value))
        code = find_exact_label(labels, value)
        if code is None:
            code = self._decode_text(name, labels, value)
        if code != MISSING and value.islower():
            self._lowercase_columns.add(name)
        if name in self._capitalized_none_columns and name in self._lowercase_columns:
            raise _build_marker_error(name, "None", "none")
        return code

    def _decode_text(self, name: str, labels: tuple[Label, ...], cell: str) -> int:
        text = strip_cell(cell)
        if not text:
            return MISSING
        if name not in self._text_indexes:
            self._text_indexes[name] = _TextIndex(labels)
        index = self._text_indexes[name]
        matches = index.find_matches(cell, text)
        is_exact = any(str(labels[match]).strip() == text for match in matches)
        if not is_exact:
            if text in self._user_markers and not index.label_index.find_labels(text):
                return MISSING
            if text in MISSING_MARKERS or (not matches and self._is_marker(text)):
                self._reject_ambiguous_marker(name, text, index.find_similar_label(text))
        if not matches and index.label_index.intervals is not None and not self._is_marker(text):
            value = _parse_interval_cell(text)
            return self._select_match(name, index.label_index, value, index.label_index.find_matches(value))
        return self._select_match(name, index.label_index, text, matches)

    def _reject_ambiguous_marker(self, name: str, marker: str, similar_label: Label | None) -> None:
        if (marker, similar_label) == ("None", "none"):
            self._capitalized_none_columns.add(name)  # `decode` raises once the column has a lowercase label
        elif similar_label is not None and not self._is_user_marker(marker):
            raise _build_marker_error(name, marker, similar_label)

    def _select_match(self, name: str, index: LabelIndex, value: object, matches: list[int]) -> int:
        if len(matches) == 1:
            return matches[0]
        # An ambiguous value, or a set of labels, is an error even with on_unknown="missing".
        is_unknown = not matches and (isinstance(value, str) or not isinstance(value, Collection))
        if is_unknown and (self._unknown_is_missing or self._is_marker(value)):
            return MISSING
        error = index.build_match_error(name, value, matches)
        if is_unknown and isinstance(value, str):
            raise EvidenceError(f"{error}{format_marker_hint(value)}")
        raise error


def format_marker_hint(text: str) -> str:
    """Return a sentence on `missing` if the unknown `text` is only punctuation, or else an empty string."""
    if not _PUNCTUATION.fullmatch(text):
        return ""
    return f" If it marks a missing value, pass missing={text!r} (--missing={text!r})."


def _parse_interval_cell(text: str) -> float | str:
    """Return the number that `text` spells without help from other cells, or else `text`."""
    if (parsed := parse_any_number_text(text)) is None:
        return text
    if parsed[1] == AMBIGUOUS_COMMA:
        raise EvidenceError(describe_ambiguous_number(text))
    return parsed[0]


def _extract_letters(text: str) -> str:
    return _PUNCTUATION.sub("", text).casefold()


def _build_marker_error(name: str, marker: str, label: Label) -> EvidenceError:
    return EvidenceError(
        f"{marker!r} is ambiguous for {name!r}: it marks a missing value, and it fits the label {label!r}. "
        f"Write the label as {label!r}, or for a missing value pass missing={marker!r} (--missing {marker})."
    )
