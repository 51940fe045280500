"""Which plans a tree compiles and caches as it runs queries. Results do not depend on that."""

from unittest.mock import Mock

import numpy as np
import pytest

import jtree
from jtree.inference.exact import engine
from jtree.native.evidence_batch import OBSERVED
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.checks import generate_oracle
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import build_banded_network, build_sprinkler, sample_codes
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import iter_random_networks


def list_cache_entries(tree):
    return tree.engine.plan_cache.list_entries()


def test_first_query_compiles_no_cached_plan():
    tree = build_banded_network(40).compile()
    tree.query({"x39": 0})
    assert [entry.attempt_count for entry in list_cache_entries(tree)] == [0]


def test_recurring_pattern_gets_a_specialized_plan():
    tree = build_banded_network(40, window=4).compile()
    for state in range(300):
        tree.query({"x39": state % 3})
    assert any(entry.plan and entry.pattern.count(OBSERVED) == 1 for entry in list_cache_entries(tree))


def test_expensive_unique_patterns_get_no_cache_entry():
    network = build_banded_network(20, window=2, state_count=30)
    tree = network.compile()
    for row in sample_codes(network, 30, missing_rate=0.5):
        tree.query(decode_evidence(network, row))
    assert len(list_cache_entries(tree)) == 1


def test_results_are_stable_across_tiers():
    network = build_banded_network(30, window=4, has_zeros=True)
    codes = sample_codes(network, 1500, missing_rate=0.7)
    codes[1::2, 3:] = -1  # so that a few patterns recur among the unique ones
    expected = compile_with_backend(network, "per_row").query_batch(codes, codes=True)
    tree = network.compile()
    posteriors = [tree.query(decode_evidence(network, row)) for row in codes]
    assert_close([posterior.flat for posterior in posteriors], expected.flat)
    assert_close([posterior.log_evidence for posterior in posteriors], expected.log_evidence)
    assert sum(entry.plan is not None for entry in list_cache_entries(tree)) > 1


def test_expensive_rows_are_grouped_by_pattern():
    network = build_banded_network(60, window=12)
    codes = sample_codes(network, 200)
    codes[0::3, ::2] = codes[1::3, 1::2] = -1
    codes[2::3] = sample_codes(network, 66, missing_rate=0.5, seed=1)
    likelihood = {"x7": np.random.default_rng(0).random((200, 3))}
    tree = network.compile()
    expected = compile_with_backend(network, "per_row").query_batch(codes, codes=True, likelihood=likelihood)
    assert_close(tree.query_batch(codes, codes=True, likelihood=likelihood).flat, expected.flat)
    assert sum(entry.pattern.count(OBSERVED) >= 29 for entry in list_cache_entries(tree)) == 2


def test_plan_cache_is_bounded_in_bytes_and_entry_count(monkeypatch):
    monkeypatch.setattr(engine, "MAX_CACHE_ENTRIES", 20)
    network = build_banded_network(40, window=4)
    memory_limit = 2_000_000
    codes = sample_codes(network, 500)
    limited_tree = network.compile(memory_limit=memory_limit)
    default_tree = network.compile()
    for tree in (limited_tree, default_tree):
        for first in range(32):  # too many columns for a table of results, which would be small
            columns = slice(first, first + 9)
            tree.query_batch(codes[:, columns], columns=network.variables[columns], codes=True)
    assert 0 < sum(entry.plan.bytes for entry in list_cache_entries(limited_tree) if entry.plan) <= memory_limit / 8
    assert len(list_cache_entries(limited_tree)) < len(list_cache_entries(default_tree)) <= 20


def test_networks_with_one_layout_share_the_elimination_order():
    network = build_banded_network(40, window=5)
    codes = sample_codes(network, 2000, missing_rate=0.5)
    trees = [variant.compile() for variant in (network, network.with_tables({"x0": [0.2, 0.3, 0.5]}))]
    for tree in trees:
        tree.query_batch(codes, codes=True)
    first_entry, second_entry = (list_cache_entries(tree)[0] for tree in trees)
    assert second_entry.compile_cost_ns < first_entry.compile_cost_ns
    assert trees[0].structure.clique_scopes is trees[1].structure.clique_scopes


def test_cached_plans_accept_every_kind_of_evidence(monkeypatch):
    fallback = Mock(side_effect=jtree.JunctionTree._query_fallback)
    monkeypatch.setattr(jtree.JunctionTree, "_query_fallback", lambda *arguments: fallback(*arguments))
    fast_path_count = 0
    for rng, style, network in iter_random_networks(12):
        tree = network.compile()
        oracles = [generate_oracle(rng, network, style) for _ in range(6)]
        for oracle in [oracle for oracle in oracles if oracle.is_possible] * 40:
            list_likelihood = {name: weights.tolist() for name, weights in oracle.likelihood.items()}
            likelihood = oracle.likelihood if rng.integers(2) else list_likelihood
            fallback.reset_mock()
            posterior = tree.query(oracle.evidence, likelihood=likelihood)
            if oracle.likelihood and not fallback.called:
                fast_path_count += 1
            assert_matches_oracle(posterior.flat, oracle.compute_flat_posteriors(oracle.names))
            assert_matches_oracle(posterior.log_evidence, oracle.log_evidence)
    assert fast_path_count > 500


@pytest.mark.parametrize(
    "weights", [[1, -1], [1.0, np.nan], np.array([1, np.inf]), [1.0], np.ones(3), np.ones((1, 2)), [1, 10**400], "ab"]
)
def test_cached_plan_rejects_invalid_likelihood(weights):
    tree = build_sprinkler().compile()
    for _ in range(300):
        tree.query(likelihood={"rain": [0.5, 1]})
    with pytest.raises(jtree.EvidenceError, match="'rain'"):
        tree.query(likelihood={"rain": weights})
