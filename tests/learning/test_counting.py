"""Complete rows are counted, and duplicate rows are merged."""

from collections import Counter
from math import log

import numpy as np
import pytest

import jtree
from jtree.learning.counting import merge_duplicate_rows
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_banded_network, build_sprinkler, sample_codes
from tests.learning.training import SPRINKLER_DATA


def test_counts_of_complete_rows_do_not_depend_on_initial_tables():
    fit = jtree.learn(build_sprinkler(), SPRINKLER_DATA)
    assert_close(fit.network.tables["rain"], [0.2, 0.8])
    assert_close(fit.network.tables["sprinkler"], [[0, 1], [0.5, 0.5]])
    # (rain, on) never occurs, and the last row has probability zero under the initial tables.
    assert_close(fit.network.tables["wet"], [[[1, 0], [1, 0]], [[0.5, 0.5], [0.5, 0.5]]])
    assert_close(fit.log_likelihoods, [5 * log(0.2)])
    assert (fit.iterations, fit.converged, fit.network) == (0, True, build_sprinkler().fit(SPRINKLER_DATA))


@pytest.mark.parametrize("state_count", [127, 128, 129, 40_000])
def test_variables_with_many_states(state_count):
    network = jtree.BayesianNetwork({"a": state_count}, {}, {"a": np.full(state_count, 1 / state_count)})
    table = network.fit({"a": [0] + [state_count - 1] * 3}).tables["a"]
    assert_close(table[[0, -1]], [0.25, 0.75])


def test_counting_works_on_an_intractable_network():
    network = build_banded_network(400, window=400)
    codes = sample_codes(network, 100)
    assert_close(network.fit(codes, codes=True).tables["x0"], np.bincount(codes[:, 0], minlength=3) / 100)


@pytest.mark.parametrize(("dtype", "column_count"), [(np.int8, 1), (np.int8, 9), (np.int16, 4), (np.int32, 5)])
def test_duplicate_rows_are_merged(dtype, column_count):
    rng = np.random.default_rng(column_count)
    codes = rng.integers(-1, 1, (500, column_count)).astype(dtype)
    weights = rng.random(500)
    expected = Counter()
    for row, weight in zip(codes.tolist(), weights, strict=True):
        expected[tuple(row)] += weight
    rows, total_weights = merge_duplicate_rows(np.asfortranarray(codes), weights)
    assert list(zip(map(tuple, rows.tolist()), total_weights, strict=True)) == list(expected.items())
