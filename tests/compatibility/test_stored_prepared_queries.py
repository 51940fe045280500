"""Stored prepared queries load without a search, and agree with enumeration.

The pickle holds `CLINIC.compile(threads=1, memory_limit=10**8).prepare(*arguments)` for each of ARGUMENTS.
"""

import pickle
from pathlib import Path
from unittest.mock import Mock

import pytest

from jtree.inference.exact.plan_search import PlanSearch
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC
from tests.oracles.enumeration import EnumerationOracle

ARGUMENTS = [(None, CLINIC.variables), (("fever", "cough"), ("pneumonia", "flu"))]


@pytest.mark.parametrize("evidence", [{"fever": "high", "cough": "yes"}, {"cough": "no"}])
def test_stored_prepared_queries_keep_their_arguments_and_answers(evidence, monkeypatch):
    monkeypatch.setattr(PlanSearch, "search_plan", Mock(side_effect=AssertionError("searched")))
    stored = pickle.loads((Path(__file__).parent / "stored" / "prepared-format-1.pickle").read_bytes())
    assert [(prepared.observed, prepared.targets) for prepared in stored] == ARGUMENTS
    for prepared in stored:
        expected = EnumerationOracle(CLINIC, evidence).compute_flat_posteriors(prepared.targets)
        assert_close(prepared.query(evidence).flat, expected)
        assert_close(prepared.query_batch([evidence] * 5).flat, [expected] * 5)
