"""A prepared query on a network with large gates."""

from typing import Any

from jtree.inference.engine import EngineFactory, Solution
from jtree.inference.gates.engine import GateEngine
from jtree.inference.gates.lowered_engine import LoweredEngine, name_gates_in_errors
from jtree.inference.gates.lowering import Strategy, lower_gates
from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.model.bayesian import BayesianNetwork
from jtree.model.variables import Names
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.queries import QuerySpec


class PreparedGateEngine(GateEngine):
    """It has the attributes of the `PreparedEngine` that `create_engine` gives, but its pickle keeps no plans."""

    def __init__(
        self, network: BayesianNetwork, settings: Settings, create_engine: EngineFactory, targets: Names | None
    ) -> None:
        super().__init__(network, settings, create_engine)
        self.query = self.queries.get_marginals(targets)
        self.targets: tuple[str, ...] = self.query.targets.names
        self.outcomes: dict[str, Any] = {}
        lowering = lower_gates(self._gate_set, None, Strategy())
        self._lowered: LoweredEngine[Any] = LoweredEngine(
            lowering, lambda lowering: create_engine(lowering.network, settings)
        )
        self.observed: tuple[str, ...] | None = self._lowered.engine.observed

    def get_cost(self) -> Cost:
        cost: Cost = self._lowered.engine.get_cost()
        return cost

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None = None, pending_row_count: int | None = None
    ) -> Solution:
        with name_gates_in_errors():
            return self._lowered.solve(query, batch, out, pending_row_count)
