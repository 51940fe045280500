"""The workloads of the throughput comparison, and jtree's times on them. Set-up and warm-up are not timed."""

from statistics import median
from time import perf_counter

import numpy as np

from benchmarks.harness.engines import TOLERANCE, build_jtree_engine
from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.peers.single_queries import (
    MEASUREMENT_SECONDS,
    WARM_UP_SECONDS,
    Timing,
    Workload,
    time_single_queries,
)
from benchmarks.harness.timing import measure_seconds, time_call
from benchmarks.harness.workloads import generate_cases

MAX_ROWS = 4096  # in one measurement
BATCH_COUNT = 3
# The cost of a mixed row varies a thousandfold with its evidence, so a few rows would not be representative.
MIN_ROWS = {"mixed": 50, "leaves": 3, "predict": 3}


def build_workload(network, workload_name, seed):
    """Return a Workload with MAX_ROWS rows for each batch, and as many others for the warm-up."""
    codes, targets = generate_cases(network, workload_name, (BATCH_COUNT + 1) * MAX_ROWS, seed)
    return Workload(codes[:-MAX_ROWS], codes[-MAX_ROWS:], targets, MIN_ROWS[workload_name])


def limit_rows(workload, row_count=None):
    """Return the part of `workload` for single queries: exactly `row_count` rows, or by default up to MAX_ROWS."""
    if row_count is None:
        return workload._replace(codes=workload.codes[:MAX_ROWS])
    return workload._replace(codes=workload.codes[:row_count], min_row_count=row_count)


def time_jtree_queries(network, workload):
    return time_single_queries(build_jtree_engine(network, workload.targets), network.states, workload)


def time_jtree_batches(network, workload):
    """Return the median time per row of BATCH_COUNT batches, none of whose rows was queried before."""
    tree = network.compile(threads=1)

    def query_batch(codes):
        posteriors = tree.query_batch(codes, targets=workload.targets, columns=network.variables, codes=True)
        return posteriors.flat[0].copy()

    batch_size = _tune_batch_size(query_batch, workload.warm_up_codes)
    batches = np.split(workload.codes[: BATCH_COUNT * batch_size], BATCH_COUNT)
    seconds, first_posteriors = zip(*(time_call(query_batch, batch) for batch in batches), strict=True)
    expected = tree.query(decode_row(network.states, batches[-1][0]), targets=workload.targets).flat
    np.testing.assert_allclose(first_posteriors[-1], expected, rtol=0, atol=TOLERANCE)
    seconds_per_row = median(seconds) / batch_size
    return Timing(batch_size, seconds_per_row, seconds_per_row, first_posteriors[0])


def _tune_batch_size(query_batch, warm_up_codes):
    """Warm up, doubling the batch size while a batch takes less than a fifth of MEASUREMENT_SECONDS."""
    rng = np.random.default_rng(0)
    batch_size = 16
    start = perf_counter()
    while perf_counter() - start < WARM_UP_SECONDS:
        batch = rng.choice(warm_up_codes, batch_size, replace=False)
        if measure_seconds(query_batch, batch) < MEASUREMENT_SECONDS / 5:
            batch_size = min(2 * batch_size, MAX_ROWS)
    return batch_size
