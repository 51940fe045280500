"""`query` and `log_evidence`."""

import pickle
from math import log

import numpy as np
import pytest

import jtree
from jtree import BayesianNetwork, Factor, MarkovNetwork
from tests.helpers.assertions import assert_close
from tests.helpers.checks import check_joint, check_query, generate_oracle
from tests.helpers.networks import build_sprinkler
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import iter_random_networks
from tests.oracles.enumeration import EnumerationOracle


@pytest.mark.parametrize("check", [check_query, check_joint])
def test_random_networks_match_enumeration(check, backend):
    for rng, style, network in iter_random_networks(40):
        tree = compile_with_backend(network, backend)
        for _ in range(3):
            check(rng, tree, generate_oracle(rng, network, style))


def test_results_are_stable_across_recompilation():
    for rng, style, network in iter_random_networks(3):
        tree = network.compile()
        oracles = [generate_oracle(rng, network, style) for _ in range(8)]
        for oracle in oracles:
            if not oracle.is_possible:
                continue
            results = [tree.query(oracle.evidence, likelihood=oracle.likelihood).flat for _ in range(300)]
            assert_close(results, [oracle.compute_flat_posteriors(oracle.names)] * 300)
        for oracle in oracles:
            check_query(rng, tree, oracle)


def test_sprinkler_matches_hand_calculation(backend):
    # Wet with rain: 0.2 * (0.1 + 0.9 * 0.8) = 0.164. Wet without: 0.8 * 0.5 * 0.9 = 0.36.
    posterior = compile_with_backend(build_sprinkler(), backend).query({"wet": "yes"})
    assert_close(posterior["rain"]["yes"], 0.164 / 0.524)
    assert_close(posterior.flat, np.array([0.164, 0.36, 0.38, 0.144, 0.524, 0]) / 0.524)
    assert_close(posterior.log_evidence, log(0.524))


def test_result_follows_target_order():
    posterior = build_sprinkler().compile().query(targets=["wet", "rain"])
    assert (list(posterior), len(posterior), "sprinkler" in posterior) == (["wet", "rain"], 2, False)
    assert_close(posterior.flat, [0.524, 0.476, 0.2, 0.8])
    with pytest.raises(KeyError, match="sprinkler"):
        posterior["sprinkler"]


def test_duplicate_factors_are_both_applied(backend):
    factor = Factor("a", [1, 3])
    posterior = compile_with_backend(MarkovNetwork({"a": 2}, [factor, factor]), backend).query()
    assert_close(posterior.flat, [0.1, 0.9])
    assert_close(posterior.log_evidence, log(10))


def test_disconnected_components_and_variable_in_no_factor(backend):
    factors = [Factor("a", [1, 3]), Factor(["b", "c"], [[1, 2], [3, 4]]), Factor([], 5)]
    tree = compile_with_backend(MarkovNetwork({"a": 2, "b": 2, "c": 2, "free": 3}, factors), backend)
    assert_close(tree.query({"c": 0}).flat, [0.25, 0.75, 0.25, 0.75, 1, 0, 1 / 3, 1 / 3, 1 / 3])
    assert_close(tree.query({"c": 0}, ["a"]).log_evidence, log(4 * 4 * 3 * 5))
    assert_close(tree.log_evidence({"free": 1}), log(4 * 10 * 5))


def test_clique_without_a_factor(backend):
    # Eliminating alternate vertices of a 6-cycle leaves a triangle that has only fill edges.
    cycle_factors = [Factor([f"x{index}", f"x{(index + 1) % 6}"], [[2, 1], [1, 2]]) for index in range(6)]
    network = MarkovNetwork({f"x{index}": 2 for index in range(6)}, cycle_factors)
    tree = compile_with_backend(network, backend, order=["x0", "x2", "x4", "x1", "x3", "x5"])
    assert ("x1", "x3", "x5") in tree.cliques
    assert_close(tree.log_evidence(), log(3**6 + 1))
    assert_close(tree.query({"x0": 0})["x3"].values, [14**2 / 365, 13**2 / 365])


def test_one_state_variables(backend):
    tables = {"only": [1], "coin": [[0.3, 0.7]], "end": [[1], [1]]}
    network = BayesianNetwork({"only": 1, "coin": 2, "end": 1}, {"coin": ["only"], "end": ["coin"]}, tables)
    for evidence in ({}, {"only": 0, "end": 0}):
        posterior = compile_with_backend(network, backend).query(evidence)
        assert_close([*posterior.flat, posterior.log_evidence], [1, 0.3, 0.7, 1, 0])


def test_single_variable_network(backend):
    tree = compile_with_backend(BayesianNetwork({"a": 2}, {}, {"a": [0.3, 0.7]}), backend)
    assert_close(tree.query().flat, [0.3, 0.7])
    assert_close(tree.query({"a": 1}).flat, [0, 1])
    assert_close(tree.log_evidence({"a": 1}), log(0.7))
    assert_close(compile_with_backend(MarkovNetwork({"a": 1}), backend).query().flat, [1])


def test_variables_with_hundreds_of_states(backend):
    rng = np.random.default_rng(0)
    network = MarkovNetwork({"a": 300, "b": 131}, [Factor(["b", "a"], rng.random((131, 300)))])
    tree = compile_with_backend(network, backend)
    for evidence in ({}, {"a": 299}, {"b": 130}, {"a": {0, 64, 256}}):
        check_query(rng, tree, EnumerationOracle(network, evidence))


def test_no_state_leaks_between_queries(backend):
    tree = compile_with_backend(build_sprinkler(), backend)
    first_posterior = tree.query({"wet": "yes"})
    original_values = first_posterior.flat.copy()
    for _ in range(50):
        tree.query({"rain": {"no"}}, likelihood={"sprinkler": [1e-320, 1e300]})
        with pytest.raises(jtree.ImpossibleEvidence):
            tree.query({"rain": "no", "sprinkler": "off", "wet": "yes"})
        with pytest.raises(jtree.EvidenceError):
            tree.query({"rain": "no", "wet": "soaked"})
        with pytest.raises(jtree.EvidenceError):
            tree.query({"rain": "no"}, likelihood={"wet": [1, 0], "sprinkler": [1, -1]})
        assert_close(tree.query().flat, [0.2, 0.8, 0.42, 0.58, 0.524, 0.476])
    assert np.array_equal(first_posterior.flat, original_values)


def test_arguments_may_be_mutated_between_queries(backend):
    tree = compile_with_backend(build_sprinkler(), backend)
    targets = ["rain"]
    evidence = {"sprinkler": "on"}
    for _ in range(20):
        earlier_posterior = tree.query(evidence, targets)
    targets[0] = "sprinkler"
    evidence["sprinkler"] = "off"
    assert_close(tree.query(evidence, targets)["sprinkler"].values, [0, 1])
    assert_close(earlier_posterior["rain"]["yes"], 0.02 / 0.42)


def test_posterior_is_read_only_and_picklable():
    posterior = build_sprinkler().compile().query({"wet": "no"})
    with pytest.raises(ValueError, match="read-only"):
        posterior.flat[0] = 1
    restored = pickle.loads(pickle.dumps(posterior))
    assert (dict(restored), restored.log_evidence) == (dict(posterior), posterior.log_evidence)


def test_tree_is_picklable_after_queries():
    for rng, style, network in iter_random_networks(5):
        oracle = generate_oracle(rng, network, style)
        tree = network.compile()
        check_query(rng, tree, oracle)
        check_query(rng, pickle.loads(pickle.dumps(tree)), oracle)
