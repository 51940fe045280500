"""Importance measures, and derivatives by the parameters of gates."""

from math import inf

import numpy as np
import pytest

import jtree
from jtree.diagnosis import compute_importance, sensitivity
from tests.helpers.gate_models import build_wide_gate, generate_gate_network
from tests.oracles.enumeration import EnumerationOracle


def compute_probability(network, target, evidence=None):
    return EnumerationOracle(network, evidence).compute_posterior(target)[0]


@pytest.mark.parametrize("seed", range(25))
def test_importance_follows_its_definitions(seed):
    network = generate_gate_network(np.random.default_rng(seed), 7, logic_rate=0.9)
    target, roots = list(network.gates)[-1], [name for name, parents in network.parents.items() if not parents]
    if not (top := compute_probability(network, target)):
        with pytest.raises(jtree.ImpossibleEvidence):
            compute_importance(network.compile(), target, "a")
        return
    for model in (network, network.with_flat_values(network.flat_values)):
        measures = compute_importance(model.compile(), target, "a", active=dict.fromkeys(roots, "b"))
        assert sorted(measures) == sorted(roots)
        for root, measure in measures.items():
            failed, working = (
                compute_probability(network, target, {root: x}) for x in ("b", set(network.states[root]) - {"b"})
            )
            criticality = (failed - working) * network.tables[root][1] / top
            expected = failed - working, criticality, failed / top, top / working if working else inf
            assert tuple(vars(measure).values()) == pytest.approx(expected, abs=1e-9)


def test_tiny_importance_keeps_its_relative_accuracy():
    network = build_wide_gate(9, jtree.And(), prior=1e-3)
    measure = compute_importance(network.compile(), "effect", "yes")["c0"]
    assert tuple(vars(measure).values()) == pytest.approx((1e-24, 1, 1e3, inf), rel=1e-12, abs=0)
    # Beside a likely cause, the difference of two probabilities would be 0.
    network = network.with_variable("likely", ["yes", "no"]).with_variable("top", 2, ["effect", "likely"], jtree.Or())
    assert compute_importance(network.compile(), "top", 1)["c0"].birnbaum == pytest.approx(0.5e-24, rel=1e-12, abs=0)


def test_importance_of_a_root_that_never_fails():
    network = build_wide_gate(2, jtree.Or(), prior=0.5).with_tables({"c0": [0, 1]})
    assert tuple(vars(compute_importance(network.compile(), "effect", "yes")["c0"]).values()) == pytest.approx(
        (0.5, 0, 2, 1)
    )


def test_derivatives_of_a_wide_noisy_or():
    result = sensitivity(build_wide_gate(100, labels=("no", "yes")).compile(), "effect", "yes", {"c0": None})
    assert result["effect"] == pytest.approx([0.95 * 0.01 * 0.999**99] * 100 + [0.999**100])
    assert result["c3"] == pytest.approx(np.array([-1, 1]) * 0.95 * 0.1 * 0.999**99)
    assert result.largest(1)[0][:3] == ("effect", {"effect": "yes"}, 0.05)


def test_derivatives_of_a_noisy_max_agree_with_differences():
    def build_network(step):
        rows = [[0.5 + step, 0.3 * (1 - 2 * step), 0.2 * (1 - 2 * step)], [0, 0, 1]]
        tables = {"a": [0.4, 0.6], "b": jtree.Not({"a": 0, "b": 1}), "c": jtree.NoisyMax([rows, [[0.1, 0.2, 0.7]] * 2])}
        return jtree.BayesianNetwork({"a": 2, "b": 2, "c": 3}, {"b": ["a"], "c": ["a", "b"]}, tables)

    result = sensitivity(build_network(0).compile(), "a", 0, {"c": 1})
    above, below = (compute_probability(build_network(step), "a", {"c": 1}) for step in (1e-6, -1e-6))
    assert (list(result), result["c"].shape) == (["a", "c"], (5, 3))
    assert result["c"][0, 0] == pytest.approx((above - below) / 2e-6)
    assert ("c", {"a": 0, "c": 0}, 0.5, result["c"][0, 0]) in result.largest(20)
