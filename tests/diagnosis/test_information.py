"""`value_of_information`."""

from math import log

import numpy as np
import pytest

import jtree
from jtree.diagnosis import value_of_information
from tests.helpers.assertions import assert_close
from tests.helpers.extreme_cases import EXTREME_CASES, STRONG_EVIDENCE_TABLE
from tests.helpers.networks import build_chain, build_naive_bayes


def test_copy_of_the_target_ranks_first_and_independent_variable_last():
    network = build_naive_bayes(3).with_tables({"f0": [[0.5, 0.5]] * 2, "f2": np.eye(2)})
    ranking = value_of_information(network.compile(), "class")
    assert list(ranking) == ["f2", "f1", "f0"]
    assert_close([ranking["f2"], ranking["f0"]], [log(2), 0], tolerance=1e-15)


def test_candidates_may_include_the_target_and_observed_variables():
    tree = build_chain(3, transition=[[0.5, 0.5]] * 2).compile()
    ranking = value_of_information(tree, "x0", {"x1": 0}, candidates=["x1", "x0"])
    assert ranking == {"x0": pytest.approx(log(2)), "x1": 0}


def test_opposing_evidence_whose_probability_underflows():
    case = EXTREME_CASES["opposing_evidence"]()
    ranking = value_of_information(case.network.compile(), "class", case.evidence | {"f0": None, "f600": None})
    joint = np.array([[0.3], [0.7]]) * STRONG_EVIDENCE_TABLE
    assert_close(ranking["f0"], np.sum(joint * np.log(STRONG_EVIDENCE_TABLE / joint.sum(axis=0))))


def test_costs_rank_by_information_per_unit(tree):
    plain = value_of_information(tree, "pneumonia")
    scores = value_of_information(tree, "pneumonia", costs={"xray": 500, "fever": 2, "cough": 0})
    assert list(scores) == ["cough", "fever", "xray"]
    assert scores == pytest.approx({"cough": float("inf"), "fever": plain["fever"] / 2, "xray": plain["xray"] / 500})
    with pytest.raises(jtree.OptionError, match="no entry for the candidates 'fever'"):
        value_of_information(tree, "pneumonia", candidates=["fever"], costs={"xray": 1})
