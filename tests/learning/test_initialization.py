"""Starting points for EM: symmetric latent states, saddle points and zero entries."""

from math import log

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_chain, build_naive_bayes, sample_codes
from tests.learning.training import assert_monotonic_log_likelihood, make_tables_uniform, sample_feature_columns

pytestmark = pytest.mark.filterwarnings("ignore::jtree.ConvergenceWarning")


@pytest.mark.parametrize("has_class_column", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_latent_class_is_recovered_from_uniform_tables(seed, has_class_column):
    true_network = build_naive_bayes(5, prior=[0.3, 0.7])
    data = sample_feature_columns(true_network, 10_000)
    if has_class_column:
        data["class"] = [None] * 10_000
    tables = make_tables_uniform(true_network).fit(data, seed=seed).tables
    order = np.argsort(tables["class"])  # latent states are identified only up to a permutation
    assert_close(tables["class"][order], [0.3, 0.7], tolerance=0.03)
    assert_close(tables["f0"][order], true_network.tables["f0"], tolerance=0.03)


def test_seed_determines_the_result():
    network = make_tables_uniform(build_naive_bayes(2))
    data = {"f0": [0, 1, 1], "f1": [0, 1, 0]}
    assert network.fit(data, seed=1) == network.fit(data, seed=1) != network.fit(data, seed=2)
    assert network.fit(data) == network.fit(data)


@pytest.mark.parametrize(
    ("prior", "offset"),
    [([0.5, 0.5], 1e-9), ([0.5, 0.5], 1e-6), ([0.5, 0.5], 3e-4), ([1, 0], 0), ([1, 0], 0.3), ([1 - 1e-14, 1e-14], 0.1)],
)
def test_em_escapes_a_saddle_point(prior, offset):
    true_network = build_naive_bayes(5, prior=[0.3, 0.7])
    data = sample_feature_columns(true_network, 5000)
    fit = jtree.learn(build_naive_bayes(5, prior, [[0.5 + offset, 0.5 - offset], [0.5, 0.5]]), data)
    assert fit.converged
    assert_monotonic_log_likelihood(fit)
    assert_close(fit.log_likelihoods[-1], jtree.learn(true_network, data).log_likelihoods[-1], tolerance=1e-2)


def test_em_separates_the_unobserved_states_of_a_partly_observed_class():
    true_network = build_naive_bayes(
        6, prior=[0.3, 0.3, 0.4], table=[[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    )
    codes = sample_codes(true_network, 4000)
    codes[(codes[:, 0] > 0) | (np.arange(4000) > 100), 0] = -1
    tables = make_tables_uniform(true_network).fit(codes, codes=True).tables
    assert_close(np.sort(tables["class"]), [0.3, 0.3, 0.4], tolerance=0.04)


def test_zeros_are_kept_unless_a_row_contradicts_them():
    network = build_chain(2, transition=[[1, 0], [0.5, 0.5]])
    assert network.fit({"x0": [0, 1, None], "x1": [0, 0, 1]}).tables["x1"][0, 1] == 0
    fit = jtree.learn(build_chain(3, transition=np.eye(2)), {"x0": [0, 0], "x1": [None, 0], "x2": [1, 0]})
    assert_monotonic_log_likelihood(fit)
    assert_close(fit.log_likelihoods[-1], 2 * log(0.5), tolerance=1e-3)


def test_zeros_in_barren_tables_are_kept_when_others_are_smoothed():
    network = build_chain(4, transition=np.eye(2))
    assert network.fit({"x0": [0, 0], "x1": [None, 0], "x2": [1, 0]}).tables["x3"].tolist() == np.eye(2).tolist()
