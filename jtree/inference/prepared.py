"""Queries that are planned once, for services. Stored pickles name `PreparedQuery` and its arguments."""

from contextlib import suppress
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Unpack, overload

from jtree.errors import Error
from jtree.inference.engine import Engine
from jtree.inference.exact.prepared_engine import PreparedEngine, StoredOutcomes
from jtree.inference.gates.engine import needs_lowering
from jtree.inference.gates.prepared_engine import PreparedGateEngine
from jtree.inference.results import Posterior, Posteriors
from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork
from jtree.model.network import Network
from jtree.model.variables import Names
from jtree.native.prepared import PreparedBase
from jtree.support.text import format_count

if TYPE_CHECKING:
    from jtree.native.dispatch import BatchKeywords, DaskCollection

MAX_WARM_UP_COST_NS = 1e7  # beside a slower call, the cost of a first call is negligible
WARM_UP_ROW_COUNT = 64  # fills the vector lanes of any plan


class PreparedTree(JunctionTree):
    """The tree inside a `PreparedQuery`. It answers that one query, and keeps its plans in a pickle."""

    _engine: PreparedEngine

    def __init__(
        self,
        network: Network,
        settings: Settings,
        observed: Names | None,
        targets: Names | None,
        outcomes: StoredOutcomes,
    ) -> None:
        create_engine = partial(PreparedEngine, observed=observed, targets=targets, outcomes=outcomes)
        if isinstance(network, BayesianNetwork) and needs_lowering(network, settings):
            variables = network.variable_index
            names = variables.names if targets is None else variables.get_names(variables.get_indices(targets))
            engine: Engine = PreparedGateEngine(network, settings, partial(create_engine, targets=names), names)
        else:
            engine = create_engine(network, settings)
        super().__init__(network, settings, engine)

    def __reduce__(self) -> tuple[Any, ...]:
        engine = self._engine
        return PreparedTree, (self._network, self._settings, engine.observed, engine.targets, engine.outcomes)


class PreparedQuery(PreparedBase[PreparedTree, Posterior]):
    """The result of `tree.prepare`: one query with its plans. It is immutable, it pickles, and threads may share it.

    Args:
        network, settings: Those of the tree.
        observed, targets: As in `JunctionTree.prepare`.
        outcomes: What an earlier search found, as a pickle stores it.
    """

    __slots__ = ()

    def __init__(
        self,
        network: Network,
        settings: Settings,
        observed: Names | None,
        targets: Names | None,
        outcomes: StoredOutcomes | None = None,
    ) -> None:
        tree = PreparedTree(network, settings, observed, targets, outcomes or {})
        super().__init__(tree, tree._engine.query)
        self._warm_up()

    if TYPE_CHECKING:

        @overload
        def query_batch(self, data: DaskCollection, **options: Unpack[BatchKeywords]) -> Any: ...
        @overload
        def query_batch(self, data: object, **options: Unpack[BatchKeywords]) -> Posteriors: ...
        def query_batch(self, data: Any, **options: Unpack[BatchKeywords]) -> Posteriors | Any: ...

    @property
    def network(self) -> Network:
        """The network that it answers about."""
        return self._tree.network

    @property
    def observed(self) -> tuple[str, ...] | None:
        """The variables that may have evidence, or None for all."""
        return self._tree._engine.observed

    @property
    def targets(self) -> tuple[str, ...]:
        """The variables in each result."""
        return self._tree._engine.targets

    @property
    def cost(self) -> Cost:
        """The multiply-adds of a row that has all of `observed`, and the bytes of all plans and one workspace."""
        return self._tree._engine.get_cost()

    def __reduce__(self) -> tuple[Any, ...]:
        return PreparedQuery, self._tree.__reduce__()[1]

    def __repr__(self) -> str:
        evidence = "any evidence" if self.observed is None else format_count(len(self.observed), "observed variable")
        return (
            f"PreparedQuery: {format_count(len(self.targets), 'target')}, {evidence}, "
            f"{format_count(self.cost.multiply_adds, 'multiply-add')} for each row"
        )

    def _warm_up(self) -> None:
        """Run each plan once, which builds the label indices and faults in the workspaces."""
        if self._tree.engine.plan_cache is None:
            return
        states = self.network.states
        complete_row = {name: states[name][0] for name in (states if self.observed is None else self.observed)}
        for row_count, row in product((WARM_UP_ROW_COUNT, 1), ({}, complete_row)):
            plan = self._tree._engine.plan_cache.get_plan(bool(self.observed) and not row, row_count)
            if plan is None or row_count * plan.row_cost_ns > MAX_WARM_UP_COST_NS:
                continue
            with suppress(Error):  # these labels may be impossible together
                if row_count == 1:
                    self.query(row).to_dict()
                else:
                    self.query_batch([row] * row_count, on_impossible="nan")
