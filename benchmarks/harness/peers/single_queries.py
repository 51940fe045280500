"""The timing loop for single queries, which is the same for jtree and for its peers."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.timing import warm_up

WARM_UP_SECONDS = 1.5
MEASUREMENT_SECONDS = 1.0
TIMEOUT_SECONDS = 20.0  # ends a measurement that has not reached its minimum row count


class Engine(NamedTuple):
    """The fastest known way to get posteriors from a library, on one thread."""

    encode: Callable  # converts evidence by label to the library's representation
    query: Callable  # computes the posterior of every target from encoded evidence
    flatten: Callable  # converts the result of `query` to one vector; not timed


class Workload(NamedTuple):
    codes: np.ndarray  # the rows to time
    warm_up_codes: np.ndarray
    targets: list[str] | None  # None for all variables
    min_row_count: int


class Timing(NamedTuple):
    row_count: int
    seconds_from_labels: float  # per row; infinite for a peer without single queries
    seconds_from_codes: float  # per row, without encoding
    first_posteriors: np.ndarray  # of the first row


def time_single_queries(engine, states, workload):
    """Time one query per row, until both `workload.min_row_count` and MEASUREMENT_SECONDS are reached."""
    encode, query, flatten = engine
    warm_up(lambda row: query(encode(decode_row(states, row))), workload.warm_up_codes, WARM_UP_SECONDS)
    encode_seconds = query_seconds = 0.0
    for row_count, row in enumerate(workload.codes, 1):
        evidence = decode_row(states, row)
        encode_start = perf_counter()
        encoded = encode(evidence)
        query_start = perf_counter()
        posteriors = query(encoded)
        query_end = perf_counter()
        encode_seconds += query_start - encode_start
        query_seconds += query_end - query_start
        if row_count == 1:
            first_posteriors = np.array(flatten(posteriors))
        if query_seconds > (MEASUREMENT_SECONDS if row_count >= workload.min_row_count else TIMEOUT_SECONDS):
            break
    total_seconds = encode_seconds + query_seconds
    return Timing(row_count, total_seconds / row_count, query_seconds / row_count, first_posteriors)
