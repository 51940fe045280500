import pytest

from tests.formats.farm import assert_farm, assert_rejected, parametrize_by_key, read_sample

VARIANTS = {
    "names and positions": {"soil {": 'soil\n{\n name : "Top; soil";\n position : (1, -2);'},
    "row over two lines": {"0.55, 0.45;": "0.55\n , 0.45\n ;"},
    "default row": {"(0, 0) :": "default :"},
    "blocks of properties": {'"farm"': '"farm" { version is 1.0; }\nproperties { type cost = real, "x"; }'},
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.dsc", edits))


@pytest.mark.parametrize("name", ["default", "node", "top.soil"])
def test_unusual_variable_name(name):
    assert_farm(read_sample("farm.dsc", {"soil": name}), {"soil": name})


def test_keys_are_indices_even_if_labels_are_numerals():
    assert_farm(read_sample("farm.dsc", {"dry": "1", "wet": "0"}), {"dry": "1", "wet": "0"})


ERRORS = {
    "zero keys": ({"(1, ": "(0, ", ", 1)": ", 0)", ", 2)": ", 0)"}, 19, ["'crop'", "same key"]),
    "zero keys with one too many": ({"(0, 0)": "(0, 0, 0)"}, 18, ["'crop'", "ambiguous"]),
    "index out of range": ({"(1, 2)": "(1, 3)"}, 23, ["'soil'", "'3'"]),
    "noisy gate": ({"season, soil ) {": "season, soil ) { function : max;"}, 17, ["'crop'", "noisy gate"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.dsc", edits, line, *fragments)
