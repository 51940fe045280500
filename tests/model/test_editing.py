"""Edits to the graph, and the metadata that they keep."""

import pickle

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close

NETWORK = jtree.BayesianNetwork(
    {"a": 2, "b": 3, "c": ["x", "y"]},
    {"c": ["a", "b"]},
    {"a": [0.3, 0.7], "b": [0.2, 0.3, 0.5], "c": np.random.default_rng(0).dirichlet([1, 1], (2, 3))},
).with_metadata({"a": {"title": "A", "position": [1, 2]}, "c": {"unit": "kg"}}, {"comment": "whole"})
MIXED = jtree.ConditionalGaussianNetwork(
    {"a": 2, "b": 3},
    {"y": ["x", "a"]},
    {"a": [0.3, 0.7], "b": [0.2, 0.3, 0.5]},
    {"x": jtree.LinearGaussian(1.0), "y": jtree.LinearGaussian([1.0, 2.0], [[3.0], [4.0]], [5.0, 6.0])},
).with_metadata({"a": {"title": "A", "position": [1, 2]}, "y": {"unit": "kg"}}, {"comment": "whole"})


def test_new_and_reordered_parents_keep_the_distribution():
    edited = NETWORK.with_variable("d", 4).with_parents("c", ["b", "d", "a"])
    assert edited.parents["c"] == ("b", "d", "a")
    for state in range(4):
        assert np.array_equal(edited.tables["c"][:, state], NETWORK.tables["c"].transpose(1, 0, 2))
    assert edited.without_variable("d").with_parents("c", ["a", "b"]) == NETWORK


def test_continuous_parents_keep_the_distribution():
    edited = MIXED.with_variable("z", parents=["b"]).with_parents("y", ["b", "z", "a", "x"])
    assert edited.gaussians["y"].coefficients.tolist() == [[[0, 3], [0, 4]]] * 3
    assert edited.without_variable("z").with_parents("y", ["x", "a"]) == MIXED


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: NETWORK.with_parents("a", ["c"]), "cycle"),
        (lambda: NETWORK.with_parents("c", ["a"]), "depends on 'b'"),
        (lambda: NETWORK.with_parents("c", ["a", "e"]), "'e', which is not"),
        (lambda: NETWORK.with_parents("c", {"a", "b"}), "a set"),
        (lambda: NETWORK.without_variable("a"), "its effect on 'c'"),
        (lambda: NETWORK.without_variable("e"), "'e', which is not"),
        (lambda: NETWORK.with_variable("a", 2), "not yet a variable"),
        (lambda: NETWORK.with_variable("d", 2, ["d"]), "cycle"),
        (lambda: NETWORK.with_variable("d", 2, ["a"], [0.5, 0.5]), "shape"),
        (lambda: NETWORK.with_variable("d"), "needs states"),
        (lambda: NETWORK.do({"c": [0.5, 0.9]}), "sums to"),
        (lambda: MIXED.without_variable("x"), "its effect on 'y'"),
        (lambda: MIXED.with_parents("b", ["x"]), "continuous parent"),
        (lambda: NETWORK.with_metadata({"a": {"position": "left"}}), "pair of numbers"),
        (lambda: NETWORK.with_metadata({"a": {"weight": np.nan}}), "finite numbers"),
    ],
)
def test_invalid_edits_are_rejected(edit, message):
    with pytest.raises(jtree.ModelError, match=message):
        edit()


def test_a_huge_table_is_rejected_before_it_is_allocated():
    states = {str(index): 10 for index in range(15)}
    network = jtree.BayesianNetwork(states, tables=dict.fromkeys(states, np.full(10, 0.1)))
    with pytest.raises(jtree.TooLarge, match="'child'"):
        network.with_variable("child", 2, list(states))


def test_do_takes_a_distribution():
    for distribution in ([0.1, 0.9], {"y": 0.9, "x": 0.1}, jtree.Factor("c", {"y": 0.9, "x": 0.1})):
        assert_close(NETWORK.do({"c": distribution}).compile().query({"a": 0})["c"], [0.1, 0.9])
    posterior = MIXED.do({"a": [0, 1], "x": jtree.LinearGaussian(2.0, variance=0.5)}).compile().query()["y"]
    assert (posterior.mean, posterior.variance) == pytest.approx((2 + 4 * 2, 6 + 16 * 0.5))


@pytest.mark.parametrize("network", [NETWORK, MIXED])
@pytest.mark.parametrize(
    "change",
    [
        lambda network: pickle.loads(pickle.dumps(network.compile())).network,
        lambda network: network.with_tables({"a": [0.5, 0.5]}),
        lambda network: network.with_variable("d", 2).with_parents("a", ["d"]).without_variable("d"),
        lambda network: network.do({"a": 1}),
        lambda network: network.fit({"a": [0, 1, None]}),
        lambda network: network.fit(network.compile().sample(50, seed=1).to_frame()),
    ],
)
def test_metadata_survives(network, change):
    changed = change(network)
    assert changed.metadata == network.metadata
    assert changed.metadata["a"] == {"title": "A", "position": (1, 2)}
    assert changed.annotations == {"comment": "whole"}


def test_metadata_is_read_only_and_leaves_with_its_variable():
    with pytest.raises(TypeError, match="read-only"):
        NETWORK.metadata["a"]["title"] = "B"
    assert NETWORK.without_variable("c").with_variable("c", 2).metadata["c"] == {}
    changed = MIXED.with_metadata({"a": {"title": None}})
    assert changed == MIXED
    assert changed.discrete_network.metadata["a"] == {"position": (1, 2)}
    assert MIXED.discrete_network.metadata["a"]["title"] == "A"
