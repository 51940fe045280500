"""Caches keep no network alive, trees are in no reference cycle, and models refer to no engine state."""

import gc
import pickle
import weakref
from contextlib import suppress
from types import FunctionType, ModuleType

import pandas as pd
import pytest

import jtree
from jtree import diagnosis


@pytest.fixture
def disable_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def build_network():
    """The label "None" makes a pandas column with missing values fill the caches of the lost-label check."""
    states = {"a": ["None", "some"], "b": ["x", "y"], "c": ["x", "y"]}
    tables = {"a": [0.3, 0.7], "b": [[0.9, 0.1], [0.2, 0.8]], "c": [[1, 0], [0.5, 0.5]]}
    return jtree.BayesianNetwork(states, {"b": ["a"], "c": ["b"]}, tables)


def fill_caches(tree):
    """Run every kind of query, and the plain one often enough for a cached plan."""
    for _ in range(300):
        tree.query({"c": "x"})
    assert any(entry.plan for entry in tree.engine.plan_cache.list_entries())
    assert tree.cliques
    tree.query({"b": {"x"}}, "a", likelihood={"c": [1, 2]})
    tree.query_batch(pd.DataFrame({"a": ["some", None]}))
    tree.mpe_batch({"c": ["x", None]})
    tree.joint(["a", "c"])
    tree.most_probable(2)
    tree.sample(2)
    tree.cost()
    tree.calibrate()
    diagnosis.sensitivity(tree, "a", "some", {"c": "x"})
    for invalid_evidence in ({"b": "x", "c": "y"}, {"b": "z"}):
        with suppress(jtree.Error):
            tree.query(invalid_evidence)


def list_reachable_types(root):
    """Return the types of the objects that `root` refers to, directly or not, without following code."""
    objects_by_id = {}
    stack = [root]
    while stack:
        value = stack.pop()
        if id(value) not in objects_by_id and not isinstance(value, type | ModuleType | FunctionType):
            objects_by_id[id(value)] = value
            stack += gc.get_referents(value)
    return set(map(type, objects_by_id.values()))


@pytest.mark.usefixtures("disable_cycle_collector")
def test_tree_is_freed_by_reference_counting():
    network = build_network()
    tree = network.compile()
    fill_caches(tree)
    posterior = tree.query()
    references = [weakref.ref(tree), weakref.ref(tree.engine)]
    del tree
    assert [reference() for reference in references] == [None, None]
    assert posterior["a"]["some"] == pytest.approx(0.7)


@pytest.mark.usefixtures("disable_cycle_collector")
def test_caches_keep_no_network_or_layout_alive():
    network = build_network()
    fill_caches(network.compile())
    network.fit({"a": ["some", None], "c": ["x", "y"]}, tolerance=1e-2)
    references = [weakref.ref(value) for value in (network, network.layout, network.layout.variables)]
    del network
    assert [reference() for reference in references] == [None, None, None]


def test_network_refers_to_no_engine_state():
    network = build_network()
    original_pickle = pickle.dumps(network)
    fill_caches(network.compile())
    modules = {value_type.__module__ for value_type in list_reachable_types(network)}
    assert {module.split(".")[1] for module in modules if module.startswith("jtree.")} == {"model"}
    assert pickle.dumps(network) == original_pickle
