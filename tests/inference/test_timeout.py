"""`timeout` ends each kind of call, on any thread, and leaves the tree usable."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan

import numpy as np
import pytest

import jtree
from jtree import diagnosis, textbook
from jtree.errors import Timeout
from jtree.inference.exact.engine import ExactEngine
from jtree.inference.exact.tiering import TieringPolicy
from jtree.inference.settings import Settings
from jtree.inference.tree import JunctionTree
from jtree.native.jobs import get_remaining_seconds
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_complete_graph, build_grid, build_sprinkler
from tests.helpers.policies import compile_with_backend

EXPIRED = 1e-12  # seconds, less than a step of the clock
ENDLESS_CALLS = {
    "query": lambda tree: tree.query(),
    "log_evidence": lambda tree: tree.log_evidence(),
    "joint": lambda tree: tree.joint(["x0", "x1"]),
    "mpe": lambda tree: tree.mpe(),
    "marginal_map": lambda tree: tree.marginal_map(["x0"]),
    "most_probable": lambda tree: tree.most_probable(2),
    "sample": lambda tree: tree.sample(1),
    "query_batch": lambda tree: tree.query_batch({"x0": [0, 1]}),
    "mpe_batch": lambda tree: tree.mpe_batch({"x0": [0, 1]}),
    "conflict": lambda tree: diagnosis.conflict(tree, {"x0": 0}),
    "conflict_by_finding": lambda tree: diagnosis.conflict_by_finding(tree, {"x0": 0}),
    "finding_effects": lambda tree: diagnosis.finding_effects(tree, "x1", {"x0": 0}),
    "sensitivity": lambda tree: diagnosis.sensitivity(tree, "x1", 0),
    "value_of_information": lambda tree: diagnosis.value_of_information(tree=tree, target="x1"),
}


@pytest.mark.parametrize("name", ENDLESS_CALLS)
def test_endless_call_times_out_on_another_thread_and_tree_stays_usable(name):
    network = build_complete_graph(44)
    tree = network.compile(memory_limit=20_000_000, work_limit=1e18, timeout=0.1)
    with ThreadPoolExecutor(1) as executor, pytest.raises(Timeout, match=r"timeout=0\.1 seconds"):
        executor.submit(ENDLESS_CALLS[name], tree).result()
    evidence = dict.fromkeys(network.variables[1:], 0)
    weights = np.prod([factor.values[:, 0] for factor in network.factors if "x0" in factor.variables], axis=0)
    assert_close(tree.query(evidence, "x0").flat, weights / weights.sum())


@pytest.mark.parametrize(
    "call", [lambda tree: tree.structure, lambda tree: tree.calibrate(), lambda tree: tree.query()]
)
def test_endless_search_times_out(call):
    with pytest.raises(Timeout):
        call(build_grid(27).compile(effort=1e6, timeout=0.05))


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.cost(),
        lambda tree: textbook.eliminate(tree, "x0", order=tree.network.variables),
        lambda tree: textbook.elimination_steps(tree, "x0", order=tree.network.variables),
    ],
)
def test_expired_timeout_stops_other_calls(call):
    with pytest.raises(Timeout):
        call(build_grid(12).compile(timeout=EXPIRED))


def test_batch_on_a_cached_plan_times_out():
    tree = compile_with_backend(build_grid(14), "dense", timeout=0.2)
    with pytest.raises(Timeout):
        tree.query_batch(
            np.zeros((500_000, 1), np.int8), "x100", columns=["x0"], likelihood={"x9": np.ones((500_000, 2))}
        )


def test_timeout_is_for_each_call_and_does_not_affect_other_trees():
    network = build_sprinkler()
    with pytest.raises(Timeout):
        network.compile(timeout=EXPIRED).query()
    assert_close(network.compile(timeout=3600).query().flat, network.compile().query().flat)


def test_timeout_is_an_error_of_both_kinds():
    assert issubclass(Timeout, jtree.Error)
    assert issubclass(Timeout, TimeoutError)
    assert str(pickle.loads(pickle.dumps(Timeout("message")))) == "message"


@pytest.mark.parametrize("timeout", [0, -1, nan, "2", True])
def test_invalid_timeout_is_rejected(timeout):
    with pytest.raises(jtree.OptionError, match="timeout must be a number of seconds > 0"):
        build_sprinkler().compile(timeout=timeout)


@pytest.mark.parametrize(("timeout", "expected"), [(2, 2.0), (np.float32(0.5), 0.5), (inf, None), (10**400, None)])
def test_timeout_survives_pickling(timeout, expected):
    assert pickle.loads(pickle.dumps(build_sprinkler().compile(timeout=timeout))).settings.timeout == expected


def test_settings_pickled_without_a_timeout_have_none():
    settings = Settings()
    del vars(settings)["timeout"]
    loaded = pickle.loads(pickle.dumps(settings))
    assert loaded == Settings()
    assert JunctionTree(build_sprinkler(), loaded).log_evidence() == pytest.approx(0)


def test_replanning_that_times_out_does_not_fail_the_query():
    class StalledModel:
        """Its cached plans take forever."""

        def __init__(self, model):
            self.variable_count = model.variable_count

        def compile_plan(self, *arguments, **options):
            attempts.append(get_remaining_seconds())
            raise Timeout

    network, attempts = build_sprinkler(), []
    settings, expected = Settings(timeout=1000), network.compile().query().flat
    engine = ExactEngine(network, settings, lambda model, *caches: TieringPolicy(StalledModel(model), *caches))
    tree = JunctionTree(network, settings, engine)
    for _ in range(300):
        assert_close(tree.query().flat, expected)
    assert 0 < len(attempts) < 30
    assert max(attempts) <= 500
