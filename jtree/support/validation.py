"""Validation of arguments."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from jtree.errors import Error, EvidenceError, OptionError
from jtree.support.messages import format_list, format_suggestion

MAX_TIMEOUT_SECONDS = 1e30  # a larger number means no limit, and may not convert to a float


def validate_choice(parameter: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        suggestion = format_suggestion(value, choices)
        raise OptionError(f"{parameter} must be one of {format_list(choices)}, got {value!r}.{suggestion}")


def validate_integer(parameter: str, value: object, minimum: int) -> int:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise OptionError(f"{parameter} must be an integer >= {minimum}, got {value!r}.")
    return int(value)


def validate_number(parameter: str, value: object, minimum: float) -> float:
    if not isinstance(value, Real) or not float(value) >= minimum:
        raise OptionError(f"{parameter} must be a number >= {minimum}, got {value!r}.")
    return float(value)


def validate_timeout(timeout: object) -> float | None:
    """Return the seconds, or None for no limit."""
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, Real) or not timeout > 0:  # type: ignore[operator]
        raise OptionError(f"timeout must be a number of seconds > 0, got {timeout!r}.")
    return float(timeout) if timeout < MAX_TIMEOUT_SECONDS else None


def get_items(
    mapping: Any, parameter: str, content: str, error_type: type[Error] = EvidenceError
) -> Iterable[tuple[Any, Any]]:
    """Return the items of an argument that must be a mapping or None. `content` says what it maps to what."""
    if mapping is None:
        return ()
    if not hasattr(mapping, "items"):  # a pandas row is not a Mapping, but serves as one
        raise error_type(f"{parameter} must map {content}, got {mapping!r:.60}.")
    items = list(mapping.items())
    if not isinstance(mapping, Mapping) and (duplicate := find_duplicate(key for key, _ in items)) is not None:
        raise error_type(f"{duplicate!r} occurs twice in {parameter}.")
    return items


def find_duplicate(items: Iterable[Hashable]) -> Any:
    """Return the first item that occurs a second time, or None."""
    seen = set()
    for item in items:
        if item in seen:
            return item
        seen.add(item)
    return None


def is_unordered(items: object) -> bool:
    """Test whether the iteration order of `items` can change from one process to the next."""
    return isinstance(items, (set, frozenset)) and len(items) > 1
