"""Updating an expert's model: priors from its tables, and tables that stay fixed."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import jtree
from tests.helpers.assertions import assert_close

NETWORK = jtree.BayesianNetwork(
    {"a": ["x", "y"], "b": ["x", "y"]}, {"b": ["a"]}, {"a": [0.5, 0.5], "b": [[0.9, 0.1], [0.2, 0.8]]}
)
DATA = {"a": ["x", "x", "y"], "b": ["x", "y", "y"]}


@pytest.mark.parametrize(
    ("prior", "pseudo_counts"),
    [
        (jtree.CurrentTables(equivalent_sample_size=10), [[9, 1], [2, 8]]),
        (jtree.BDeu(2), 0.5),
        ({"b": jtree.BDeu(8)}, 2),
        ({"b": [1, 3]}, [1, 3]),
        ({"b": {"y": 3, "x": 1}}, [1, 3]),
    ],
)
def test_priors_add_their_pseudo_counts(prior, pseudo_counts):
    counts = np.array([[1, 1], [0, 1]]) + pseudo_counts
    assert_close(NETWORK.fit(DATA, prior).tables["b"], counts / counts.sum(axis=1, keepdims=True))


def test_invalid_priors_are_rejected():
    with pytest.raises(jtree.OptionError, match="equivalent_sample_size"):
        jtree.BDeu(-1)
    with pytest.raises(jtree.Error, match="prior of 'b'"):
        NETWORK.fit(DATA, {"b": pd.Series([1, 3], pd.Index(["x", "y"], name="a"))})


@pytest.mark.parametrize("start", ["tables", "random"])
def test_em_learns_around_a_fixed_table(start):
    """P(b = x) = 0.9 p + 0.2 (1 - p) is 0.76 for p = 0.8."""
    fitted = NETWORK.fit({"b": ["x", "y"]}, weights=[76, 24], fixed=["b"], start=start, tolerance=1e-14)
    assert np.array_equal(fitted.tables["b"], NETWORK.tables["b"])
    assert fitted.tables["a"][0] == pytest.approx(0.8, abs=1e-5)


def test_fixed_tables_ignore_data_and_priors():
    assert NETWORK.fit(DATA, 1, fixed="b") == NETWORK.with_tables({"a": [0.6, 0.4]})
    with pytest.raises(jtree.ModelError, match="fixed names 'c'"):
        NETWORK.fit(DATA, fixed=["c"])
    with pytest.raises(jtree.ImpossibleEvidence, match="fixed tables or gates of 'b'"):
        NETWORK.with_tables({"b": [[1, 0], [1, 0]]}).fit({"b": ["y"]}, fixed=["b"])


@pytest.mark.parametrize("gap", [[], [np.nan]])
def test_a_distribution_can_be_fixed(gap):
    network = jtree.ConditionalGaussianNetwork(gaussians=dict.fromkeys("xy", jtree.LinearGaussian()))
    fitted = network.fit({"x": [1.0, 5.0, *gap], "y": [1.0, 5.0, *gap]}, fixed=["x"])
    assert fitted.gaussians["x"] == network.gaussians["x"]
    assert fitted.gaussians["y"].intercept == pytest.approx(3)


def test_dask_partitions_may_be_empty_weighted_or_lack_a_rare_variable():
    frame = pd.DataFrame(
        {"a": ["x", "y", None, "x"] * 50, "b": ["x", "y", "y"] + [None] * 197, "count": [1, 2] * 75 + [0] * 50}
    )
    cases = dd.from_pandas(frame, 4)
    cases, frame = cases[cases["count"] > 0], frame[:150]
    expected, actual = (
        jtree.learn(NETWORK, data, columns=["a", "b"], weights=data["count"], tolerance=1e-4) for data in (frame, cases)
    )
    assert_close(actual.network.flat_values, expected.network.flat_values)
    assert actual.iterations == expected.iterations
    with pytest.raises(jtree.EvidenceError, match=r"In partition.*'count'"):
        NETWORK.fit(cases)


def test_a_mixture_is_learnt_from_dask_partitions():
    numbers = np.random.default_rng(0).normal(np.repeat([0, 10], 100))
    network = jtree.ConditionalGaussianNetwork({"k": 2}, {"x": ["k"]}, {"k": [0.5, 0.5]}, {"x": jtree.LinearGaussian()})
    fitted = network.fit(dd.from_pandas(pd.DataFrame({"x": numbers}), 3))
    np.testing.assert_allclose(sorted(fitted.gaussians["x"].intercept), numbers.reshape(2, -1).mean(axis=1), atol=1e-4)
