"""Matches the values in a classifier's `y` to the states of its target variable.

`cross_val_predict` and the ensembles replace `y` with indices into its sorted classes, and do not tell the estimator.
Such indices can also be labels of the target, so the network's fit to the data is used to detect them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from math import comb, log
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.formats.writing.validation import DirectedNetwork
from jtree.inference.tree import JunctionTree
from jtree.model.base import copy_metadata
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.labels import Label, get_label_index
from jtree.model.linear_gaussian import INTERCEPT, VARIANCE, unpack_parameters
from jtree.model.numerals import parse_number
from jtree.model.variables import MISSING, is_missing
from jtree.support.messages import format_list
from jtree.tabular.table import Table

if TYPE_CHECKING:
    from jtree.inference.gaussian.tree import GaussianJunctionTree

type Tree = JunctionTree | GaussianJunctionTree

MIN_LIKELIHOOD_RATIO = 1000.0  # by which one mapping must beat another
OUTLIER_RATE = 0.1  # bounds the effect of a single row, so that zeros and overconfident tables do not decide
CLASS_LABELS_HINT = "If y holds class indices, pass the label of each index, such as class_labels=numpy.unique(labels)."


@dataclass(frozen=True)
class ClassIndices:
    """A `y` whose values could all be indices into the target's labels."""

    target: str
    labels: tuple[Label, ...]
    values: NDArray[np.intp]  # distinct and sorted
    row_values: NDArray[np.intp]  # MISSING where y is missing
    label_states: NDArray[np.intp] | None  # the state of each value as a label; None unless all are labels

    def list_label_orders(self) -> list[list[int]]:
        """Return the orders in which an encoder may have sorted the states: as text, and as numbers."""
        sort_keys: list[list[Any]] = [[str(label) for label in self.labels]]
        if None not in (numbers := [parse_number(label) for label in self.labels]):
            sort_keys.append(numbers)
        return [sorted(range(len(keys)), key=keys.__getitem__) for keys in sort_keys]

    def is_unambiguous(self) -> bool:
        """Return whether the values are labels, and every encoder would give each of them the same state."""
        if self.label_states is None:
            return False
        if self.values[-1] < len(self.labels) - 1:  # an encoder may have skipped a state
            return False
        return all(np.array_equal(np.take(order, self.values), self.label_states) for order in self.list_label_orders())


def detect_class_indices(target: str, labels: tuple[Label, ...], y: NDArray[Any]) -> ClassIndices | None:
    """Return `y` as class indices, or None if it can only hold labels."""
    labels = tuple(labels)  # an index is not a number in an interval
    row_values = np.full(len(y), MISSING, np.intp)
    for row, value in enumerate(y.tolist()):
        if (type(value) is int or isinstance(value, np.integer)) and 0 <= value < len(labels):
            row_values[row] = value
        elif not is_missing(value):
            return None
    values = np.unique(row_values[row_values != MISSING])
    if not len(values):
        return None
    matches = [get_label_index(labels).find_matches(value) for value in values.tolist()]
    label_states = np.array([states[0] for states in matches]) if all(matches) else None
    indices = ClassIndices(target, labels, values, row_values, label_states)
    return None if indices.is_unambiguous() else indices


def validate_label_mapping(indices: ClassIndices, tree: Tree, cases: Table) -> None:
    """Raise `EvidenceError` unless the values in `y` can be taken for labels of the tree's network."""
    if indices.label_states is None:
        label_index = get_label_index(indices.labels)
        unknown = next(value for value in indices.values.tolist() if not label_index.find_matches(value))
        raise EvidenceError(
            f"Unknown label {unknown} for {indices.target!r}. Its labels are {format_list(indices.labels, 30)}. "
            + CLASS_LABELS_HINT
        )
    scores = _score_states(indices, tree, cases)
    states = _find_better_mapping(indices, scores)
    if states is None and len(indices.values) == len(indices.labels) and isinstance(indices.labels[0], str):
        # An encoder permutes labels such as "0" to "11", so the data must rule that out.
        text_order = np.array(indices.list_label_orders()[0])
        advantage = _sum_scores(scores, indices.label_states) - _sum_scores(scores, text_order)
        states = text_order if advantage < log(MIN_LIKELIHOOD_RATIO) else None
    if states is not None and (states != indices.label_states).any():
        index = np.argmax(states != indices.label_states)
        raise EvidenceError(
            f"y is ambiguous for {indices.target!r}: {indices.values[index]} is either the label "
            f"{indices.labels[indices.label_states[index]]!r} or the class index of {indices.labels[states[index]]!r}. "
            f"If y holds labels, convert it to strings. {CLASS_LABELS_HINT}"
        )


