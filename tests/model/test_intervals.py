"""States that are ranges of numbers, in single queries and in posteriors."""

import pickle
from math import inf, sqrt

import numpy as np
import pandas as pd
import pytest

import jtree
from jtree import Intervals


def build_network(states, probabilities=None):
    return jtree.BayesianNetwork({"x": states}, tables={"x": probabilities or [1 / len(states)] * len(states)})


def find_label(states, value):
    return (posterior := build_network(states).compile().query({"x": value})["x"]).states["x"][np.argmax(posterior)]


@pytest.mark.parametrize("closed", ["left", "right"])
def test_numbers_agree_with_pandas_cut(closed):
    bounds = [-2.5, 0, 1, 4, 4.25]
    states = Intervals(bounds, closed=closed)
    tree = build_network(states).compile()
    numbers = [*bounds, *np.nextafter(bounds, inf), *np.nextafter(bounds, -inf), 2, np.int8(3), np.float32(0.5), "0.5"]
    for number, code in zip(
        numbers, pd.cut(np.array(numbers, float), bounds, right=closed == "right").codes, strict=True
    ):
        if code < 0:
            with pytest.raises(jtree.EvidenceError, match="outside the intervals of 'x'"):
                tree.query({"x": number})
        else:
            assert tree.query({"x": number})["x"][states[code]] == 1


def test_labels_and_special_ranges():
    assert Intervals([-inf, 0, 0.5, 18]) == ("-inf_to_0", "0_to_0.5", "0.5_to_18")
    assert find_label(Intervals([0, 10, 20], labels=[15, "5"]), 15) == 15
    assert find_label(Intervals([0, 10, 20], labels=[15, "5"]), 5.0) == "5"
    assert find_label(Intervals([0, 10, 20], inclusive=True), 20) == "10_to_20"
    assert find_label(Intervals([0, 10, inf]), 10**400) == "10_to_inf"
    assert [find_label(Intervals([(5, 9), (0, 5), (0, 0)]), number) for number in (0, 0.1, 5)] == [
        "0",
        "0_to_5",
        "5_to_9",
    ]
    with pytest.raises(jtree.EvidenceError, match="Unknown label True"):
        find_label(Intervals([0, 10]), True)


def test_pandas_intervals_keep_their_closed_side():
    column = pd.cut(pd.Series([20, 3, 30]), [0, 18, 65])
    for states in (column, column.cat.categories, list(column.cat.categories)):
        assert jtree.BayesianNetwork({"x": states}, tables={"x": [0.5, 0.5]}).states["x"] == Intervals(
            [0, 18, 65], closed="right"
        )
    assert find_label(column.cat.categories, 18) == "0_to_18"
    assert find_label(column.cat.categories, column[0]) == "18_to_65"
    with pytest.raises(jtree.EvidenceError, match="right=False"):
        find_label(Intervals([0, 18, 65]), column[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1],), "at least two"),
        (([0, 2, 1],), "must increase"),
        (([0, 1, 1],), "must increase"),
        (([0, np.nan],), "must be numbers"),
        (("01",), "ordered list"),
        (([(0, 2), (1, 3)],), "overlap"),
        (([0, 1, 2], ["a"]), "as many"),
        (([0, 1], None, "both"), "closed"),
    ],
)
def test_invalid_intervals_are_rejected(arguments, message):
    with pytest.raises(jtree.ModelError, match=message):
        Intervals(*arguments)


def test_intervals_survive_pickling_and_edits():
    states = Intervals([0, 1, 5], ["low", "high"], "right", True, [0.2, 2.0], [0.1, 1.0])
    network = pickle.loads(pickle.dumps(build_network(states).with_variable("y", 2, ["x"]).do({"y": 0})))
    assert network.states["x"].__reduce__() == states.__reduce__()
    assert build_network(states) != build_network(Intervals([0, 1, 6], ["low", "high"], "right"))


def test_a_default_index_goes_by_position():
    network = jtree.BayesianNetwork({"x": Intervals([0, 10, 20])}, tables={"x": pd.Series([0.25, 0.75])})
    assert network.tables["x"].tolist() == [0.25, 0.75]


def test_moments_are_those_of_the_piecewise_uniform_density():
    posterior = build_network(Intervals([0, 2, 6]), [1 / 3, 2 / 3]).compile().query()["x"]
    assert (posterior.mean, posterior.std) == pytest.approx((3, sqrt(3)))
    die = build_network(["1", "2", 3, 4, 5, 6]).compile().query()["x"]
    assert (die.mean, die.variance) == pytest.approx((3.5, 35 / 12))


def test_a_mean_needs_bounded_numeric_states():
    tree = build_network(Intervals([0, 2, inf])).compile()
    assert tree.query({"x": 1.5})["x"].mean == 1
    for posterior, cause in (tree.query()["x"], "unbounded"), (jtree.Factor("x", {"a": 1}), "not a number"):
        with pytest.raises(jtree.ModelError, match=cause):
            _ = posterior.mean
