"""Decodes one cell of a continuous variable to a number, or to NaN for a missing value."""

from math import isinf, nan

import numpy as np

from jtree.errors import EvidenceError
from jtree.model.numbers import build_range_error, parse_observed_number
from jtree.tabular.cells import MarkerDecoder, format_marker_hint
from jtree.tabular.names import strip_cell
from jtree.tabular.number_text import AMBIGUOUS_COMMA, parse_any_number_text
from jtree.tabular.options import ReadOptions


class NumberCellDecoder(MarkerDecoder):
    """Applies `missing` and `on_unknown`. The caller replaces `marker_numbers`, once the notation is resolved."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._unknown_is_missing = options.on_unknown == "missing"
        parsed = [result for marker in self._user_markers if (result := parse_any_number_text(strip_cell(marker)))]
        self.marker_numbers = [number for number, notation in parsed if notation != AMBIGUOUS_COMMA]
        self.suspect_numbers = [number for number, _ in parsed]  # a text that parses to one may be a marker

    def decode(self, name: str, value: object) -> tuple[float, int]:
        """Return the number in `value`, and its notation if it is text."""
        if isinstance(value, str):
            return self._decode_text(name, strip_cell(value))
        # A marker may be out of range, or rounded to a float32.
        if isinstance(value, float | np.floating) and (
            self._is_user_marker(value) or float(value) in self.marker_numbers
        ):
            return nan, 0
        return parse_observed_number(name, value), 0

    def _decode_text(self, name: str, text: str) -> tuple[float, int]:
        if not text or text in self._user_markers:
            return nan, 0
        if parsed := parse_any_number_text(text):
            if isinf(parsed[0]) and parsed[0] not in self.marker_numbers:
                raise build_range_error(name, parsed[0])
            return parsed
        if self._unknown_is_missing or self._is_marker(text):
            return nan, 0
        raise EvidenceError(f"{text[:60]!r} is not a number, but {name!r} is continuous.{format_marker_hint(text)}")
