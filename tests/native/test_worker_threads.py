"""Worker threads start only where they can help."""

import sys
import time

import pytest

from tests.helpers.networks import build_banded_network, build_sprinkler, sample_codes
from tests.helpers.processes import run_in_subprocess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")


def measure_worker_time(function):
    """Return the CPU seconds that other threads use during `function()`. They include threads that have exited."""
    initial_seconds = time.process_time() - time.thread_time()
    function()
    return time.process_time() - time.thread_time() - initial_seconds


def check_worker_time():
    small_tree = build_sprinkler().compile(threads=4)
    large_network = build_banded_network(60)
    codes = sample_codes(large_network, 20_000, missing_rate=0.8)
    small_batch = {"wet": ["yes", None] * 9}
    assert measure_worker_time(lambda: [small_tree.query_batch(small_batch) for _ in range(500)]) < 2e-3
    assert measure_worker_time(lambda: large_network.compile(threads=1).query_batch(codes, codes=True)) < 2e-3
    assert measure_worker_time(lambda: large_network.compile(threads=2).query_batch(codes, codes=True)) > 2e-3


def test_workers_start_only_for_large_batches_with_several_threads(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    run_in_subprocess(check_worker_time)
