import pytest

from tests.formats.farm import assert_farm, assert_rejected, compute_prior, parametrize_by_key, read_sample

CLASS = {"net { node_size = (80 40); }": "class farm { inputs = ();", "0.15)));\n}": "0.15)));\n}}"}
VARIANTS = {
    "comment with a quote in data": {"(0.4 0.6))": '(0.4 0.6)) % soil="clay; )'},
    "string with quotes and brackets": {'"Season"': r'"a \"b (c; } 5% \\"'},
    "flat data": {"(((0.1 0.9) (0.25 0.75) (0.4 0.6))": "(0.1 0.9 0.25 0.75 0.4 0.6 (", "((0.55": "(0.55"},
    "weights": {"0.3 0.7": "30 70", "0.2 0.5 0.3": "0.02 0.05 0.03"},
    "weights whose sum overflows": {"0.3 0.7": "0.6e308 1.4e308"},
    "unknown attributes": {"(soil) {": '(soil) { experience = (4); HR_x = "1"; model_nodes = ();'},
    "data beside an expression": {"(soil) {": "(soil) { model_data = (Distribution (2, 5, 3));"},
    "unquoted states": {'"sand" "loam" "clay"': "sand loam clay "},
    "padded states": {'"sand"': '"sand  "'},
    "bar without parents": {"(soil) {": "(soil |){"},
    "discrete keyword": {"node soil": "discrete node soil"},
    "one class": CLASS,
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.net", edits))


@pytest.mark.parametrize("name", ["0", "AreRelated(a,b)", "top soil", "decision", "solo_é"])
def test_unusual_variable_name(name):
    assert_farm(read_sample("farm.net", {"soil": name}), {"soil": name})


@pytest.mark.parametrize("body", ["", "model_nodes = (); model_data = ( );", "model_data = (, );"])
def test_potential_without_data_is_uniform(body):
    assert read_sample("farm.net", {"data = (0.3 0.7);": body}).tables["season"].tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    "states, labels",
    [
        ('("" "")', ("state0", "state1")),
        ('("" ""); subtype = boolean', ("false", "true")),
        ('("" ""); subtype = number; state_values = (1 2.5)', ("1", "2.5")),
        ('("" ""); subtype = interval; state_values = (0 5 inf)', ("0_to_5", "5_to_inf")),
        ("([1;3.5[ [3.5;7] )", ("[1;3.5[", "[3.5;7]")),
    ],
)
def test_labels(states, labels):
    assert read_sample("farm.net", {'("dry" "wet")': states}).states["season"] == labels


def test_row_without_counts_is_uniform():
    assert read_sample("zero_row.net").tables["leak"].tolist() == [[0.75, 0.25], [0.5, 0.5]]
    assert compute_prior("zero_row.net", "leak") == pytest.approx([0.75, 0.25])


def test_rounding_residue_is_zero():
    assert compute_prior("negative_rounding.net", "leak") == pytest.approx([0.76, 0.24], abs=1e-6)


ERRORS = {
    **{
        kind: ({"node crop": f"{kind} crop"}, 4, ["'crop'", kind.split()[0]])
        for kind in ("decision", "utility", "continuous node", "function", "temporal", "instance")
    },
    "several classes": ({**CLASS, "}}": "}}\nclass all {\ninstance one : farm () {} }"}, 13, ["'one'", "object-"]),
    "expression": ({"data = (0.3 0.7)": "model_data = (Distribution (3, 7))"}, 5, ["'season'", "expression"]),
    "misspelled data": ({"data = (0.3": "dta = (0.3"}, 5, ["'season'", "'dta'"]),
    "data after a missing semicolon": ({"data = (0.3": "experience = (1) data = (0.3"}, 5, ["'season'", "';'"]),
    "data twice": ({"(soil) {": "(soil) { data = (1 1 1);"}, 6, ["'soil'", "twice"]),
    "count": ({"(0.7 0.3)": ""}, 9, ["'crop'", "10 numbers", "12"]),
    "decimal commas": ({"0.3 0.7": "0,3 0,7"}, 5, ["'season'", "'0,3'"]),
    "table of zeros": ({"0.3 0.7": "0 0"}, 5, ["'season'", "sums to 0"]),
    "negative weights": ({"0.3 0.7": "-3 -7"}, 5, ["'season'", "-3"]),
    "negative among tiny weights": ({"0.3 0.7": "2e-9 -1e-9"}, 5, ["'season'", "-1e-09"]),
    "two children": ({"crop | season": "crop season |"}, 7, ["'crop', 'season'"]),
    "missing potential": ({"potential (season) { data = (0.3 0.7); }": ""}, 2, ["'season' has no table"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.net", edits, line, *fragments)
