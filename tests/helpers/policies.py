"""A tiering policy that uses only one backend, so that each can be tested and timed."""

from functools import partial
from math import inf

from jtree.inference.exact.engine import ExactEngine
from jtree.inference.exact.tiering import TieringPolicy
from jtree.inference.tree import JunctionTree
from jtree.native.plan_cache import PlanCacheEntry
from jtree.native.plans import Backend

BACKENDS = {"per_row": None, "dense": Backend.DENSE, "circuit": Backend.CIRCUIT, "cheapest": Backend.CHEAPEST}
BACKEND_NAMES = (None, *BACKENDS)


class FixedBackendPolicy(TieringPolicy):
    """Compiles each batch with `backend` and caches nothing. With None, or if no plan fits, it runs per row."""

    def __init__(self, *arguments, backend):
        super().__init__(*arguments)
        self.backend = backend

    def select_entry(self, query, batch, pending_row_count):
        entry = PlanCacheEntry(query, batch.pattern, batch.row_count > 1, self._initial_compile_ns)
        entry.recompile_threshold_ns = inf
        if self.backend is not None:
            seed = int(self.backend is Backend.CHEAPEST)  # an odd one searches for lookups and for the fewest terms
            options = {"is_batched": entry.is_batched, "backend": self.backend, "budget_ns": 1e6, "seed": seed}
            entry.plan, _ = self.model.compile_plan(query, batch.pattern, **options)
        return entry


def compile_with_backend(network, backend=None, **options):
    """Compile with a key of BACKENDS, or for None with the default policy."""
    tree = network.compile(**options)
    if backend is None:
        return tree
    engine = ExactEngine(network, tree.settings, partial(FixedBackendPolicy, backend=BACKENDS[backend]))
    return JunctionTree(network, tree.settings, engine)
