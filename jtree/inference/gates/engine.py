"""The `Engine` of a network with large gates. It chooses a lowering for each query, by its estimated cost."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from math import inf
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.engine import Engine, EngineFactory, Solution
from jtree.inference.gates.lowered_engine import LoweredEngine, name_gates_in_errors
from jtree.inference.gates.lowering import Lowering, Strategy, lower_gates
from jtree.inference.results import Targets
from jtree.inference.settings import HEURISTICS, Settings, resolve_limits
from jtree.inference.solver import Cost
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gate_forms import NoisyForm
from jtree.model.gate_set import GateSet
from jtree.model.layout import MAX_AXES, Layout
from jtree.model.network import Network
from jtree.native.evidence_batch import UNOBSERVED, EvidenceBatch
from jtree.native.graphs import triangulate
from jtree.native.jobs import limit_time
from jtree.native.queries import QueryCache, QuerySpec, Task

# Tables this small are quicker than any lowering, since a query on them never leaves native code.
MAX_SMALL_GATE_ENTRIES, MAX_SMALL_TREE_SIZE, MAX_SMALL_VARIABLES = 2**10, 2**16, 2000
# One lowering of the whole network serves every query that is cheap on it, so that changing evidence reuses its plans.
MAX_GENERAL_ARCS, MAX_GENERAL_WORK = 30_000, 1e7
MAX_EXPANDED_FOR_MPE = 2**12
MAX_CACHED_LOWERINGS = 8
WORK_PER_PLANNED_VARIABLE = 1e5  # a cheaper query is not worth another attempt
MIN_MODULE_WORK = 2e9
STRATEGIES = (Strategy(), Strategy(2, follows_elimination=True), Strategy(sweeps=True), Strategy(0))


class PlanningEngine(Engine, Protocol):
    def estimate_row_work(self, query: QuerySpec, row: EvidenceBatch) -> float: ...


def needs_lowering(network: Network, settings: Settings) -> bool:
    """Test whether the network has gates that had better not be expanded."""
    if (gate_set := get_gate_set(network)) is None or settings.order is not None:
        return False
    if len(gate_set) > MAX_SMALL_VARIABLES or max(map(gate_set.count_entries, gate_set.forms)) > MAX_SMALL_GATE_ENTRIES:
        return True
    if max(map(len, gate_set.scopes)) > MAX_AXES:
        return True
    _, cliques, _ = triangulate(Layout(gate_set.variables, gate_set.scopes), HEURISTICS.index("min-fill"), 0, None)
    cards = gate_set.variables.cards.astype(np.float64)
    with np.errstate(over="ignore"):
        return bool(sum([cards[list(clique)].prod() for clique in cliques]) > MAX_SMALL_TREE_SIZE)


class GateEngine:
    """Implements `Engine`, except for the tasks whose results are laid out like the tables.

    `create_engine` gives a `PlanningEngine` if `compares_costs`. Otherwise the first lowering is taken.
    """

    plan_cache = None

    def __init__(
        self, network: BayesianNetwork, settings: Settings, create_engine: EngineFactory, compares_costs: bool = True
    ) -> None:
        gate_set = get_gate_set(network)
        assert gate_set is not None
        self.network, self._gate_set = network, gate_set
        self._settings, self._create_engine, self._compares_costs = settings, create_engine, compares_costs
        self.memory_limit, _, self.thread_count = resolve_limits(settings)
        self.queries = QueryCache(gate_set.base.layout, Targets)
        self._specialized: dict[tuple[Any, ...], LoweredEngine[Any]] = {}
        general_settings = replace(settings, work_limit=min(settings.work_limit, MAX_GENERAL_WORK))
        lower = partial(_lower, gate_set, create_engine, general_settings if compares_costs else settings, None)
        self._get_general = lru_cache(lower)
        self._has_general = sum(map(len, gate_set.scopes)) <= MAX_GENERAL_ARCS

    @cached_property
    def lowered_network(self) -> BayesianNetwork:
        """The whole network with its auxiliary variables, whose junction tree is the one that users see."""
        return self._get_general(Strategy()).lowering.network

    def with_network(self, network: Network) -> Engine:
        if isinstance(network, BayesianNetwork) and network.gates:
            return GateEngine(network, self._settings, self._create_engine, self._compares_costs)
        return self._create_engine(network, self._settings)

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None = None, pending_row_count: int | None = None
    ) -> Solution:
        assert not query.properties.outputs_table_entries
        return self._run(query, batch, lambda engine: engine.solve(query, batch, out, pending_row_count))

    def find_top_k(self, row: EvidenceBatch, k: int) -> Solution:
        return self._run(self.queries.get_for_all(Task.TOP_K), row, lambda engine: engine.find_top_k(row, k))

    def sample(self, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence) -> NDArray[np.int32] | None:
        return self._run(self.queries.get_for_all(Task.SAMPLE), row, lambda engine: engine.sample(row, count, seeds))

    def estimate_cost(self, query: QuerySpec, observed: Sequence[int] | None) -> Cost:
        needed = None if observed is None else {*observed, *query.targets.indices}
        with limit_time(self._settings.timeout):
            engine = _lower(self._gate_set, self._create_engine, self._settings, needed, Strategy())
            return engine.estimate_cost(query, observed, len(self._gate_set))

    def _run[R](self, query: QuerySpec, batch: EvidenceBatch, call: Callable[[LoweredEngine[Any]], R]) -> R:
        # The effects of a noisy gate must be summed out before anything is maximized, which the k best cannot do.
        entry_limit = inf if query.properties.enumerates else MAX_EXPANDED_FOR_MPE if query.properties.maximizes else 0
        key = query, batch.pattern
        with limit_time(self._settings.timeout), name_gates_in_errors():
            if (engine := self._specialized.get(key)) is None:
                if self._has_general:
                    general = self._get_general(Strategy(max_expanded_entries=entry_limit))
                    if not self._compares_costs:
                        return call(general)
                    with suppress(TooLarge):
                        return call(general)
                if len(self._specialized) >= MAX_CACHED_LOWERINGS:
                    self._specialized.clear()
                engine = self._specialized[key] = self._choose_lowering(query, batch, entry_limit)
            return call(engine)

    def _choose_lowering(self, query: QuerySpec, batch: EvidenceBatch, entry_limit: float) -> LoweredEngine[Any]:
        observed = np.flatnonzero(np.frombuffer(batch.pattern, np.uint8) != UNOBSERVED).tolist()
        lower = partial(
            _lower, self._gate_set, self._create_engine, self._settings, {*observed, *query.targets.indices}
        )
        if not self._compares_costs or not batch.row_count:
            return lower(Strategy(max_expanded_entries=entry_limit))
        row, candidates = batch.expand_row(0), []
        # Noisy gates that share many parents form a lattice, which a sweep crosses best.
        is_noisy = isinstance(next(iter(self._gate_set.forms.values())), NoisyForm)
        for strategy in sorted(STRATEGIES, key=lambda strategy: is_noisy and not strategy.sweeps):
            if strategy.sweeps and (query.properties.outputs_states or self._settings.heuristic):
                continue
            engine: LoweredEngine[PlanningEngine] = lower(replace(strategy, max_expanded_entries=entry_limit))
            lowered_query = engine.translate_query(query, len(row.cards))
            candidates.append((engine.engine.estimate_row_work(lowered_query, engine.translate_batch(row)), engine))
            least_work, best = min(candidates, key=lambda candidate: candidate[0])
            if least_work < WORK_PER_PLANNED_VARIABLE * len(engine.lowering.network.variables):
                break
        if least_work > min(MIN_MODULE_WORK, self._settings.work_limit) and not query.properties.outputs_states:
            limits = resolve_limits(self._settings)
            engine = lower(Strategy(2, module_limits=limits._replace(work_limit=min(limits.work_limit, least_work))))
            if engine.lowering.module_count:
                return engine
        return best


def _lower(
    gate_set: GateSet,
    create_engine: EngineFactory,
    settings: Settings,
    needed: Collection[int] | None,
    strategy: Strategy,
) -> LoweredEngine[Any]:
    def create_lowered_engine(lowering: Lowering) -> Any:
        return create_engine(lowering.network, replace(settings, order=lowering.order))

    return LoweredEngine(lower_gates(gate_set, needed, strategy), create_lowered_engine)
