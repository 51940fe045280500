"""`BayesianNetwork.do`."""

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.checks import check_query, generate_oracle
from tests.helpers.networks import build_chain, build_sprinkler
from tests.helpers.random_models import choose_subset, generate_bayesian_network, iter_random_networks


def test_random_interventions_match_the_truncated_factorization():
    for rng, style, network in iter_random_networks(20, generate=generate_bayesian_network):
        names = choose_subset(rng, network.states)
        interventions = {name: choose_subset(rng, network.states[name], 1)[0] for name in names}
        factors = [factor for factor in network.factors if factor.variables[-1] not in interventions]
        for name, forced_label in interventions.items():
            factors.append(jtree.Factor(name, [label == forced_label for label in network.states[name]]))
        truncated_network = jtree.MarkovNetwork(network.states, factors)
        check_query(rng, network.do(interventions).compile(), generate_oracle(rng, truncated_network, style))


def test_intervention_differs_from_observation():
    network = build_sprinkler()
    tree = network.do({"sprinkler": "on"}).compile()
    assert_close(tree.query()["rain"]["yes"], 0.2)
    assert_close(tree.query({"wet": "yes"})["rain"]["yes"], 0.2 / (0.2 + 0.8 * 0.9))
    assert_close(network.compile().query({"sprinkler": "on"})["rain"]["yes"], 0.02 / 0.42)


def test_intervention_may_disconnect_the_graph():
    network = build_chain(5).do({"x2": 1})
    assert network.parents["x2"] == ()
    posterior = network.compile().query({"x4": 0})
    assert_close(posterior["x1"].values, [0.55, 0.45])
    assert_close(posterior["x3"].values, np.array([0.2 * 0.9, 0.8 * 0.2]) / 0.34)


def test_evidence_that_contradicts_an_intervention_is_impossible():
    with pytest.raises(jtree.ImpossibleEvidence):
        build_sprinkler().do({"rain": "yes"}).compile().query({"rain": "no"})


def test_unknown_label_is_rejected():
    with pytest.raises(jtree.EvidenceError, match="'hail'"):
        build_sprinkler().do({"rain": "hail"})
