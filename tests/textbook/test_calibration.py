"""`calibrate`, by Hugin and by Shafer-Shenoy propagation."""

from functools import reduce
from operator import mul

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.checks import generate_oracle
from tests.helpers.networks import build_chain, build_sprinkler
from tests.helpers.random_models import iter_random_networks
from tests.helpers.shared_data import read_shared_json, read_shared_network
from tests.helpers.textbook_checks import CALIBRATION_METHODS, check_calibration


def test_random_networks_match_enumeration():
    for rng, style, network in iter_random_networks(60):
        check_calibration(rng, network.compile(), generate_oracle(rng, network, style))


@pytest.mark.parametrize("method", CALIBRATION_METHODS)
def test_beliefs_are_consistent_and_factorize_the_joint(method):
    for rng, style, network in iter_random_networks(30, ["zeros"]):
        oracle = generate_oracle(rng, network, style)
        if not oracle.is_possible:
            continue
        calibration = network.compile().calibrate(oracle.evidence, likelihood=oracle.likelihood, method=method)
        for edge, separator in zip(calibration.edges, calibration.separators, strict=True):
            for clique in (calibration.cliques[index] for index in edge):
                assert_close(clique.sum_out(set(clique.variables) - set(separator.variables)).values, separator.values)
        joint = reduce(mul, calibration.cliques) / reduce(mul, calibration.separators, 1.0)
        assert_close(joint.values, oracle.compute_posterior(*joint.variables))


@pytest.mark.parametrize("method", CALIBRATION_METHODS)
def test_overflow_and_underflow(extreme_case, method):
    tree = extreme_case.network.compile()
    calibration = tree.calibrate(extreme_case.evidence, likelihood=extreme_case.likelihood, method=method)
    clique = next(clique for clique in calibration.cliques if extreme_case.target in clique.variables)
    assert_close(clique.sum_out(set(clique.variables) - {extreme_case.target}).values, extreme_case.posterior)
    assert_close(calibration.log_evidence, extreme_case.log_evidence)


@pytest.mark.parametrize("method", CALIBRATION_METHODS)
@pytest.mark.parametrize("name", ["alarm", "pathfinder", "pigs"])
def test_networks_match_reference(name, method):
    case = read_shared_json(f"networks/expected/{name}.json.gz")[1]
    calibration = read_shared_network(name).compile(effort=0.1).calibrate(case["evidence"], method=method)
    assert_close(calibration.log_evidence, case["log_evidence"])
    for clique in calibration.cliques:
        assert_close(clique.sum_out(clique.variables[1:]).values, case["marginals"][clique.variables[0]])


@pytest.mark.parametrize("method", CALIBRATION_METHODS)
def test_long_chain_needs_no_recursion(method):
    tree = build_chain(3000, prior=[2 / 3, 1 / 3]).compile()
    assert_close(tree.calibrate({"x2999": 0}, method=method).log_evidence, np.log(2 / 3))


def test_unknown_method_is_rejected():
    with pytest.raises(jtree.Error, match="Did you mean 'shafer-shenoy'"):
        build_sprinkler().compile().calibrate(method="shafer_shenoy")
