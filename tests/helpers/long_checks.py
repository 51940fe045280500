"""Checks of each kind of query on a long network, against an `EliminationOracle`."""

from functools import partial

import numpy as np

from jtree.native.queries import Task
from jtree.textbook import eliminate
from tests.helpers.assertions import assert_matches_oracle
from tests.helpers.checks import run_with_evidence, solve_task
from tests.helpers.random_models import choose_subset
from tests.helpers.textbook_checks import CALIBRATION_METHODS


def check_long_queries(rng, tree, oracle):
    """Check every single-row query of the tree, on up to three variables."""
    names = choose_subset(rng, oracle.names, 1, 3)
    assert_matches_oracle(tree.log_evidence(oracle.evidence, likelihood=oracle.likelihood), oracle.log_evidence)
    if (joint := run_with_evidence(tree.joint, oracle, names)) is None:
        return
    log_marginal = oracle.compute_log_marginal(names)
    expected_joint = np.exp(log_marginal - oracle.log_evidence)
    assert_matches_oracle(joint.values, expected_joint)

    for targets in (None, names):
        posterior = run_with_evidence(tree.query, oracle, targets=targets)
        assert_matches_oracle(posterior.log_evidence, oracle.log_evidence)
        for axis, name in enumerate(names):
            assert_matches_oracle(posterior[name].values, np.einsum(expected_joint, range(len(names)), [axis]))

    assert_matches_oracle(run_with_evidence(tree.marginal_map, oracle, names).log_joint, log_marginal.max())
    ranking = run_with_evidence(tree.most_probable, oracle, 3)
    mpe = run_with_evidence(tree.mpe, oracle)
    assert_matches_oracle([mpe.log_joint, ranking[0].log_joint], [oracle.compute_log_mpe()] * 2)
    for explanation in (mpe, *ranking):
        assert_matches_oracle(oracle.compute_log_weight(explanation.assignment), explanation.log_joint)

    for row in run_with_evidence(tree.sample, oracle, 3, seed=0).codes.tolist():
        assert oracle.compute_log_weight(dict(zip(oracle.names, row, strict=True))) > -np.inf


def check_long_tables(rng, tree, oracle):
    """Check one table's posterior from the expected counts, from the gradient and from the textbook algorithms."""
    if not oracle.is_possible:
        return
    layout = tree.network.layout
    index = rng.integers(len(oracle.names))
    factor = tree.network.factors[index]
    expected = oracle.compute_posterior(*factor.variables)

    counts = layout.get_table(solve_task(tree, Task.COUNTS, oracle).values[0], index)
    assert_matches_oracle(counts, expected)
    gradient = layout.get_table(solve_task(tree, Task.GRADIENT, oracle).values[0], index)
    if gradient.any():  # it is zero for a barren table
        assert_matches_oracle(np.where(factor.values > 0, gradient, 0) * factor.values, expected)

    elimination = run_with_evidence(partial(eliminate, tree), oracle, factor.variables)
    assert_matches_oracle(elimination.posterior.values, expected)
    calibration = run_with_evidence(tree.calibrate, oracle, method=rng.choice(CALIBRATION_METHODS))
    clique = calibration.cliques[rng.integers(len(calibration.cliques))]
    assert_matches_oracle(clique.values, oracle.compute_posterior(*clique.variables))


def check_long_batch(rng, tree, oracles):
    """Check a batch that repeats the evidence of `oracles`, sometimes often enough for a cached plan."""
    rows = rng.integers(len(oracles), size=rng.choice([3, 20, 300]))
    codes, likelihood = encode_evidence(tree.network, oracles)
    likelihood = {name: weights[rows] for name, weights in likelihood.items()}
    options = {"codes": True, "on_impossible": "nan", "likelihood": likelihood}

    (name,) = choose_subset(rng, tree.network.variables, 1, 1)
    nan_row = np.full(len(tree.network.states[name]), np.nan)
    expected = np.array([oracle.compute_posterior(name) if oracle.is_possible else nan_row for oracle in oracles])
    expected_log_evidence = np.array([oracle.log_evidence for oracle in oracles])
    for targets in (None, [name]):
        result = tree.query_batch(codes[rows], targets, **options)
        assert_matches_oracle(result[name], expected[rows])
        assert_matches_oracle(result.log_evidence, expected_log_evidence[rows])

    expected_log_mpe = np.array([oracle.compute_log_mpe() for oracle in oracles])
    assert_matches_oracle(tree.mpe_batch(codes[rows], **options).log_joint, expected_log_mpe[rows])


def encode_evidence(network, oracles):
    """Return codes and likelihoods with one row for each oracle. A set of states becomes a likelihood."""
    codes = np.full((len(oracles), len(network.variables)), -1)
    likelihood = {}
    for column, (name, states) in enumerate(network.states.items()):
        weights = np.ones((len(oracles), len(states)))
        for row, oracle in enumerate(oracles):
            if name in oracle.hard_evidence_variables:
                codes[row, column] = oracle.evidence[name]
            elif name in oracle.evidence:
                weights[row] = [state in oracle.evidence[name] for state in states]
                likelihood[name] = weights
            if name in oracle.likelihood:
                weights[row] *= oracle.likelihood[name]
                likelihood[name] = weights
    return codes, likelihood
