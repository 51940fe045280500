"""`sensitivity`."""

import numpy as np
import pytest

import jtree
from jtree.diagnosis import sensitivity
from tests.helpers.assertions import assert_close
from tests.helpers.diagnosis_checks import replace_entry
from tests.helpers.extreme_cases import EXTREME_CASES, STRONG_EVIDENCE_TABLE
from tests.helpers.networks import build_banded_network, build_naive_bayes, build_sprinkler
from tests.oracles.enumeration import EnumerationOracle


def test_derivatives_match_finite_differences_including_at_zero_entries():
    network = build_banded_network(7, window=3, has_zeros=True)
    evidence = {"x6": {0, 1}, "x4": 1}
    step_size = 1e-7
    result = sensitivity(network.compile(), "x2", 0, evidence)
    derivatives_at_zero = []
    for name, table in network.tables.items():
        for index in np.ndindex(table.shape):
            step = step_size if table[index] < 0.5 else -step_size
            perturbed_network = network.with_tables({name: replace_entry(table, index, table[index] + step)})
            perturbed_posterior = EnumerationOracle(perturbed_network, evidence).compute_posterior("x2")[0]
            expected = (perturbed_posterior - result.posterior) / step
            assert_close(result[name][index], expected, tolerance=1e-5)
            if table[index] == 0:
                derivatives_at_zero.append(expected)
    assert np.abs(derivatives_at_zero).max() > 0.01


def test_derivatives_of_an_impossible_state():
    # P(class=0 | f0=0) = 0.5 x / (0.5 x + 0.5 * 0.2), whose derivative at x = 0 is 5.
    result = sensitivity(build_naive_bayes(1, table=[[0, 1], [0.2, 0.8]]).compile(), "class", 0, {"f0": 0})
    assert result.posterior == 0
    assert_close(result["f0"], [[5, -5], [0, 0]])
    assert result.largest(1) == [("f0", {"class": 0, "f0": 0}, 0, pytest.approx(5))]


def test_derivatives_of_a_rare_state_keep_relative_precision():
    result = sensitivity(build_naive_bayes(1, prior=[1e-15, 1 - 1e-15]).compile(), "class", 0, {"f0": 0})
    np.testing.assert_allclose(result["f0"][:, 0], [5e-15, -22.5e-15], rtol=1e-9)


def test_rare_independent_observation_has_zero_derivatives():
    network = jtree.BayesianNetwork({"a": 3, "b": 2}, {}, {"a": [0.3, 0.6, 0.1], "b": [1e-200, 1]})
    assert not sensitivity(network.compile(), "a", 0, {"b": 0})["b"].any()


def test_overflowing_derivative_is_infinite():
    case = EXTREME_CASES["zero_against_strong_evidence"]()
    result = sensitivity(case.network.compile(), "class", 0, case.evidence)
    assert result["f600"][0].tolist() == [np.inf, -np.inf]
    assert not np.isnan(result.flat).any()


def test_opposing_evidence_whose_probability_underflows():
    case = EXTREME_CASES["opposing_evidence"]()
    result = sensitivity(case.network.compile(), "class", 0, case.evidence)
    assert_close(result["f0"][0, 0], 0.21 / STRONG_EVIDENCE_TABLE[0][0])


def test_unknown_state_or_table_is_rejected():
    tree = build_sprinkler().compile()
    with pytest.raises(jtree.EvidenceError, match="'hail'"):
        sensitivity(tree, "rain", "hail")
    with pytest.raises(jtree.EvidenceError, match="one state of 'rain'"):
        sensitivity(tree, "rain", {"wet": "yes"})
    with pytest.raises(KeyError, match="Did you mean 'wet'"):
        sensitivity(tree, "rain", "yes")["wett"]


def test_barren_variables_are_pruned():
    network = build_banded_network(400, window=400)
    result = sensitivity(network.compile(), "x1", 0)
    assert_close(result["x1"][:, 0], network.tables["x0"])
    assert not result["x399"].any()


@pytest.mark.parametrize("odds", [1e100, 1e149, 1e153, 1e300])
@pytest.mark.parametrize("state", [0, 1])
def test_zero_entry_against_overflowing_odds(odds, state):
    symptom_table = [[0.5, 0.5], [0.5 / odds, 1]]
    exclusion_table = [[0, 1], [0.5, 0.5]]
    tables = {
        "cause": [0.5, 0.5],
        "a": symptom_table,
        "b": symptom_table,
        "exclusion": exclusion_table,
        "isolated": [0.25, 0.75],
    }
    parents = {name: ["cause"] for name in ("a", "b", "exclusion")}
    tree = jtree.BayesianNetwork(dict.fromkeys(tables, 2), parents, tables).compile()
    evidence = {"a": 0, "b": 0, "exclusion": 0}
    # Near x = 0, P(cause = 0 | e) is x * odds^2 / 0.5.
    expected = (1, -1)[state] * 2 * odds * odds
    result = sensitivity(tree, "cause", state, evidence)
    np.testing.assert_allclose(result["exclusion"], [[expected, -expected], [0, 0]], rtol=1e-11)
    assert result.largest(1)[0].table == "exclusion"
    assert_close(sensitivity(tree, "isolated", 0, evidence)["exclusion"], np.zeros((2, 2)))


def test_zero_markov_weight_against_overflowing_weights():
    factors = [jtree.Factor(["x"], weights) for weights in ([1e300, 1], [1e300, 1], [0, 1])]
    tree = jtree.MarkovNetwork({"x": 2}, factors).compile()
    assert sensitivity(tree, "x", 1)[2].tolist() == [-np.inf, 0]
