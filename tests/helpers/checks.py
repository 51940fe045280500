"""Checks of each kind of query against an `EnumerationOracle`."""

from functools import partial

import numpy as np
import pytest

import jtree
from jtree.inference.evidence import encode_row
from jtree.model.evidence import ConditionedModel
from tests.helpers.assertions import assert_counts_plausible, assert_matches_oracle
from tests.helpers.random_models import choose_subset, generate_evidence
from tests.oracles.enumeration import EnumerationOracle


def generate_oracle(rng, network, style):
    """Return an oracle for `network` with random evidence."""
    return EnumerationOracle(network, *generate_evidence(rng, network, style))


def build_row_oracles(network, batch):
    return [EnumerationOracle(network, *batch.get_row_evidence(row)) for row in range(len(batch.codes))]


def run_with_evidence(function, oracle, /, *arguments, **options):
    """Call `function` with the oracle's evidence. If that is impossible, assert that it raises, and return None."""
    call = partial(function, *arguments, evidence=oracle.evidence, likelihood=oracle.likelihood or None, **options)
    if oracle.is_possible:
        return call()
    with pytest.raises(jtree.ImpossibleEvidence):
        call()
    return None


def solve_task(tree, task, oracle):
    """Return the engine's solution of a task without targets, for the oracle's evidence."""
    row = encode_row(ConditionedModel(tree.network, oracle.evidence, oracle.likelihood))
    return tree.engine.solve(tree.engine.queries.get(task), row)


def check_query(rng, tree, oracle):
    assert_matches_oracle(tree.log_evidence(oracle.evidence, likelihood=oracle.likelihood), oracle.log_evidence)
    for targets in (None, choose_subset(rng, oracle.names, 1, 3)):
        if (posterior := run_with_evidence(tree.query, oracle, targets=targets)) is not None:
            assert list(posterior) == (targets or oracle.names)
            assert_matches_oracle(posterior.flat, oracle.compute_flat_posteriors(targets or oracle.names))
            assert_matches_oracle(posterior.log_evidence, oracle.log_evidence)


def check_joint(rng, tree, oracle):
    names = choose_subset(rng, oracle.names, 1, 4)
    if (joint := run_with_evidence(tree.joint, oracle, names)) is not None:
        assert joint.variables == tuple(names)
        assert_matches_oracle(joint.values, oracle.compute_posterior(*names))
        assert not joint.values[oracle.compute_log_marginal(names) == -np.inf].any()


def assert_explanation(explanation, oracle, names, expected_log_joint):
    """Accept any assignment of `names` that has the expected weight, since several may tie."""
    assert set(explanation.assignment) == set(names) - oracle.hard_evidence_variables
    assert_matches_oracle(explanation.log_joint, expected_log_joint)
    assert_matches_oracle(oracle.compute_log_weight(explanation.assignment), expected_log_joint)


def check_mpe(rng, tree, oracle):
    if (explanation := run_with_evidence(tree.mpe, oracle)) is not None:
        assert_explanation(explanation, oracle, oracle.names, oracle.log_joint.max())


def check_marginal_map(rng, tree, oracle):
    names = choose_subset(rng, oracle.names, 1)
    if (explanation := run_with_evidence(tree.marginal_map, oracle, names)) is not None:
        assert_explanation(explanation, oracle, names, oracle.compute_log_marginal(names).max())


def check_most_probable(rng, tree, oracle):
    k = int(rng.integers(1, 12))
    if (ranking := run_with_evidence(tree.most_probable, oracle, k)) is not None:
        for explanation, log_joint in zip(ranking, oracle.rank_log_joints()[:k], strict=True):
            assert_explanation(explanation, oracle, oracle.names, log_joint)
        assert len({tuple(explanation.assignment.items()) for explanation in ranking}) == len(ranking)


def check_sample(rng, tree, oracle, sample_count=400):
    if (samples := run_with_evidence(tree.sample, oracle, sample_count, seed=int(rng.integers(2**32)))) is None:
        return
    assert samples.codes.shape == (sample_count, len(oracle.names))
    assert (oracle.log_joint[tuple(samples.codes.T)] > -np.inf).all()
    counts = np.zeros(oracle.log_joint.shape)
    np.add.at(counts, tuple(samples.codes.T), 1)
    assert_counts_plausible(counts, sample_count * oracle.compute_posterior(*oracle.names))
    for column, name in enumerate(oracle.names):
        expected = sample_count * oracle.compute_posterior(name)
        assert_counts_plausible(np.bincount(samples.codes[:, column], minlength=len(expected)), expected)


def run_batch(method, batch, *arguments):
    return method(
        batch.codes, *arguments, columns=batch.columns, codes=True, likelihood=batch.likelihood, on_impossible="nan"
    )


def check_query_batch(rng, tree, batch, oracles):
    names = list(batch.states)
    for targets in (names, choose_subset(rng, names, max_size=2)):
        result = run_batch(tree.query_batch, batch, targets)
        nan_row = np.full(sum(len(batch.states[name]) for name in targets), np.nan)
        expected = [oracle.compute_flat_posteriors(targets) if oracle.is_possible else nan_row for oracle in oracles]
        assert_matches_oracle(result.flat, expected)
        assert_matches_oracle(result.log_evidence, [oracle.log_evidence for oracle in oracles])


def check_mpe_batch(rng, tree, batch, oracles):
    result = run_batch(tree.mpe_batch, batch)
    assert_matches_oracle(result.log_joint, [oracle.log_joint.max() for oracle in oracles])
    for codes, oracle in zip(result.codes, oracles, strict=True):
        if oracle.is_possible:
            assert codes.min() >= 0
            assert_matches_oracle(oracle.log_joint[tuple(codes)], oracle.log_joint.max())
        else:
            assert (codes == -1).all()


SINGLE_ROW_CHECKS = (check_query, check_joint, check_mpe, check_marginal_map, check_most_probable, check_sample)
BATCH_CHECKS = (check_query_batch, check_mpe_batch)
