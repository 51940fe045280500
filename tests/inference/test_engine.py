"""`JunctionTree` and the diagnosis functions need only the `Engine` protocol, not the exact engine."""

import pickle

import pytest

import jtree
from jtree.inference.exact.engine import ExactEngine
from jtree.inference.settings import Settings
from tests.helpers import checks
from tests.helpers.assertions import assert_close
from tests.helpers.diagnosis_checks import DIAGNOSIS_CHECKS
from tests.helpers.enumeration_engine import EnumerationEngine
from tests.helpers.networks import build_sprinkler
from tests.helpers.random_models import RandomBatch, iter_random_networks


@pytest.fixture
def disable_exact_engine(monkeypatch):
    monkeypatch.setattr(ExactEngine, "__init__", lambda *_: pytest.fail("An ExactEngine was constructed."))


def build_enumeration_tree(network):
    return jtree.JunctionTree(network, Settings(), EnumerationEngine(network))


@pytest.mark.usefixtures("disable_exact_engine")
@pytest.mark.parametrize(
    "check", [checks.check_query, checks.check_joint, checks.check_mpe, checks.check_marginal_map, *DIAGNOSIS_CHECKS]
)
def test_single_rows_run_on_another_engine(check):
    for rng, style, network in iter_random_networks(6):
        check(rng, build_enumeration_tree(network), checks.generate_oracle(rng, network, style))


@pytest.mark.usefixtures("disable_exact_engine")
@pytest.mark.parametrize("check", checks.BATCH_CHECKS)
def test_batches_run_on_another_engine(check):
    for rng, style, network in iter_random_networks(6):
        batch = RandomBatch(rng, network, 5, style)
        check(rng, build_enumeration_tree(network), batch, checks.build_row_oracles(network, batch))


@pytest.mark.usefixtures("disable_exact_engine")
def test_overflowing_derivatives_use_an_engine_of_the_same_kind():
    factors = [jtree.Factor("x", weights) for weights in ([1e300, 1], [1e300, 1], [0, 1])]
    tree = build_enumeration_tree(jtree.MarkovNetwork({"x": 2}, factors))
    assert jtree.diagnosis.sensitivity(tree, "x", 1)[2].tolist() == [-float("inf"), 0]


def test_limits_come_from_the_engine():
    limits = build_enumeration_tree(build_sprinkler()).limits
    assert (limits.memory_limit, limits.thread_count) == (EnumerationEngine.memory_limit, 1)


def test_unpickled_tree_has_the_exact_engine():
    tree = pickle.loads(pickle.dumps(build_enumeration_tree(build_sprinkler())))
    assert isinstance(tree.engine, ExactEngine)
    assert_close(tree.query({"wet": "yes"})["rain"]["yes"], 0.164 / 0.524)
