"""One query on one row of evidence, as every approximate method starts from it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.approximate.options import ApproximationOptions
from jtree.inference.settings import HEURISTICS
from jtree.model.bayesian import BayesianNetwork
from jtree.model.graph import sort_parents_first
from jtree.model.network import Network
from jtree.native.approximation import FactorGraph, JoinGraph, Propagation
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.plans import NativeModel
from jtree.native.queries import QueryCache, QuerySpec, Task
from jtree.support.messages import format_bytes

LOCAL_SEARCH, SWEEP = -1, HEURISTICS.index("sweep")
SEARCH_NS, SEARCH_NS_PER_ENTRY = 5e7, 1
MAX_SEARCHED_VERTICES = 12_000  # a greedy pass on a larger lattice takes longer than the inference
ABORT_SIZE = 1e40
BYTES_PER_WORK, BYTES_PER_CLUSTER = 8, 400
TABLE_MEMORY_SHARE = 0.3  # two join graphs may exist at once, besides the samples


class ProvenImpossible(Exception):
    """The zeros of the tables rule the evidence out."""


@dataclass(frozen=True)
class Context:
    """What all rows share."""

    network: Network
    model: NativeModel
    queries: QueryCache
    options: ApproximationOptions
    memory_limit: int

    @cached_property
    def state_offsets(self) -> NDArray[np.int64]:
        """Of each variable, and of the end, in an array of all states."""
        return np.concatenate([[0], np.cumsum(self.network.variable_index.cards, dtype=np.int64)])

    @cached_property
    def topological_ranks(self) -> NDArray[np.intp]:
        return np.argsort(sort_parents_first(self.network.layout))

    def require_memory(self, byte_count: float, share: float) -> None:
        if byte_count > share * self.memory_limit:
            raise TooLarge(
                f"This approximation needs at least {format_bytes(byte_count / share)}, and the "
                f"memory limit is {format_bytes(self.memory_limit)}. Raise memory_limit."
            )


@dataclass
class Problem:
    """Its vertices are the variables that matter to the query and that the evidence leaves open."""

    context: Context
    query: QuerySpec
    row: EvidenceBatch  # with a column for every variable
    random: np.random.Generator
    exponent: float = 1.0
    factors: FactorGraph = field(init=False)

    def __post_init__(self) -> None:
        self.factors = FactorGraph(self.context.model, self.query, self.row, self.exponent)
        if self.factors.is_impossible:
            raise ProvenImpossible

    def temper(self, exponent: float) -> Problem:
        """Return the problem over all variables, with every table raised to `exponent`."""
        return Problem(self.context, self.context.queries.get_for_all(Task.MAP), self.row, self.random, exponent)

    def draw_seed(self) -> int:
        return int(self.random.integers(2**63))

    @cached_property
    def order(self) -> NDArray[np.int32]:
        """An elimination order that starts with the barren vertices, children first."""
        return self._put_barren_first(self.find_order(LOCAL_SEARCH, skips_barren=True))

    def find_order(self, heuristic: int, skips_barren: bool) -> NDArray[np.int32]:
        budget_ns = SEARCH_NS if len(self.factors.vertex_variables) <= MAX_SEARCHED_VERTICES else 0
        return self.factors.find_order(heuristic, skips_barren, budget_ns, SEARCH_NS_PER_ENTRY, ABORT_SIZE)

    def find_second_order(self) -> NDArray[np.int32]:
        """Return an order unlike the first. Sampling in reverse, a Bayesian network's gives likelihood weighting."""
        if isinstance(self.context.network, BayesianNetwork):
            vertices = self._sort_children_first(np.arange(len(self.factors.vertex_variables), dtype=np.int32))
        else:
            vertices = self.find_order(SWEEP, skips_barren=True)
        return self._put_barren_first(vertices)

    def build_propagation(
        self, order: NDArray[np.int32], work_per_entry: float, skips_barren: bool = True
    ) -> Propagation:
        """Use the largest tables with which a pass takes at most `work_per_entry` times the bound on one table."""
        context = self.context
        table_size = context.options.table_size
        affordable_work = TABLE_MEMORY_SHARE * context.memory_limit / BYTES_PER_WORK
        max_work = min(work_per_entry * max(table_size, 2**16), affordable_work / 2)
        graph = JoinGraph(self.factors, order, table_size, max_work, skips_barren)
        if graph.split_count and graph.largest_size < table_size and context.options.max_table_size:
            # An exact answer within the user's bound is worth more work.
            whole = JoinGraph(self.factors, order, table_size, min(8 * max_work, affordable_work / 2), skips_barren)
            graph = graph if whole.split_count else whole
        context.require_memory(
            BYTES_PER_WORK * graph.work + BYTES_PER_CLUSTER * graph.cluster_count, TABLE_MEMORY_SHARE
        )
        return Propagation(graph)

    @cached_property
    def target_cards(self) -> NDArray[np.int32]:
        return self.row.cards[list(self.query.targets.indices)]

    def select_targets(self, marginals: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn the last axis from the states of the vertices into those of the targets."""
        sources = self._target_sources
        constants = np.broadcast_to([0.0, 1.0], (*marginals.shape[:-1], 2))
        return np.concatenate([marginals, constants], axis=-1).take(sources, axis=-1)

    def complete_assignments(self, draws: NDArray[np.int32]) -> NDArray[np.int32]:
        """Turn rows of the vertices' states into rows of all variables."""
        assignments = np.tile(self.factors.first_states, (len(draws), 1))
        assignments[:, self.factors.vertex_variables] = draws
        return assignments

    @cached_property
    def vertex_cards(self) -> NDArray[np.int64]:
        return np.diff(self.factors.state_offsets)

    @cached_property
    def state_indices(self) -> NDArray[np.int64]:
        """For each state of a vertex, its index among the states of all variables."""
        offsets = self.context.state_offsets[self.factors.vertex_variables]
        return np.repeat(offsets, self.vertex_cards) + self.factors.model_states

    @cached_property
    def _target_sources(self) -> NDArray[np.int64]:
        offsets, state_count = self.context.state_offsets, len(self.factors.model_states)
        sources = np.full(offsets[-1], state_count)
        sources[offsets[:-1] + self.factors.first_states] = state_count + 1
        sources[self.state_indices] = np.arange(state_count)
        cards = self.target_cards
        shifts = offsets[list(self.query.targets.indices)] - (np.cumsum(cards) - cards)
        return sources[np.repeat(shifts, cards) + np.arange(cards.sum())]

    def _sort_children_first(self, vertices: NDArray[np.int32]) -> NDArray[np.int32]:
        return vertices[np.argsort(-self.context.topological_ranks[self.factors.vertex_variables[vertices]])]

    def _put_barren_first(self, order: NDArray[np.int32]) -> NDArray[np.int32]:
        barren = self.factors.barren_vertices
        if not len(barren):
            return order
        return np.concatenate([self._sort_children_first(barren), order[~np.isin(order, barren)]])
