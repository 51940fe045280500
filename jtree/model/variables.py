"""The names and labels of a network's variables."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from jtree.errors import EvidenceError, ModelError
from jtree.model.intervals import Intervals, is_pandas_interval
from jtree.model.labels import Label, get_state_index
from jtree.support.messages import format_list, format_suggestion
from jtree.support.validation import find_duplicate

type States = Mapping[str, int | Iterable[Label]]
type Names = str | Iterable[str]

MISSING = -1  # the code of a missing value
MAX_STATES = 1 << 24


class Variables:
    """Variables in declared order. The layers below this class use only indices."""

    def __init__(self, states: States) -> None:
        if not isinstance(states, Mapping):
            raise ModelError(f"states must map each variable to its labels, got a {type(states).__name__}.")
        if not states:
            raise ModelError("A network needs at least one variable.")
        self.states: dict[str, tuple[Label, ...]] = {}
        previous_value: object = object()
        labels: tuple[Label, ...] = ()
        for name, value in states.items():
            if value is not previous_value:  # large models mostly share their labels
                labels = _validate_labels(_validate_name(name), value)
                previous_value = value
            self.states[name if type(name) is str else _validate_name(name)] = labels
        self.names = tuple(self.states)
        self.labels = tuple(self.states.values())
        self.indices = {name: index for index, name in enumerate(self.names)}
        self.cards = np.fromiter(map(len, self.labels), np.int32, len(self.names))
        self.cards.flags.writeable = False
        self.discrete_count = len(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Variables, (self.states,)

    @property
    def code_type(self) -> np.dtype[Any]:
        """The narrowest integer type that holds every state index and MISSING."""
        return np.min_scalar_type(-int(self.cards.max(initial=1)))

    def get_index(self, name: object) -> int:
        """Return the index of a variable that a query names."""
        if isinstance(name, str) and name in self.indices:
            return self.indices[name]
        suggestion = format_suggestion(name, self.names)
        raise EvidenceError(f"Unknown variable {name!r}.{suggestion} The variables are {format_list(self.names)}.")

    def require_declared(self, name: object, context: str) -> int:
        """Return the index of a variable that a model names. `context` starts the error message."""
        if isinstance(name, str) and name in self.indices:
            return self.indices[name]
        raise ModelError(f"{context} {name!r}, which is not a declared variable.{format_suggestion(name, self.names)}")

    def get_indices(self, names: Names) -> tuple[int, ...]:
        """Return the indices of one variable or of several distinct ones. A set gives them in declared order."""
        if isinstance(names, (set, frozenset)):
            return tuple(sorted(map(self.get_index, names)))
        indices = tuple(map(self.get_index, [names] if isinstance(names, str) else names))
        if len(set(indices)) < len(indices):
            raise EvidenceError(f"Variable {self.names[find_duplicate(indices)]!r} is named twice.")
        return indices

    def get_names(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple([self.names[index] for index in indices])

    def get_code(self, variable: int, value: object) -> int:
        """Return the index of the state that `value` names, or MISSING for a missing value."""
        return MISSING if is_missing(value) else get_state_index(self.names[variable], self.labels[variable], value)


class MixedVariables(Variables):
    """The discrete variables, and from index `discrete_count` on the continuous ones, which have no labels."""

    def __init__(self, discrete: Variables | None, continuous_names: Iterable[str]) -> None:
        self._discrete = discrete
        self.states = {} if discrete is None else discrete.states
        self.discrete_count = len(self.states)
        self.continuous_names = tuple(map(_validate_name, continuous_names))
        self.names = (*self.states, *self.continuous_names)
        if not self.names:
            raise ModelError("A network needs at least one variable.")
        self.labels = (*self.states.values(), *[()] * len(self.continuous_names))
        self.indices = {name: index for index, name in enumerate(self.names)}
        if len(self.indices) < len(self.names):
            raise ModelError(f"Variable {find_duplicate(self.names)!r} is declared both discrete and continuous.")
        self.cards = np.fromiter(map(len, self.labels), np.int32, len(self.names))
        self.cards.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedVariables, (self._discrete, self.continuous_names)


def is_missing(value: object) -> bool:
    """Test for None, NaN, the nulls of pandas and masked cells, which all mean "not observed"."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _validate_name(name: object) -> str:
    if not isinstance(name, str):
        raise ModelError(f"Variable names must be strings, but {name!r} is of type {type(name).__name__}.")
    return str.__str__(name)  # an enum's own str() would include its class


def _validate_labels(name: str, value: Any) -> tuple[Label, ...]:
    if type(value) not in (list, tuple):
        if isinstance(value, Intervals):
            return value
        if isinstance(value, Integral) and not isinstance(value, bool):
            if int(value) > MAX_STATES:
                raise ModelError(f"Variable {name!r} has {value:,} states; the limit is {MAX_STATES:,}.")
            value = range(int(value))
        elif isinstance(value, str | bytes | set | frozenset) or not isinstance(value, Iterable):
            raise ModelError(f"The states of {name!r} must be a count or an ordered list of labels, got {value!r}.")
        value = _list_categories(value)
    if value and type(value[0]) is not str and is_pandas_interval(value[0]):
        try:
            return Intervals(value)
        except ModelError as error:
            raise ModelError(f"The states of {name!r} are invalid. {error}") from None
    labels = tuple([label if type(label) in (str, int) else _convert_label(name, label) for label in value])
    if not labels:
        raise ModelError(f"Variable {name!r} has no states.")
    if len(set(labels)) < len(labels):
        raise ModelError(f"Variable {name!r} repeats the label {find_duplicate(labels)!r}.")
    return labels


def _list_categories(values: Any) -> list[Any]:
    """Return the intervals of a column from `pandas.cut` or `qcut`, or else the items of `values`."""
    categories: Any = getattr(getattr(values, "dtype", None), "categories", ())
    return list(categories if len(categories) and is_pandas_interval(categories[0]) else values)


def _convert_label(name: str, label: object) -> Label:
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, Integral) and not isinstance(label, bool):
        return int(label)
    raise ModelError(f"Labels must be strings or integers, but {name!r} has {label!r}.")
