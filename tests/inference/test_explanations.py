"""`mpe`, `marginal_map`, `most_probable` and `mpe_batch`."""

from math import log

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.checks import check_marginal_map, check_most_probable, check_mpe, generate_oracle
from tests.helpers.networks import build_chain, build_sprinkler
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import iter_random_networks


@pytest.mark.parametrize("check", [check_mpe, check_marginal_map, check_most_probable])
def test_random_networks_match_enumeration(check, backend):
    for rng, style, network in iter_random_networks(20):
        tree = compile_with_backend(network, backend)
        for _ in range(2):
            check(rng, tree, generate_oracle(rng, network, style))


def test_tied_assignments_are_not_mixed(backend):
    tree = compile_with_backend(build_chain(41, transition=[[0, 1], [1, 0]]), backend)
    tied_assignments = [[index % 2 for index in range(41)], [1 - index % 2 for index in range(41)]]
    assert list(tree.mpe().assignment.values()) in tied_assignments
    assert sorted(list(explanation.assignment.values()) for explanation in tree.most_probable(5)) == tied_assignments
    assert all(row in tied_assignments for row in tree.mpe_batch({"x0": [None] * 19}).codes.tolist())
    assert sorted(tree.marginal_map(["x3", "x30"]).assignment.values()) == [0, 1]


def test_barren_variables_affect_mpe_but_not_marginal_map(backend):
    tables = {"a": [0.6, 0.4], "b": [[0.5, 0.5], [1, 0]]}
    tree = compile_with_backend(jtree.BayesianNetwork({"a": 2, "b": 2}, {"b": ["a"]}, tables), backend)
    mpe = tree.mpe()
    marginal_map = tree.marginal_map(["a"])
    assert (mpe.assignment, marginal_map.assignment) == ({"a": 1, "b": 0}, {"a": 0})
    assert_close([mpe.log_joint, marginal_map.log_joint], [log(0.4), log(0.6)])


def test_assignment_omits_only_hard_evidence():
    tree = build_sprinkler().compile()
    assert tree.mpe({"wet": "yes", "rain": {"yes"}}).assignment == {"rain": "yes", "sprinkler": "off"}
    fully_observed = tree.mpe({"wet": "yes", "rain": "no", "sprinkler": "on"})
    assert fully_observed.assignment == {}
    assert_close(fully_observed.log_joint, log(0.36))


def test_most_probable_returns_only_possible_assignments():
    ranking = build_sprinkler().compile().most_probable(10**9)
    assert_close([explanation.log_joint for explanation in ranking], np.log([0.4, 0.36, 0.144, 0.04, 0.036, 0.02]))
    with pytest.raises(jtree.Error, match="k must"):
        build_sprinkler().compile().most_probable(0)


def test_mpe_batch_returns_labels_and_reports_impossible_rows():
    tree = build_sprinkler().compile()
    result = tree.mpe_batch({"wet": ["yes", "no", None]})
    assert (list(result["sprinkler"]), list(result["wet"])) == (["on", "off", "off"], ["yes", "no", "no"])
    assert_close(result.log_joint, np.log([0.36, 0.4, 0.4]))
    with pytest.raises(jtree.ImpossibleEvidence, match="row 1"):
        tree.mpe_batch(np.array([[0, 0, 0], [1, 1, 0]]), codes=True)
