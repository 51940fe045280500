"""Learning with gates: ordinary EM on the lowered network, in which only the users' own parameters are free."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.inference.gates.lowering import Strategy, lower_gates
from jtree.learning.fixed_parameters import FixedParameters
from jtree.learning.priors import Prior
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gate_forms import NoisyForm
from jtree.model.gate_set import GateSet
from jtree.model.gates import NoisyMax, NoisyOr
from jtree.model.variables import Names


class GateParameters(FixedParameters[BayesianNetwork]):
    """Fixes the tables in `names`, the logic gates, the chains, and the rows of causes that are inactive."""

    def __init__(self, network: BayesianNetwork, gate_set: GateSet, names: Names | None) -> None:
        super().__init__(gate_set.base, names)
        self._original, self._gate_set = network, gate_set
        lowering = lower_gates(gate_set, None, Strategy(exposes_parameters=True))
        self.lowered_network, layout = lowering.network, lowering.network.layout
        fixed = set(gate_set.variables.get_indices(self.names))
        self._effects = {gate: effects for gate, effects in lowering.effect_variables.items() if gate not in fixed}
        self._free_tables = [v for v in range(len(gate_set)) if v not in gate_set.forms and v not in fixed]
        self._is_free = np.zeros(layout.entry_count, np.bool)
        for variable in self._free_tables:
            layout.get_table(self._is_free, variable)[...] = True
        for gate, (*effects, leak) in self._effects.items():
            layout.get_table(self._is_free, leak)[...] = True
            for effect, rows in zip(effects, _list_free_rows(self._get_form(gate)), strict=True):
                layout.get_table(self._is_free, effect)[rows] = True
        self.names = gate_set.variables.get_names(sorted(fixed | (gate_set.forms.keys() - self._effects.keys())))

    def restore(self, network: BayesianNetwork) -> BayesianNetwork:
        return network.with_flat_values(np.where(self._is_free, network.flat_values, self.lowered_network.flat_values))

    def clear_counts(self, network: BayesianNetwork, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        counts *= self._is_free
        return counts

    def lower_prior(self, prior: Prior) -> Prior:
        """The prior of a noisy gate applies to each of its causes, and to its leak."""
        if not isinstance(prior, Mapping):
            return prior
        lowered, names = {}, self.lowered_network.variables
        for name, counts in prior.items():
            variable = self._gate_set.variables.require_declared(name, "There is a prior for")
            if variable not in self._gate_set.forms:
                lowered[name] = counts
            elif variable in self._effects:
                row = _order_by_grade(counts, self._original.states[name], self._get_form(variable))
                lowered |= {names[effect]: row for effect in self._effects[variable]}
        return lowered

    def extract_result(self, network: BayesianNetwork) -> BayesianNetwork:
        """Return the original network with the parameters of the lowered `network`."""
        names, tables = self._original.variables, list(network.tables.values())
        learnt: dict[str, Any] = {names[variable]: tables[variable] for variable in self._free_tables}
        for variable, effects in self._effects.items():
            name, (*causes, leak) = names[variable], [tables[effect] for effect in effects]
            gate, parents = self._original.gates[name], self._original.parents[name]
            if isinstance(gate, NoisyOr):
                triples = zip(parents, causes, self._get_form(variable).input_states or (), strict=True)
                learnt[name] = NoisyOr(
                    {parent: rows[state, 0] for parent, rows, state in triples}, leak[0], gate.active
                )
            else:
                learnt[name] = NoisyMax(causes, leak)
        return self._original.with_tables(learnt)

    def _get_form(self, variable: int) -> NoisyForm:
        form = self._gate_set.forms[variable]
        assert isinstance(form, NoisyForm)
        return form


def _list_free_rows(form: NoisyForm) -> list[list[int]]:
    """A parent of a noisy-MAX keeps one state without effect, if it has any: the last."""
    if form.input_states is not None:
        return [[state] for state in form.input_states]
    inert_states = [np.flatnonzero(rows[:, -1] == 1)[-1:] for rows in form.causes]
    return [np.delete(range(len(rows)), inert).tolist() for rows, inert in zip(form.causes, inert_states, strict=True)]


def _order_by_grade(counts: Any, labels: tuple[Any, ...], form: NoisyForm) -> Any:
    if isinstance(counts, Mapping) and counts.keys() == set(labels):
        counts = [counts[label] for label in labels]
    is_row = isinstance(counts, list | tuple) or getattr(counts, "ndim", 0) == 1
    return counts[::-1] if form.is_reversed and is_row else counts
