"""Results are exact where intermediate values overflow or underflow a double."""

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close, assert_counts_plausible
from tests.helpers.extreme_cases import STRONG_EVIDENCE_TABLE
from tests.helpers.networks import build_naive_bayes
from tests.helpers.policies import compile_with_backend


def test_marginals_and_log_evidence(extreme_case, backend):
    tree = compile_with_backend(extreme_case.network, backend)
    evidence, likelihood = extreme_case.evidence, extreme_case.likelihood
    for targets in (None, [extreme_case.target]):
        posterior = tree.query(evidence, targets, likelihood=likelihood)
        assert_close(posterior[extreme_case.target].values, extreme_case.posterior)
        assert_close(posterior.log_evidence, extreme_case.log_evidence)
    assert_close(tree.log_evidence(evidence, likelihood=likelihood), extreme_case.log_evidence)


def test_joint_explanations_and_samples(extreme_case, backend):
    tree = compile_with_backend(extreme_case.network, backend)
    target = extreme_case.target
    expected = np.array(extreme_case.posterior)
    arguments = {"evidence": extreme_case.evidence, "likelihood": extreme_case.likelihood}
    assert_close(tree.joint([target], **arguments).values, expected)
    assert_close(tree.mpe(**arguments).log_joint, extreme_case.log_mpe)
    assert_close(tree.most_probable(2, **arguments)[0].log_joint, extreme_case.log_mpe)
    assert_close(tree.marginal_map([target], **arguments).log_joint, extreme_case.log_evidence + np.log(expected.max()))
    sampled_states = tree.sample(1000, seed=0, **arguments)[target].astype(int)
    assert_counts_plausible(np.bincount(sampled_states, minlength=len(expected)), 1000 * expected)


def test_batch_that_mixes_extreme_and_ordinary_rows(extreme_case, backend, instruction_set):
    network = extreme_case.network
    extreme_rows = [0, 5, 18]
    codes = np.full((19, len(network.variables)), -1)
    codes[extreme_rows] = [extreme_case.evidence.get(name, -1) for name in network.variables]
    likelihood = {name: np.ones((19, len(weights))) for name, weights in extreme_case.likelihood.items()}
    for name, weights in extreme_case.likelihood.items():
        likelihood[name][extreme_rows] = weights

    prior = network.compile().query(targets=[extreme_case.target])
    expected_flat = np.tile(prior.flat, (19, 1))
    expected_log_evidence = np.full(19, prior.log_evidence)
    expected_flat[extreme_rows] = extreme_case.posterior
    expected_log_evidence[extreme_rows] = extreme_case.log_evidence
    tree = compile_with_backend(network, backend)
    result = tree.query_batch(codes, [extreme_case.target], codes=True, likelihood=likelihood)
    assert_close(result.flat, expected_flat)
    assert_close(result.log_evidence, expected_log_evidence)
    explanations = tree.mpe_batch(codes, codes=True, likelihood=likelihood)
    assert_close(explanations.log_joint[extreme_rows], [extreme_case.log_mpe] * 3)


def test_exact_zero_is_distinguished_from_underflow(backend):
    deterministic_tables = {"f600": [[0, 1], [1, 0]], "f601": [[1, 0], [0, 1]]}
    network = build_naive_bayes(602, table=STRONG_EVIDENCE_TABLE).with_tables(deterministic_tables)
    tree = compile_with_backend(network, backend)
    evidence = {f"f{index}": 0 for index in range(602)}
    with pytest.raises(jtree.ImpossibleEvidence):
        tree.query(evidence)
    assert_close(tree.query(evidence | {"f601": None})["f601"].values, [0, 1])
