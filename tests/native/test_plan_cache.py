"""The plan cache's hash table, alone and under concurrent use."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jtree.inference.exact import engine
from jtree.native.plan_cache import PlanCache, PlanCacheEntry
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import sample_codes
from tests.oracles.enumeration import EnumerationOracle

QUERIES = CLINIC.compile().engine.queries
QUERY = QUERIES.get_marginals("flu")


def insert_entries(cache, keys):
    entries = {}
    for key in keys:
        cache.insert(key, entries.setdefault(key, PlanCacheEntry(QUERY, b"", False, 1)))
    return entries


def test_colliding_keys_are_all_found():
    cache = PlanCache(1e9, 1000)
    keys = [(index << 32) - 1 for index in range(1, 100)]  # each hashes to the last slot
    insert_entries(cache, keys)
    entries = insert_entries(cache, keys)  # replaces every entry
    assert len(cache.list_entries()) == len(keys)
    assert all(cache.find(QUERY, key) is entry for key, entry in entries.items())
    assert cache.find(QUERY, (100 << 32) - 1) is None
    assert cache.find(QUERIES.get_marginals("cough"), keys[0]) is None


def test_eviction_keeps_the_most_recently_used_half():
    cache = PlanCache(1e9, 6)
    insert_entries(cache, range(6))
    for key in (2, 4, 1):
        cache.find(QUERY, key)
    insert_entries(cache, [6])
    assert [key for key in range(7) if cache.find(QUERY, key)] == [1, 4, 6]


def test_threads_get_right_answers_while_entries_are_replaced_and_evicted(monkeypatch):
    monkeypatch.setattr(engine, "MAX_CACHE_ENTRIES", 4)
    tree = CLINIC.compile(threads=1)
    rows = [decode_evidence(CLINIC, row) for row in sample_codes(CLINIC, 12, missing_rate=0.5)]
    expected = np.array([EnumerationOracle(CLINIC, row).compute_posterior("flu") for row in rows])

    def query_rows(seed):
        indices = np.random.default_rng(seed).integers(len(rows), size=20).repeat(300)
        assert_close([tree.query(rows[index], "flu").flat for index in indices], expected[indices])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(query_rows, range(4)))
