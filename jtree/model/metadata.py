"""What an author records beside the numbers: titles, comments, positions and each file format's own annotations.

Stored pickles name `Metadata` and `FrozenDict`.
"""

from collections.abc import Callable, Container, Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from jtree.errors import ModelError
from jtree.support.validation import get_items

MAX_DEPTH = 256  # above the limit on the elements of an XML file, which an entry may hold

type Entry = Mapping[str, Any]


class FrozenDict(dict[str, Any]):
    """A read-only dict, which unlike a mapping proxy can be pickled and passed to `json.dumps`."""

    __slots__ = ()

    def _reject_change(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("This mapping is read-only. with_metadata and with_tables return a network with other entries.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject_change

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


EMPTY_ENTRY = FrozenDict()


class Metadata(NamedTuple):
    """The validated entries of a network. Networks that differ only in their numbers share one."""

    variables: Mapping[str, Entry] = EMPTY_ENTRY  # only those that are not empty
    network: Entry = EMPTY_ENTRY

    def select_variables(self, names: Container[str]) -> Metadata:
        return Metadata({name: entry for name, entry in self.variables.items() if name in names}, self.network)


NO_METADATA = Metadata()


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_text_list(value: object) -> bool:
    return isinstance(value, tuple) and all(map(_is_text, value))


def _is_position(value: object) -> bool:
    return (
        isinstance(value, tuple) and len(value) == 2 and all(type(x) in (int, float) and abs(x) < 1e15 for x in value)
    )


# The keys that jtree interprets, each with its test and the description of its values.
RESERVED_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(["title", "comment"], (_is_text, "a string")),
    **dict.fromkeys(["notes", "table_notes", "source_comments", "state_titles"], (_is_text_list, "a list of strings")),
    **dict.fromkeys(["xdsl", "net", "dne", "dsc", "undecoded"], (lambda value: isinstance(value, dict), "a mapping")),
    "position": (_is_position, "a pair of numbers (x, y)"),
    "y_axis": (lambda value: value in ("up", "down"), "'up' or 'down'"),
}


def update_entry(entry: Entry, changes: Any, subject: str) -> Entry:
    """Return `entry` with validated `changes`, in which None deletes a key. `subject` is what the entry describes."""
    updated = dict(entry)
    for key, value in get_items(changes, f"The metadata of {subject}", "each key to a value", ModelError):
        if not isinstance(key, str):
            raise ModelError(f"The metadata of {subject} has the key {key!r:.60}, which is not a string.")
        if value is None:
            updated.pop(key, None)
            continue
        try:
            updated[key] = frozen = _freeze_value(value, 0)
        except ValueError as error:
            raise ModelError(f"The {key!r} of {subject} {error}.") from None
        if key in RESERVED_KEYS and not RESERVED_KEYS[key][0](frozen):
            raise ModelError(f"The {key!r} of {subject} must be {RESERVED_KEYS[key][1]}, got {value!r:.60}.")
    return FrozenDict(updated)


def _freeze_value(value: Any, depth: int) -> Any:
    """Return an immutable copy of a value that JSON can hold."""
    if isinstance(value, str):
        return str.__str__(value)
    if depth > MAX_DEPTH:
        raise ValueError(f"is nested deeper than the limit of {MAX_DEPTH}")
    if isinstance(value, list | tuple):
        return tuple([_freeze_value(item, depth + 1) for item in value])
    if isinstance(value, Mapping) and all(map(_is_text, value)):
        return FrozenDict({key: _freeze_value(item, depth + 1) for key, item in value.items()})
    if isinstance(value, np.ndarray | np.bool):
        return _freeze_value(value.tolist(), depth + 1)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and isfinite(value):
        return float(value)
    raise ValueError(f"must consist of strings, finite numbers, lists and mappings by string, but has {value!r:.60}")
