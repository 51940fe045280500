"""Expectation-maximization: one iteration, convergence and numerical range."""

from math import log

import numpy as np
import pytest

import jtree
from jtree.native import graphs
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.checks import build_row_oracles
from tests.helpers.evidence import find_evidence_ancestors
from tests.helpers.networks import build_banded_network, build_chain, build_naive_bayes, build_pump, sample_codes
from tests.helpers.random_models import RandomBatch, generate_bayesian_network, iter_random_networks
from tests.learning.training import assert_monotonic_log_likelihood, make_tables_uniform

pytestmark = pytest.mark.filterwarnings("ignore::jtree.ConvergenceWarning")


def test_one_iteration_matches_enumeration():
    for rng, _, network in iter_random_networks(60, ["plain"], generate_bayesian_network):
        batch = RandomBatch(rng, network, 12)
        batch.likelihood = {}
        batch.codes[0] = 0  # so that every column is observed in some row
        weights = rng.choice([0.5, 1, 3], 12)
        prior = rng.choice([0.0, 0.5])
        fit = jtree.learn(
            network, batch.codes, prior, columns=batch.columns, codes=True, weights=weights, max_iterations=1
        )

        oracles = build_row_oracles(network, batch)
        ancestors = find_evidence_ancestors(network, batch.columns)
        for factor, initial_factor in zip(fit.network.factors, network.factors, strict=True):
            posteriors = [oracle.compute_posterior(*factor.variables) for oracle in oracles]
            counts = prior + np.tensordot(weights, posteriors, 1)
            is_unchanged = (counts.sum(axis=-1, keepdims=True) == 0) | (factor.variables[-1] not in ancestors)
            counts = np.where(is_unchanged, initial_factor.values, counts)
            assert_close(factor.values, counts / counts.sum(axis=-1, keepdims=True))
        log_evidence = [oracle.log_evidence for oracle in build_row_oracles(fit.network, batch)]
        assert_matches_oracle(fit.log_likelihoods[-1], weights @ log_evidence)


def test_log_likelihood_never_decreases():
    for rng, _, network in iter_random_networks(15, generate=generate_bayesian_network):
        batch = RandomBatch(rng, network, 30)
        batch.codes[0] = 0
        fit = jtree.learn(network, batch.codes, columns=batch.columns, codes=True, max_iterations=12)
        assert_monotonic_log_likelihood(fit)


@pytest.mark.parametrize("start", ["tables", "random"])
def test_model_is_recovered_from_data_with_missing_values(start):
    true_network = build_banded_network(8, window=2, state_count=2)
    codes = sample_codes(true_network, 40_000, missing_rate=0.3)
    fit = jtree.learn(make_tables_uniform(true_network), codes, codes=True, start=start)
    assert fit.converged
    assert_monotonic_log_likelihood(fit)
    assert_close(fit.network.flat_values, true_network.flat_values, tolerance=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_result_has_no_vanishing_entry_and_no_impossible_row(seed):
    network = build_banded_network(12, seed=seed)
    codes = sample_codes(network, 60, missing_rate=0.3, seed=seed)
    weights = np.where(np.arange(60) % 7, 1.0, 1e-20 if seed else 1.0)
    fit = jtree.learn(network, codes, codes=True, weights=weights, max_iterations=100, tolerance=0)
    assert_monotonic_log_likelihood(fit)
    assert np.isfinite(fit.network.compile().query_batch(codes, [], codes=True).log_evidence).all()
    assert min(table[table > 0].min() for table in fit.network.tables.values()) > 1e-40


def test_rows_whose_probability_underflows_are_counted():
    network = build_naive_bayes(3000, prior=[0.25, 0.75], table=[[1e-3, 1 - 1e-3]] * 2)
    codes = np.zeros((3, 3001), int)
    codes[:, 0] = [-1, -1, 0]
    fit = jtree.learn(network, codes, codes=True, max_iterations=1)
    assert_close(fit.network.tables["class"], [0.5, 0.5])
    assert_close(fit.log_likelihoods[0], 9000 * log(1e-3) + log(0.25))


def test_max_iterations_and_tolerance_stop_the_iteration():
    network = build_banded_network(6, window=2)
    codes = sample_codes(network, 200, missing_rate=0.5)
    truncated_fit = jtree.learn(network, codes, codes=True, max_iterations=3, tolerance=0)
    loose_fit = jtree.learn(network, codes, codes=True, tolerance=1e-2)
    tight_fit = jtree.learn(network, codes, codes=True, tolerance=1e-4)
    assert (truncated_fit.iterations, truncated_fit.converged, loose_fit.converged) == (3, False, True)
    improvements = np.diff(tight_fit.log_likelihoods)
    assert improvements[-1] < 200 * 1e-4 <= improvements[-2]
    assert loose_fit.iterations < tight_fit.iterations


def test_fitted_network_reuses_the_triangulation(monkeypatch):
    network = build_banded_network(10)
    cliques = network.compile().cliques
    monkeypatch.delattr(graphs, "triangulate")
    fitted_network = network.fit(sample_codes(network, 50, missing_rate=0.3), codes=True, max_iterations=3)
    assert fitted_network.compile().cliques == cliques


@pytest.mark.parametrize("first_parent", ["no", None])
def test_a_rarely_observed_variable_is_learnt(first_parent):
    data = {"wear": [first_parent, "no", "no", "no"], "leak": ["yes", "yes", "no", None]}
    fit = jtree.learn(build_pump(), data, weights=[1, 2, 1, 100_000])
    assert fit.converged
    assert_monotonic_log_likelihood(fit)
    assert_close(fit.network.tables["leak"][0], [0.25, 0.75], tolerance=1e-3)


def test_a_rarely_relevant_table_is_counted_over_its_own_rows():
    network = build_chain(4)
    codes = sample_codes(network, 2000)
    codes[20:, 1:] = codes[:, 2] = codes[10:, 3] = -1
    tables = network.fit(codes, codes=True, max_iterations=1).tables
    for name, row_count in {"x0": 2000, "x1": 20, "x2": 10, "x3": 10}.items():
        assert_close(tables[name], network.fit(codes[:row_count], codes=True, max_iterations=1).tables[name])
    assert_monotonic_log_likelihood(jtree.learn(network, codes, codes=True))
