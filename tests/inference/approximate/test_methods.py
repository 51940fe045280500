"""Each method against enumeration: exact where theory says so, and otherwise honest."""

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close, assert_counts_plausible, assert_matches_oracle
from tests.helpers.gate_models import build_wide_gate
from tests.helpers.networks import build_grid, build_naive_bayes
from tests.helpers.random_models import generate_evidence, iter_random_networks
from tests.inference.approximate.models import (
    METHODS,
    build_ising_model,
    build_pigeonholes,
    build_spin_glass,
    list_grid_edges,
    measure_error,
)
from tests.oracles.enumeration import EnumerationOracle

pytestmark = pytest.mark.filterwarnings("ignore::jtree.ApproximationWarning", "error::RuntimeWarning")


def iter_cases(seed_count):
    for rng, style, network in iter_random_networks(seed_count):
        evidence, likelihood = generate_evidence(rng, network, style)
        yield style, network, evidence, likelihood, EnumerationOracle(network, evidence, likelihood)


@pytest.mark.parametrize("method", METHODS)
def test_bounds_hold_and_reliable_answers_are_close(method):
    for _, network, evidence, likelihood, oracle in iter_cases(12 if method in ("auto", "gibbs") else 30):
        engine = network.compile_approximate(method, 2, sample_count=2048, threads=1, work_limit=1)
        try:
            posterior = engine.query(evidence, likelihood=likelihood)
        except jtree.ImpossibleEvidence:
            assert not oracle.is_possible
            continue
        lower, upper = posterior.log_evidence_bounds
        assert lower <= oracle.log_evidence <= upper < np.inf
        assert lower <= posterior.log_evidence <= upper
        assert_close([posterior[name].values.sum() for name in posterior], np.ones(len(posterior)))
        if posterior.is_reliable:
            assert np.abs(posterior.flat - oracle.compute_flat_posteriors(network.variables)).max() < 0.1


@pytest.mark.parametrize("method", ["auto", "belief-propagation", "mini-bucket"])
def test_full_width_is_exact(method):
    for style, network, evidence, likelihood, oracle in iter_cases(30):
        engine = network.compile_approximate(method, threads=1)
        if not oracle.is_possible:
            with pytest.raises(jtree.ImpossibleEvidence):
                engine.query(evidence, likelihood=likelihood)
            continue
        posterior = engine.query(evidence, likelihood=likelihood)
        assert posterior.is_reliable or style == "extreme"
        if posterior.is_reliable:
            assert_matches_oracle(posterior.flat, oracle.compute_flat_posteriors(network.variables))
            assert posterior.log_evidence == pytest.approx(oracle.log_evidence, abs=1e-7)


def test_large_clusters_are_exact(instruction_set):
    network = build_grid(7, 3)
    posterior = network.compile_approximate("mini-bucket").query()
    assert posterior.diagnostics["table_size"] > 1024
    assert_matches_oracle(posterior.flat, network.compile().query().flat)


@pytest.mark.parametrize("count", [40, 13_000])
def test_plain_belief_propagation_is_exact_on_trees(count):
    rng = np.random.default_rng(0)
    edges = [(rng.integers(index), index) for index in range(1, count)]
    network = build_ising_model(edges, rng.normal(size=count - 1), rng.normal(size=count))
    posterior, expected = network.compile_approximate("belief-propagation", 1).query(), network.compile().query()
    assert posterior.is_reliable
    assert_matches_oracle(posterior.flat, expected.flat)
    assert posterior.log_evidence == pytest.approx(expected.log_evidence)


def test_loopy_belief_propagation_reaches_the_bethe_solution():
    # On a uniform cycle each message is the leading eigenvector of the transfer matrix.
    network = build_ising_model([(index, (index + 1) % 5) for index in range(5)], [0.7] * 5, [0.2] * 5)
    roots = np.exp([0.1, -0.1])
    eigenvalues, eigenvectors = np.linalg.eigh(np.outer(roots, roots) * np.exp([[0.7, -0.7], [-0.7, 0.7]]))
    posterior = network.compile_approximate("belief-propagation", 1).query()
    assert posterior["x3"].values == pytest.approx(eigenvectors[:, -1] ** 2, abs=1e-4)
    assert posterior.log_evidence == pytest.approx(5 * np.log(eigenvalues[-1]), abs=1e-4)
    assert posterior.diagnostics["converged"]
    assert not posterior.is_reliable


@pytest.mark.parametrize("method", METHODS)
def test_opposed_evidence_beyond_the_range_of_a_double(method):
    network = build_naive_bayes(1201, table=((0.9, 0.1), (0.1, 0.9)))
    root, *features = network.variables
    evidence = {name: network.states[name][index >= 601] for index, name in enumerate(features)}
    posterior = network.compile_approximate(method, sample_count=8192).query(evidence, root)
    assert posterior[root].values == pytest.approx([0.9, 0.1], abs=0.02)
    assert posterior.is_reliable


