"""Gates, which stand where a conditional table would. Stored pickles name these classes and their fields."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import prod
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError, ModelError
from jtree.model.alignment import Axis, align_weights
from jtree.model.gate_forms import GateForm, LogicForm, NoisyForm, require_expandable
from jtree.model.labels import Label, get_state_index
from jtree.model.metadata import FrozenDict
from jtree.model.variables import Variables
from jtree.model.weights import ROW_TOLERANCE, Weights, find_invalid_weight
from jtree.support.messages import format_list, format_suggestion
from jtree.support.validation import get_items

type Active = Label | Mapping[str, Label] | None

TRUE_WORDS = ("1", "true", "yes", "on", "present", "failed")


class GateContext(NamedTuple):
    """The variable of a gate, its parents, and their labels."""

    variables: Variables
    name: str
    parents: tuple[str, ...]

    def build_error(self, predicate: str) -> ModelError:
        return ModelError(f"The gate of {self.name!r} {predicate}")

    def find_active_states(self, active: Active) -> tuple[tuple[int, ...], int]:
        """Return the index of the active label in each parent, and in the child, which must be binary."""
        if (card := len(self.variables.states[self.name])) != 2:
            raise self.build_error(f"needs a variable of 2 states, but that has {card}.")
        by_name = active if isinstance(active, Mapping) else {}
        if len(by_name) <= 2 * len(self.parents) + 2:  # all the gates of a network may share one long mapping
            for name in by_name:
                self.variables.require_declared(name, f"The gate of {self.name!r} has an active label for")
        *inputs, output = [
            self._find_active_state(name, by_name.get(name) if isinstance(active, Mapping) else active)
            for name in (*self.parents, self.name)
        ]
        return tuple(inputs), output

    def order_by_parents[T](self, values: Mapping[str, T]) -> list[T]:
        for name in sorted(values.keys() - set(self.parents), key=str):
            suggestion = format_suggestion(name, self.parents)
            raise self.build_error(f"has the cause {name!r}, which is not one of its parents.{suggestion}")
        if len(values) < len(self.parents):
            raise self.build_error(f"has no numbers for {format_list([p for p in self.parents if p not in values])}.")
        return [values[parent] for parent in self.parents]

    def _find_active_state(self, name: str, label: Label | None) -> int:
        labels = self.variables.states[name]
        if label is None:
            if (state := find_true_state(labels)) is None:
                raise self.build_error(f"needs active= to say which of {format_list(labels)} is true for {name!r}.")
            return state
        if label in labels[:2]:
            return labels.index(label)
        try:
            return get_state_index(name, labels, label)
        except EvidenceError:
            cause = f"has the active label {label!r}, but {name!r} has {format_list(labels)}"
            raise self.build_error(f"{cause}. Give active= a label for each variable.") from None


def find_true_state(labels: tuple[Label, ...]) -> int | None:
    """Return the state of a binary variable that plainly means "true", if just one does."""
    states = [state for state, label in enumerate(labels[:2]) if str(label).casefold() in TRUE_WORDS]
    return states[0] if len(labels) == 2 and len(states) == 1 else None


class Gate:
    """An immutable conditional distribution that takes far fewer numbers than its table."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _to_plain(vars(self)) == _to_plain(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A {type(self).__name__} is immutable.")

    def __repr__(self) -> str:
        fields = _to_plain(vars(self))
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in fields.items() if v is not None)})"

    def _bind(self, context: GateContext) -> GateForm:
        raise NotImplementedError

    def _normalize(self, context: GateContext, form: GateForm) -> Gate:
        """Return the gate as a network stores it."""
        return self


class LogicGate(Gate):
    active: Active

    def __init__(self, active: Active = None) -> None:
        vars(self)["active"] = _validate_active(active)

    def _bind(self, context: GateContext) -> GateForm:
        if not context.parents:
            raise context.build_error("has no parents. List its inputs in parents=.")
        return LogicForm(self._get_threshold(context), *context.find_active_states(self.active))

    def _get_threshold(self, context: GateContext) -> int | None:
        raise NotImplementedError


_LOGIC_DOCSTRING = """{}

Args:
    active: The label that means "true": one for all variables, or a mapping by variable. It may be omitted for a binary
        variable with one of the labels 1, "true", "yes", "on", "present" and "failed".

Attributes:
    active: As given.
"""


class And(LogicGate):
    __doc__ = _LOGIC_DOCSTRING.format("A gate that is true if all of its parents are.")

    def _get_threshold(self, context: GateContext) -> int:
        return len(context.parents)


