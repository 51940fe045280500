import re

import pytest

from tests.formats.farm import (
    assert_farm,
    assert_rejected,
    compute_prior,
    edit_sample,
    parametrize_by_key,
    read_content,
    read_sample,
)

VARIANTS = {
    "no network block": {"network farm {\n}\n": ""},
    "no last newline": {"0.15;\n}\n": "0.15;\n}"},
    "no commas between numbers": {", 0.": " 0."},
    "no spaces": {" [ 2 ] ": "[2]", ", ": ",", "( ": "(", " )": ")"},
    "padded keys": {"(dry, sand)": "( dry , sand )"},
    "wrong count of states": {"[ 3 ]": "[ 2 ]"},
    "default for a root": {"table 0.3": "default 0.3"},
    "default for unlisted rows": {"(dry, sand)": "default"},
    "comment with a semicolon in a table": {"0.2, 0.5,": "0.2, // sand; }\n 0.5, /* loam;\n */"},
    "property without a semicolon": {"farm {": 'farm {\n property source = "x"\n property size = (1, 2);'},
    "property with a URL": {"soil {": "soil {\n property see = file://a/b {c};"},
    "property over two lines": {"soil {": 'soil {\n property note = "a;\n b";'},
    "property in a table": {"soil ) {": "soil ) {\n property note = 1;"},
    "exponents": {"0.3, 0.7": "3E-001, +.07e1"},
    "upper-case keywords": {"variable": "VARIABLE", "table": "Table"},
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.bif", edits))


def test_network_block_may_enclose_the_model():
    assert compute_prior("enclosing_network.bif", "leak") == pytest.approx([0.69, 0.31])
    assert_rejected("enclosing_network.bif", {"}\n}": "}"}, 6, "truncated")


def test_javabayes_dialect():
    assert_farm(read_sample("javabayes.bif"))


def test_tables_may_come_before_their_variables():
    variables, tables = re.split("(?=probability)", edit_sample("farm.bif", {"soil": "top soil"}), maxsplit=1)
    assert_farm(read_content("farm.bif", tables + variables), {"soil": "top soil"})


@pytest.mark.parametrize(
    "label",
    ["0-15", "_35_45]", "<5", ">=7.5", "Asy/Patch", "very fine", "12+", "(0,5]", "[1;3.5[", "it's", "table", "-1"],
)
def test_unquoted_label(label):
    assert_farm(read_sample("farm.bif", {"sand": label}), {"sand": label})


@pytest.mark.parametrize("name", ["soil?", "top soil", "0", "default", "f(a,b)", "M.Work"])
def test_unquoted_name(name):
    assert_farm(read_sample("farm.bif", {"soil": name}), {"soil": name})


def test_row_within_a_hundredth_is_normalized():
    assert read_sample("farm.bif", {"0.2, 0.5, 0.3": "0.33, 0.33, 0.33"}).tables["soil"] == pytest.approx([1 / 3] * 3)
    assert read_sample("farm.bif", {"0.3, 0.7;": "0.31, 0.7;"}).tables["season"] == pytest.approx([31 / 101, 70 / 101])


ERRORS = {
    "row sum": ({"0.25, 0.75": "0.25, 0.77"}, 21, ["(season=dry, soil=loam) of 'crop'", "1.02"]),
    "zero row": ({"0.25, 0.75": "0, 0"}, 21, ["'crop'", "sums to 0"]),
    "negative": ({"0.4, 0.6": "-1, -1"}, 23, ["'crop'", "-1"]),
    "overflow": ({"0.4, 0.6": "1e999, 0"}, 23, ["'crop'", "inf"]),
    "not a number": ({"0.4, 0.6": "0.4, nan"}, 23, ["'crop'", "'nan'"]),
    "short row": ({"0.4, 0.6": "1"}, 23, ["'crop'", "1 numbers for 2"]),
    "decimal commas": ({"0.3, 0.7": "0,3 0,7"}, 13, ["'season'", "4 numbers"]),
    "missing row": ({"(wet, loam) 0.7, 0.3;": ""}, 18, ["(season=wet, soil=loam)", "missing"]),
    "repeated row": ({"(wet, loam)": "(dry, loam)"}, 22, ["'crop'", "repeated"]),
    "unknown label": ({"(wet, loam)": "(wet, peat)"}, 22, ["'soil'", "'peat'", "'sand', 'loam', 'clay'"]),
    "unknown parent": ({"season, soil": "season, soyl"}, 18, ["'crop'", "'soyl'", "Did you mean 'soil'"]),
    "parent twice": ({"season, soil": "soil, soil"}, 18, ["'crop'", "'soil' twice"]),
    "missing table": ({"probability ( soil ) {\n  table 0.2, 0.5, 0.3;\n}": ""}, 6, ["'soil' has no table"]),
    "second table": ({"( soil )": "( season )"}, 15, ["'season'", "second table"]),
    "variable twice": ({"variable crop": "variable soil"}, 9, ["'soil'", "twice"]),
    "label twice": ({"sand, loam": "sand, sand"}, 6, ["'soil'", "repeats"]),
    "cycle": ({"( season )": "( season | crop )", "table 0.3": "default 0.3"}, 12, ["cycle", "'crop'"]),
    "noisy gate": ({"season, soil ) {": "season, soil ) {\n property function max;"}, 19, ["'crop'", "function max"]),
    "continuous": ({"discrete [ 3 ]": "continuous"}, 7, ["'soil'", "continuous"]),
    "in full and by rows": ({"(dry, sand)": f"table {'0.5 ' * 12}; (dry, sand)"}, 19, ["'crop'", "twice"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.bif", edits, line, *fragments)
