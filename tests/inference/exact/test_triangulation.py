"""The junction tree from each heuristic, from a given order and from the search."""

from collections import Counter
from itertools import combinations
from math import prod

import numpy as np
import pytest

import jtree
from jtree.inference.settings import HEURISTICS
from tests.helpers.checks import check_query, generate_oracle
from tests.helpers.networks import (
    build_banded_network,
    build_complete_graph,
    build_grid,
    build_naive_bayes,
    build_pairwise_network,
)
from tests.helpers.processes import run_in_subprocess
from tests.helpers.random_models import choose_subset, iter_random_networks
from tests.helpers.shared_data import read_shared_network

OPTIMAL_TOTAL_SIZES = {
    **{"child": 642, "alarm": 996, "hepar2": 2617, "win95pts": 2684, "hailfinder": 9406, "insurance": 23_880},
    **{"pathfinder": 182_641, "water": 3_028_305, "mildew": 3_400_464, "barley": 17_140_796},
}
BEST_KNOWN_TOTAL_SIZES = {
    **{"andes": 224_806, "pigs": 526_311, "diabetes": 9_850_020, "munin2": 2_636_796, "munin3": 3_110_728},
    **{"munin4": 11_452_200, "munin": 13_041_027, "link": 24_493_330, "munin1": 66_464_891},
}


def simulate_elimination(network, order):
    """Return the maximal cliques, the moral edges and the fill edges of an elimination order, by the definition."""
    moral_edges = {frozenset(pair) for factor in network.factors for pair in combinations(factor.variables, 2)}
    edges = set(moral_edges)
    cliques = []
    for index, name in enumerate(order):
        cliques.append(frozenset(other for other in order[index:] if other == name or {name, other} in edges))
        edges.update(map(frozenset, combinations(cliques[-1], 2)))
    maximal_cliques = {clique for clique in cliques if not any(clique < other for other in cliques)}
    return maximal_cliques, moral_edges, edges - moral_edges


def assert_valid_structure(tree):
    network = tree.network
    structure = tree.structure
    cliques = list(map(frozenset, tree.cliques))
    maximal_cliques, moral_edges, fill_edges = simulate_elimination(network, structure.order)
    assert sorted(structure.order) == sorted(network.variables)
    assert Counter(cliques) == Counter(maximal_cliques)
    assert set(map(frozenset, structure.moral_edges)) == moral_edges
    assert set(map(frozenset, structure.fill_edges)) == fill_edges

    # Each clique but the last has one parent with a higher index, so the edges form a tree.
    assert sorted(child for child, _ in tree.edges) == list(range(len(cliques) - 1))
    assert all(child < parent for child, parent in tree.edges)
    # Running intersection: in a tree, n cliques that contain a variable are connected iff n - 1 separators contain it.
    assert list(map(frozenset, structure.separators)) == [
        cliques[child] & cliques[parent] for child, parent in tree.edges
    ]
    clique_counts = Counter(name for clique in cliques for name in clique)
    separator_counts = Counter(name for separator in structure.separators for name in separator)
    assert clique_counts - separator_counts == Counter(network.variables)

    assert tree.total_size == sum(prod(len(network.states[name]) for name in clique) for clique in cliques)
    assert structure.width_lower_bound <= tree.width == max(map(len, cliques)) - 1


def generate_sparse_network(rng, variable_count):
    edges = [pair for pair in combinations(range(variable_count), 2) if rng.random() < 3.5 / variable_count]
    return build_pairwise_network(variable_count, edges)


@pytest.mark.parametrize("heuristic", [None, *HEURISTICS])
def test_every_heuristic_gives_a_valid_tree_and_correct_results(heuristic):
    for rng, style, network in iter_random_networks(30, ["zeros"]):
        tree = network.compile(heuristic=heuristic)
        assert_valid_structure(tree)
        check_query(rng, tree, generate_oracle(rng, network, style))
    rng = np.random.default_rng(0)
    for variable_count in range(10, 90, 10):
        assert_valid_structure(generate_sparse_network(rng, variable_count).compile(heuristic=heuristic, effort=0.1))


def test_given_order_is_used():
    for rng, style, network in iter_random_networks(40, ["zeros"]):
        order = choose_subset(rng, network.variables, len(network.variables))
        tree = network.compile(order=order)
        assert_valid_structure(tree)
        assert list(tree.structure.order) == order
        check_query(rng, tree, generate_oracle(rng, network, style))


def test_order_determines_total_size_of_naive_bayes():
    network = build_naive_bayes(80)
    assert network.compile(order=network.variables[::-1]).total_size == 80 * 4
    assert network.compile(order=network.variables).total_size == 2**81


@pytest.mark.parametrize(
    ("network", "width"),
    [
        (build_pairwise_network(3, []), 0),
        (build_pairwise_network(60, [(index, (index - 1) // 3) for index in range(1, 60)]), 1),
        (build_pairwise_network(31, [(index, (index + 1) % 31) for index in range(31)]), 2),
        (build_complete_graph(9), 8),
        (build_complete_graph(70), 69),
    ],
    ids=["no edges", "tree", "cycle", "complete", "large complete"],
)
def test_width_equals_lower_bound_for_known_treewidths(network, width):
    tree = network.compile()
    assert (tree.width, tree.structure.width_lower_bound) == (width, width)


@pytest.mark.parametrize("side", range(2, 13))
def test_grid_width_equals_side_length(side):
    # The search minimizes total size, which for side >= 8 does not minimize width.
    tree = build_grid(side).compile(heuristic=None if side < 8 else "sweep")
    assert 2 <= tree.structure.width_lower_bound <= tree.width == side


def compute_cliques_and_edges():
    tree = build_banded_network(80, window=12).compile()
    return tree.cliques, tree.edges


def assert_cliques_and_edges(expected):
    assert compute_cliques_and_edges() == expected


def test_tree_does_not_depend_on_process_or_earlier_queries():
    run_in_subprocess(assert_cliques_and_edges, compute_cliques_and_edges())
    tree = build_banded_network(80, window=12).compile(threads=1)
    tree.query({"x79": 0})
    assert (tree.cliques, tree.edges) == compute_cliques_and_edges()


def shuffle_variables(network):
    names = choose_subset(np.random.default_rng(0), network.variables, len(network.variables))
    return jtree.BayesianNetwork({name: network.states[name] for name in names}, network.parents, network.tables)


@pytest.mark.parametrize("name", OPTIMAL_TOTAL_SIZES)
def test_search_finds_the_optimum_in_any_declared_order(name):
    network = read_shared_network(name)
    assert network.compile().total_size == shuffle_variables(network).compile().total_size == OPTIMAL_TOTAL_SIZES[name]


@pytest.mark.parametrize("name", BEST_KNOWN_TOTAL_SIZES)
def test_search_is_within_10_percent_of_best_known_size(name):
    assert read_shared_network(name).compile().total_size <= 1.1 * BEST_KNOWN_TOTAL_SIZES[name]
