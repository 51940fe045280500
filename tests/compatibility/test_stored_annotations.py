"""Stored networks with intervals and metadata still open whole."""

import pickle
from math import inf
from pathlib import Path

import jtree

STORED = Path(__file__).with_name("stored")


def test_the_json_form_and_the_pickle_open():
    from_pickle = pickle.loads((STORED / "annotated-format-1.pickle").read_bytes())
    for network in (jtree.read(STORED / "annotated-2.json"), from_pickle):
        assert network.states["age"] == jtree.Intervals([0, 18, inf], closed="right")
        assert network.compile().query()["age"].mean == 0.25 * 9 + 0.75 * 50
        assert network.metadata == {"age": {"title": "Age", "position": (1, 2)}}
        assert network.annotations == {"comment": "stored"}
