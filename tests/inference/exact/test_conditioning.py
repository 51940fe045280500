"""Queries that exceed `memory_limit` as a whole are split, and stay exact."""

from contextlib import suppress

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.checks import BATCH_CHECKS, SINGLE_ROW_CHECKS, build_row_oracles
from tests.helpers.networks import build_complete_graph, build_grid
from tests.helpers.random_models import WEIGHT_STYLES, RandomBatch, generate_evidence, generate_weights
from tests.oracles.enumeration import EnumerationOracle

SMALL_MEMORY_LIMIT = 200_000  # less than the 2**15 doubles of the one clique of a complete graph of 15 variables


@pytest.mark.parametrize("style", WEIGHT_STYLES)
@pytest.mark.parametrize("check", SINGLE_ROW_CHECKS)
def test_single_rows_above_memory_limit_match_enumeration(check, style):
    rng = np.random.default_rng(0)
    network = build_complete_graph(15)
    network = network.with_tables({index: generate_weights(rng, (2, 2), style) for index in range(0, 105, 21)})
    tree = network.compile(memory_limit=SMALL_MEMORY_LIMIT)
    for evidence, likelihood in (({}, {}), ({"x3": 1}, {"x0": [0.5, 2]}), generate_evidence(rng, network, style)):
        check(rng, tree, EnumerationOracle(network, evidence, likelihood))


@pytest.mark.parametrize("check", BATCH_CHECKS)
def test_batches_above_memory_limit_match_enumeration(check):
    rng = np.random.default_rng(1)
    network = build_complete_graph(15)
    batch = RandomBatch(rng, network, 9)
    batch.codes[::2] = -1
    check(rng, network.compile(memory_limit=SMALL_MEMORY_LIMIT), batch, build_row_oracles(network, batch))


def test_any_memory_limit_gives_correct_result_or_too_large():
    network = build_grid(8)
    sufficient_limits = []
    expected = network.compile().query().flat
    for limit in (4**power for power in range(13)):
        with suppress(jtree.TooLarge):
            assert_close(network.compile(memory_limit=limit, work_limit=1e8).query().flat, expected)
            sufficient_limits.append(limit)
    assert sufficient_limits == [4**power for power in range(13 - len(sufficient_limits), 13)]
    assert 1 < sufficient_limits[0] <= 4**10


def test_targets_are_split_if_unobserved_leaves_connect_all_roots():
    rng = np.random.default_rng(0)
    roots = [f"r{index}" for index in range(80)]
    parents = {f"leaf{index}": rng.choice(roots, 4, replace=False).tolist() for index in range(400)}
    tables = {name: rng.dirichlet([1, 1], (2,) * len(parents.get(name, ()))) for name in [*roots, *parents]}
    tree = jtree.BayesianNetwork(dict.fromkeys(tables, 2), parents, tables).compile()
    posterior = tree.query({"r0": 1})
    assert_close(posterior.log_evidence, np.log(tables["r0"][1]))
    root_posteriors = tables | {"r0": [0.0, 1.0]}
    for leaf, leaf_parents in parents.items():
        expected = np.einsum("a,b,c,d,abcde->e", *map(root_posteriors.get, leaf_parents), tables[leaf])
        assert_close(posterior[leaf].values, expected)


def test_parts_with_the_same_cutset_share_one_search(compilations):
    network = build_complete_graph(19)
    assert_close(network.compile(memory_limit=SMALL_MEMORY_LIMIT).query().flat, network.compile().query().flat)
    search_count = sum(has_searched for has_searched, _ in compilations)
    assert 4 <= search_count <= len(compilations).bit_length()


def test_impossible_parts_are_not_split(compilations):
    network = build_complete_graph(19)
    network = network.with_tables(dict.fromkeys(range(len(network.factors)), np.array([[1.0, 1.0], [1.0, 0.0]])))
    # No two variables are 1 together, which leaves 20 assignments of weight 1.
    assert_close(network.compile(memory_limit=SMALL_MEMORY_LIMIT).query()["x7"].values, [19 / 20, 1 / 20])
    assert len(compilations) <= 2 * 19


def test_parts_that_are_expected_to_exceed_the_work_limit_are_solved_if_they_do_not():
    network = build_complete_graph(22)
    tree = network.compile(memory_limit=2_000_000, work_limit=4 * network.compile().cost([]).multiply_adds)
    assert_close(tree.query().flat, network.compile().query().flat)
