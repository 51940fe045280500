"""Fragments of error messages."""

from collections.abc import Iterable, Sequence


def format_list(items: Sequence[object], max_items: int = 12) -> str:
    """Return the reprs of the first `max_items` items, and a count of the rest."""
    shown = ", ".join(map(repr, items[:max_items]))
    return shown if len(items) <= max_items else f"{shown} and {len(items) - max_items:,} more"


def format_suggestion(value: object, choices: Iterable[object]) -> str:
    """Return ' Did you mean ...?' for the nearest choice, or '' if none is near."""
    from difflib import get_close_matches

    choices_by_text = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(value).casefold(), choices_by_text, n=1)
    return f" Did you mean {choices_by_text[nearest[0]]!r}?" if nearest else ""


def format_bytes(byte_count: float) -> str:
    """Return a size with three digits and a decimal unit. An integer may exceed the range of a float."""
    size = min(byte_count, 1e300)
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"
