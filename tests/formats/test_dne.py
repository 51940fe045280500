import pytest

from tests.formats.farm import assert_farm, assert_rejected, compute_prior, parametrize_by_key, read_sample

NESTED_PROBS = "(((0.1, 0.9), (0.25, 0.75), (0.4, 0.6)), ((0.55, 0.45), (0.7, 0.3), (0.85, 0.15)))"
VARIANTS = {
    "visual and user blocks": {
        "kind =": 'visual V1 { f = font {shape= "A"; size= 9;}; link 1 { path = ((1, 2)); }; }; user U1 { }; kind ='
    },
    "block in a field": {"farm {": 'farm { font = font {shape= "A";}; ElimOrder = (soil, crop);'},
    "constant nodes": {"farm {": "farm { node T { kind = CONSTANT; discrete = FALSE; }; node c { kind = ASSUME; };"},
    "continued string": {"kind =": 'comment = "a \\"b\\"; \\\n\t\\| } // c"; kind ='},
    "flat probs": {NESTED_PROBS: f"({NESTED_PROBS.replace('(', '').replace(')', '')})"},
    "rows without their last number": {
        NESTED_PROBS: "(((0.1), (0.25), (0.4)), ((0.55), (0.7), (0.85)))",
        ", 0.7);": ");",
    },
    "flat rows without their last number": {NESTED_PROBS: "(0.1, 0.25, 0.4, 0.55, 0.7, 0.85)"},
    "inheritance": {
        "states = (sand, loam, clay);": "",
        "node soil {": "define node ground { states = (sand, loam, clay); probs = (1, 0, 0); }; node soil (ground) {",
    },
    "continuous with levels": {"TRUE;": "FALSE; levels = (0, 5, INFINITY);"},
    "equation beside the table": {"kind =": 'equation = "p (season | ) = f (x)"; kind ='},
    "saved evidence": {"kind =": "evidence = wet; belief = (0, 1); kind ="},
    "titles and inputs with omitted entries": {"kind =": 'statetitles = (, "Rainy"); inputs = (, a, ); kind ='},
    "delays of zero": {"parents = (season, soil);": "parents = (season, soil); delays = ((0), (0));"},
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.dne", edits))


@pytest.mark.parametrize(
    "fields, labels",
    [
        ("numstates = 3", ("state0", "state1", "state2")),
        ("levels = (2, 0, -1.5)", ("2", "0", "-1.5")),
        ("discrete = FALSE; levels = (0, 1, 5, 9)", ("0_to_1", "1_to_5", "5_to_9")),
        ('statetitles = ("a b", "c", "d")', ("a b", "c", "d")),
    ],
)
def test_unnamed_states(fields, labels):
    assert read_sample("farm.dne", {"states = (sand, loam, clay)": fields}).states["soil"] == labels


def test_function_tables():
    tables = read_sample("functions.dne").tables
    assert tables["pump"].tolist() == [0.5, 0.5]
    assert tables["alarm"][..., 0].tolist() == [[0, 0, 1], [0, 1, 1]]
    assert tables["flow"].tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert tables["fall"].tolist() == [[1, 0], [0, 1], [0, 1]]
    assert tables["gear"].tolist() == [[0, 1], [1, 0]]
    assert tables["wear"].tolist() == [[0, 1], [0.4, 0.6], [1, 0]]


def test_function_table_rejects_unknown_states():
    assert_rejected("functions.dne", {"9.5": "21"}, 6, "'flow'", "21")
    assert_rejected("functions.dne", {"#0": "of"}, 5, "'alarm'", "'of'")
    assert_rejected("functions.dne", {", #0": ""}, 5, "'alarm'", "5 states for 6 rows")


def test_missing_table_is_uniform():
    assert compute_prior("no_table.dne", "leak") == pytest.approx([0.55, 0.45])
    assert read_sample("farm.dne", {"probs": "belief"}).tables["crop"].tolist() == [[[0.5, 0.5]] * 3] * 2


def test_impossible_row_is_uniform():
    assert read_sample("impossible_row.dne").tables["leak"].tolist() == [[0.9, 0.1], [0.5, 0.5]]
    assert compute_prior("impossible_row.dne", "leak") == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize("entry", ["@imposs", "@undef", "*"])
def test_row_of_placeholders_is_uniform(entry):
    for row in (f"({entry}, {entry}, {entry})", f"({entry}, {entry})"):
        assert read_sample("farm.dne", {"(0.2, 0.5, 0.3)": row}).tables["soil"] == pytest.approx([1 / 3] * 3)
    tables = read_sample("functions.dne", {"#0": entry, "9.5": entry}).tables
    assert tables["alarm"][..., 0].tolist() == [[0, 0, 1], [0, 1, 0.5]]
    assert tables["flow"].tolist() == [[1, 0, 0], [0, 0, 1], [1 / 3] * 3]


def test_disconnected_parent_is_reported_as_such():
    assert_rejected("disconnected_parent.dne", {}, 4, "'leak' has the parent 'wear', which is a disconnected link")


ERRORS = {
    "decision": ({"NATURE": "DECISION"}, 3, ["'season'", "decision"]),
    "utility": ({"NATURE": "UTILITY"}, 3, ["'season'", "utility"]),
    "continuous": ({"TRUE": "FALSE"}, 3, ["'season'", "continuous"]),
    "dynamic": ({"soil);": "soil); delays = ((0), (1));"}, 14, ["'crop'", "dynamic"]),
    "equation alone": ({"probs = (0.3, 0.7)": 'equation = "x"'}, 3, ["'season'", "equation"]),
    "misspelled table": ({"probs = (0.3": "prob = (0.3"}, 8, ["'season'", "'prob'"]),
    "disconnected parent": ({"node soil": "param soil"}, 17, ["'crop'", "'soil'", "disconnected"]),
    "constant parent": ({"node soil {": "node soil { kind = CONSTANT; }; node other {"}, 17, ["'soil'", "constant"]),
    "empty entry among the parents": ({"(season, soil)": "(season, , soil)"}, 17, ["'crop'", "disconnected"]),
    "half of the rows": ({NESTED_PROBS: "((0.1, 0.9), (0.25, 0.75), (0.4, 0.6))"}, 17, ["'crop'", "6 numbers"]),
    "short row above one": ({"0.2, 0.5, 0.3": "0.7, 0.5"}, 12, ["'soil'", "1.2"]),
    "undefined entry": ({"0.25, 0.75": "1, @undef"}, 17, ["'crop'", "@undef"]),
    "unknown class": ({"node soil": "node soil (tf)"}, 10, ["'soil'", "'tf'"]),
    "two networks": ({"\n};\n": "\n};\nbnet other { };"}, 22, ["several networks"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.dne", edits, line, *fragments)
