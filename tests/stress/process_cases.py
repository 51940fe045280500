"""The stress cases that each run in a separate process."""

from math import ceil

import numpy as np

from tests.helpers import process_checks
from tests.helpers.processes import MEMORY_IS_MEASURABLE, run_in_subprocess
from tests.stress.cache_bounds import check_cache_bounds

TIMEOUT_SECONDS = 7200


def iter_process_cases(scale):
    """Yield each check with its arguments."""
    yield check_cache_bounds, ceil(1_000_000 * scale)
    for memory_limit in (None, 2_000_000):
        yield process_checks.check_shared_tree, ceil(1000 * scale), memory_limit
    yield process_checks.check_fork_after_threads, ceil(100 * scale)
    delays = np.linspace(0.5, 0.05, ceil(20 * scale)).tolist()
    for thread_count in (1, 2):
        yield process_checks.check_batch_interrupt, thread_count, delays
        yield process_checks.check_query_interrupt, thread_count, delays
    if MEMORY_IS_MEASURABLE:
        free_byte_counts = np.linspace(0, 40e6, 2 + ceil(100 * scale), dtype=int).tolist()
        yield process_checks.check_address_space_limit, free_byte_counts


def run_process_case(check, *arguments):
    """Return a list with the failure message, or an empty list."""
    try:
        run_in_subprocess(check, *arguments, timeout=TIMEOUT_SECONDS)
    except AssertionError as error:
        return [str(error)]
    return []