def test_mean_field_is_exact_on_independent_variables():
    network = jtree.MarkovNetwork({"a": 2, "b": 3}, [jtree.Factor("a", [1, 3]), jtree.Factor("b", [2, 0, 6])])
    posterior = network.compile_approximate("mean-field").query()
    assert_close(posterior.flat, [0.25, 0.75, 0.25, 0, 0.75])
    assert posterior.log_evidence_bounds == pytest.approx([np.log(32)] * 2)
    assert posterior.is_reliable


@pytest.mark.parametrize("method", ["importance-sampling", "gibbs"])
def test_standard_errors_cover_the_truth(method):
    network = build_spin_glass(4, 1)
    expected, scores = EnumerationOracle(network).compute_flat_posteriors(network.variables), []
    for seed in range(30):
        posterior = network.compile_approximate(method, 8, 1600, seed, threads=1).query()
        errors = np.concatenate(list(posterior.diagnostics["standard_errors"].values()))
        scores.append(np.abs(posterior.flat - expected) / errors)
    assert 0.92 < np.mean(np.array(scores) < 1.96) < 0.985


def test_gibbs_crosses_deterministic_tables():
    names = [f"x{index}" for index in range(30)]
    tables = dict.fromkeys(names, np.eye(2)) | {"x0": [0.3, 0.7]}
    network = jtree.BayesianNetwork(dict.fromkeys(names, 2), dict(zip(names[1:], names, strict=False)), tables)
    posterior = network.compile_approximate("gibbs", sample_count=6400).query()
    assert posterior["x29"][0] == pytest.approx(0.3, abs=0.02)
    assert posterior.diagnostics["r_hat"] < 1.01


def test_trapped_chains_are_reported_and_mini_buckets_find_both_modes():
    edges = list_grid_edges(8)
    network = build_ising_model(edges, [2] * len(edges), [0.01] * 64)
    gibbs = network.compile_approximate("gibbs", 8, 2048).query()
    assert gibbs.diagnostics["r_hat"] > 2
    assert not gibbs.is_reliable
    sampled = network.compile_approximate("importance-sampling", 8).query()
    assert sampled.is_reliable
    assert measure_error(sampled, network.compile().query()) < 0.01


def test_no_poor_answer_on_a_spin_glass_is_reliable():
    errors = []
    for seed in range(12):
        network = build_spin_glass(8, 8, seed)
        posterior = network.compile_approximate("importance-sampling", 8, 16384).query()
        errors.append(measure_error(posterior, network.compile().query()))
        assert errors[-1] < 0.05 or not posterior.is_reliable
    assert max(errors) > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_finding_no_sample_proves_nothing(method):
    engine = build_pigeonholes(5, 4).compile_approximate(method, 16, 64, work_limit=1)
    posterior = engine.query()
    assert not posterior.is_reliable
    assert np.isfinite([*posterior.flat, posterior.log_evidence]).all()
    assert posterior.log_evidence_bounds[0] == -np.inf
    assert_close(engine.joint(["x0", "x1"]).values, np.full((4, 4), 1 / 16))
    for call in (engine.mpe, lambda: engine.sample(1)):
        with pytest.raises(jtree.TooLarge, match="does not prove"):
            call()


def test_explanation_has_its_true_log_joint():
    for _, network, evidence, likelihood, oracle in iter_cases(15):
        if oracle.is_possible:
            explanation = network.compile_approximate(max_table_size=2, work_limit=1).mpe(
                evidence, likelihood=likelihood
            )
            assert explanation.log_joint == pytest.approx(oracle.compute_log_weight(explanation.assignment))
            assert not explanation.is_reliable or explanation.log_joint == pytest.approx(oracle.log_joint.max())


def test_marginal_map_has_its_true_log_joint():
    for _, network, evidence, likelihood, oracle in iter_cases(15):
        if oracle.is_possible:
            engine, names = network.compile_approximate(work_limit=1), network.variables[::2]
            explanation = engine.marginal_map(names, evidence, likelihood=likelihood)
            assert explanation.log_joint == pytest.approx(oracle.compute_log_weight(explanation.assignment))
            best = oracle.compute_log_marginal(names).max()
            assert not explanation.is_reliable or explanation.log_joint == pytest.approx(best)


def test_explanation_with_a_wide_noisy_or():
    explanation = build_wide_gate(100).compile_approximate().mpe({"effect": "yes"})
    assert explanation.log_joint == pytest.approx(np.log(0.05 * 0.99**100))


def test_explanation_of_a_grid_is_the_best():
    network = build_spin_glass(8, 1)
    explanation = network.compile_approximate(max_table_size=16, work_limit=1).mpe()
    assert explanation.log_joint == pytest.approx(network.compile().mpe().log_joint)


def test_joint_and_samples():
    network = build_spin_glass(4, 1)
    expected = EnumerationOracle(network, {"x5": 1}).compute_posterior("x9", "x5", "x2")
    engine = network.compile_approximate(max_table_size=8, work_limit=1)
    assert engine.joint(["x9", "x5", "x2"], {"x5": 1}).values == pytest.approx(expected, abs=0.01)
    samples = engine.sample(3000, {"x5": 1}, seed=0)
    assert_counts_plausible(np.bincount(samples.codes[:, [9, 5, 2]] @ [4, 2, 1], minlength=8), 3000 * expected.ravel())
