"""Gates in XDSL. Its one compact node is the noisy-MAX, whose first state is the strongest.

Another gate is written as a noisy-MAX or a table with the same numbers, and a property names it. If the strongest
state of a large gate is its last, the file has those two states in reverse, and another property says so.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from jtree.errors import Error
from jtree.formats.annotations.elements import Node
from jtree.formats.gate_objects import decode_gate, encode_gate
from jtree.formats.writing.text import format_rows
from jtree.model.base import copy_metadata
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gate_forms import GateForm, NoisyForm, expand_gate
from jtree.model.gate_set import GateSet
from jtree.model.gates import Gate, GateContext, NoisyMax, bind_gate
from jtree.model.intervals import Intervals

GATE_KEY, REVERSED_KEY = "jtree_gate", "jtree_reversed"
MAX_TABLE_ENTRIES = 256  # up to which a table is clearer than a noisy-MAX with other states or only zeros and ones


class GateNodes:
    """How each gate of a network is written. `network` has the states in the file's order."""

    def __init__(self, network: BayesianNetwork, gate_set: GateSet) -> None:
        self._reversed_names = {
            network.variables[variable]
            for variable in gate_set.forms
            if (form := _choose_noisy_form(gate_set, variable)) and form.is_reversed
        }
        self.network = _reverse_states(network, self._reversed_names)
        gate_set = get_gate_set(self.network) or gate_set
        forms = {network.variables[variable]: _choose_noisy_form(gate_set, variable) for variable in gate_set.forms}
        self.noisy_forms = {name: form for name, form in forms.items() if form}

    def build_properties(self, name: str) -> dict[str, str]:
        gate = self.network.gates.get(name)
        properties = {REVERSED_KEY: "true"} if name in self._reversed_names else {}
        if gate is not None and not (isinstance(gate, NoisyMax) and name in self.noisy_forms):
            properties[GATE_KEY] = json.dumps(encode_gate(gate, (*self.network.parents[name], name), str))
        return properties

    def build_definition(self, name: str) -> list[Node]:
        """Return the children of a <noisymax> that hold its numbers."""
        form = self.noisy_forms[name]
        orders = list(map(list_default_strengths, form.causes))
        stored = self.network.metadata[name].get("xdsl", {}).get("strengths")
        if isinstance(stored, tuple) and _fits_strengths(stored, form):
            orders = list(map(list, stored))
        rows = np.vstack([*(causes[order] for causes, order in zip(form.causes, orders, strict=True)), form.leak])
        strengths = " ".join([str(state) for order in orders for state in order])
        return [("strengths", {}, strengths), ("parameters", {}, " ".join(format_rows(rows)))]


def list_default_strengths(rows: np.ndarray) -> list[int]:
    """Return a parent's states in the order of their rows. GeNIe's last row is that of a state without effect."""
    return sorted(range(len(rows)), key=lambda state: bool(rows[state, -1] == 1))


def restore_gates(network: BayesianNetwork, properties: Mapping[tuple[str | None, str], str]) -> BayesianNetwork:
    """Undo what the writer did. A property that no longer agrees with its node's numbers is ignored."""
    gates = {}
    for (name, key), text in properties.items():
        if key == GATE_KEY and name is not None:
            with suppress(Error, ValueError, RecursionError):
                gate = decode_gate(json.loads(text), name, network.parents[name])
                if _has_same_numbers(network, name, gate):
                    gates[name] = gate
    network = network.with_tables(gates) if gates else network
    return _reverse_states(network, {name for name in gates if (name, REVERSED_KEY) in properties})


def _has_same_numbers(network: BayesianNetwork, name: str, gate: Gate) -> bool:
    variables, gate_set = network.variable_index, get_gate_set(network)
    _, form = bind_gate(gate, GateContext(variables, name, network.parents[name]))
    shape = [len(variables.states[member]) for member in (*network.parents[name], name)]
    if gate_set is not None and name in gate_set.gates:
        return _to_noisy_form(form, shape) == gate_set.forms[variables.indices[name]]
    return np.array_equal(expand_gate(name, form, shape), network.tables[name])


def _to_noisy_form(form: GateForm, shape: list[int]) -> NoisyForm | None:
    if isinstance(form, NoisyForm):
        return form
    if form.threshold not in (1, len(form.input_states)):
        return None
    is_or = form.threshold == 1  # otherwise an And, in which any false input makes the output false
    pairs = zip(shape[:-1], form.input_states, strict=True)
    causes = [np.eye(2)[((np.arange(card) == state) != is_or).astype(np.intp)] for card, state in pairs]
    return NoisyForm(tuple(causes), np.array([0.0, 1.0]), form.true_state == is_or)


def _choose_noisy_form(gate_set: GateSet, variable: int) -> NoisyForm | None:
    """Return the gate as a noisy-MAX that GeNIe can hold, or None if it is to be written as a table."""
    original = gate_set.forms[variable]
    form = _to_noisy_form(original, gate_set.get_shape(variable))
    if form is None or not all((rows[:, -1] == 1).any() for rows in form.causes):
        return None
    if form.is_reversed and isinstance(gate_set.variables.labels[variable], Intervals):
        return None
    is_natural = form is original and not form.is_reversed
    return form if is_natural or gate_set.count_entries(variable) > MAX_TABLE_ENTRIES else None


def _fits_strengths(orders: tuple[object, ...], form: NoisyForm) -> bool:
    return len(orders) == len(form.causes) and all(
        isinstance(order, tuple)
        and all(type(state) is int for state in order)
        and sorted(order) == list(range(len(rows)))
        and rows[order[-1], -1] == 1
        for order, rows in zip(orders, form.causes, strict=True)
    )


def _reverse_states(network: BayesianNetwork, names: Collection[str]) -> BayesianNetwork:
    """Return the same distribution, with the states of these variables in reverse. None of them is a `NoisyMax`."""
    if not names:
        return network
    tables: dict[str, object] = {}
    for name, parents in network.parents.items():
        if isinstance(gate := network.gates.get(name), NoisyMax):
            tables[name] = NoisyMax({p: gate.parameters[p][:: -1 if p in names else 1] for p in parents}, gate.leak)
        else:
            axes = [axis for axis, member in enumerate((*parents, name)) if member in names]
            tables[name] = gate or np.flip(network.tables[name], tuple(axes))
    states = {name: labels[::-1] if name in names else labels for name, labels in network.states.items()}
    return copy_metadata(network, BayesianNetwork(states, network.parents, tables))  # type: ignore[arg-type]
