"""The annotations that a parser finds, and the properties that hold them in every format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jtree.formats.annotations.intervals import INTERVALS_KEY, build_intervals
from jtree.model.base import Model
from jtree.model.metadata import RESERVED_KEYS, Entry

type Owner = str | None  # a variable, or None for the network

DEFAULT_NAME = "unknown"  # of a network, in the formats that require one
INTERNAL_PREFIX = "jtree_"  # of the properties that hold what a format has no syntax for
PROPERTY_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
UNWRITABLE_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # the other surrogates are undecodable bytes
UNWRITABLE_XML = re.compile(rf"[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|{UNWRITABLE_TEXT.pattern}")


class Collector:
    """Gathers the entry of each owner. Annotations of a node that is not a variable are dropped at the end."""

    def __init__(self) -> None:
        self.entries: defaultdict[Owner, dict[str, Any]] = defaultdict(dict)
        self.internal_properties: dict[tuple[Owner, str], str] = {}
        self.level_texts: dict[str, Sequence[str]] = {}  # by variable: the bounds or the values of its states

    def set_value(self, owner: Owner, key: str, value: object) -> None:
        """Record a value, unless it is empty."""
        if value:
            self.entries[owner][key] = value

    def set_network_name(self, name: str) -> None:
        if name != DEFAULT_NAME:
            self.set_value(None, "name", name)

    def append_text(self, owner: Owner, key: str, text: str) -> None:
        if text:
            self.entries[owner].setdefault(key, []).append(text)

    def get_section(self, owner: Owner, format: str) -> dict[str, Any]:
        """Return the mapping for what only `format` can hold. An empty one is dropped at the end."""
        section: dict[str, Any] = self.entries[owner].setdefault(format, {})
        return section

    def accept_property(self, owner: Owner, key: str, value: str) -> bool:
        """Record a user's property under its own key, and return whether that key was free."""
        if key.startswith(INTERNAL_PREFIX):
            self.internal_properties[owner, key] = value
        elif key in self.entries[owner] or not _is_property_key(key):
            return False
        else:
            self.entries[owner][key] = value
        return True

    def resolve_states(self, states: Mapping[str, tuple[str, ...]]) -> Mapping[str, tuple[str | int, ...]]:
        """Return `states`, with `Intervals` where the file gives them."""
        if not self.level_texts and not self.internal_properties:
            return states
        resolved: dict[str, tuple[str | int, ...]] = {}
        for name, labels in states.items():
            description = self.internal_properties.get((name, INTERVALS_KEY), "")
            resolved[name] = build_intervals(labels, self.level_texts.get(name, ()), description) or labels
        return resolved

    def attach_to[M: Model[Any]](self, network: M) -> M:
        entries = {
            owner: {key: value for key, value in entry.items() if value != {}} for owner, entry in self.entries.items()
        }
        if not any(entries.values()):
            return network
        metadata = {name: entries[name] for name in network.variables if entries.get(name)}
        return network.with_metadata(metadata, entries.get(None))


def iter_properties(entry: Entry, unwritable: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Yield the user's properties: the strings under keys that jtree does not interpret."""
    for key, value in entry.items():
        if isinstance(value, str) and _is_property_key(key) and not unwritable.search(value):
            yield key, value


def get_text(entry: Entry, key: str, unwritable: re.Pattern[str]) -> str:
    """Return a string of `entry`, or "" if there is none or it has a character that the format cannot hold."""
    text = entry.get(key)
    return text if isinstance(text, str) and not unwritable.search(text) else ""


def _is_property_key(key: str) -> bool:
    return key not in RESERVED_KEYS and not key.startswith(INTERNAL_PREFIX) and bool(PROPERTY_KEY.fullmatch(key))
