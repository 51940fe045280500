"""Worker threads, trees shared between threads, forks and interrupts."""

import numpy as np
import pytest

from tests.helpers import process_checks
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_banded_network, build_complete_graph, build_grid, sample_codes
from tests.helpers.policies import compile_with_backend
from tests.helpers.processes import run_in_subprocess


def test_batch_results_do_not_depend_on_thread_count(backend):
    network = build_banded_network(30, has_zeros=True)
    codes = sample_codes(network, 1003, missing_rate=0.7)
    serial_tree = compile_with_backend(network, backend, threads=1)
    parallel_tree = compile_with_backend(network, backend, threads=3)
    assert_close(parallel_tree.query_batch(codes, codes=True).flat, serial_tree.query_batch(codes, codes=True).flat)
    expected_log_mpe = serial_tree.mpe_batch(codes, codes=True).log_joint
    assert_close(parallel_tree.mpe_batch(codes, codes=True).log_joint, expected_log_mpe)


@pytest.mark.parametrize("network", [build_grid(14), build_complete_graph(12, state_count=3)], ids=["grid", "complete"])
def test_large_query_results_do_not_depend_on_thread_count(network):
    serial_tree = network.compile(threads=1)
    parallel_tree = network.compile(threads=3)
    # An underflow on a worker thread must be detected too.
    weights = [1e-200] + [1] * (len(network.states["x0"]) - 1)
    underflowing_likelihood = {name: np.roll(weights, index) for index, name in enumerate(network.variables)}
    for likelihood in (None, underflowing_likelihood):
        expected = serial_tree.query(likelihood=likelihood)
        actual = parallel_tree.query(likelihood=likelihood)
        assert_close([*actual.flat, actual.log_evidence], [*expected.flat, expected.log_evidence])
    assert_close(parallel_tree.mpe().log_joint, serial_tree.mpe().log_joint)


@pytest.mark.parametrize("memory_limit", [None, 2_000_000])
def test_threads_can_share_a_tree(memory_limit):
    process_checks.check_shared_tree(6, memory_limit)


def test_worker_threads_run_after_fork():
    run_in_subprocess(process_checks.check_fork_after_threads, 2)


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize("check", [process_checks.check_batch_interrupt, process_checks.check_query_interrupt])
def test_sigint_cancels_a_long_call_and_leaves_the_tree_usable(check, thread_count):
    run_in_subprocess(check, thread_count, [0.4], timeout=60)
