"""The importance measures of reliability analysis, for every root at once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from math import exp, inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.diagnosis.gate_tree import compile_lowering
from jtree.errors import EvidenceError, ImpossibleEvidence, ModelError, TooLarge
from jtree.inference.gates.lowered_engine import name_gates_in_errors
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gate_forms import LogicForm
from jtree.model.gate_set import GateSet
from jtree.model.gates import AtLeast, Xor, find_true_state
from jtree.model.labels import Label, get_state_index
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import apply_tree_timeout
from jtree.native.queries import Task
from jtree.support.messages import format_list
from jtree.support.validation import get_items

MIN_DIFFERENCE = 1e-9  # relative to its terms; a smaller one has lost over half of its digits
MAX_TWIN_WORK = 1e8


@dataclass(frozen=True)
class Importance:
    """How much the top event depends on one root.

    Attributes:
        birnbaum: P(top | the root has failed) - P(top | it has not).
        criticality: `birnbaum` * P(the root has failed) / P(top).
        raw: The risk achievement worth, P(top | the root has failed) / P(top).
        rrw: The risk reduction worth, P(top) / P(top | it has not failed). It is inf if that is 0.
    """

    birnbaum: float
    criticality: float
    raw: float
    rrw: float


@apply_tree_timeout
@use_standard_float_mode
def compute_importance(
    tree: JunctionTree, target: str, state: Label, *, active: Mapping[str, Label] | None = None
) -> dict[str, Importance]:
    """Measure the importance of each root for the top event `target` = `state`.

    Args:
        tree: A compiled Bayesian network, such as a fault tree.
        target: The variable of the top event.
        state: Its label.
        active: The label that means "failed" for some roots. The default is the one that the root's gates take as
            true, or else `state`.

    Returns:
        An `Importance` for each root, largest `birnbaum` first.

    Raises:
        EvidenceError: A name or a label is unknown, or a root has no label that is known to mean "failed".
        ImpossibleEvidence: The top event has probability zero.
        ModelError: The network is not a `BayesianNetwork`.
        TooLarge: As in `query`.

    Example:
        >>> states, gate = dict.fromkeys(["a", "b", "top"], ["failed", "ok"]), jtree.And(active="failed")
        >>> net = jtree.BayesianNetwork(states, {"top": ["a", "b"]}, {"a": [0.1, 0.9], "b": [0.5, 0.5], "top": gate})
        >>> round(jtree.diagnosis.compute_importance(net.compile(), "top", "failed")["a"].raw, 6)
        10.0
    """
    network: object = tree.network
    if not isinstance(network, BayesianNetwork):
        raise ModelError(f"Importance needs a BayesianNetwork, but tree was compiled from a {type(network).__name__}.")
    top, gate_set = network.variable_index.get_index(target), get_gate_set(network)
    top_state = get_state_index(target, network.states[target], state)
    with name_gates_in_errors():
        lowered = tree if gate_set is None else compile_lowering(tree, gate_set, [top])[1]
        log_probabilities, ratios = _compute_conditional_ratios(lowered, target, top_state)
    if log_probabilities[0] == -inf:
        raise ImpossibleEvidence(f"The top event {target}={state} has probability zero, so nothing is important to it.")
    # The rarer of the top event and its complement gives the more accurate difference.
    event = int(-inf < log_probabilities[1] < log_probabilities[0])
    measures = {}
    for root, failed in _find_failed_states(network, state, active, ratios).items():
        if root not in ratios:
            measures[root] = Importance(0.0, 0.0, 1.0, 1.0)
            continue
        prior = network.tables[root]
        others = np.delete(prior, failed)
        others = others / others.sum() if others.any() else np.full(len(others), 1 / max(len(others), 1))
        if_failed, if_working = ratios[root][:, failed], np.delete(ratios[root], failed, axis=1) @ others
        scale = (1 - 2 * event) * exp(log_probabilities[event] - log_probabilities[0])
        difference = float(if_failed[event] - if_working[event])
        relative_birnbaum = difference * scale
        if gate_set is not None and abs(difference) < MIN_DIFFERENCE * if_failed[event]:
            log_terms = _compute_critical_terms(tree, network, gate_set, root, failed, top, top_state)
            if log_terms is not None:
                relative_birnbaum = exp(log_terms[0] - log_probabilities[0]) - exp(log_terms[1] - log_probabilities[0])
        measures[root] = Importance(
            relative_birnbaum * exp(log_probabilities[0]) + 0.0,
            relative_birnbaum * float(prior[failed]) + 0.0,
            float(if_failed[0]),
            1 / float(if_working[0]) if if_working[0] else inf,
        )
    return dict(sorted(measures.items(), key=lambda item: -item[1].birnbaum))


def _compute_conditional_ratios(
    tree: JunctionTree, target: str, state: int
) -> tuple[list[float], dict[str, NDArray[np.float64]]]:
    """For the top event and its complement, return ln P(event) and P(event | root's state) / P(event) by root.

    That ratio is the derivative of ln P(event) by the root's probability, which exists even where that is zero.
    """
    layout, variables = tree.network.layout, tree.network.variable_index
    is_state = np.arange(len(variables.states[target])) == state
    events = {variables.indices[target]: np.array([is_state, ~is_state], np.float64)}
    batch = EvidenceBatch(variables.cards, np.empty((2, 0), np.int32), (), events)
    gradients, log_probabilities = tree.engine.solve(tree.engine.queries.get(Task.GRADIENT), batch)
    offsets = layout.table_offsets
    ratios = {
        name: gradients[:, offsets[variable] : offsets[variable + 1]]
        for variable, name in enumerate(variables.names)
        if len(layout.scopes[variable]) == 1
    }
    return log_probabilities.tolist(), {name: rows for name, rows in ratios.items() if rows[0].any()}


def _find_failed_states(
    network: BayesianNetwork, label: Label, active: Mapping[str, Label] | None, relevant: Mapping[str, object]
) -> dict[str, int]:
    variables, gate_set = network.variable_index, get_gate_set(network)
    gate_states = defaultdict(set)
    for variable, form in gate_set.forms.items() if gate_set else ():
        for parent, state in zip(network.parents[variables.names[variable]], form.input_states or (), strict=False):
            gate_states[parent].add(state)
    chosen = {
        name: get_state_index(name, variables.labels[variables.get_index(name)], value)
        for name, value in get_items(active, "active", "roots to labels")
    }
    failed_states = {}
    for root in [name for name, parents in network.parents.items() if not parents]:
        labels = network.states[root]
        candidates = [chosen.get(root), *(gate_states[root] if len(gate_states[root]) == 1 else ())]
        candidates += [
            labels.index(label) if label in labels else find_true_state(labels),
            None if root in relevant else 0,
        ]
        if (failed := next((state for state in candidates if state is not None), None)) is None:
            raise EvidenceError(f"Give active= to say which of {format_list(labels)} means that {root!r} has failed.")
        failed_states[root] = failed
    return failed_states


def _compute_critical_terms(
    tree: JunctionTree, network: BayesianNetwork, gate_set: GateSet, root: str, failed: int, top: int, top_state: int
) -> list[float] | None:
    """Return ln of the probabilities that the root's failure causes, and that it prevents, the top event.

    A twin of the root's descendants runs with the root working, beside the original with it failed. Return None unless
    they are all logic gates, and the pair is cheap.
    """
    names, twins = network.variables, {root: f"{root}\0twin"}
    states: dict[str, Any] = dict(network.states)
    tables: dict[str, Any] = {**gate_set.base.tables, **gate_set.gates}
    parents = dict(network.parents)
    if len(states[root]) != 2:
        return None
    tables[root], tables[twins[root]], states[twins[root]] = np.eye(2)[failed], np.eye(2)[1 - failed], states[root]
    for name in gate_set.variables.get_names(TopologicalSorter(gate_set.find_ancestors([top])).static_order()):
        if twins.keys().isdisjoint(network.parents[name]):
            continue
        if not isinstance(form := gate_set.forms.get(gate_set.variables.indices[name]), LogicForm):
            return None
        twin = twins[name] = f"{name}\0twin"
        states[twin], parents[twin] = states[name], tuple([twins.get(parent, parent) for parent in parents[name]])
        indices = zip((*parents[twin], twin), (*form.input_states, form.true_state), strict=True)
        labels = {member: states[member][index] for member, index in indices}
        tables[twin] = Xor(labels) if form.threshold is None else AtLeast(form.threshold, labels)
    if names[top] not in twins:
        return None
    work_limit = min(tree.settings.work_limit, MAX_TWIN_WORK)
    pair = BayesianNetwork(states, parents, tables).compile(
        tree.settings.threads, tree.memory_limit, work_limit=work_limit
    )
    label, other = states[names[top]][top_state], states[names[top]][1 - top_state]
    try:
        return [pair.log_evidence({names[top]: x, twins[names[top]]: y}) for x, y in ((label, other), (other, label))]
    except TooLarge:
        return None
