"""Inference in a long, narrow network by variable elimination in declared order, in logarithms."""

import numpy as np

from tests.oracles.log_space import compute_log, compute_log_sum_exp

WINDOW_SIZE = 5


class EliminationOracle:
    """A network with evidence, whose labels are state indices.

    Each variable must be the last of one table, whose other variables are among the `WINDOW_SIZE` before it.
    """

    def __init__(self, network, evidence, likelihood):
        self.evidence = evidence
        self.likelihood = likelihood
        self.names = list(network.variables)
        self.hard_evidence_variables = {name for name, value in evidence.items() if not isinstance(value, set)}
        self._log_tables = {}
        for factor in network.factors:
            name, states = factor.variables[-1], range(factor.shape[-1])
            allowed_states = {evidence[name]} if name in self.hard_evidence_variables else evidence.get(name, states)
            indicator = [state in allowed_states for state in states]
            log_evidence_weights = compute_log(indicator) + compute_log(likelihood.get(name, 1))
            self._log_tables[name] = factor.variables, compute_log(factor.values) + log_evidence_weights
        self.log_evidence = float(self.compute_log_marginal([]))
        self.is_possible = self.log_evidence > -np.inf

    def compute_log_marginal(self, names):
        """Return ln P(names, e), with the axes in the order of `names`."""
        return self._eliminate_all_except(names, compute_log_sum_exp)

    def compute_log_mpe(self):
        return self._eliminate_all_except([], np.max)

    def compute_posterior(self, *names):
        return np.exp(self.compute_log_marginal(names) - self.log_evidence)

    def compute_log_weight(self, assignment):
        """Return ln P(assignment, e). `assignment` covers every variable without hard evidence."""
        states = self.evidence | assignment
        return sum(table[tuple(states[name] for name in scope)] for scope, table in self._log_tables.values())

    def _eliminate_all_except(self, kept_names, reduce):
        axes, log_message = [], np.zeros(())
        for index, name in enumerate(self.names):
            scope, log_table = self._log_tables[name]
            axes.append(name)
            log_table = np.expand_dims(log_table, tuple(range(len(scope), len(axes))))
            log_table = np.moveaxis(log_table, range(len(scope)), [axes.index(other) for other in scope])
            log_message = log_message[..., None] + log_table
            if index >= WINDOW_SIZE and (oldest_name := self.names[index - WINDOW_SIZE]) not in kept_names:
                log_message = reduce(log_message, axes.index(oldest_name))
                axes.remove(oldest_name)
        log_message = np.moveaxis(log_message, [axes.index(name) for name in kept_names], range(len(kept_names)))
        return reduce(log_message, tuple(range(len(kept_names), len(axes))))
