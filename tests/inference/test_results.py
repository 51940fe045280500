"""Reading the results of one row."""

import copy
import json
import pickle

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import build_banded_network, sample_codes


@pytest.fixture
def tree():
    states = {np.str_("a"): np.array(["x", "y"]), "b": np.array([5, 7]), "c": [1, "one"]}
    factors = [jtree.Factor(["a", "b"], [[1, 1], [2, 4]]), jtree.Factor("c", [1, 3])]
    return jtree.MarkovNetwork(states, factors).compile()


def test_to_dict_has_plain_values_in_target_order(tree):
    result = tree.query(targets=["b", "a"]).to_dict()
    assert result == {"b": pytest.approx({5: 3 / 8, 7: 5 / 8}), "a": pytest.approx({"x": 1 / 4, "y": 3 / 4})}
    assert [[type(key), *map(type, value), *map(type, value.values())] for key, value in result.items()] == [
        [str, int, int, float, float],
        [str, str, str, float, float],
    ]
    assert json.loads(json.dumps(result))["b"] == pytest.approx({"5": 3 / 8, "7": 5 / 8})
    assert tree.query(targets=[]).to_dict() == {}


def test_factor_to_dict_needs_one_variable(tree):
    assert tree.query()["c"].to_dict() == pytest.approx({1: 0.25, "one": 0.75})
    assert jtree.Factor("a", [2, 3]).to_dict() == {0: 2.0, 1: 3.0}
    with pytest.raises(jtree.ModelError, match="has 2 variables, but to_dict needs one"):
        tree.joint(["a", "b"]).to_dict()


def test_to_frame_has_a_row_for_each_state(tree):
    pytest.importorskip("pandas")
    frame = tree.query({"a": "y"}, ["b", "a"]).to_frame()
    assert list(frame.columns) == ["variable", "state", "probability"]
    assert frame[["variable", "state"]].to_numpy().tolist() == [["b", 5], ["b", 7], ["a", "x"], ["a", "y"]]
    assert_close(frame["probability"], [1 / 3, 2 / 3, 0, 1])


def test_indexing_follows_the_general_rule(tree):
    posterior, joint = tree.query(), tree.joint(["b", "a"])
    assert [posterior["b"][label] for label in (7, "7", 7.0, np.int8(7))] == pytest.approx([5 / 8] * 4)
    assert [joint[7, "x"], joint["5", "y"]] == pytest.approx([1 / 8, 2 / 8])
    for key in ("z", ("x", "x"), ()):
        with pytest.raises(jtree.EvidenceError):
            posterior["a"][key]


def test_views_outlive_their_result_and_are_read_only(tree):
    for _ in range(200):  # until a cached plan serves the query
        flat, values = tree.query(targets="a").flat, tree.joint(["a", "b"]).values
    tree.query({"a": "x"}, "a")
    assert_close(flat, [1 / 4, 3 / 4])
    assert_close(values, np.array([[1, 1], [2, 4]]) / 8)
    for array in (flat, values):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_explanation_is_an_immutable_value(tree):
    explanation = tree.mpe({"b": 5})
    explanation.assignment.clear()
    assert explanation.assignment == {"a": "y", "c": "one"}
    assert pickle.loads(pickle.dumps(explanation)) == copy.copy(explanation) == explanation != tree.mpe()
    with pytest.raises(AttributeError):
        explanation.log_joint = 0.0


@pytest.mark.parametrize("missing_rate", [0.2, 0.9])
def test_cached_plans_agree_with_a_new_tree(missing_rate):
    network = build_banded_network(12)
    tree, names = network.compile(), ["x7", "x2", "x9"]
    rows = [decode_evidence(network, row) for row in sample_codes(network, 400, missing_rate=missing_rate)]
    results = [(tree.mpe(row), tree.marginal_map(names, row), tree.joint(names, row)) for row in rows]
    for row, (explanation, partial, joint) in list(zip(rows, results, strict=True))[::20]:
        new_tree = network.compile()
        assert list(explanation.assignment.items()) == list(new_tree.most_probable(1, row)[0].assignment.items())
        table = new_tree.joint(names, row).values
        best_states = np.unravel_index(table.argmax(), table.shape)
        expected = [(name, state) for name, state in zip(names, best_states, strict=True) if row.get(name) is None]
        assert list(partial.assignment.items()) == expected
        assert_close(joint.values, table)
