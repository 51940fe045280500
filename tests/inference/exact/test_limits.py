"""`memory_limit` and `work_limit`: which queries raise `TooLarge`, and the memory that the others use."""

import numpy as np
import pytest

import jtree
from jtree.inference.exact.part_planning import QUICK_SEARCH_NS
from tests.helpers import process_checks
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_banded_network, build_complete_graph, build_grid, sample_codes
from tests.helpers.processes import (
    measure_peak_growth,
    read_process_memory,
    requires_memory_measurement,
    run_in_subprocess,
)
from tests.helpers.shared_data import read_shared_network
from tests.oracles.enumeration import EnumerationOracle


@pytest.mark.parametrize(
    "run_query",
    [
        lambda tree: tree.query(),
        lambda tree: tree.log_evidence(),
        lambda tree: tree.mpe(),
        lambda tree: tree.most_probable(2),
        lambda tree: tree.marginal_map(["x0"]),
        lambda tree: tree.joint(["x0", "x1"]),
        lambda tree: tree.sample(1),
        lambda tree: tree.query_batch({"x0": [0, 1]}),
    ],
)
def test_every_query_on_an_intractable_graph_raises(run_query):
    tree = build_complete_graph(70).compile()
    assert tree.total_size == 2**70
    with pytest.raises(jtree.TooLarge, match=r"(?s)(?=.*limit)(?=.*clique)"):
        run_query(tree)


def test_evidence_can_make_a_network_tractable():
    network = build_complete_graph(70)
    tree = network.compile()
    evidence = dict.fromkeys(network.variables[1:], 0)
    with pytest.raises(jtree.TooLarge):
        tree.query()
    weights = np.prod([factor.values[:, 0] for factor in network.factors if "x0" in factor.variables], axis=0)
    assert_close(tree.query(evidence)["x0"].values, weights / weights.sum())


def test_barren_variables_do_not_count_against_limits():
    network = build_banded_network(400, window=400)
    with pytest.raises(jtree.TooLarge):
        network.compile().query({name: {0, 1} for name in network.variables})
    expected = network.tables["x0"] @ network.tables["x1"]
    assert_close(network.compile().query(targets=["x1"]).flat, expected)


def test_large_grid_raises():
    with pytest.raises(jtree.TooLarge, match="limit"):
        build_grid(256).compile().query()


def test_work_limit_is_configurable():
    network = build_complete_graph(16)
    with pytest.raises(jtree.TooLarge, match="work_limit"):
        network.compile(work_limit=1000).query()
    assert_close(network.compile(work_limit=1e8).log_evidence(), EnumerationOracle(network).log_evidence)


@pytest.mark.parametrize("variable_count", [40, 64, 80])
def test_oversized_joint_raises(variable_count):
    network = build_banded_network(80, state_count=2)
    with pytest.raises(jtree.TooLarge):
        network.compile().joint(network.variables[:variable_count])


def sample_leaf_evidence(network):
    parents = {parent for parents in network.parents.values() for parent in parents}
    samples = network.compile().sample(1, seed=0)
    return {name: labels[0] for name, labels in samples.items() if name not in parents}


def check_peak_memory(name, memory_limit):
    network = build_complete_graph(23) if name == "complete" else read_shared_network(name)
    evidence = {} if name == "complete" else sample_leaf_evidence(network)
    tree = network.compile(memory_limit=memory_limit)
    posterior, growth = measure_peak_growth(lambda: tree.query(evidence))
    assert growth <= memory_limit, f"grew by {growth:,} bytes"
    assert_close(posterior.flat, network.compile().query(evidence).flat)


@requires_memory_measurement
@pytest.mark.parametrize(("name", "memory_limit"), [("complete", 16e6), ("munin1", 256e6), ("link", 256e6)])
def test_peak_memory_stays_below_memory_limit(name, memory_limit):
    if name != "complete":
        read_shared_network(name)  # the subprocess cannot skip the test if the file is missing
    run_in_subprocess(check_peak_memory, name, memory_limit)


def check_batch_working_memory():
    network = build_banded_network(20, window=3, state_count=2)
    codes = np.tile(sample_codes(network, 1000, missing_rate=0.5).astype(np.int8), (1000, 1))
    tree = network.compile()
    result, growth = measure_peak_growth(lambda: tree.query_batch(codes, [], codes=True))
    assert growth <= result.log_evidence.nbytes + 40e6, f"grew by {growth:,} bytes"


@requires_memory_measurement
def test_working_memory_does_not_grow_with_row_count():
    run_in_subprocess(check_batch_working_memory)


@requires_memory_measurement
def test_failed_allocation_raises():
    run_in_subprocess(process_checks.check_address_space_limit, [0, 1_000_000, 6_000_000])


def check_idle_memory(variable_counts, memory_limit, max_bytes):
    trees = [build_complete_graph(count).compile(threads=1, memory_limit=memory_limit) for count in variable_counts]
    initial_bytes = read_process_memory("VmRSS")
    for tree in trees:
        tree.log_evidence()
    assert read_process_memory("VmRSS") - initial_bytes <= max_bytes


@requires_memory_measurement
def test_idle_trees_share_their_workspaces():
    workspace_bytes = build_complete_graph(22).compile().cost([], []).bytes
    run_in_subprocess(check_idle_memory, [22] * 10, 1e10, 3 * workspace_bytes)


@pytest.mark.parametrize("side", [30, 32])
def test_refusing_a_grid_just_past_the_limit_costs_under_a_second_of_planning(side, compilations):
    tree = build_grid(side).compile(memory_limit=4e9)
    with pytest.raises(jtree.TooLarge):
        tree.query()
    assert QUICK_SEARCH_NS + sum(statistics.compile_cost_ns for _, statistics in compilations) < 1e9
