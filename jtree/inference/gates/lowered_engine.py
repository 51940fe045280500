"""Translates the calls of an `Engine` on a network with gates for an engine on one lowering of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.engine import Engine, Solution
from jtree.inference.gates.chains import hide_auxiliaries
from jtree.inference.gates.lowering import Lowering
from jtree.inference.solver import Cost
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.queries import QuerySpec, Task

MAX_CACHED_QUERIES = 256


@contextmanager
def name_gates_in_errors() -> Iterator[None]:
    try:
        yield
    except TooLarge as error:
        raise TooLarge(hide_auxiliaries(str(error))) from None


class LoweredEngine[E: Engine]:
    """The lowering must have the targets of each query, and every variable with evidence."""

    def __init__(self, lowering: Lowering, create_engine: Callable[[Lowering], E]) -> None:
        self.lowering, self.engine = lowering, create_engine(lowering)
        self._cards = lowering.network.variable_index.cards
        self._queries: dict[QuerySpec, QuerySpec] = {}

    def translate_query(self, query: QuerySpec, variable_count: int) -> QuerySpec:
        if (lowered := self._queries.get(query)) is None:
            targets = [self.lowering.indices[variable] for variable in query.targets.indices]
            if query.properties.maximizes and len(targets) == variable_count:
                # A function of maximized variables may be maximized too, which leaves the elimination order free.
                targets += self.lowering.logic_variables
            if len(self._queries) >= MAX_CACHED_QUERIES:
                self._queries.clear()
            lowered = self._queries[query] = self.engine.queries.get(Task(query.signature[0]), tuple(targets))
        return lowered

    def translate_batch(self, batch: EvidenceBatch) -> EvidenceBatch:
        indices, codes = self.lowering.index_array, batch.codes
        variables = np.arange(len(batch.cards)) if batch.columns is None else np.array(batch.columns, np.intp)
        columns = indices.take(variables, mode="clip")
        if len(self.lowering.indices) < len(batch.cards):
            codes, columns = codes.compress(columns >= 0, axis=1), columns[columns >= 0]
        likelihoods = {self.lowering.indices[variable]: weights for variable, weights in batch.likelihoods.items()}
        return EvidenceBatch(self._cards, codes, columns, likelihoods)  # type: ignore[arg-type]

    def solve(
        self, query: QuerySpec, batch: EvidenceBatch, out: Solution | None, pending_row_count: int | None
    ) -> Solution:
        lowered, rows = self.translate_query(query, len(batch.cards)), self.translate_batch(batch)
        if lowered.column_count == query.column_count:
            return self.engine.solve(lowered, rows, out, pending_row_count)
        values, log_weights = self.engine.solve(lowered, rows, None, pending_row_count)
        if out is None:
            return Solution(np.ascontiguousarray(values[:, : query.column_count]), log_weights)
        out.values[...], out.log_weights[...] = values[:, : query.column_count], log_weights
        return out

    def find_top_k(self, row: EvidenceBatch, k: int) -> Solution:
        assignments, log_joints = self.engine.find_top_k(self.translate_batch(row).expand_row(0), k)
        return Solution(assignments[:, : len(row.cards)], log_joints)

    def sample(self, row: EvidenceBatch, count: int, seeds: np.random.SeedSequence) -> NDArray[np.int32] | None:
        states = self.engine.sample(self.translate_batch(row).expand_row(0), count, seeds)
        return None if states is None else np.ascontiguousarray(states[:, : len(row.cards)])

    def estimate_cost(self, query: QuerySpec, observed: Sequence[int] | None, variable_count: int) -> Cost:
        lowered = None if observed is None else [self.lowering.indices[variable] for variable in observed]
        return self.engine.estimate_cost(self.translate_query(query, variable_count), lowered)
