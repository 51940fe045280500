"""`conflict` and `conflict_by_finding`."""

from math import log

import numpy as np

from jtree.diagnosis import conflict, conflict_by_finding
from tests.helpers.assertions import assert_close
from tests.helpers.extreme_cases import EXTREME_CASES, STRONG_EVIDENCE_TABLE
from tests.helpers.networks import build_chain


def test_opposing_evidence_whose_probability_underflows():
    case = EXTREME_CASES["opposing_evidence"]()
    tree = case.network.compile()
    log_marginals = np.log(np.array([0.3, 0.7]) @ STRONG_EVIDENCE_TABLE)
    assert_close(conflict(tree, case.evidence), 600 * log_marginals.sum() - case.log_evidence)
    expected = log_marginals[0] + log(0.3 / STRONG_EVIDENCE_TABLE[0][0] + 0.7 / STRONG_EVIDENCE_TABLE[1][0])
    assert_close(conflict_by_finding(tree, case.evidence)["f0"], expected)


def test_single_observation_whose_probability_underflows():
    tree = build_chain(4, prior=[1e-200, 1], transition=[[1e-200, 1], [0, 1]]).compile()
    assert_close(conflict(tree, {"x3": 0, "x1": 0}), 2 * log(1e-200))
