import json
from math import log

import pytest

import jtree
from tests.helpers.networks import build_sprinkler
from tests.helpers.random_models import generate_evidence, iter_random_networks
from tests.oracles.enumeration import EnumerationOracle


def iter_evidence_arguments(evidence, likelihood):
    for name, value in evidence.items():
        if isinstance(value, set):
            yield from ("--one-of", f"{name}={','.join(map(str, value))}")
        elif value is not None:
            yield from ("-e", f"{name}={value}")
    for name, weights in likelihood.items():
        yield from ("-l", f"{name}={','.join(map(repr, weights.tolist()))}")


def build_independent_network(states):
    return jtree.BayesianNetwork(states, {}, {name: [0.25, 0.75] for name in states})


def test_json_output_agrees_with_enumeration(run_expecting_success, run_expecting_error, save_network):
    for rng, style, network in iter_random_networks(12):
        evidence, likelihood = generate_evidence(rng, network, style)
        oracle = EnumerationOracle(network, evidence, likelihood)
        arguments = ["query", save_network(network), "--format=json", *iter_evidence_arguments(evidence, likelihood)]
        if not oracle.is_possible:
            assert "zero" in run_expecting_error(*arguments)
            continue
        result = json.loads(run_expecting_success(*arguments))
        assert list(result) == ["log_evidence", "marginals"]
        assert result["log_evidence"] == pytest.approx(oracle.log_evidence, abs=1e-9)
        for name, labels in network.states.items():
            expected = dict(zip(map(str, labels), oracle.compute_posterior(name), strict=True))
            assert result["marginals"][name] == pytest.approx(expected, abs=1e-9)

        explanation = json.loads(run_expecting_success(*arguments, "--mpe"))
        assert set(explanation["assignment"]) == set(network.variables) - oracle.hard_evidence_variables
        assert explanation["log_joint"] == pytest.approx(oracle.rank_log_joints()[0])
        assert oracle.compute_log_weight(explanation["assignment"]) == pytest.approx(oracle.rank_log_joints()[0])

        map_variables = network.variables[:2]
        explanation = json.loads(run_expecting_success(*arguments, *(f"--map={name}" for name in map_variables)))
        expected = oracle.compute_log_marginal(map_variables).max()
        assert explanation["log_joint"] == pytest.approx(expected)
        assert oracle.compute_log_weight(explanation["assignment"]) == pytest.approx(expected)


def test_table_has_a_bar_for_each_state_and_marks_the_evidence(run_expecting_success, save_network):
    # P(wet, rain) = 0.2 * (0.1 + 0.9 * 0.8) = 0.164, and P(wet, no rain) = 0.8 * 0.5 * 0.9 = 0.36
    path = save_network(build_sprinkler())
    assert run_expecting_success("query", path, "-e", "wet=yes", "-t", "wet", "-t", "rain", "-t", "wet") == (
        "wet *  yes  1.000000  ████████████████████\n"
        "       no   0.000000\n"
        "rain   yes  0.312977  ██████▎\n"
        "       no   0.687023  █████████████▊\n"
        "\n"
        f"ln P(evidence) = {log(0.524):.6f}    (* has evidence)\n"
    )


def test_explanation_table(run_expecting_success, save_network):
    assert run_expecting_success("query", save_network(build_sprinkler()), "-e", "wet=yes", "--mpe") == (
        f"rain       no\nsprinkler  on\n\nln P(assignment, evidence) = {log(0.36):.6f}\n"
    )


def test_markov_network_reports_its_partition_function(run_expecting_success, save_network):
    network = jtree.MarkovNetwork({"a": 2}, [jtree.Factor("a", [1e-9, 3])])
    lines = run_expecting_success("query", save_network(network)).splitlines()
    assert (lines[0].split(), lines[-1]) == (["a", "0", "3.33e-10"], f"ln Z = {log(3):.6f}")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["-e", "income=<=50K"], "income"),
        (["-e", "a=b=c"], "a=b"),
        (["--one-of", "range=1,5"], "range"),
        (["-e", "offset=-1"], "offset"),
        (["-e", "größe=très petit"], "größe"),
    ],
)
def test_names_and_labels_may_contain_delimiters_and_unicode(run_expecting_success, save_network, arguments, name):
    states = {"income": ["<=50K", ">50K"], "a=b": ["c", "d"], "a": ["x", "y"], "range": ["1,5", "5"]}
    path = save_network(build_independent_network(states | {"offset": [-1, 0], "größe": ["très petit", "大"]}))
    result = json.loads(run_expecting_success("query", path, "--format", "json", *arguments))
    assert result["log_evidence"] == pytest.approx(log(0.25))
    assert list(result["marginals"][name].values()) == [1, 0]


def test_ambiguous_evidence_is_rejected(run_expecting_error, save_network):
    path = save_network(build_independent_network({"a": ["b=c", "x"], "a=b": ["c", "x"]}))
    assert "'a=b=c' is ambiguous" in run_expecting_error("query", path, "-e", "a=b=c")


def test_labels_that_collide_as_json_keys_are_rejected(run_expecting_error, save_network):
    assert "JSON keys" in run_expecting_error(
        "query", save_network(build_independent_network({"a": [1, "1"]})), "--format", "json"
    )


def test_control_characters_are_escaped(run_expecting_success, save_network):
    output = run_expecting_success("query", save_network(build_independent_network({"two\nlines": ["\x1b[2J", "b"]})))
    assert output.split()[:2] == ["two\\nlines", "\\x1b[2J"]
