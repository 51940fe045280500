"""The parameters of a network, end to end, and what each of them means."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jtree.inference.gates.lowering import Lowering
from jtree.model.gate_forms import LogicForm, NoisyForm
from jtree.model.gate_set import GateSet
from jtree.model.labels import Label
from jtree.model.layout import Layout


def label_entry(layout: Layout, offset: int) -> tuple[int, dict[str, Label]]:
    """Return the table that holds an entry, and the entry's label on each axis."""
    table, states = layout.locate_entry(offset)
    names, labels = layout.variables.names, layout.variables.labels
    return table, {names[axis]: labels[axis][state] for axis, state in zip(layout.scopes[table], states, strict=True)}


class GateParameterLayout:
    """A noisy-OR has its causes and its leak, a noisy-MAX the rows of those, and a logic gate no parameters."""

    def __init__(self, gate_set: GateSet) -> None:
        self._gate_set = gate_set
        self.values: dict[int, NDArray[np.float64]] = {}
        for variable in range(len(gate_set)):
            if isinstance(form := gate_set.forms.get(variable), NoisyForm):
                self.values[variable] = _stack_parameters(form, [*form.causes, form.leak])
            elif not isinstance(form, LogicForm):
                self.values[variable] = gate_set.get_table(variable)
        self._variables = list(self.values)
        self._starts = list(accumulate([values.size for values in self.values.values()], initial=0))

    def select(self, flat: NDArray[np.float64], variable: int) -> NDArray[np.float64]:
        index = bisect_right(self._variables, variable) - 1
        return flat[self._starts[index] : self._starts[index + 1]].reshape(self.values[variable].shape)

    def gather(self, lowering: Lowering, lowered_flat: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rearrange numbers that are laid out like the lowering's tables. A parameter that it lacks gets 0."""
        flat, layout = np.zeros(self._starts[-1]), lowering.network.layout
        for variable in self.values.keys() & lowering.indices.keys():
            if isinstance(form := self._gate_set.forms.get(variable), NoisyForm):
                tables = [layout.get_table(lowered_flat, effect) for effect in lowering.effect_variables[variable]]
                self.select(flat, variable)[...] = _stack_parameters(form, tables)
            else:
                self.select(flat, variable)[...] = layout.get_table(lowered_flat, lowering.indices[variable])
        return flat

    def describe_entry(self, offset: int) -> tuple[str, dict[str, Label], float]:
        """Return a parameter's variable, labels and value. Those of a gate name one parent, or for the leak none."""
        gate_set, index = self._gate_set, bisect_right(self._starts, offset) - 1
        variable, offset = self._variables[index], offset - self._starts[index]
        names, labels = gate_set.variables.names, gate_set.variables.labels
        name, value = names[variable], float(self.values[variable].flat[offset])
        if not isinstance(form := gate_set.forms.get(variable), NoisyForm):
            layout = gate_set.base.layout
            return name, label_entry(layout, layout.table_offsets[variable] + offset)[1], value
        parents = gate_set.scopes[variable][:-1]
        if form.input_states is None:
            rows = [(parent, state) for parent in parents for state in range(len(labels[parent]))]
            row, state = divmod(offset, len(form.leak))
        else:
            rows, row, state = list(zip(parents, form.input_states, strict=True)), offset, form.is_reversed
        axes = [*rows[row : row + 1], (variable, state)]
        return name, {names[axis]: labels[axis][axis_state] for axis, axis_state in axes}, value


def _stack_parameters(form: NoisyForm, tables: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    if form.input_states is None:
        return np.vstack(tables)
    return np.array([*(rows[state, 0] for rows, state in zip(tables, form.input_states, strict=False)), tables[-1][0]])
