"""The interface between the public classes and whatever answers their queries."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.model.network import Network
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.plan_cache import PlanCache
from jtree.native.queries import QueryCache, QuerySpec


class Solution(NamedTuple):
    """Rows of results. An impossible row has the log weight -inf, and values of NaN or -1."""

    values: NDArray[Any]  # probabilities or state indices, as the query's task says
    log_weights: NDArray[np.float64]  # ln P(e), or ln P(x, e) for an assignment


class Engine(Protocol):
    """Answers queries about one network. It uses indices only, and threads may share it."""

    @property
    def network(self) -> Network: ...

    @property
    def memory_limit(self) -> int:
        """In bytes, with the default resolved."""

    @property
    def thread_count(self) -> int:
        """The maximum, with the default resolved."""

    @property
    def queries(self) -> QueryCache: ...

    @property
    def plan_cache(self) -> PlanCache | None:
        """Native plans that a single query may run without calling `solve`."""

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None = None, pending_row_count: int | None = None
    ) -> Solution:
        """Solve each row of `batch`, into `out` if given. A task that sums rows adds to `out.values`.

        `pending_row_count` counts these rows and the similar ones that will follow, which may justify more planning.
        """

    def find_top_k(self, row: EvidenceBatch, k: int) -> Solution:
        """Return up to `k` assignments of all variables, most probable first; none if the evidence is impossible."""

    def sample(self, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence) -> NDArray[np.int32] | None:
        """Return `count` draws of all variables from the posterior, or None if the evidence is impossible."""

    def estimate_cost(self, query: QuerySpec, observed: Sequence[int] | None) -> Cost:
        """Count the work for one row in which just these variables are observed, or for None with any evidence."""

    def with_network(self, network: Network) -> Engine:
        """Return an engine of the same kind and settings for another network."""


type EngineFactory = Callable[[Network, Settings], Engine]


def allocate_solution(query: QuerySpec, row_count: int, column_major: bool = False) -> Solution:
    return Solution(query.allocate_values(row_count, column_major), np.empty(row_count))
