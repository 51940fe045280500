"""Evidence, likelihoods and targets of a single query: accepted values, invalid input and impossible evidence."""

import pickle
from enum import Enum
from math import log

import numpy as np
import pytest

import jtree
from jtree import BayesianNetwork, Factor, MarkovNetwork
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_sprinkler
from tests.helpers.policies import compile_with_backend


@pytest.fixture
def tree(backend):
    """A tree that has already run one query, so that its caches are in use."""
    tree = compile_with_backend(build_sprinkler(), backend)
    tree.query({"rain": "yes"})
    return tree


def test_set_evidence_allows_any_of_its_states(backend):
    tree = compile_with_backend(BayesianNetwork({"b": ["x", "y", "z"]}, {}, {"b": [0.1, 0.6, 0.3]}), backend)
    for allowed_labels in ({"x", "z"}, frozenset("xz")):
        posterior = tree.query({"b": allowed_labels})
        assert_close([*posterior.flat, posterior.log_evidence], [0.25, 0, 0.75, log(0.4)])


def test_likelihood_multiplies_state_weights(tree):
    posterior = tree.query(likelihood={"rain": [8, 3]})
    assert_close([posterior["rain"]["yes"], posterior.log_evidence], [0.4, log(4)])
    assert_close(tree.log_evidence({"rain": "no"}, likelihood={"rain": [8, 3]}), log(2.4))
    assert_close(tree.log_evidence({"rain": {"no"}}, likelihood={"rain": [8, 3]}), log(2.4))


@pytest.mark.parametrize("missing_value", [None, float("nan"), np.float32("nan")], ids=repr)
def test_none_and_nan_are_missing_values(tree, missing_value):
    assert_close(tree.query({"wet": missing_value})["rain"].values, [0.2, 0.8])


def test_masked_value_is_a_missing_value():
    tree = BayesianNetwork({"x": 2}, tables={"x": [0.25, 0.75]}).compile()
    assert_close(tree.query({"x": np.ma.array([0], mask=True)[0]}).flat, [0.25, 0.75])
    assert_close(tree.query({"x": np.array(1)}).flat, [0, 1])


@pytest.mark.parametrize("value", [0, np.int8(0), np.int64(0), np.uint64(0), 0.0, np.array(0)], ids=repr)
def test_integer_labels_are_not_state_indices(backend, value):
    tree = compile_with_backend(BayesianNetwork({"a": np.array([2, 0, 1])}, {}, {"a": [0.5, 0.3, 0.2]}), backend)
    for queried_tree in (tree, tree, pickle.loads(pickle.dumps(tree))):
        posterior = queried_tree.query({"a": value})
        assert_close([*posterior.flat, posterior.log_evidence], [0, 1, 0, log(0.3)])
        assert_close(queried_tree.query()["a"][0], 0.3)
        assert queried_tree.mpe().assignment == {"a": 2}


def test_numpy_strings_match_names_and_labels(tree):
    assert_close(tree.log_evidence({np.str_("rain"): np.str_("no")}), log(0.8))


def test_names_may_be_enum_members():
    rain = Enum("Name", {"RAIN": "rain"}, type=str).RAIN
    network = MarkovNetwork({rain: 2}, [Factor([rain], [1, 3])])
    assert network.variables == network.factors[0].variables == ("rain",)
    assert_close(network.compile().query({rain: 1})[rain].values, [0, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"evidence": {"rian": "yes"}}, "'rian'.*Did you mean 'rain'"),
        ({"evidence": {"rain": "Yes"}}, "'Yes'.*Did you mean 'yes'.*'no'"),
        ({"evidence": {"rain": 0}}, "label 0 .*'yes', 'no'"),
        ({"evidence": {"rain": {"yes", "maybe"}}}, "'maybe'"),
        ({"evidence": {"rain": [0.5, 0.5]}}, "likelihood="),
        ({"evidence": ["rain"]}, "must map"),
        ({"targets": ["wett"]}, "Did you mean 'wet'"),
        ({"targets": ["wet", "wet"]}, "twice"),
        ({"likelihood": {"rian": [1, 1]}}, "Did you mean 'rain'"),
        ({"likelihood": {"rain": [1, 1, 1]}}, "'rain'.*shape"),
        ({"likelihood": {"rain": [1, -1]}}, "'rain'.*-1"),
        ({"likelihood": {"rain": [1, np.nan]}}, "'rain'.*nan"),
        ({"likelihood": {"rain": [1, np.inf]}}, "'rain'.*inf"),
        ({"likelihood": {"rain": "yes"}}, "'rain'.*numbers"),
    ],
)
def test_invalid_query_arguments_are_rejected(tree, arguments, message):
    with pytest.raises(jtree.EvidenceError, match=message):
        tree.query(**arguments)


@pytest.mark.parametrize("targets", [None, ["child"], ["isolated"], ["cause"]], ids=str)
@pytest.mark.parametrize(
    ("evidence", "likelihood"),
    [
        ({"cause": 0, "copy": 1}, None),
        ({"cause": {0}}, {"copy": [0, 2, 1]}),
        ({"cause": 2}, None),
        ({"copy": set()}, None),
        ({}, {"child": [0, 0]}),
        ({"isolated": 0}, {"isolated": [0, 1]}),
    ],
    ids=str,
)
def test_impossible_evidence_raises_for_any_target(backend, evidence, likelihood, targets):
    network = BayesianNetwork(
        {"cause": 3, "copy": 3, "child": 2, "isolated": 2},
        {"copy": ["cause"], "child": ["copy"]},
        {"cause": [0.5, 0.5, 0], "copy": np.eye(3), "child": [[0.3, 0.7]] * 3, "isolated": [0.5, 0.5]},
    )
    tree = compile_with_backend(network, backend)
    assert tree.log_evidence(evidence, likelihood=likelihood) == -np.inf
    with pytest.raises(jtree.ImpossibleEvidence, match=next(iter(evidence or likelihood))):
        tree.query(evidence, targets, likelihood=likelihood)


def test_zero_partition_function_raises(backend):
    inequality_factors = [Factor(pair, [[0, 1], [1, 0]]) for pair in (["a", "b"], ["b", "c"], ["a", "c"])]
    tree = compile_with_backend(MarkovNetwork(dict.fromkeys("abcd", 2), inequality_factors), backend)
    assert tree.log_evidence() == -np.inf
    with pytest.raises(jtree.ImpossibleEvidence, match="without evidence"):
        tree.query(targets=["d"])


def test_set_of_targets_uses_declared_order():
    names = [f"v{index}" for index in range(12)]
    tree = jtree.MarkovNetwork(dict.fromkeys(names, 2)).compile()
    assert list(tree.query(targets=set(names))) == list(tree.query_batch({}, set(names))) == names
    assert tree.joint(set(names)).variables == tuple(names)


def test_set_is_rejected_where_order_matters():
    with pytest.raises(jtree.EvidenceError, match="columns= is a set"):
        build_sprinkler().compile().query_batch(np.zeros((1, 2), int), columns={"rain", "wet"}, codes=True)
    with pytest.raises(jtree.ModelError, match="in a set"):
        jtree.Factor({"a", "b"}, [[1, 2], [3, 4]])
