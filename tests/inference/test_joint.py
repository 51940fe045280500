"""`joint`."""

import numpy as np

from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_chain, build_sprinkler
from tests.helpers.policies import compile_with_backend


def test_axes_are_labelled_and_follow_argument_order():
    joint = build_sprinkler().compile().joint(["wet", "rain"])
    assert_close(joint.values, [[0.164, 0.36], [0.036, 0.44]])
    assert_close(joint["yes", "no"], 0.36)


def test_observed_variable_keeps_its_axis():
    joint = build_sprinkler().compile().joint(["rain", "sprinkler"], {"rain": "yes"})
    assert_close(joint.values, [[0.1, 0.9], [0, 0]])


def test_variables_in_different_cliques(backend):
    ten_step_transition = np.linalg.matrix_power([[0.9, 0.1], [0.2, 0.8]], 10)
    joint = compile_with_backend(build_chain(21), backend).joint(["x20", "x0", "x10"])
    assert_close(joint.values, 0.5 * np.einsum("ab,bc->cab", ten_step_transition, ten_step_transition))


def test_joint_of_no_variables_is_one():
    assert_close(float(build_sprinkler().compile().joint([], {"wet": "yes"})), 1)
