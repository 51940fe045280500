"""`sample`."""

from functools import partial

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_counts_plausible
from tests.helpers.checks import check_sample, generate_oracle
from tests.helpers.networks import build_banded_network, build_grid, build_naive_bayes, build_sprinkler, sample_codes
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import iter_random_networks
from tests.oracles.enumeration import EnumerationOracle


def test_samples_follow_the_enumerated_posterior():
    for rng, style, network in iter_random_networks(25):
        tree = network.compile()
        for oracle in (EnumerationOracle(network), generate_oracle(rng, network, style)):
            check_sample(rng, tree, oracle, sample_count=5000)


@pytest.mark.parametrize("evidence", [{}, {"f0": 0}], ids=["prior", "posterior"])
def test_samples_have_no_autocorrelation(evidence):
    codes = build_naive_bayes(2, table=[[0.5, 0.5]] * 2).compile().sample(200_000, evidence, seed=0).codes
    for lag in (1, 2, 16, 64, 256, 1024, 4096, 65_536):
        for column in (0, 2):
            match_count = (codes[lag:, 0] == codes[:-lag, column]).sum()
            assert_counts_plausible(match_count, (len(codes) - lag) / 2)


@pytest.mark.parametrize("evidence", [{}, {"x20": 1, "x29": {0, 1}}], ids=["prior", "posterior"])
@pytest.mark.parametrize(
    "build_network", [partial(build_banded_network, 30), partial(build_grid, 6)], ids=["bayesian", "markov"]
)
def test_seeded_samples_do_not_depend_on_threads_or_earlier_queries(build_network, evidence, backend):
    expected = build_network().compile(threads=1).sample(20_000, evidence, seed=7).codes
    tree = compile_with_backend(build_network(), backend, threads=3)
    codes = sample_codes(build_banded_network(30, state_count=2), 300, missing_rate=0.8)
    tree.query_batch(codes, columns=tree.network.variables[:30], codes=True)
    assert tree.total_size  # caches an elimination order
    assert not np.array_equal(tree.sample(20_000, evidence, seed=8).codes, expected)
    assert np.array_equal(tree.sample(20_000, evidence, seed=7).codes, expected)


def test_unseeded_samples_differ():
    tree = build_sprinkler().compile()
    assert not np.array_equal(tree.sample(200).codes, tree.sample(200).codes)


def test_samples_are_labels_and_include_observed_variables():
    samples = build_sprinkler().compile().sample(50, {"wet": "yes", "sprinkler": "off"}, seed=1)
    assert {name: set(labels) for name, labels in samples.items()} == {
        "rain": {"yes"},
        "sprinkler": {"off"},
        "wet": {"yes"},
    }


def test_zero_negative_and_excessive_counts():
    tree = build_sprinkler().compile()
    assert tree.sample(0).codes.shape == (0, 3)
    with pytest.raises(jtree.Error, match="count"):
        tree.sample(-1)
    with pytest.raises((jtree.TooLarge, MemoryError)):
        tree.sample(10**15)
