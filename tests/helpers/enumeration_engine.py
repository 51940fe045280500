"""A minimal second implementation of `Engine`."""

import numpy as np

from jtree.inference.engine import allocate_solution
from jtree.inference.results import Targets
from jtree.native.queries import QueryCache, Task
from tests.helpers.evidence import decode_evidence
from tests.oracles.enumeration import EnumerationOracle


class EnumerationEngine:
    """Solves marginals, joints, gradients and MAP queries with an `EnumerationOracle` for each row."""

    memory_limit = 1 << 20
    thread_count = 1
    plan_cache = None

    def __init__(self, network):
        self.network = network
        self.queries = QueryCache(network.layout, Targets)

    def with_network(self, network):
        return EnumerationEngine(network)

    def solve(self, query, batch, out=None, pending_row_count=None):
        if out is None:
            out = allocate_solution(query, batch.row_count)
        task, indices = query.signature
        names = [self.network.variables[index] for index in indices]
        for row in range(batch.row_count):
            oracle = self._build_oracle(batch.expand_row(row))
            if oracle.is_possible:
                out.values[row], out.log_weights[row] = solve_row(oracle, Task(task), names)
            else:
                out.values[row] = -1 if query.properties.outputs_states else np.nan
                out.log_weights[row] = -np.inf
        return out

    def _build_oracle(self, row):
        likelihood = {self.network.variables[index]: weights.ravel() for index, weights in row.likelihoods.items()}
        return EnumerationOracle(self.network, decode_evidence(self.network, row.codes[0]), likelihood)


def solve_row(oracle, task, names):
    """Return the values and the log weight of one possible row."""
    match task:
        case Task.MARGINALS:
            return oracle.compute_flat_posteriors(names), oracle.log_evidence
        case Task.JOINT:
            return oracle.compute_posterior(*names).ravel(), oracle.log_evidence
        case Task.GRADIENT:
            with np.errstate(over="ignore"):
                return oracle.compute_gradient(), oracle.log_evidence
        case Task.MAP:
            log_marginal = oracle.compute_log_marginal(names)
            return np.unravel_index(log_marginal.argmax(), log_marginal.shape), log_marginal.max()
    raise NotImplementedError(task)
