"""Pickles that a release wrote open whole in every later one."""

import dataclasses
import pickle
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jtree
from jtree.inference.settings import Settings
from tests.compatibility.objects import CASES, EVIDENCE, build_objects
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_sprinkler
from tests.oracles.enumeration import EnumerationOracle

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

get_current_objects = cache(build_objects)


@cache
def load_stored(name):
    return pickle.loads((Path(__file__).parent / "stored" / f"{name}.pickle").read_bytes())


def assert_same_values(actual, expected):
    """Compare through the public interface, recursively."""
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray | float):
        is_float = np.asarray(expected).dtype.kind == "f"
        assert_close(actual, expected) if is_float else np.testing.assert_array_equal(actual, expected)
    elif isinstance(expected, jtree.Factor):
        assert actual.states == expected.states
        assert_close(actual.values, expected.values)
    elif isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same_values(*pair)
    elif dataclasses.is_dataclass(expected) or isinstance(expected, jtree.Posterior):
        for name in dir(expected):
            if not name.startswith("_") and not callable(getattr(expected, name)):
                assert_same_values(getattr(actual, name), getattr(expected, name))
        if isinstance(expected, Mapping):
            assert_same_values(list(actual.items()), list(expected.items()))
    else:
        assert actual == expected


def test_the_first_stored_pickle_opens():
    stored = load_stored("0.1.0")
    assert stored["tree"].network == build_sprinkler()
    assert stored["tree"].memory_limit == 10**8
    assert_close(stored["posterior"].log_evidence, EnumerationOracle(build_sprinkler(), {"wet": "yes"}).log_evidence)
    assert_close(stored["tree"].query({"wet": "yes"})["rain"].values, stored["posterior"]["rain"].values)
    assert stored["markov"].compile().query()["a"][1] == 5 / 8


@pytest.mark.parametrize(
    "name",
    [
        *("bayesian", "markov", "labelled_factor", "unlabelled_factor", "structure", "posterior", "posteriors"),
        *("pandas_posteriors", "polars_posteriors", "samples", "explanation", "explanations", "calibration"),
        *("elimination", "sensitivity", "entry", "effect", "fit"),
    ],
)
def test_a_stored_value_equals_the_current_one(name):
    actual, expected = load_stored("0.1.0-all")[name], get_current_objects()[name]
    assert_same_values(actual, expected)
    assert_same_values(pickle.loads(pickle.dumps(actual)), expected)
    if hasattr(expected, "to_frame"):
        frame, expected_frame = actual.to_frame(), expected.to_frame()
        assert (type(frame), list(frame.columns)) == (type(expected_frame), list(expected_frame.columns))
        assert list(getattr(frame, "index", [])) == list(getattr(expected_frame, "index", []))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("tree", Settings(threads=3, memory_limit=10**8, work_limit=1e9, effort=2.5)),
        ("tree_with_heuristic", Settings(memory_limit=10**7, heuristic="min-degree")),
        ("tree_with_order", Settings(memory_limit=10**7, order=(1, 2, 0))),
    ],
)
def test_a_stored_tree_keeps_every_setting(name, settings):
    tree = load_stored("0.1.0-all")[name]
    # A renamed field would silently take its default.
    assert {"timeout": None} | vars(tree.settings) == vars(settings)
    assert_close(tree.query(EVIDENCE, "rain").flat, EnumerationOracle(tree.network, EVIDENCE).compute_posterior("rain"))


def test_stored_estimators_keep_their_parameters_and_predictions():
    stored, current, frame = load_stored("0.1.0-all"), get_current_objects(), pd.DataFrame(CASES)
    for name in ("unfitted_classifier", "classifier", "imputer"):
        assert stored[name].get_params() == current[name].get_params()
    assert stored["classifier"].classes_.tolist() == ["no", "yes"]
    assert_close(stored["classifier"].predict_proba(frame), current["classifier"].predict_proba(frame))
    pd.testing.assert_frame_equal(stored["imputer"].transform(frame), current["imputer"].transform(frame))


def test_the_other_stored_objects_open():
    stored = load_stored("0.1.0-all")
    assert stored.keys() == get_current_objects().keys()
    assert stored["cost"].multiply_adds > 0 and stored["cost"].bytes > 0
    assert "<svg" in stored["picture"].svg
    assert (type(stored["error"]), str(stored["error"])) == (jtree.ImpossibleEvidence, "message")
