"""Gates as part of a network: validation, equality, edits and pickles."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.gate_models import build_wide_gate

STATES = {"a": ["yes", "no"], "b": ["no", "yes"], "c": ["yes", "no"]}


def build_network(gate, states=STATES):
    return jtree.BayesianNetwork(states, {"c": ["a", "b"]}, {"a": [0.3, 0.7], "b": [0.6, 0.4], "c": gate})


@pytest.mark.parametrize(
    ("create_gate", "message"),
    [
        (lambda: jtree.NoisyOr({"a": 1.2, "b": 0}), r"cause 'a' must have a probability from 0 to 1, got 1\.2"),
        (lambda: jtree.NoisyOr({"a": 1, "b": 0}, leak=float("nan")), "leak must have a probability"),
        (lambda: jtree.NoisyOr({"a": 1, "b": 1, "z": 1}), "cause 'z', which is not one of its parents"),
        (lambda: jtree.NoisyOr({"a": 1}), "no numbers for 'b'"),
        (lambda: jtree.And(active="on"), "active label 'on', but 'a' has"),
        (lambda: jtree.And(active={"z": "yes"}), "active label for 'z'"),
        (lambda: jtree.AtLeast(3), "k=3, but only 2 parents"),
        (lambda: jtree.AtLeast(0), "k must be an integer >= 1"),
        (jtree.Not, "takes 1 parent, but has 2"),
        (lambda: jtree.NoisyMax([np.eye(2)]), "1 tables of parameters for 2 parents"),
        (
            lambda: jtree.NoisyMax([np.eye(2), np.ones((2, 2))]),
            "table for 'b' in the gate of 'c' has a row that sums to 2",
        ),
        (lambda: jtree.NoisyMax([np.eye(2)] * 2, [1.5, -0.5]), r"leak in the gate of 'c' has the entry 1\.5"),
        (lambda: jtree.Deterministic(lambda a, b: "maybe"), r"returns 'maybe' for \('yes', 'no'\)"),
    ],
)
def test_invalid_gate(create_gate, message):
    with pytest.raises(jtree.ModelError, match=message):
        build_network(create_gate())


def test_active_is_never_guessed():
    with pytest.raises(jtree.ModelError, match="needs active= to say which of 'low', 'high' is true for 'a'"):
        build_network(jtree.Or(), STATES | {"a": ["low", "high"]})
    with pytest.raises(jtree.ModelError, match="needs a variable of 2 states"):
        build_network(jtree.Or(), STATES | {"c": ["yes", "no", "unknown"]})


def test_tables_by_hand():
    assert_close(
        build_network(jtree.NoisyOr({"b": 0.5, "a": 0.8}, 0.1)).tables["c"][..., 0], [[0.82, 0.91], [0.1, 0.55]]
    )
    assert build_network(jtree.And()).tables["c"][..., 0].tolist() == [[0, 1], [0, 0]]
    labelled = {"a": {"no": [0, 1], "yes": [0.8, 0.2]}, "b": {"yes": [0.5, 0.5], "no": [0, 1]}}
    assert_close(build_network(jtree.NoisyMax(labelled)).tables["c"][..., 0], [[0.8, 0.9], [0, 0.5]])
    total = build_network(jtree.Deterministic(lambda a, b: a + b), {"a": 2, "b": 2, "c": 3})
    assert (total.tables["c"].argmax(axis=-1).tolist(), dict(total.gates)) == ([[0, 1], [1, 2]], {})


def test_equality_is_that_of_the_tables():
    network = build_network(jtree.Or())
    assert (
        network == build_network(jtree.AtLeast(1)) == build_network(network.tables["c"]) != build_network(jtree.Xor())
    )
    assert build_wide_gate(100) == build_wide_gate(100) != build_wide_gate(100, jtree.Or())


def test_edits_keep_a_wide_gate():
    network = build_wide_gate(100).with_metadata({"effect": {"title": "Effect"}})
    edited = network.with_variable("new", ["yes", "no"]).with_parents("effect", ["new", *network.parents["effect"]])
    assert edited.gates["effect"].causes["new"] == 0
    assert edited.without_variable("new") == network
    assert edited.with_tables({"c0": [1, 0]}).do({"c1": "no"}).metadata["effect"]["title"] == "Effect"
    assert not network.do({"effect": "yes"}).gates
    with pytest.raises(jtree.ModelError, match="would lose its effect on 'effect'"):
        network.without_variable("c0")
    with pytest.raises(jtree.ModelError, match="would change the gate of 'effect'"):
        edited.with_parents("effect", ["c0"], jtree.Or()).with_parents("effect", ["c0", "c1"])


def build_stored_network():
    tables = {"a": [0.3, 0.7], "b": jtree.Not(), "c": jtree.NoisyOr({"a": 0.5, "b": 0.25}, 0.125, "yes")}
    tables |= {"d": jtree.NoisyMax([[[0.5, 0.25, 0.25], [0, 0, 1]]]), "e": jtree.AtLeast(2, {"d": 1})}
    tables |= {"f": jtree.And(), "g": jtree.Or(), "h": jtree.Xor()}
    parents = {"b": ["a"], "d": ["c"], "e": ["a", "c", "d"]} | {name: ["a", "b"] for name in "cfgh"}
    return jtree.BayesianNetwork(STATES | {"d": 3} | dict.fromkeys("efgh", 2), parents, tables)


def test_stored_networks_keep_their_gates():
    directory, expected = Path(__file__).parents[1] / "compatibility" / "stored", build_stored_network()
    for network in (
        pickle.loads((directory / "gates-format-1.pickle").read_bytes()),
        jtree.read(directory / "gates-version-2.json"),
    ):
        assert (network, dict(network.gates)) == (expected, dict(expected.gates))