def align_network(indices: ClassIndices, network: DirectedNetwork, tree: Tree, cases: Table) -> DirectedNetwork:
    """Return the network from which to start learning, in which each value in `y` is a label of the target.

    If the values are not labels already, the target gets the labels 0, 1, ..., since no index proves which label it
    stands for. The mapping that the data supports is only a starting point, so it applies to the tables that learning
    replaces. Any other table is unchanged for labels, and averaged over the target's states for indices. The same
    holds for the distributions of continuous variables.
    """
    labels = indices.labels
    all_states = np.arange(len(labels))
    old_states = _find_better_mapping(indices, _score_states(indices, tree, cases))
    if indices.label_states is None:
        labels = tuple(all_states.tolist())
        new_states = indices.values
    elif old_states is None:
        return network
    else:
        new_states = indices.label_states
    learned = _find_learned_variables(network, cases, indices.target)

    def align_parameters(name: str, parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        scope = [other for other in (*network.parents[name], name) if other in network.states]
        if indices.target not in scope:
            return parameters
        aligned = parameters.copy()
        source, destination = (np.moveaxis(array, scope.index(indices.target), 0) for array in (parameters, aligned))
        if indices.label_states is None:
            destination[...] = source.mean(axis=0)
            if name not in network.states:  # the merged distribution must cover the means of all states
                destination[..., VARIANCE] += source[..., INTERCEPT].var(axis=0)
        if old_states is not None and name in learned:
            destination[new_states] = source[old_states]
            if name == indices.target:  # a full permutation keeps the rows normalized
                destination[np.delete(all_states, new_states)] = source[np.delete(all_states, old_states)]
        return aligned

    states = {**network.states, indices.target: labels}
    gates = network.gates if isinstance(network, BayesianNetwork) else {}
    tables: dict[str, Any] = {n: gate for n, gate in gates.items() if indices.target not in (*network.parents[n], n)}
    tables |= {name: align_parameters(name, network.tables[name]) for name in network.states if name not in tables}
    if isinstance(network, BayesianNetwork):
        return copy_metadata(network, BayesianNetwork(states, network.parents, tables))
    gaussians = {}
    for index, name in enumerate(network.variable_index.continuous_names):
        parameters = network.gaussian_layout.get_parameters(network.flat_parameters, index)
        gaussians[name] = unpack_parameters(align_parameters(name, parameters))
    return copy_metadata(network, ConditionalGaussianNetwork(states, network.parents, tables, gaussians))


def sort_classes(
    values: NDArray[Any], states: NDArray[np.int32], labels: tuple[Label, ...]
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct `values` in sorted order, as scikit-learn's metrics assume, and the state of each."""
    distinct_states, first_rows = np.unique(states, return_index=True)
    class_by_state = {
        state: values.item(row)
        for state, row in zip(distinct_states.tolist(), first_rows, strict=True)
        if state != MISSING
    } or dict(enumerate(labels))
    if len({isinstance(value, str) for value in class_by_state.values()}) > 1:
        raise EvidenceError(f"scikit-learn needs classes of one type, got {list(class_by_state.values())}.")
    order = sorted(class_by_state, key=class_by_state.__getitem__)
    return np.array([class_by_state[state] for state in order]), np.array(order)


def _find_learned_variables(network: DirectedNetwork, cases: Table, target: str) -> set[str]:
    """Return `target`, the variables that some row observes, and their ancestors."""
    is_observed = cases.read_codes(0, cases.row_count).max(axis=0, initial=MISSING) != MISSING
    has_number = ~np.isnan(cases.read_numbers(0, cases.row_count)).all(axis=0)
    observed = (*compress(cases.column_variables, is_observed), *compress(cases.number_variables, has_number))
    stack = [target, *network.variable_index.get_names(observed)]
    learned = set()
    while stack:
        if (name := stack.pop()) not in learned:
            learned.add(name)
            stack += network.parents[name]
    return learned


def _score_states(indices: ClassIndices, tree: Tree, cases: Table) -> NDArray[np.float64]:
    """Return the sum of ln P(row | state) / P(row) over the rows of each value, with the axes (value, state).

    Unlike the posterior, this ratio does not depend on the class frequencies, which `y` need not share.
    """
    posteriors = tree.query_batch(cases, indices.target, on_impossible="nan").flat
    marginal = tree.query({}, indices.target).flat
    ratios = np.divide(posteriors, marginal, out=np.zeros(posteriors.shape), where=marginal > 0)
    row_scores = np.log(OUTLIER_RATE + (1 - OUTLIER_RATE) * np.where(np.isnan(ratios), 1.0, ratios))
    is_labelled = indices.row_values != MISSING
    scores = np.zeros((len(indices.labels), len(indices.labels)))
    np.add.at(scores, indices.row_values[is_labelled], row_scores[is_labelled])
    return scores[indices.values]


def _sum_scores(scores: NDArray[np.float64], states: NDArray[np.intp]) -> float:
    return float(scores[np.arange(len(states)), states].sum())


def _find_better_mapping(indices: ClassIndices, scores: NDArray[np.float64]) -> NDArray[np.intp] | None:
    """Return the states of the values as class indices, if that beats both the labels and ignoring `y`."""
    orders = indices.list_label_orders()
    baseline = 0.0
    if indices.label_states is None:
        orders.append(list(range(len(indices.labels))))  # state indices in declared order
    else:
        baseline = max(baseline, _sum_scores(scores, indices.label_states))
    candidates = [_find_monotone_mapping(indices.values, scores, order) for order in orders]
    best = max(candidates, key=lambda states: _sum_scores(scores, states))
    candidate_count = comb(len(indices.labels) - 1 - int(indices.values[-1]) + len(best), len(best))
    return best if _sum_scores(scores, best) > baseline + log(MIN_LIKELIHOOD_RATIO) + log(candidate_count) else None


def _find_monotone_mapping(
    values: NDArray[np.intp], scores: NDArray[np.float64], order: Sequence[int]
) -> NDArray[np.intp]:
    """Return the highest-scoring states that an encoder could have mapped to `values`, by dynamic programming.

    An encoder skips the states that its `y` lacks, so value v stands for `order[v + offset]`, where the offset does
    not decrease with v.
    """
    states = np.take(order, values[:, None] + np.arange(len(order) - values[-1]))
    totals = np.take_along_axis(scores, states, axis=1)
    for index in range(1, len(values)):
        totals[index] += np.maximum.accumulate(totals[index - 1])
    mapping = np.empty_like(values)
    offset = states.shape[1] - 1
    for index in reversed(range(len(values))):
        offset = int(totals[index, : offset + 1].argmax())
        mapping[index] = states[index, offset]
    return mapping
