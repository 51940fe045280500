"""The gates of a Bayesian network, beside its ordinary tables."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jtree.model.gate_forms import GateForm, expand_gate, require_expandable
from jtree.model.gates import Gate, GateContext, bind_gate
from jtree.model.layout import Scope

if TYPE_CHECKING:
    from jtree.model.bayesian import BayesianNetwork


class GateSet(Mapping[str, NDArray[np.float64]]):
    """As a mapping it has the table of every variable, and expands a gate when that is first read."""

    def __init__(self, base: BayesianNetwork, scopes: Sequence[Sequence[int]], gates: Mapping[int, Gate]) -> None:
        self.base = base  # in which the variable of each gate is a root with a placeholder for its table
        self.variables = variables = base.variable_index
        self.scopes: tuple[Scope, ...] = tuple(map(tuple, scopes))
        self.gates: dict[str, Gate] = {}
        self.forms: dict[int, GateForm] = {}
        for variable, gate in sorted(gates.items()):
            name = variables.names[variable]
            context = GateContext(variables, name, variables.get_names(self.scopes[variable][:-1]))
            self.gates[name], self.forms[variable] = bind_gate(gate, context)
        self._expanded_tables: dict[int, NDArray[np.float64]] = {}

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.get_table(self.variables.indices[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables.names)

    def __len__(self) -> int:
        return len(self.variables)

    def __contains__(self, name: object) -> bool:
        return name in self.variables.indices

    def get_shape(self, variable: int) -> list[int]:
        return [len(self.variables.labels[member]) for member in self.scopes[variable]]

    def count_entries(self, variable: int) -> int:
        return prod(self.get_shape(variable))

    def find_ancestors(self, variables: Collection[int]) -> dict[int, Scope]:
        """Return the parents of `variables` and of their ancestors, in declared order."""
        found, pending = set(variables), list(variables)
        while pending:
            new_parents = set(self.scopes[pending.pop()]) - found
            found |= new_parents
            pending += new_parents
        return {variable: self.scopes[variable][:-1] for variable in sorted(found)}

    def get_table(self, variable: int) -> NDArray[np.float64]:
        if variable not in self.forms:
            return self.base.layout.get_table(self.base.flat_values, variable)
        if variable not in self._expanded_tables:
            table = expand_gate(self.variables.names[variable], self.forms[variable], self.get_shape(variable))
            table.flags.writeable = False
            self._expanded_tables[variable] = table
        return self._expanded_tables[variable]

    def require_expandable(self, omitted_names: Container[str] = ()) -> None:
        """Raise `TooLarge`, before anything is allocated, unless all other gates together fit as tables."""
        counts = {v: self.count_entries(v) for v in self.forms if self.variables.names[v] not in omitted_names}
        if (largest := max(counts, key=counts.__getitem__, default=None)) is None:
            return
        subject = f"The gate of {self.variables.names[largest]!r}"
        require_expandable(subject, counts[largest])
        require_expandable(f"{subject} and the others", sum(counts.values()))
