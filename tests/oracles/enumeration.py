"""Inference in a small network by enumeration of its joint table, in logarithms."""

import numpy as np

from tests.oracles.log_space import compute_log, compute_log_sum_exp


class EnumerationOracle:
    """A network with evidence. `log_joint` holds ln P(x, e), with one axis for each variable."""

    def __init__(self, network, evidence=None, likelihood=None):
        self.network = network
        self.evidence = evidence or {}
        self.likelihood = likelihood or {}
        self.states = dict(network.states)
        self.names = list(network.states)

        observations = {name: value for name, value in self.evidence.items() if value is not None}
        self.observed_variables = observations.keys() | self.likelihood.keys()
        self.hard_evidence_variables = {name for name, value in observations.items() if not isinstance(value, set)}

        self._log_evidence_weights = np.zeros([len(labels) for labels in self.states.values()])
        for name, value in observations.items():
            allowed_labels = value if isinstance(value, set) else {value}
            indicator = [label in allowed_labels for label in self.states[name]]
            self._log_evidence_weights += self._broadcast_log([name], indicator)
        for name, weights in self.likelihood.items():
            self._log_evidence_weights += self._broadcast_log([name], weights)

        self._scopes = [factor.variables for factor in network.factors]
        self._log_tables = [self._broadcast_log(factor.variables, factor.values) for factor in network.factors]
        self.log_joint = sum(self._log_tables, self._log_evidence_weights)
        self.log_evidence = float(compute_log_sum_exp(self.log_joint))
        self.is_possible = self.log_evidence > -np.inf

    def restrict_evidence(self, names):
        """Return an oracle with only the evidence and the likelihoods on `names`."""
        evidence = {name: value for name, value in self.evidence.items() if name in names}
        likelihood = {name: weights for name, weights in self.likelihood.items() if name in names}
        return EnumerationOracle(self.network, evidence, likelihood)

    def compute_log_marginal(self, names):
        """Return ln P(names, e), with the axes in the order of `names`."""
        return self._marginalize_to(names, self.log_joint)

    def compute_posterior(self, *names):
        return np.exp(self.compute_log_marginal(names) - self.log_evidence)

    def compute_flat_posteriors(self, names):
        """Return the concatenated posteriors of `names`."""
        return np.concatenate([np.empty(0), *map(self.compute_posterior, names)])

    def compute_log_weight(self, assignment):
        """Return ln P(assignment, e), with the unassigned variables summed out."""
        index = tuple(self.states[name].index(label) for name, label in assignment.items())
        return float(self.compute_log_marginal(list(assignment))[index])

    def rank_log_joints(self):
        """Return ln P(x, e) of every possible assignment, in descending order."""
        return np.sort(self.log_joint[self.log_joint > -np.inf])[::-1]

    def compute_table_posteriors(self):
        """Return the joint posterior of each table's scope, laid out like `flat_values`."""
        return np.concatenate([np.empty(0), *(self.compute_posterior(*scope).ravel() for scope in self._scopes)])

    def compute_gradient(self):
        """Return d ln P(e) / d entry, laid out like `flat_values`. Each entry is a free parameter."""
        gradients = [np.empty(0)]
        for index, scope in enumerate(self._scopes):
            other_tables = self._log_tables[:index] + self._log_tables[index + 1 :]
            log_cofactors = self._marginalize_to(scope, sum(other_tables, self._log_evidence_weights))
            gradients.append(np.exp(log_cofactors - self.log_evidence).ravel())
        return np.concatenate(gradients)

    def _broadcast_log(self, scope, table):
        """Return the logarithm of a table over `scope`, shaped to broadcast against `log_joint`."""
        axis_order = np.argsort([self.names.index(name) for name in scope])
        shape = [len(self.states[name]) if name in scope else 1 for name in self.names]
        return np.transpose(compute_log(table), axis_order).reshape(shape)

    def _marginalize_to(self, names, log_values):
        summed_axes = tuple(axis for axis, name in enumerate(self.names) if name not in names)
        kept_names = [name for name in self.names if name in names]
        return np.transpose(compute_log_sum_exp(log_values, summed_axes), [kept_names.index(name) for name in names])