class Or(LogicGate):
    __doc__ = _LOGIC_DOCSTRING.format("A gate that is true if any of its parents is.")

    def _get_threshold(self, context: GateContext) -> int:
        return 1


class Xor(LogicGate):
    __doc__ = _LOGIC_DOCSTRING.format("A gate that is true if an odd number of its parents are.")

    def _get_threshold(self, context: GateContext) -> None:
        return None


class Not(LogicGate):
    __doc__ = _LOGIC_DOCSTRING.format("A gate that is true unless its one parent is.")

    def _bind(self, context: GateContext) -> GateForm:
        if len(context.parents) != 1:
            raise context.build_error(f"is a Not, which takes 1 parent, but has {len(context.parents)}.")
        input_states, true_state = context.find_active_states(self.active)
        return LogicForm(1, input_states, 1 - true_state)


class AtLeast(LogicGate):
    """A gate that is true if at least k of its parents are.

    Args:
        k: From 1 to the number of parents.
        active: As in `And`.

    Attributes:
        k: As given.
        active: As given.

    Raises:
        ModelError: `k` is not a positive integer.
    """

    k: int

    def __init__(self, k: int, active: Active = None) -> None:
        if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
            raise ModelError(f"k must be an integer >= 1, got {k!r}.")
        vars(self)["k"] = int(k)
        super().__init__(active)

    def _get_threshold(self, context: GateContext) -> int:
        if self.k > len(context.parents):
            raise context.build_error(f"has k={self.k}, but only {len(context.parents)} parents.")
        return self.k


class NoisyOr(Gate):
    """A gate that each active parent, and a leak, may make true independently of the others.

    Args:
        causes: For each parent, P(true | that parent alone is active, and there is no leak).
        leak: P(true | no parent is active).
        active: As in `And`.

    Attributes:
        causes: As given, read-only.
        leak: As given.
        active: As given.

    Raises:
        ModelError: A probability is not from 0 to 1.

    Example:
        >>> gate = jtree.NoisyOr({"flu": 0.8}, leak=0.5, active="yes")
        >>> states = {"flu": ["yes", "no"], "fever": ["yes", "no"]}
        >>> jtree.BayesianNetwork(states, {"fever": ["flu"]}, {"flu": [0.1, 0.9], "fever": gate}).tables["fever"]
        array([[0.9, 0.1],
               [0.5, 0.5]])
    """

    causes: Mapping[str, float]
    leak: float
    active: Active

    def __init__(self, causes: Mapping[str, float], leak: float = 0.0, active: Active = None) -> None:
        items = get_items(causes, "causes", "each parent to a probability", ModelError)
        vars(self).update(
            causes=FrozenDict({name: _validate_probability(value, "cause", name) for name, value in items}),
            leak=_validate_probability(leak, "leak", None),
            active=_validate_active(active),
        )

    def _bind(self, context: GateContext) -> GateForm:
        probabilities = np.array(context.order_by_parents(self.causes))
        input_states, true_state = context.find_active_states(self.active)
        cards = np.array([len(context.variables.states[parent]) for parent in context.parents], np.intp)
        rows, offsets = np.zeros((cards.sum(), 2)), np.cumsum(cards) - cards
        rows[offsets + np.array(input_states, np.intp), 0] = probabilities
        rows[:, 1] = 1 - rows[:, 0]
        causes = [rows[start : start + card] for start, card in zip(offsets.tolist(), cards.tolist(), strict=True)]
        return NoisyForm(tuple(causes), np.array([self.leak, 1 - self.leak]), true_state == 1, input_states)


class NoisyMax(Gate):
    """A gate whose parents each cause a grade independently, and whose variable takes the strongest of those.

    As in GeNIe, the variable's first state is the strongest, and its last means "absent".

    Args:
        parameters: For each parent a table with the axes (parent, variable), in any form that a table takes: the
            distribution that each of its states causes alone. A mapping by parent, or a list in their order.
        leak: The distribution that is caused without any parent. The default is "absent".

    Attributes:
        parameters: As given. In `network.gates` it maps each parent to an array.
        leak: As given. In `network.gates` it is an array.
    """

    parameters: Any
    leak: Any

    def __init__(self, parameters: Mapping[str, Weights] | Sequence[Weights], leak: Weights | None = None) -> None:
        if not isinstance(parameters, Mapping | Sequence | np.ndarray) or isinstance(parameters, str):
            raise ModelError(f"parameters must map each parent to a table, got {parameters!r:.60}.")
        vars(self).update(parameters=parameters, leak=leak)

    def _bind(self, context: GateContext) -> GateForm:
        tables = context.order_by_parents(self.parameters) if isinstance(self.parameters, Mapping) else self.parameters
        if len(tables) != len(context.parents):
            raise context.build_error(f"has {len(tables)} tables of parameters for {len(context.parents)} parents.")
        card = len(context.variables.states[context.name])
        leak = np.arange(card) == card - 1 if self.leak is None else self.leak
        causes = [_align_rows(context, (p,), table) for p, table in zip(context.parents, tables, strict=True)]
        return NoisyForm(tuple(causes), _align_rows(context, (), leak))

    def _normalize(self, context: GateContext, form: GateForm) -> Gate:
        assert isinstance(form, NoisyForm)
        return NoisyMax(FrozenDict(dict(zip(context.parents, form.causes, strict=True))), form.leak)


