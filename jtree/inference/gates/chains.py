"""Builds the lowered network. A gate becomes a chain that reads one input at a time and carries a small state."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.gates.formula import AND, PARITY
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gate_forms import NoisyForm, require_expandable
from jtree.model.layout import Layout
from jtree.model.network import build_network
from jtree.model.variables import Variables

MAX_COUNTER_SIZE = 2**26
_AUXILIARY_SUFFIX = re.compile(r" \(auxiliary \d+\)'*")

type Table = NDArray[np.float64]


class Signal(NamedTuple):
    """A Boolean value: whether a binary variable of the lowered network is in a state."""

    variable: int
    true_state: int


def hide_auxiliaries(message: str) -> str:
    """Replace each auxiliary variable in a list of names by its gate, which is then named once."""
    if not _AUXILIARY_SUFFIX.search(message):
        return message
    parts = re.split(r"(: | and others|\. )", _AUXILIARY_SUFFIX.sub("", message))
    return "".join([", ".join(dict.fromkeys(part.split(", "))) for part in parts])


class ChainBuilder:
    """The visible variables come first, in their original order, and the auxiliary ones follow."""

    def __init__(self, variables: Variables, visible: Iterable[int]) -> None:
        self._variables = variables
        self.indices = {variable: index for index, variable in enumerate(sorted(visible))}
        self.states: dict[str, Any] = {variables.names[v]: variables.labels[v] for v in self.indices}
        self.scopes: list[Sequence[int]] = [()] * len(self.indices)
        self.tables: list[Table] = [np.empty(0)] * len(self.indices)
        self.logic_variables: list[int] = []  # the auxiliary ones that are functions of visible ones
        self._partial_results: dict[tuple[Signal, Signal], Signal] = {}

    def define(self, variable: int, parents: Sequence[int], table: Table) -> int:
        assert variable not in parents
        self.scopes[variable], self.tables[variable] = (*parents, variable), table
        return variable

    def add_auxiliary(self, owner: int, parents: Sequence[int], table: Table, is_logic: bool = True) -> int:
        variable = len(self.scopes)
        name = f"{self._variables.names[owner]} (auxiliary {variable - len(self.indices)})"
        while name in self._variables.indices:
            name += "'"
        self.states[name] = _get_labels(table.shape[-1])
        self.scopes.append((*parents, variable))
        self.tables.append(table)
        if is_logic:
            self.logic_variables.append(variable)
        return variable

    def copy_signal(self, signal: Signal, output: Signal) -> None:
        self.define(output.variable, [signal.variable], np.eye(2)[:: 1 if signal[1] == output[1] else -1])

    def add_logic(self, owner: int, operator: int, inputs: Sequence[Signal], output: Signal | None) -> Signal:
        """Apply an operator of `Formula` to at least two inputs. The result is `output`, or a new variable."""
        threshold = len(inputs) if operator == AND else operator
        if len(inputs) * min(threshold, len(inputs) - threshold) ** 2 > MAX_COUNTER_SIZE:
            raise TooLarge(
                f"The gate of {self._variables.names[owner]!r} counts to {threshold:,} of {len(inputs):,} parents. "
                f"n * min(k, n - k) ** 2 must be at most {MAX_COUNTER_SIZE:,}."
            )
        carried = inputs[0]
        counts: tuple[int, ...] = (0, 1) if carried.true_state else (1, 0)  # by state of the carried variable
        for index, signal in enumerate(inputs[1:], 2):
            is_last = index == len(inputs)
            if signal.variable == carried.variable:  # a table has each variable once
                signal = Signal(self.add_auxiliary(owner, [signal.variable], np.eye(2)), signal.true_state)
            # Counts that lead to the same result share a state.
            lowest, highest = max(threshold - (len(inputs) - index) - 1, 0), min(index, threshold)
            lowest, highest = (0, 1) if operator == PARITY else (lowest, highest)
            offsets = tuple([count - lowest for count in counts])
            table = _build_counter_table(offsets, signal.true_state, highest - lowest + 1, operator == PARITY)
            parents, counts = (carried.variable, signal.variable), tuple(range(lowest, highest + 1))
            if is_last and output is not None:
                self.define(output.variable, parents, table if output.true_state else table[..., ::-1])
                return output
            if operator != AND or (shared := self._partial_results.get((carried, signal))) is None:
                shared = Signal(self.add_auxiliary(owner, parents, table), 1)
            if operator == AND:
                self._partial_results[carried, signal] = shared
            carried = shared
        return carried

    def add_noisy(
        self, owner: int, form: NoisyForm, parents: Sequence[int], order: Sequence[int], exposes_parameters: bool
    ) -> list[int]:
        """Read the parents in `order`. With `exposes_parameters`, return a variable for each cause and the leak."""
        maximum, effects = _build_maximum_table(len(form.leak)), []
        if exposes_parameters:
            causes = zip(parents, form.causes, strict=True)
            parents = effects = [self.add_auxiliary(owner, [parent], rows, False) for parent, rows in causes]
            tables = [maximum] * len(parents)
        else:
            steps = np.concatenate([np.empty((0, len(form.leak))), *form.causes]) @ maximum
            tables = [steps[:, start:end] for start, end in pairwise(accumulate(map(len, form.causes), initial=0))]
        carried = leak = self.add_auxiliary(owner, [], form.leak, False)
        for position in order[:-1]:
            carried = self.add_auxiliary(owner, [carried, parents[position]], tables[position], False)
        table = tables[order[-1]] if order else np.eye(len(form.leak))
        scope = [carried, *(parents[position] for position in order[-1:])]
        self.define(self.indices[owner], scope, table[..., ::-1] if form.is_reversed else table)
        return [*effects, leak]

    def finish_network(self) -> BayesianNetwork:
        values = np.concatenate(self.tables, axis=None)
        return build_network(BayesianNetwork, Layout(Variables(self.states), self.scopes), values)


@lru_cache(maxsize=64)
def _get_labels(count: int) -> tuple[int, ...]:
    return tuple(range(count))


@lru_cache(maxsize=64)
def _build_counter_table(offsets: tuple[int, ...], true_state: int, card: int, wraps: bool) -> Table:
    sums = np.add.outer(offsets, np.arange(2) == true_state)
    return np.eye(card).take(sums, axis=0, mode="wrap" if wraps else "clip")


@lru_cache(maxsize=8)
def _build_maximum_table(card: int) -> Table:
    require_expandable(f"The maximum of two effects with {card:,} grades", card**3)
    return np.eye(card)[np.minimum.outer(np.arange(card), np.arange(card))]
