"""Sensitivity: the derivative of one posterior with respect to every table entry."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.diagnosis.gate_tree import compile_lowering
from jtree.diagnosis.gradients import compute_derivatives
from jtree.diagnosis.parameters import GateParameterLayout, label_entry
from jtree.errors import EvidenceError
from jtree.inference.gates.lowered_engine import name_gates_in_errors
from jtree.inference.results import UnknownTarget
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.evidence import ConditionedModel, Evidence, Likelihood
from jtree.model.labels import Label, get_state_index
from jtree.model.network import Network
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import apply_tree_timeout
from jtree.support.messages import format_suggestion
from jtree.support.validation import get_items, validate_integer
from jtree.textbook.validation import require_discrete_network


class Entry(NamedTuple):
    """One parameter of a network, and the derivative with respect to it.

    Attributes:
        table: The table's variable, or for a Markov network the factor's index.
        labels: The entry's label on each axis.
        value: The parameter.
        derivative: The derivative of the posterior.
    """

    table: str | int
    labels: dict[str, Label]
    value: float
    derivative: float


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Mapping[str | int, NDArray[np.float64]]):
    """A mapping from each variable, or each index of a Markov factor, to derivatives in the shape of its table.

    Attributes:
        posterior: The probability that was differentiated.
        flat: The derivatives of all tables, end to end.
    """

    _network: Network
    posterior: float
    flat: NDArray[np.float64]

    def __post_init__(self) -> None:
        self.flat.flags.writeable = False

    @cached_property
    def _tables(self) -> dict[str | int, int]:
        if isinstance(self._network, BayesianNetwork):
            return {name: table for table, name in enumerate(self._network.variables)}
        return {table: table for table in range(len(self._network.layout.scopes))}

    def __getitem__(self, table: str | int) -> NDArray[np.float64]:
        if table not in self._tables:
            raise UnknownTarget(f"The network has no table {table!r}.{format_suggestion(table, self._tables)}")
        return self._get_derivatives(self._tables[table])

    def __iter__(self) -> Iterator[str | int]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"Sensitivity(posterior={self.posterior}, {len(self.flat):,} derivatives in {len(self):,} tables)"

    def largest(self, count: int = 10) -> list[Entry]:
        """List the parameters that matter most.

        Args:
            count: The maximum number of entries.

        Returns:
            The entries with the largest absolute derivatives, largest first.

        Raises:
            OptionError: `count` is not a non-negative integer.
        """
        offsets = np.argsort(-np.abs(self.flat), kind="stable")[: validate_integer("count", count, 0)].tolist()
        return [Entry(*self._describe_entry(offset), float(self.flat[offset])) for offset in offsets]

    def _get_derivatives(self, table: int) -> NDArray[np.float64]:
        return self._network.layout.get_table(self.flat, table)

    def _describe_entry(self, offset: int) -> tuple[str | int, dict[str, Label], float]:
        network = self._network
        table, labels = label_entry(network.layout, offset)
        key = network.variables[table] if isinstance(network, BayesianNetwork) else table
        return key, labels, float(network.flat_values[offset])


class GateSensitivity(Sensitivity):
    """Each gate has its parameters in place of its table. They are laid out as `GateParameterLayout` says."""

    @cached_property
    def _layout(self) -> GateParameterLayout:
        gate_set = get_gate_set(self._network)
        assert gate_set is not None
        return GateParameterLayout(gate_set)

    @cached_property
    def _tables(self) -> dict[str | int, int]:
        return {self._network.variables[variable]: variable for variable in self._layout.values}

    def _get_derivatives(self, table: int) -> NDArray[np.float64]:
        return self._layout.select(self.flat, table)

    def _describe_entry(self, offset: int) -> tuple[str | int, dict[str, Label], float]:
        return self._layout.describe_entry(offset)


@apply_tree_timeout
@use_standard_float_mode
def sensitivity(
    tree: JunctionTree,
    target: str,
    state: Label,
    evidence: Evidence | None = None,
    *,
    likelihood: Likelihood | None = None,
) -> Sensitivity:
    """Differentiate P(target = state | evidence) with respect to every table entry.

    In a Bayesian network the rest of the entry's row co-varies in proportion, or in equal parts if it is all zero.
    In a Markov network each weight varies alone. A noisy gate has derivatives by its own parameters.

    Args:
        tree: The compiled network.
        target: A variable.
        state: One of its labels.
        evidence, likelihood: As in `query`.

    Returns:
        A `Sensitivity`.

    Raises:
        EvidenceError, ImpossibleEvidence, TooLarge: As in `query`.
        ModelError: The network is not discrete.
    """
    model = ConditionedModel(require_discrete_network(tree), evidence, likelihood)
    variable = model.variables.get_index(target)
    if isinstance(state, Mapping | set):
        raise EvidenceError(f"Give one state of {target!r} before the evidence, got {state!r}.")
    state_index = get_state_index(target, model.variables.labels[variable], state)
    if gate_set := get_gate_set(tree.network):
        with name_gates_in_errors():
            lowering, lowered_tree = compile_lowering(tree, gate_set, [variable, *model.observed_variables])
            evidence, likelihood = (_select_known(items, lowering.network) for items in (evidence, likelihood))
            lowered = sensitivity(lowered_tree, target, state, evidence, likelihood=likelihood)
        return GateSensitivity(
            tree.network, lowered.posterior, GateParameterLayout(gate_set).gather(lowering, lowered.flat)
        )
    posterior = tree.query(evidence, [target], likelihood=likelihood).flat
    derivatives = compute_derivatives(tree.engine, model, variable, state_index, posterior)
    return Sensitivity(tree.network, float(posterior[state_index]), derivatives)


def _select_known(items: Mapping[str, Any] | None, network: Network) -> dict[str, Any]:
    """A variable whose evidence is "not observed" may be absent from a lowering."""
    return {name: value for name, value in get_items(items, "", "") if name in network.states}
