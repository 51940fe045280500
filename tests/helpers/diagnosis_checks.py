"""Checks of the diagnosis functions against an `EnumerationOracle`."""

from functools import partial

import numpy as np

import jtree
from jtree import diagnosis
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.checks import run_with_evidence
from tests.helpers.random_models import choose_subset
from tests.oracles.enumeration import EnumerationOracle
from tests.oracles.log_space import compute_log

MAX_CHECKED_TABLES = 6


def compute_entropy(oracle, *names):
    posterior = oracle.compute_posterior(*names)
    probabilities = posterior[posterior > 0]
    return -np.sum(probabilities * np.log(probabilities))


def check_value_of_information(rng, tree, oracle):
    targets = choose_subset(rng, oracle.names, 1, 2)
    if (ranking := run_with_evidence(partial(diagnosis.value_of_information, tree), oracle, targets)) is None:
        return
    assert set(ranking) == set(oracle.names) - oracle.hard_evidence_variables - set(targets)
    assert list(ranking.values()) == sorted(ranking.values(), reverse=True)
    for name, information in ranking.items():
        marginal_entropies = compute_entropy(oracle, name) + compute_entropy(oracle, *targets)
        assert_matches_oracle(information, marginal_entropies - compute_entropy(oracle, name, *targets))


def check_finding_effects(rng, tree, oracle):
    (target,) = choose_subset(rng, oracle.names, 1, 1)
    if (effects := run_with_evidence(partial(diagnosis.finding_effects, tree), oracle, target)) is None:
        return
    assert set(effects) == oracle.observed_variables
    distances = [effect.distance for effect in effects.values()]
    assert distances == sorted(distances, reverse=True)
    for name, effect in effects.items():
        expected = oracle.restrict_evidence(oracle.observed_variables - {name}).compute_posterior(target)
        assert_matches_oracle(effect.without.values, expected)
        assert_matches_oracle(effect.distance, np.maximum(oracle.compute_posterior(target) - expected, 0).sum())


def check_conflict(rng, tree, oracle):
    total_conflict = run_with_evidence(partial(diagnosis.conflict, tree), oracle)
    conflicts = run_with_evidence(partial(diagnosis.conflict_by_finding, tree), oracle)
    if not oracle.is_possible:
        return
    observed = oracle.observed_variables
    log_z = oracle.restrict_evidence(()).log_evidence

    def compute_log_probability(names):
        return oracle.restrict_evidence(names).log_evidence - log_z

    log_joint = compute_log_probability(observed)
    log_marginals = {name: compute_log_probability({name}) for name in observed}
    assert_matches_oracle(total_conflict, sum(log_marginals.values()) - log_joint)
    assert set(conflicts) == observed
    for name, conflict in conflicts.items():
        assert_matches_oracle(conflict, log_marginals[name] + compute_log_probability(observed - {name}) - log_joint)


def replace_entry(table, index, value):
    """Return `table` with `value` at `index`, and the rest of that row scaled so that the row sums to 1."""
    result = np.array(table)
    row, state = result[index[:-1]], index[-1]
    row[state] = 0
    if not row.any():
        row += np.arange(len(row)) != state
    row[:] = row / row.sum() * (1 - value)
    row[state] = value
    return result


def check_sensitivity(rng, tree, oracle):
    """Check one entry in each of several tables.

    P(state, e) and P(e) are linear in an entry, so their differences between 0 and 1 are their exact derivatives.
    """
    network = oracle.network
    (target,) = choose_subset(rng, oracle.names, 1, 1)
    state = rng.integers(len(oracle.states[target]))
    result = run_with_evidence(partial(diagnosis.sensitivity, tree), oracle, target, oracle.states[target][state])
    if result is None:
        return
    probability = oracle.compute_posterior(target)[state]
    assert_matches_oracle(result.posterior, probability)
    assert not np.isnan(result.flat).any()
    assert [derivatives.shape for derivatives in result.values()] == [factor.shape for factor in network.factors]

    def compute_relative_weights(key, table):
        """Return P(target, e) with `table` in the network, divided by the original P(e)."""
        modified = EnumerationOracle(network.with_tables({key: table}), oracle.evidence, oracle.likelihood)
        return np.exp(np.minimum(modified.compute_log_marginal([target]) - oracle.log_evidence, 705))

    table_count = min(MAX_CHECKED_TABLES, len(result))
    for key, factor in choose_subset(rng, zip(result, network.factors, strict=True), table_count, table_count):
        index = tuple(rng.integers(size) for size in factor.shape)
        if not isinstance(network, jtree.BayesianNetwork):
            one_hot = np.zeros(factor.shape)
            one_hot[index] = 1
            high, low = compute_relative_weights(key, one_hot), 0
        elif factor.shape[-1] > 1:
            high, low = (compute_relative_weights(key, replace_entry(factor.values, index, value)) for value in (1, 0))
        else:
            high = low = compute_relative_weights(key, factor.values)
        derivatives, scale = high - low, np.sum(high + low)
        if compute_log(scale) < 700:  # otherwise the expected derivatives overflow
            expected = derivatives[state] - probability * derivatives.sum()
            assert_close(result[key][index], expected, tolerance=1e-9 + 1e-11 * scale)


DIAGNOSIS_CHECKS = (check_value_of_information, check_finding_effects, check_conflict, check_sensitivity)
