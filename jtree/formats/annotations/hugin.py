"""The attributes of a NET file.

Under "net", an entry has "attributes" and "potential", each with the text of the values that are not properties.
"""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from jtree.errors import ModelError
from jtree.formats.annotations.attributes import accept_standard_attribute, parse_string, read_value
from jtree.formats.annotations.collector import (
    INTERNAL_PREFIX,
    UNWRITABLE_TEXT,
    Collector,
    Owner,
    get_text,
    iter_properties,
)
from jtree.formats.annotations.intervals import describe_intervals, get_bounds, join_numerals
from jtree.formats.annotations.positions import restore_positions
from jtree.formats.parsing.scanner import Scanner
from jtree.formats.writing.text import quote_string
from jtree.formats.writing.validation import DirectedNetwork
from jtree.model.intervals import Intervals
from jtree.model.metadata import Entry

_STANDARD_KEYS = {"label": "title", "hr_desc": "comment", "position": "position"}
_LEVEL_KEYS = ("subtype", "state_values")
_RESERVED_KEYS = {*_STANDARD_KEYS, *_LEVEL_KEYS, "states", "data", "discrete", "continuous", "node", "potential"}
_EDITOR_PREFIXES = ("HR_", "HRUNTIME_")  # of Hugin's own settings
_EXPRESSION_KEYS = ("model_nodes", "model_data")  # from which Hugin computes the table again
_ROW_KEYS = ("experience", "fading", *_EXPRESSION_KEYS)


def create_scanner(text: str) -> Scanner:
    return Scanner(text, punctuation="{}()=;|", comment_prefix="%")


def collect_attribute(collector: Collector, owner: Owner, key: str, value: str) -> None:
    """Record an attribute of a node or of the network."""
    if accept_standard_attribute(collector, owner, key, value, _STANDARD_KEYS):
        return
    text = parse_string(value)
    is_property = key.lower() not in _RESERVED_KEYS and not key.startswith(_EDITOR_PREFIXES)
    if not (text and is_property and collector.accept_property(owner, key, text)):
        collector.get_section(owner, "net").setdefault("attributes", {})[key] = value


def attach_annotations(collector: Collector, network: DirectedNetwork) -> DirectedNetwork:
    restore_positions(collector, network, "up")
    for name in network.variables:
        section = collector.entries.get(name, {}).get("net", {})
        if _format_levels(network.states.get(name, ())) and "attributes" in section:
            section["attributes"] = {k: v for k, v in section["attributes"].items() if k.lower() not in _LEVEL_KEYS}
            if not section["attributes"]:
                del section["attributes"]
        if any(key.lower() in _ROW_KEYS for key in section.get("potential", ())):
            section["family"] = _describe_family(network, name)
            if any(key.lower() in _EXPRESSION_KEYS for key in section["potential"]):
                section["checksum"] = _compute_checksum(network, name)
    return collector.attach_to(network)


def format_attributes(
    entry: Entry, labels: tuple[str | int, ...], internal_properties: Mapping[str, str]
) -> Iterator[str]:
    """Yield the lines for the network or for a node with `labels`, except its states and its position."""
    levels = _format_levels(labels)
    texts = {"label": get_text(entry, "title", UNWRITABLE_TEXT), "HR_Desc": get_text(entry, "comment", UNWRITABLE_TEXT)}
    texts |= {key: text for key, text in iter_properties(entry, UNWRITABLE_TEXT) if key.lower() not in _RESERVED_KEYS}
    texts |= {**internal_properties, **describe_intervals(labels, has_levels=bool(levels))}
    values = levels | {key: quote_string(text) for key, text in texts.items() if text}
    taken_keys = {key.lower() for key in values} | ({"position"} if "position" in entry else set())
    values |= {key: value for key, value in _iter_raw_values(entry, "attributes") if key.lower() not in taken_keys}
    return (f"  {key} = {value};\n" for key, value in values.items())


def format_potential_attributes(network: DirectedNetwork, name: str) -> Iterator[str]:
    """Yield the lines for a potential, without those that an edit has made invalid."""
    entry = network.metadata[name]
    if not (values := list(_iter_raw_values(entry, "potential"))):
        return
    stale_keys: tuple[str, ...] = ()
    if entry["net"].get("family") != _describe_family(network, name):
        stale_keys = _ROW_KEYS
    elif entry["net"].get("checksum") != _compute_checksum(network, name):
        stale_keys = _EXPRESSION_KEYS
    yield from (f"  {key} = {value};\n" for key, value in values if key.lower() not in stale_keys)


def _format_levels(labels: tuple[str | int, ...]) -> dict[str, str]:
    """Return the attributes for intervals that Hugin can hold: adjacent ones or single values, in increasing order."""
    if not isinstance(labels, Intervals) or list(labels.ranges) != sorted(labels.ranges):
        return {}
    if all(low == high for low, high in labels.ranges):
        with suppress(ValueError):
            if tuple(map(float, labels)) == tuple(low for low, _ in labels.ranges):
                return {}  # they would be read as plain labels
        return {"subtype": "number", "state_values": f"({join_numerals(low for low, _ in labels.ranges)})"}
    if (bounds := get_bounds(labels)) is None:
        return {}
    return {"subtype": "interval", "state_values": f"({join_numerals(bounds).replace('inf', 'infinity')})"}


def _iter_raw_values(entry: Entry, block: str) -> Iterator[tuple[str, str]]:
    """Yield stored attributes. Each must parse as exactly one, so that no text can add statements to the file."""
    values: Any = entry.get("net", {}).get(block, {})
    if not isinstance(values, Mapping):
        raise ModelError(f"The metadata under 'net' must map each attribute to text, got {values!r:.60}.")
    for key, value in values.items():
        if key.lower() in ("states", "data") or key.startswith(INTERNAL_PREFIX) or not _is_one_attribute(key, value):
            raise ModelError(f"The metadata under 'net' has the invalid attribute {key!r:.60}: {value!r:.60}.")
        yield key, value


def _is_one_attribute(key: str, value: object) -> bool:
    if not isinstance(value, str) or UNWRITABLE_TEXT.search(key + value):
        return False
    with suppress(ModelError):
        scanner = create_scanner(f"{key} = {value};")
        return scanner.read_name() == key and scanner.accept("=") and read_value(scanner, "net") == value
    return False


def _describe_family(network: DirectedNetwork, name: str) -> tuple[str | int, ...]:
    return *network.parents[name], *(len(network.states.get(parent, ())) for parent in network.parents[name])


def _compute_checksum(network: DirectedNetwork, name: str) -> int:
    if name in network.tables:
        return zlib.crc32(network.tables[name].astype("<f8").tobytes())
    return zlib.crc32(repr(getattr(network, "gaussians", {})[name]).encode())
