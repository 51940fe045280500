import numpy as np
import pytest

import jtree
from tests.formats.farm import SAMPLES, assert_rejected, parametrize_by_key, read_sample, round_trip
from tests.helpers.random_models import iter_random_networks


def test_first_variable_changes_fastest():
    posterior = jtree.read(SAMPLES / "pair.fg").compile().query()
    assert posterior["0"].values == pytest.approx([0.4, 0.6])
    assert posterior["1"].values == pytest.approx([0.3, 0.7])


def test_variables_are_sorted_by_label_and_unlisted_entries_are_zero():
    factors = [jtree.Factor(["10", "2"], [[0.5, 4], [2e-3, 0], [0, 6]]), jtree.Factor(["5"], [0, 7])]
    expected = jtree.MarkovNetwork({"2": 2, "5": 2, "10": 3}, [*factors, jtree.Factor([], 2.5)])
    assert read_sample("sparse.fg") == expected
    assert round_trip(expected, "fg") == expected


def test_round_trip_keeps_every_factor():
    for _, _, network in iter_random_networks(20, ["plain"]):
        copy = round_trip(network, "fg")
        names = dict(zip(copy.variables, network.variables, strict=True))
        for factor, expected in zip(copy.factors, network.factors, strict=False):
            assert tuple(map(names.get, factor.variables)) == expected.variables
            np.testing.assert_array_equal(factor.values, expected.values)


def test_variable_without_a_factor_is_written():
    expected = jtree.MarkovNetwork({"0": 3}, [jtree.Factor(["0"], [1, 1, 1])])
    assert round_trip(jtree.MarkovNetwork({"a": 3}), "fg") == expected


def test_no_file_is_written_above_the_limit(monkeypatch):
    monkeypatch.setattr("jtree.formats.fg.MAX_ENTRIES", 10)
    with pytest.raises(jtree.ModelError, match="Save as JSON"):
        round_trip(read_sample("farm.bif"), "fg")


ERRORS = {
    "variable twice": ({"10 2\n": "2 2\n"}, 5, ["Factor 0", "'2' twice"]),
    "no states": ({"3 2\n": "3 0\n"}, 6, ["'2' has no states"]),
    "conflicting state counts": ({"\n5\n2\n": "\n10\n2\n"}, 15, ["'10' has 2 states", "3 in an earlier"]),
    "too many entries": ({"\n4\n": "\n7\n"}, 7, ["7 entries", "has 6"]),
    "index out of range": ({"5 6": "6 6"}, 9, ["index 6", "0 to 5"]),
    "index twice": ({"3 4": "5 4"}, 7, ["index 5 twice"]),
    "negative weight": ({"1 7": "1 -7"}, 13, ["Factor 1", "-7"]),
    "decimal comma": ({"0.5": "0,5"}, 8, ["'0,5'"]),
    "missing factor": ({"\n3\n\n": "\n4\n\n"}, 24, ["truncated"]),
    "extra factor": ({"\n3\n\n": "\n2\n\n"}, 19, ["end of the file after 2 factors"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("sparse.fg", edits, line, *fragments)
