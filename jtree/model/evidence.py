"""Evidence as users give it, validated and converted to state indices and weights."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError, ImpossibleEvidence
from jtree.model.alignment import Axis, align_row_weights, align_weights
from jtree.model.labels import find_exact_label, get_state_index
from jtree.model.network import Network
from jtree.model.variables import MISSING, Variables, is_missing
from jtree.model.weights import Weights, find_invalid_weight
from jtree.native.float_mode import use_standard_float_mode
from jtree.support.messages import format_list
from jtree.support.validation import get_items

type Evidence = Mapping[str, Any]
type Likelihood = Mapping[str, Weights]
type SoftEvidence = dict[int, NDArray[np.float64]]  # by variable: a weight for each state


class ConditionedModel:
    """A network with validated evidence. `hard` has state indices, and `soft` the weights of sets and likelihoods."""

    @use_standard_float_mode
    def __init__(self, network: Network, evidence: Evidence | None, likelihood: Likelihood | None) -> None:
        self.network = network
        self.variables = network.variable_index
        self.hard: dict[int, int] = {}
        self.soft = parse_likelihood(self.variables, likelihood)
        self._evidence, self._likelihood = evidence, likelihood
        for name, value in get_items(evidence, "evidence", "each variable to a label or a set of labels"):
            self._add_evidence(name, value)

    @property
    def observed_variables(self) -> list[int]:
        """The variables with evidence of any kind, in declared order."""
        return sorted(self.hard.keys() | self.soft.keys())

    def get_state_weights(self, variable: int) -> NDArray[np.float64]:
        """Return the weight that all the evidence on `variable` puts on each of its states."""
        states = np.arange(self.variables.cards[variable])
        return np.where(states == self.hard.get(variable, states), self.soft.get(variable, 1.0), 0.0)

    def build_codes(self, row_count: int) -> NDArray[np.int32]:
        """Return rows that each hold the hard evidence, with a column for every variable."""
        codes = np.full((row_count, len(self.variables)), MISSING, np.int32)
        codes[:, list(self.hard)] = list(self.hard.values())
        return codes

    def build_impossible_error(self) -> ImpossibleEvidence:
        return build_impossible_error(self._evidence, self._likelihood)

    def _add_evidence(self, name: str, value: object) -> None:
        variable = self.variables.get_index(name)
        labels = self.variables.labels[variable]
        if isinstance(value, np.ndarray) and not value.ndim:
            value = value[()]
        if type(value) is str and (state := find_exact_label(labels, value)) is not None:
            self.hard[variable] = state
        elif isinstance(value, Set):
            indicator = np.zeros(len(labels))
            indicator[[get_state_index(name, labels, label) for label in value]] = 1.0
            self.soft[variable] = indicator * self.soft.get(variable, 1.0)
        elif is_missing(value):
            return
        elif isinstance(value, list | tuple | np.ndarray):
            raise EvidenceError(
                f"The evidence on {name!r} is {value!r}. Give one label, a set of labels, or weights in likelihood=."
            )
        else:
            self.hard[variable] = get_state_index(name, labels, value)


def parse_likelihood(variables: Variables, likelihood: Likelihood | None, row_count: int | None = None) -> SoftEvidence:
    """Validate each variable's weights: one vector, or in a batch of `row_count` rows also one for each row."""
    soft = {}
    for name, value in _get_likelihood_items(likelihood):
        variable = variables.get_index(name)
        if value is None:
            continue
        labels, description = variables.labels[variable], f"The likelihood of {name!r}"
        shapes = [(len(labels),)] if row_count is None else [(row_count, len(labels)), (len(labels),)]
        if type(value) is np.ndarray and value.dtype == np.float64:  # has no labels to align
            weights = value
        elif row_count is None:
            weights = align_weights(value, [Axis(name, labels)], description, EvidenceError)
        else:
            weights = align_row_weights(value, Axis(name, labels), description)
        if weights.shape not in shapes:
            raise EvidenceError(
                f"{description} has shape {weights.shape}, but needs {shapes[0]} for the states {labels}."
            )
        if (offset := find_invalid_weight(weights)) is not None:
            location = f" in row {offset // len(labels)}" if weights.ndim == 2 else ""
            raise EvidenceError(
                f"{description} has the weight {weights.flat[offset]}{location}; "
                "weights must be finite and not negative."
            )
        soft[variable] = weights
    return soft


def select_likelihood_rows(soft: SoftEvidence, rows: int | slice | NDArray[np.intp]) -> SoftEvidence:
    """Return the weights of these rows. One vector for all rows stays as it is."""
    return {variable: weights[rows] if weights.ndim == 2 else weights for variable, weights in soft.items()}


def build_impossible_error(evidence: Evidence | None, likelihood: Likelihood | None) -> ImpossibleEvidence:
    """Return the error for valid evidence that has probability zero."""
    items = [f"{name}={value}" for name, value in get_items(evidence, "evidence", "") if not is_missing(value)]
    items += [f"likelihood of {name}" for name, _ in _get_likelihood_items(likelihood)]
    if not items:
        return ImpossibleEvidence("Every assignment has weight zero, even without evidence.")
    return ImpossibleEvidence(f"The evidence has probability zero: {format_list(items, 20)}.")


def _get_likelihood_items(likelihood: Likelihood | None) -> Iterable[tuple[str, Any]]:
    return get_items(likelihood, "likelihood", "each variable to one weight for each state")
