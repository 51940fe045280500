"""Reading a file changes no process-wide setting, even temporarily, since other threads would see that."""

import csv
import gc
import sys
from contextlib import contextmanager

import pytest

import jtree
from tests.helpers.networks import build_sprinkler
from tests.helpers.shared_data import REPOSITORY_ROOT


def get_host_state():
    return gc.isenabled(), gc.get_threshold(), csv.field_size_limit(), sys.getrecursionlimit()


@contextmanager
def assert_host_state_is_constant():
    """Compare the state at every function call and return inside the block."""
    expected = get_host_state()
    states = set()
    previous_profiler = sys.getprofile()
    sys.setprofile(lambda *_: states.add(get_host_state()))
    try:
        yield
    finally:
        sys.setprofile(previous_profiler)
    assert states == {expected}


@pytest.mark.parametrize(
    "name",
    ["farm.bif", "farm.dne", "farm.dsc", "farm.json", "farm.net", "farm.uai", "farm.xdsl", "farm.xmlbif", "pair.fg"],
)
def test_reading_a_model(name):
    with assert_host_state_is_constant():
        jtree.read(REPOSITORY_ROOT / "tests" / "formats" / "samples" / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.csv", "rain,wet\nyes,no\n"),
        ("cases.csv", f'rain,note\nyes,"{"x" * 2 * csv.field_size_limit()}"\n'),
        ("cases.arff", "@relation cases\n@attribute rain {yes,no}\n@data\nyes\n"),
        ("cases.cas", "// ~->[CASE-1]->~\nrain wet\nyes no\n"),
    ],
    ids=["csv", "long field", "arff", "netica"],
)
def test_reading_a_case_file(name, text, tmp_path):
    path = tmp_path / name
    path.write_text(text)
    tree = build_sprinkler().compile()
    tree.query_batch(path, columns=["rain"])  # imports PyArrow, which is slow under a profiler
    with assert_host_state_is_constant():
        result = tree.query_batch(path, columns=["rain"])
    assert result["rain"].tolist() == [[1, 0]]
