"""Checks of threads, forks, signals and resource limits. Those that change process state need `run_in_subprocess`."""

import multiprocessing
import os
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import build_banded_network, build_complete_graph, build_grid, sample_codes
from tests.helpers.processes import read_process_memory


def check_shared_tree(iteration_count, memory_limit=None):
    """Run different queries on one new tree from eight threads, while it still compiles plans."""
    network = build_banded_network(40, has_zeros=True)
    codes = sample_codes(network, 64, missing_rate=0.7)
    reference_tree = network.compile(threads=1)
    expected = reference_tree.query_batch(codes, codes=True)
    expected_log_mpe = reference_tree.mpe_batch(codes, codes=True).log_joint
    tree = network.compile(threads=2, memory_limit=memory_limit)

    def run_queries(seed):
        rng = np.random.default_rng(seed)
        for row in rng.integers(len(codes), size=iteration_count):
            evidence = decode_evidence(network, codes[row])
            target = network.variables[rng.integers(40)]
            assert_close(tree.query(evidence).flat, expected.flat[row])
            assert_close(tree.query(evidence, [target]).flat, expected[target][row])
            assert_close(tree.mpe(evidence).log_joint, expected_log_mpe[row])
            assert_close(tree.query_batch(codes[row:], codes=True).flat, expected.flat[row:])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run_queries, range(8)))


def check_fork_after_threads(fork_count):
    network = build_banded_network(60)
    codes = sample_codes(network, 2000, missing_rate=0.8)
    tree = network.compile(threads=2)
    expected = tree.query_batch(codes, codes=True).flat

    def check_batch():
        assert_close(tree.query_batch(codes, codes=True).flat, expected)

    for _ in range(fork_count):
        child = multiprocessing.get_context("fork").Process(target=check_batch, daemon=True)
        child.start()
        check_batch()
        child.join(120)
        assert child.exitcode == 0


def assert_interruptible(function, delay_seconds):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with SIGINT ignored
    threading.Timer(delay_seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        function()


def check_batch_interrupt(thread_count, delays):
    """Interrupt a batch that would run for an hour, once after each of `delays`, in seconds."""
    tree = build_grid(15).compile(threads=thread_count)
    expected = tree.query({"x0": 1}).flat
    row_count = 1_000_000
    codes = np.full((row_count, 1), -1, np.int8)
    weights = np.random.default_rng(0).random((row_count, 2))
    options = {"columns": ["x0"], "codes": True, "likelihood": dict.fromkeys(["x1", "x112", "x224"], weights)}
    for delay in delays:
        assert_interruptible(lambda: tree.query_batch(codes, ["x14", "x210"], **options), delay)
        assert_close(tree.query({"x0": 1}).flat, expected)


def check_query_interrupt(thread_count, delays):
    """Interrupt a query that would visit 2**42 assignments, once after each of `delays`, in seconds."""
    network = build_complete_graph(42)
    tree = network.compile(threads=thread_count, memory_limit=50_000_000, work_limit=1e18)
    evidence = dict.fromkeys(network.variables[4:], 0)
    expected = tree.query(evidence).flat
    for delay in delays:
        assert_interruptible(tree.query, delay)
        assert_close(tree.query(evidence).flat, expected)


def check_address_space_limit(free_byte_counts):
    """Set RLIMIT_AS far below `memory_limit`. A failed allocation must raise, and leave the tree usable."""
    network = build_complete_graph(20)
    expected = network.compile(threads=1).query().flat
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    for free_byte_count in free_byte_counts:
        tree = network.compile(threads=2, memory_limit=2**40)
        result = None
        resource.setrlimit(resource.RLIMIT_AS, (read_process_memory("VmSize") + free_byte_count, hard_limit))
        with suppress(MemoryError, jtree.TooLarge):
            result = tree.query()
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))
        if result is not None:
            assert_close(result.flat, expected)
        assert_close(tree.query().flat, expected)
