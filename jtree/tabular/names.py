"""Looks up names and labels regardless of padding, Unicode normalization and letter case."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator


class NameIndex:
    """A hash table from each normalized form of the names to their indices."""

    def __init__(self, names: Iterable[str]) -> None:
        self._indices: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            for key in _iter_keys(name):
                self._indices[key].append(index)

    def find_matches(self, text: str) -> list[int]:
        """Return the indices of the names that match `text` at the strictest level at which any does."""
        for key in _iter_keys(text):
            if key in self._indices:
                return self._indices[key]
        return []


def strip_cell(cell: str) -> str:
    """Remove padding, and the quotes that a CSV parser keeps when padding precedes them."""
    text = cell.strip()
    if cell[:1].isspace() and len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"').strip()
    return text


def _iter_keys(text: str) -> Iterator[tuple[int, str]]:
    """Return the (level, form) pairs of `text`: exact, then stripped and composed, then case-folded."""
    normalized = unicodedata.normalize("NFC", strip_cell(text))
    return enumerate((text, normalized, normalized.casefold()))