class Deterministic:
    """A table that follows from a function. The network evaluates it once, and keeps only the table.

    Args:
        function: Takes one label for each parent, in their order, and returns a label of the variable.

    Attributes:
        function: As given.

    Raises:
        ModelError: `function` is not callable.
    """

    function: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise ModelError(f"function must be callable, got {function!r:.60}.")
        self.function = function


def bind_gate(gate: Gate, context: GateContext) -> tuple[Gate, GateForm]:
    """Validate `gate` against its family. Return it as a network stores it, and in terms of indices."""
    form = gate._bind(context)
    return gate._normalize(context, form), form


def tabulate_function(deterministic: Deterministic, context: GateContext) -> NDArray[np.float64]:
    states, labels = context.variables.states, context.variables.states[context.name]
    shape = [len(states[name]) for name in (*context.parents, context.name)]
    require_expandable(f"The function of {context.name!r}", prod(shape))
    table = np.zeros((prod(shape[:-1]), len(labels)))
    for row, arguments in zip(table, product(*(states[parent] for parent in context.parents)), strict=True):
        label = deterministic.function(*arguments)
        try:
            row[get_state_index(context.name, labels, label)] = 1
        except EvidenceError:
            raise ModelError(
                f"The function of {context.name!r} returns {label!r:.60} for ({format_list(arguments)}), but the "
                f"labels are {format_list(labels)}."
            ) from None
    return table.reshape(shape)


def _align_rows(context: GateContext, parents: tuple[str, ...], weights: Weights) -> NDArray[np.float64]:
    axes = [Axis(name, context.variables.states[name]) for name in (*parents, context.name)]
    subject = f"The table for {parents[0]!r}" if parents else "The leak"
    description = f"{subject} in the gate of {context.name!r}"
    rows = np.array(align_weights(weights, axes, description))
    if rows.shape != (shape := tuple([len(axis.labels or ()) for axis in axes])):
        raise ModelError(f"{description} has shape {rows.shape}, but needs {shape}.")
    if (offset := find_invalid_weight(np.where(rows > 1 + ROW_TOLERANCE, -1, rows))) is not None:
        raise ModelError(f"{description} has the entry {rows.flat[offset]}; entries must be from 0 to 1.")
    sums = rows.sum(axis=-1, keepdims=True)
    if (errors := np.abs(sums - 1)).max() > ROW_TOLERANCE:
        raise ModelError(f"{description} has a row that sums to {sums.flat[errors.argmax()]:.6g}, not to 1.")
    # Rows within rounding of 1 stay as they are, so that saving and loading changes no number.
    rows /= np.where(errors > shape[-1] * np.finfo(np.float64).eps, sums, 1)
    rows.flags.writeable = False
    return rows


def _validate_probability(value: object, kind: str, name: str | None) -> float:
    if not isinstance(value, Real) or not 0 <= value <= 1:  # type: ignore[operator]
        subject = f"The {kind}" if name is None else f"The {kind} {name!r}"
        raise ModelError(f"{subject} must have a probability from 0 to 1, got {value!r:.60}.")
    return float(value) + 0.0


def _validate_active(active: Active) -> Active:
    if isinstance(active, Mapping):
        return active if isinstance(active, FrozenDict) else FrozenDict({k: _to_label(v) for k, v in active.items()})
    return None if active is None else _to_label(active)


def _to_label(label: object) -> Label:
    if not isinstance(label, str | Integral):
        raise ModelError(f"active must be a label, or map variables to labels, got {label!r:.60}.")
    return str.__str__(label) if isinstance(label, str) else int(label)


def _to_plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_plain, value))
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value
