"""The caches stay bounded when every query has another evidence pattern and other targets."""

import numpy as np

from tests.helpers.assertions import assert_close
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import build_banded_network, sample_codes
from tests.helpers.processes import MEMORY_IS_MEASURABLE, read_process_memory
from tests.helpers.random_models import choose_subset

MEMORY_LIMIT = 16_000_000
SLACK_BYTES = 8_000_000  # for the memory pools of the interpreter and the allocator
CHUNK_QUERIES = 1000


def check_cache_bounds(query_count):
    rng = np.random.default_rng(0)
    network = build_banded_network(40, window=5, has_zeros=True)
    tree = network.compile(memory_limit=MEMORY_LIMIT)
    reference_tree = network.compile(threads=1)
    resident_sizes = []
    for seed in range(max(2, query_count // CHUNK_QUERIES)):
        codes = sample_codes(network, CHUNK_QUERIES, missing_rate=rng.uniform(0.3, 0.95), seed=seed)
        expected = reference_tree.query_batch(codes, codes=True)
        for row in range(CHUNK_QUERIES):
            targets = choose_subset(rng, network.variables, 1, 4)
            posterior = tree.query(decode_evidence(network, codes[row]), targets)
            if row % 10 == 0:
                assert_close(posterior.flat, np.concatenate([expected[name][row] for name in targets]))
        if MEMORY_IS_MEASURABLE:
            resident_sizes.append(read_process_memory("VmRSS"))
    if resident_sizes:
        peak_growth = max(resident_sizes) - resident_sizes[0]
        assert peak_growth <= MEMORY_LIMIT + SLACK_BYTES, f"memory exceeded memory_limit: {resident_sizes}"
        second_half_growth = resident_sizes[-1] - resident_sizes[len(resident_sizes) // 2]
        assert second_half_growth <= SLACK_BYTES, f"memory kept growing: {resident_sizes}"
