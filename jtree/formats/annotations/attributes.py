"""The `key = value;` attributes of NET, DNE and DSC."""

import re
from collections.abc import Mapping

from jtree.formats.annotations.collector import Collector, Owner
from jtree.formats.annotations.positions import parse_coordinates
from jtree.formats.parsing.scanner import STRING_PATTERN, Scanner, unquote_string

_STRING = re.compile(STRING_PATTERN)
_SPACING = {
    "net": re.compile(rf"({STRING_PATTERN})|(?:\s|%[^\n]*+)++"),
    **dict.fromkeys(["dne", "dsc"], re.compile(rf"({STRING_PATTERN})|(?:\s|//[^\n]*+|/\*.*?\*/)++", re.DOTALL)),
}


def read_value(scanner: Scanner, format: str) -> str:
    """Consume a value, and return its text without comments and with single spaces."""
    return _SPACING[format].sub(lambda match: match[1] or " ", scanner.read_value()).strip()


def parse_string(value: str) -> str | None:
    """Return the content of a value that is one quoted string, or else None."""
    return unquote_string(value) if _STRING.fullmatch(value) else None


def accept_standard_attribute(
    collector: Collector, owner: Owner, key: str, value: str, keys: Mapping[str, str]
) -> bool:
    """Record a title, a comment or a position, and return whether it was one. `keys` has their names in the format."""
    if (standard_key := keys.get(key.lower())) is None:
        return False
    parsed = parse_string(value) if standard_key != "position" else parse_coordinates(value)
    if parsed is None or (standard_key == "position" and owner is None):
        return False
    collector.set_value(owner, standard_key, parsed)
    return True
