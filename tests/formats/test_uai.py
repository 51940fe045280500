import io

import numpy as np
import pytest

import jtree
from jtree.formats.uai import read_evidence, read_query, write_evidence, write_query
from tests.formats.farm import (
    STATES,
    assert_farm,
    assert_rejected,
    edit_sample,
    parametrize_by_key,
    read_content,
    read_sample,
)

INDICES = {name: str(index) for index, name in enumerate(STATES)}
INDICES |= {label: index for labels in STATES.values() for index, label in enumerate(labels)}
VARIANTS = {
    "plain": {},
    "one line": {"\n": " "},
    "comments": {"1 1\n": "1 1 # soil\n"},
    "comments that name the distributions": {"1 0\n": "1 0 # P(season)\n"},
    "comments on every section": {"2 3 2\n": "2 3 2 # states\n", "1 0\n": "1 0 # season\n"},
    "tables in another order": {"1 0\n1 1\n": "1 1\n1 0\n", "2\n0.3 0.7\n": "", "12\n": "2\n0.3 0.7\n12\n"},
}


@parametrize_by_key("edits", VARIANTS)
def test_bayes(edits):
    assert_farm(read_sample("farm.uai", edits), INDICES)


def test_markov_keeps_its_weights():
    network = read_content("a.uai", "MARKOV 4 2 3 1 2 3 2 1 0 0 1 2 6 1 2 3 4 5 6e300 1 7 1 0.5")
    factors = [jtree.Factor(["1", "0"], [[1, 2], [3, 4], [5, 6e300]]), jtree.Factor([], 7), jtree.Factor("2", [0.5])]
    assert network == jtree.MarkovNetwork({"0": 2, "1": 3, "2": 1, "3": 2}, factors)


def test_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(0)
    values = rng.random(4000) * 10.0 ** rng.integers(-30, 5, 4000)
    texts = [f"{value:.{digits}{style}}" for value in values for digits in (3, 16, 17, 18, 25) for style in "ef"]
    halfway = [str((1 << bits) + (1 << bits - 53) + step) for bits in range(53, 66) for step in (-1, 0, 1)]
    texts += [
        *halfway,
        "4503599627370497.5",
        "5e-324",
        "1.7976931348623157e308",
        "1e-99999999999999999999",
        "1e0000000",
    ]
    network = read_content("a.uai", f"MARKOV 1 {len(texts)} 1 1 0 {len(texts)} {' '.join(texts)}")
    assert network.factors[0].values.tolist() == list(map(float, texts))


ERRORS = {
    "kind": ({"BAYES": "BAYESIAN"}, 1, ["'MARKOV' or 'BAYES'"]),
    "no states": ({"2 3 2": "2 0 2"}, 3, ["'1' has no states"]),
    "unknown variable": ({"0 1 2": "0 1 3"}, 7, ["Table 2", "'3'"]),
    "variable twice": ({"0 1 2": "1 1 2"}, 7, ["Table 2", "twice"]),
    "count": ({"12\n": "11\n"}, 13, ["Table 2", "11", "12"]),
    "more numbers": ({"0.15\n": "0.15\n1"}, 16, ["end of the file"]),
    "row sum": ({"0.3 0.7": "3 7"}, 9, ["'0'", "sums to 10", "MARKOV"]),
    "transposed": (
        {"0.9 0.25 0.75 0.4 0.6": "0.25 0.4 0.55 0.7 0.85", "0.55 0.45 0.7 0.3 0.85": "0.9 0.75 0.6 0.45 0.3"},
        13,
        ["pgmpy"],
    ),
    "negative weight": ({"BAYES": "MARKOV", "0.3 0.7": "-3 7"}, 9, ["Factor 0", "-3"]),
    "Bayesian network from aGrUM": ({"2 3 2\n": "2 3 2 \n", "1 0\n": "1 0   # a\n"}, None, ["aGrUM"]),
    "Markov network from aGrUM": ({"BAYES\n3": "MARKOV\n3 # nbr Nodes"}, None, ["aGrUM"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.uai", edits, line, *fragments)


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"\n": " \n"},
        {"\n": "\r\n\r\n"},
        {" ": "\t"},
        {"   # ": "#"},
        {" ": "\xa0"},
        {"BAYES\n3\n": " # saved\n BAYES 3 "},
    ],
)
def test_agrum_is_recognized_with_any_white_space(edits):
    assert_rejected("agrum_trimmed.uai", edits, None, "aGrUM")
    markov = "MARKOV\n2 # nbr Nodes\n2 2\n1 # nbr Factors\n2 1 0\n4 # {0, 1}\n1 2 3 4"
    for old, new in edits.items():
        markov = markov.replace(old, new)
    with pytest.raises(jtree.ModelError, match="aGrUM"):
        read_content("a.uai", markov)


@pytest.mark.parametrize(
    "text, expected",
    [
        *((empty, {}) for empty in ("", "0", "1\n0\n")),
        *((text, {"soil": "clay"}) for text in ("1 1 2", "1\n1 1 2\n", "\ufeff1\r\n1 2\r\n")),
        *((text, {"crop": "good", "season": "wet"}) for text in ("2 2 0 0 1", "1\n2\n2 0\n0 1")),
    ],
)
def test_evidence(text, expected):
    assert read_evidence(io.BytesIO(text.encode()), read_sample("farm.bif")) == expected


@pytest.mark.parametrize(
    "reader, text, cause",
    [
        (read_evidence, "2 0 1", "declares 2 observations"),
        (read_evidence, "2\n1 0 1\n1 0 0", "2 samples"),
        (read_evidence, "1 3 0", "no variable 3"),
        (read_evidence, "1 0 2", "no state 2"),
        (read_evidence, "2 0 0\n0 1", "line 2: .* two different states"),
        (read_evidence, "1 0 -1", "non-negative integer"),
        (read_query, "2 0", "declares 2"),
        (read_query, "2 0 0", "twice"),
        (read_query, "", "empty"),
    ],
)
def test_invalid_evidence_or_query(reader, text, cause):
    with pytest.raises(jtree.EvidenceError, match=cause):
        reader(io.StringIO(text), read_sample("farm.uai"))


def test_model_evidence_and_query_are_written_by_index(tmp_path):
    network = read_sample("farm.bif")
    network.write(tmp_path / "farm.uai")
    write_evidence(tmp_path / "farm.evid", network, {"soil": "clay", "crop": None})
    write_query(tmp_path / "farm.query", network, ["crop", "season"])
    assert (tmp_path / "farm.uai").read_text().split() == edit_sample("farm.uai").split()
    assert (tmp_path / "farm.evid").read_text() == "1 1 2\n"
    assert (tmp_path / "farm.query").read_text() == "2 2 0\n"
    assert read_query(tmp_path / "farm.query", network) == ["crop", "season"]
