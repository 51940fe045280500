"""The arguments and warnings of `learn` and `fit`."""

import warnings

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_banded_network, build_sprinkler, sample_codes
from tests.learning.training import SPRINKLER_DATA

pytestmark = pytest.mark.filterwarnings("ignore::jtree.ConvergenceWarning")


@pytest.mark.parametrize("fit", [jtree.learn, jtree.BayesianNetwork.fit])
def test_convergence_warning_points_to_the_caller(fit):
    network = build_banded_network(6, window=2)
    codes = sample_codes(network, 200, missing_rate=0.5)
    with pytest.warns(jtree.ConvergenceWarning, match="max_iterations=2") as caught_warnings:
        fit(network, codes, codes=True, max_iterations=2)
    assert caught_warnings[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        fit(network, codes, codes=True, tolerance=1e-3)


def test_row_weight_is_equivalent_to_repetition():
    network = build_banded_network(6, window=2)
    codes = sample_codes(network, 200, missing_rate=0.2)
    repeat_counts = np.arange(200) % 4
    weighted_fit = jtree.learn(network, codes, codes=True, weights=repeat_counts)
    repeated_fit = jtree.learn(network, np.repeat(codes, repeat_counts, axis=0), codes=True)
    assert_close(weighted_fit.network.flat_values, repeated_fit.network.flat_values)
    assert_close(weighted_fit.log_likelihoods, repeated_fit.log_likelihoods)


def test_frames_and_dicts_give_the_same_result():
    data = SPRINKLER_DATA | {"rain": ["yes", None, "no", "no", None]}
    for library in ("pandas", "polars"):
        frame = pytest.importorskip(library).DataFrame(data | {"id": range(5)})
        assert build_sprinkler().fit(frame, columns=list(data)) == build_sprinkler().fit(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": -1}, "prior"),
        ({"prior": np.nan}, "prior"),
        ({"prior": "BDeu"}, "prior"),
        ({"prior": [1, 1]}, "one number"),
        ({"prior": {"rian": 1}}, "Did you mean 'rain'"),
        ({"prior": {"wet": [1, 1, 1]}}, "'wet' has shape"),
        ({"weights": [1, 1]}, "5 rows"),
        ({"weights": "count"}, "one for each row"),
        ({"weights": [1, 1, -1, 1, 1]}, "Row 2"),
        ({"weights": [1, 1, 1, 1e308, 1e308]}, "Row 3"),
        ({"weights": [0] * 5}, "nothing to learn"),
        ({"data": {"rain": []}}, "nothing to learn"),
        ({"data": {"rain": ["yes", "hail"]}}, "Row 1.*'hail'"),
        ({"data": np.array([[0, 0, 0], [0, 256, 0]]), "codes": True}, "Row 1.*'sprinkler'.*256"),
        ({"tolerance": -1}, "tolerance"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"start": "uniform"}, "'random'"),
        ({"seed": -1}, "seed"),
        ({"on_unknown": "skip"}, "on_unknown"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(jtree.Error, match=message):
        build_sprinkler().fit(**{"data": SPRINKLER_DATA} | options)


def test_markov_network_is_rejected():
    with pytest.raises(jtree.ModelError, match="BayesianNetwork"):
        jtree.learn(jtree.MarkovNetwork({"a": 2}), {"a": [0]})


def test_on_iteration_gets_each_log_likelihood_and_timeout_ends_em():
    states = {"rain": 2, "wet": 2}
    network = jtree.BayesianNetwork(states, {"wet": ["rain"]}, {"rain": [0.4, 0.6], "wet": [[0.7, 0.3], [0.2, 0.8]]})
    data, calls = {"rain": [0, 0, 1, None], "wet": [0, None, 1, 1]}, []
    fit = jtree.learn(network, data, on_iteration=lambda *arguments: calls.append(arguments))
    assert calls[: fit.iterations] == list(enumerate(fit.log_likelihoods))[1:]
    with pytest.raises(jtree.Timeout):
        network.fit(data, tolerance=0, max_iterations=10**9, timeout=0.05)
