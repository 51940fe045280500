"""Numbers as the text of labels."""

import re

_NUMERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(label: str | int) -> float | None:
    """Return the number that `label` is or spells, or None."""
    if isinstance(label, int):
        return label
    if len(label) > 400 or not _NUMERAL.fullmatch(label):
        return None
    return int(label) if label.lstrip("+-").isdigit() else float(label)


def format_numeral(number: float) -> str:
    """Return the shortest text that parses to `number`, without a fraction if it is whole."""
    return repr(number + 0.0).removesuffix(".0")
