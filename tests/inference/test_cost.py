"""`cost`. Operation counts are deterministic, so a change that makes plans more expensive fails here."""

from functools import partial

import numpy as np
import pytest

import jtree
from tests.helpers.networks import (
    build_banded_network,
    build_chain,
    build_complete_graph,
    build_grid,
    build_naive_bayes,
)


@pytest.mark.parametrize("build_network", [build_chain, build_naive_bayes, partial(build_banded_network, window=3)])
def test_cost_is_linear_in_variable_count(build_network):
    small = build_network(200).compile().cost()
    large = build_network(2000).compile().cost()
    assert 8 * small.multiply_adds <= large.multiply_adds <= 12 * small.multiply_adds
    assert small.bytes < large.bytes <= 12 * small.bytes


@pytest.mark.parametrize(
    ("network", "generic_cost", "specialized_cost"),
    [
        (build_chain(200), 3_214, 861),
        (build_grid(10), 89_721, 3_091),
        (build_complete_graph(14), 81_872, 4_721),
        (build_banded_network(100), 292_329, 24_022),
    ],
    ids=["chain", "grid", "complete", "banded"],
)
def test_cost_stays_near_recorded_values(network, generic_cost, specialized_cost):
    tree = network.compile()
    assert tree.cost().multiply_adds <= 1.25 * generic_cost
    assert tree.cost(network.variables[::5], network.variables[-1]).multiply_adds <= 1.25 * specialized_cost


def test_barren_variables_are_pruned():
    short_cost, long_cost = (build_chain(length).compile().cost(["x0"], ["x5"]) for length in (6, 3000))
    assert long_cost.multiply_adds == short_cost.multiply_adds


def test_observed_variables_are_sliced_out():
    tree = build_grid(10).compile()
    assert 20 * tree.cost(tree.network.variables[::3]).multiply_adds < tree.cost().multiply_adds


def test_cost_does_not_depend_on_earlier_queries():
    new_tree = build_banded_network(60).compile()
    used_tree = build_banded_network(60).compile()
    for state in range(300):
        used_tree.query({"x59": state % 3})
    assert used_tree.cost() == new_tree.cost()
    assert used_tree.cost(["x59"], ["x0"]) == new_tree.cost(["x59"], ["x0"])


@pytest.mark.parametrize("observed", [[], ["x0"], None])
@pytest.mark.parametrize("targets", [[], ["x1"], None])
def test_cost_includes_constant_folding(observed, targets):
    # Any elimination order of a complete graph visits each assignment of the unobserved variables.
    assignment_count = 2 ** (16 - len(observed or ()))
    cost = build_complete_graph(16).compile().cost(observed, targets)
    assert cost.multiply_adds >= assignment_count
    assert cost.bytes >= assignment_count


def test_cost_counts_queries_without_contractions():
    tree = build_chain(300).compile()
    assert tree.cost(tree.network.variables, []).multiply_adds >= 300  # one factor of P(e) per table
    assert tree.cost([], ["x0"]).multiply_adds >= 2  # the normalization
    assert tree.cost([], []).multiply_adds > 0


def test_bytes_include_the_slices_of_observed_tables():
    table = np.random.default_rng(0).random((300, 300))
    tree = jtree.MarkovNetwork({"a": 300, "b": 300}, [jtree.Factor(["a", "b"], table)]).compile()
    assert tree.cost(["a", "b"], []).bytes >= table.nbytes


def test_cost_raises_if_the_estimate_exceeds_the_memory_limit():
    with pytest.raises(jtree.TooLarge, match="memory_limit"):
        build_chain(20_000).compile(memory_limit=1_000_000).cost()
