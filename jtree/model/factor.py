"""A table of non-negative weights over named variables."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, product
from math import sqrt
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from jtree.errors import EvidenceError, ModelError
from jtree.model.alignment import Axis, align_weights
from jtree.model.labels import MAX_SCANNED_LABELS, Label, get_default_labels, get_state_index
from jtree.model.moments import UndefinedMoment, compute_moment
from jtree.model.variables import Names, Variables
from jtree.model.weights import Weights, find_invalid_weight
from jtree.native import kernels
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.results import FactorBase
from jtree.support.messages import format_list, format_suggestion
from jtree.support.summary import Summary, format_omitted
from jtree.support.text import join_items, shorten_text
from jtree.support.validation import find_duplicate, is_unordered

MAX_SHOWN_ENTRIES = 32


class Factor(FactorBase):
    """An immutable table with one axis for each variable.

    It is indexed by labels, multiplies with `*`, divides with `/` (0/0 is 0), and converts with `numpy.asarray`.

    Args:
        variables: The name of each axis.
        values: Finite, non-negative weights, as an array or labelled numbers.
        states: The labels of some or all variables. The default is the keys of `values`, or else 0, 1, ...

    Raises:
        ModelError: A name is repeated, a weight is invalid, or the shape does not fit the variables.

    Example:
        >>> joint = jtree.Factor(["a", "b"], [[1, 2], [3, 4]], {"a": ["x", "y"]})
        >>> joint["y", 0], joint.sum_out("b")["y"]
        (3.0, 7.0)
    """

    __slots__ = ()
    __array_priority__ = 1.0

    def __init__(self, variables: Names, values: Weights, states: Mapping[str, Iterable[Label]] | None = None) -> None:
        names = (variables,) if isinstance(variables, str) else tuple(variables)
        description = _describe_factor(names)
        if not all(isinstance(name, str) for name in names):
            raise ModelError(f"{description} has a variable name that is not a string.")
        if is_unordered(variables):
            raise ModelError(f"{description} has its variables in a set, but their order gives its axes: use a list.")
        if len(set(names)) < len(names):
            raise ModelError(f"{description} names {find_duplicate(names)!r} twice.")
        labels = _validate_states({name: states[name] for name in names if name in states} if states else {})
        if type(values) is np.ndarray and values.dtype == np.float64:  # has no labels to align
            array = np.array(values, order="C")
        else:
            axes = [Axis(name, labels.get(name)) for name in names]
            array = np.array(align_weights(values, axes, description), order="C")
            pairs = zip(names, axes, strict=True)
            labels |= _validate_states(
                {name: axis.labels for name, axis in pairs if axis.labels and name not in labels}
            )
        if array.ndim != len(names) or not array.size:
            raise ModelError(f"{description} needs one non-empty axis for each variable, but has shape {array.shape}.")
        if (offset := find_invalid_weight(array)) is not None:
            raise ModelError(
                f"{description} has the entry {array.flat[offset]}; weights must be finite and not negative."
            )
        for name, size in zip(names, array.shape, strict=True):
            if name in labels and len(labels[name]) != size:
                raise ModelError(
                    f"{description} has {size} entries along {name!r}, which has {len(labels[name])} labels."
                )
        super().__init__(tuple(map(str.__str__, names)), array, labels)

    @property
    def variables(self) -> tuple[str, ...]:
        """The variable of each axis."""
        return self._variables

    @property
    def values(self) -> NDArray[np.float64]:
        """The weights, read-only."""
        return self._values.view()

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of states on each axis."""
        return self._values.shape

    @property
    def states(self) -> Mapping[str, tuple[Label, ...]]:
        """The labels along each axis: 0, 1, ... where none were given."""
        sizes = zip(self._variables, self.shape, strict=True)
        return MappingProxyType({name: self._states.get(name) or get_default_labels(size) for name, size in sizes})

    @property
    def declared_states(self) -> dict[str, tuple[Label, ...]]:
        """The labels along each axis that was given any."""
        return {name: self._states[name] for name in self._variables if name in self._states}

    @property
    def mean(self) -> float:
        """The mean of a distribution over one variable whose states are `Intervals` or numbers."""
        return self._compute_moment(1)

    @property
    def variance(self) -> float:
        """Its variance, which includes that within each interval."""
        return self._compute_moment(2)

    @property
    def std(self) -> float:
        """Its standard deviation."""
        return sqrt(self.variance)

    def _compute_moment(self, order: int) -> float:
        if len(self._variables) != 1:
            raise UndefinedMoment(
                f"{_describe_factor(self._variables)} has no moments: they need exactly one variable."
            )
        ((name, labels),) = self.states.items()
        return compute_moment(name, labels, self.normalize().values, order)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values.view(), dtype, copy=copy)

    def to_dict(self) -> dict[Label, float]:
        """Convert a factor over one variable to plain Python values, which `json.dumps` takes.

        Returns:
            The weight of each label.

        Raises:
            ModelError: The factor has several variables, or none.

        Example:
            >>> jtree.Factor("a", [1, 3], {"a": ["x", "y"]}).to_dict()
            {'x': 1.0, 'y': 3.0}
        """
        if len(self._variables) != 1:
            raise ModelError(
                f"{_describe_factor(self._variables)} has {len(self._variables)} variables, but to_dict needs one. "
                "Remove the others with sum_out, or read values and states."
            )
        weights = self._values.tolist()
        return dict(zip(self._states.get(self._variables[0]) or range(len(weights)), weights, strict=True))

    def _find_weight(self, labels: Label | tuple[Label, ...]) -> float:
        if type(labels) is str and len(self._variables) == 1:  # the common case, without the general rule's cost
            states = self._states.get(self._variables[0], ())
            if len(states) <= MAX_SCANNED_LABELS and labels in states:
                return float(self._values.item(states.index(labels)))
        key = labels if isinstance(labels, tuple) else (labels,)
        if len(key) != len(self._variables):
            raise EvidenceError(f"Give one label for each of ({format_list(self._variables)}), got {labels!r}.")
        axes = zip(self.states.items(), key, strict=True)
        return float(self._values[tuple(get_state_index(name, states, label) for (name, states), label in axes)])

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __float__(self) -> float:
        return float(self._values.item())

    @use_standard_float_mode
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Factor):
            return NotImplemented
        same_axes = list(self.states.items()) == list(other.states.items())
        return same_axes and np.array_equal(self._values, other._values)

    def __hash__(self) -> int:
        return hash((self._variables, self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return Factor, (self._variables, self._values, self.declared_states)

    def __repr__(self) -> str:
        keys = islice(product(*(labels[:MAX_SHOWN_ENTRIES] for labels in self.states.values())), MAX_SHOWN_ENTRIES)
        entries = zip(keys, self._values.flat, strict=False)
        rows = [[*map(shorten_text, key), f"{weight:.6g}"] for key, weight in entries]
        title = f"Factor over ({join_items(self._variables, 64)})"
        note = format_omitted(self._values.size - len(rows), "entry", "entries")
        return Summary(title, [], rows, "<" * (len(self._variables) + 1), note).to_text()

    def __mul__(self, other: Factor | float) -> Factor:
        return self._combine(other, divides=False)

    __rmul__ = __mul__

    def __truediv__(self, other: Factor | float) -> Factor:
        """Return the ratio, with 0/0 = 0."""
        return self._combine(other, divides=True)

    def sum_out(self, *variables: Names) -> Factor:
        """Marginalize by summation.

        Args:
            variables: The variables to remove, as names or lists of names.

        Returns:
            A factor over the other variables.

        Raises:
            EvidenceError: The factor lacks one of the variables.
            ModelError: A sum overflows.
        """
        return self._eliminate(variables, maximize=False)

    def max_out(self, *variables: Names) -> Factor:
        """Marginalize by maximization.

        Args:
            variables: The variables to remove, as names or lists of names.

        Returns:
            A factor over the other variables.

        Raises:
            EvidenceError: The factor lacks one of the variables.
        """
        return self._eliminate(variables, maximize=True)

    @use_standard_float_mode
    def normalize(self) -> Factor:
        """Scale the weights to sum to 1.

        Returns:
            A factor over the same variables.

        Raises:
            ModelError: All weights are zero.
        """
        max_weight = self._values.max()
        if not max_weight:
            raise ModelError(f"{_describe_factor(self._variables)} is all zero, so it cannot be normalized.")
        scaled = self / max_weight  # so that the sum cannot overflow
        return scaled / scaled.sum_out(self._variables)

    def _combine(self, operand: Factor | float, *, divides: bool) -> Factor:
        other = operand if isinstance(operand, Factor) else Factor((), operand)
        sizes, states = dict(zip(self._variables, self.shape, strict=True)), self.declared_states
        for name, size in zip(other._variables, other.shape, strict=True):
            if sizes.setdefault(name, size) != size:
                raise ModelError(f"Variable {name!r} has {sizes[name]} states in one factor and {size} in the other.")
        for name, labels in other.declared_states.items():
            if states.setdefault(name, labels) != labels:
                raise ModelError(f"Variable {name!r} has labels {states[name]} in one factor, {labels} in the other.")
        kernel = kernels.divide if divides else kernels.multiply
        values = kernel((self._values, self._variables), (other._values, other._variables), tuple(sizes))
        cause = "divides a positive weight by zero, or overflows" if divides else "overflows"
        return _build_finite_factor(tuple(sizes), values, states, cause)

    def _eliminate(self, groups: tuple[Names, ...], *, maximize: bool) -> Factor:
        removed = {name for group in groups for name in ([group] if isinstance(group, str) else group)}
        for name in removed.difference(self._variables):
            suggestion = format_suggestion(name, self._variables)
            raise EvidenceError(f"{_describe_factor(self._variables)} has no variable {name!r}.{suggestion}")
        kept = tuple(name for name in self._variables if name not in removed)
        values = kernels.marginalize((self._values, self._variables), kept, maximize=maximize)
        return _build_finite_factor(kept, values, self._states, "overflows")


def build_factor(
    variables: tuple[str, ...], values: NDArray[np.float64], states: dict[str, tuple[Label, ...]]
) -> Factor:
    """Return a factor that owns `values`, without validation. `states` may hold other variables too."""
    factor = FactorBase.__new__(Factor)
    FactorBase.__init__(factor, variables, values, states)
    return factor


@use_standard_float_mode
def _build_finite_factor(
    variables: tuple[str, ...], values: NDArray[np.float64], states: dict[str, tuple[Label, ...]], overflow_cause: str
) -> Factor:
    if not values.max() < np.inf:
        raise ModelError(f"The resulting factor over ({format_list(variables)}) {overflow_cause}.")
    return build_factor(variables, values, states)


def _describe_factor(variables: tuple[str, ...]) -> str:
    return f"The factor over ({format_list(variables)})"


def _validate_states(states: Mapping[str, Iterable[Label]]) -> dict[str, tuple[Label, ...]]:
    return Variables(states).states if states else {}
