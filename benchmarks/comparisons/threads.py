"""Several threads against one, on a large batch and on a single query."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.harness.model_files import add_model_arguments, read_networks
from benchmarks.harness.networks import copy_without_caches
from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.report import format_comparison, format_ratio, print_header, print_row
from benchmarks.harness.timing import measure_min_seconds, measure_seconds, warm_up
from benchmarks.harness.workloads import WORKLOADS, generate_cases

ROUND_COUNT = 5
MIN_BATCH_SECONDS = 0.25
WARM_UP_SECONDS = 0.5
MAX_CELLS = 20_000_000


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--workload", choices=WORKLOADS, default="leaves")


def run_comparison(arguments):
    networks = read_networks(arguments)
    columns = ("network", "job", "1 thread", f"{arguments.threads} threads", "ratio", "upper bound")
    print_header(*columns, text_column_count=2)
    for name, network in networks:
        # Trees of one network share elimination orders, which would favour the later one.
        trees = [copy_without_caches(network).compile(threads=count) for count in (arguments.threads, 1)]
        codes, targets = _generate_large_batch(network, arguments.workload)

        parallel_batch, serial_batch = (partial(tree.query_batch, targets=targets, codes=True) for tree in trees)
        split_batch = partial(_run_on_chunks, serial_batch, arguments.threads)
        parallel, serial, split = _time_interleaved([parallel_batch, serial_batch, split_batch], codes)
        print_row(name, f"batch of {len(codes):,}", *format_comparison(parallel, serial), format_ratio(serial / split))

        queries = [partial(tree.query, targets=targets) for tree in trees]
        parallel, serial = _time_interleaved(queries, decode_row(network.states, codes[0]))
        print_row(name, "single query", *format_comparison(parallel, serial), "")


def _generate_large_batch(network, workload):
    """Return enough cases to take MIN_BATCH_SECONDS on one thread, within MAX_CELLS."""
    tree = network.compile(threads=1)
    row_count = 32
    while True:
        codes, targets = generate_cases(network, workload, row_count)
        seconds = measure_min_seconds(2, tree.query_batch, codes, targets, codes=True)
        if seconds > MIN_BATCH_SECONDS or 4 * codes.size > MAX_CELLS:
            return codes, targets
        row_count *= 4


def _run_on_chunks(function, thread_count, codes):
    """Make independent concurrent calls, each on a chunk of the rows. Their speedup is what the cores allow."""
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(function, np.array_split(codes, thread_count)))


def _time_interleaved(functions, argument):
    """Return the minimum seconds of each function. They alternate, so that a change in load affects all equally."""
    for function in functions:
        warm_up(function, [argument], WARM_UP_SECONDS)
    rounds = [[measure_seconds(function, argument) for function in functions] for _ in range(ROUND_COUNT)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]
