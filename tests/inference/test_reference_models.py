"""The bnlearn networks and the UAI problems, against results from an independent solver."""

import numpy as np
import pytest

import jtree
from jtree.formats.uai import read_evidence
from tests.helpers.assertions import assert_close
from tests.helpers.policies import compile_with_backend
from tests.helpers.shared_data import (
    SHARED_NETWORK_NAMES,
    UAI_PROBLEM_NAMES,
    read_shared_json,
    read_shared_network,
    require_shared_path,
)


def read_expected_cases(name):
    return read_shared_json(f"networks/expected/{name}.json.gz")


def concatenate_marginals(network, case):
    return np.concatenate([case["marginals"][name] for name in network.variables])


def assert_mpe(tree, evidence, expected_log_mpe):
    explanation = tree.mpe(evidence)
    labels = explanation.assignment | evidence
    weights = [factor[tuple(labels[name] for name in factor.variables)] for factor in tree.network.factors]
    assert_close([explanation.log_joint, np.log(weights).sum()], [expected_log_mpe, expected_log_mpe])


@pytest.mark.parametrize("name", SHARED_NETWORK_NAMES)
def test_single_queries_match_reference(name):
    network = read_shared_network(name)
    tree = network.compile()
    for case in read_expected_cases(name):
        posterior = tree.query(case["evidence"])
        assert_close(posterior.flat, concatenate_marginals(network, case))
        assert_close(posterior.log_evidence, case["log_evidence"])
        assert_mpe(tree, case["evidence"], case["log_mpe"])


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "hepar2", "insurance", "pathfinder", "win95pts"])
def test_batches_match_reference(name, backend, instruction_set):
    network = read_shared_network(name)
    cases = read_expected_cases(name) * 7
    columns = {variable: [case["evidence"].get(variable) for case in cases] for variable in network.variables}
    tree = compile_with_backend(network, backend)
    result = tree.query_batch(columns)
    assert_close(result.flat, [concatenate_marginals(network, case) for case in cases])
    assert_close(result.log_evidence, [case["log_evidence"] for case in cases])
    assert_close(tree.mpe_batch(columns).log_joint, [case["log_mpe"] for case in cases])


@pytest.mark.parametrize("name", UAI_PROBLEM_NAMES)
def test_uai_problems_match_reference(name):
    network = jtree.read(require_shared_path(f"uai/{name}.uai"))
    expected = read_shared_json(f"uai/{name}.json.gz")
    evidence = read_evidence(require_shared_path(f"uai/{name}.uai.evid"), network)
    tree = network.compile()
    posterior = tree.query(evidence)
    assert_close(posterior.flat, np.concatenate(expected["marginals"]))
    assert_close(posterior.log_evidence, expected["log_z"])
    assert_mpe(tree, evidence, expected["log_mpe"])
