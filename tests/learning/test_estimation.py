"""Priors, and the tables and rows that keep their values because no data affects them."""

import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_chain, build_pump, build_sprinkler
from tests.learning.training import SPRINKLER_DATA


def test_prior_is_added_to_the_counts():
    assert_close(build_sprinkler().fit(SPRINKLER_DATA, prior=1).tables["sprinkler"], [[1 / 3, 2 / 3], [0.5, 0.5]])
    tables = build_sprinkler().fit(SPRINKLER_DATA, {"rain": [5, 0], "sprinkler": 0.5}).tables
    assert_close([*tables["rain"], *tables["sprinkler"][0], *tables["wet"][0, 1]], [0.6, 0.4, 0.25, 0.75, 1, 0])
    transposed_prior = jtree.Factor(["sprinkler", "rain"], [[3, 0], [0, 0]])
    tables = build_sprinkler().fit(SPRINKLER_DATA, {"sprinkler": transposed_prior}).tables
    assert_close(tables["sprinkler"], [[0.75, 0.25], [0.5, 0.5]])


def test_barren_variable_keeps_its_table():
    network = build_chain(4, transition=[[0.4, 0.6]] * 2)
    assert_close(network.fit({"x0": [0, 1, 1], "x1": [0, 1, 0]}).tables["x3"], network.tables["x3"])


@pytest.mark.parametrize("start", ["tables", "random"])
@pytest.mark.parametrize("prior", [0, 1, {"leak": [[5, 1], [1, 5]]}])
@pytest.mark.parametrize("leak_column", [{}, {"leak": [None] * 3}])
def test_table_without_data_is_kept_under_any_prior(leak_column, prior, start):
    tables = build_pump().fit({"wear": ["no", "yes", "yes"]} | leak_column, prior, start=start).tables
    assert tables["leak"].tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert_close(tables["wear"], [0.4, 0.6] if prior == 1 else [1 / 3, 2 / 3])


def test_empty_data_keeps_every_table_under_a_prior():
    assert build_pump().fit({"wear": [None]}, prior=1) == build_pump()


@pytest.mark.parametrize("start", ["tables", "random"])
@pytest.mark.parametrize("extra_row", [("no", "no"), ("no", None), ("yes", None)])
def test_row_without_counts_is_kept_without_a_prior(extra_row, start):
    rows = [("no", "no"), ("no", "yes"), extra_row]
    assert build_pump().fit(rows, start=start).tables["leak"][1].tolist() == [0.2, 0.8]
    assert build_pump().fit(rows, {"wear": 1}, start=start).tables["leak"][1].tolist() == [0.2, 0.8]
