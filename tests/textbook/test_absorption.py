"""`absorb`."""

import numpy as np
import pytest

import jtree
from jtree import Factor
from jtree.textbook import absorb


def test_absorption_matches_hand_calculation():
    sender = Factor(["a", "b"], [[1, 0, 2], [3, 0, 4]], {"b": ["x", "y", "z"]})
    separator, receiver = absorb(sender, Factor("b", [2, 0, 12]), Factor(["c", "b"], [[1, 5, 2], [3, 5, 4]]))
    assert separator == Factor("b", [4, 0, 6], {"b": ["x", "y", "z"]})
    assert receiver == Factor(["c", "b"], [[2, 0, 1], [6, 0, 2]], {"b": ["x", "y", "z"]})


def test_absorption_keeps_the_axis_order_of_the_separator():
    ones = Factor(["b", "a"], np.ones((2, 2)))
    assert absorb(Factor(["a", "b"], [[1, 2], [3, 4]]), ones, ones) == (Factor(["b", "a"], [[1, 3], [2, 4]]),) * 2


@pytest.mark.parametrize(
    ("separator", "message"),
    [
        (Factor("c", [1, 1]), "sender lacks 'c'"),
        (Factor("a", [1, 1]), "receiver lacks 'a'"),
        (Factor("b", [1, 1, 1]), "'b'"),
        (Factor("b", [1, 1, 1], {"b": ["x", "y", "z"]}), "'b'"),
        (Factor("b", [1, 0]), "zero"),
    ],
)
def test_mismatched_separator_is_rejected(separator, message):
    with pytest.raises(jtree.ModelError, match=message):
        absorb(Factor(["a", "b"], np.ones((2, 2))), separator, Factor(["b", "c"], np.ones((2, 2))))
