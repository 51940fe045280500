"""`finding_effects`."""

from jtree.diagnosis import finding_effects
from tests.helpers.assertions import assert_close
from tests.helpers.extreme_cases import EXTREME_CASES


def test_opposing_evidence_whose_probability_underflows():
    case = EXTREME_CASES["opposing_evidence"]()
    effects = finding_effects(case.network.compile(), "class", case.evidence)
    assert_close([effects["f0"].without[0], effects["f1199"].without[0]], [0.3 / 700.3, 300 / 300.7])
