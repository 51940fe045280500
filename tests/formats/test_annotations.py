"""Metadata and intervals in model files."""

import io
from math import inf

import pytest

import jtree
from jtree.display.pictures import draw_network
from tests.formats.farm import read_sample
from tests.helpers.shared_data import REPOSITORY_ROOT

FORMATS = ["bif", "xmlbif", "net", "xdsl", "json"]
PUBLIC_FILES = sorted((REPOSITORY_ROOT.parent / "shared/formats/read").glob("*"))
HOSTILE_TEXT = ' a "b" \\n <c>&amp; ]]> --> */ = %41 ;}\n\tvariable é\r// % '


def write_bytes(network, format):
    network.write(file := io.BytesIO(), format)
    return file.getvalue()


def round_trip(network, format):
    return jtree.read(io.BytesIO(write_bytes(network, format)), format)


def assert_same_metadata(actual, expected):
    assert actual == expected
    assert actual.metadata == expected.metadata
    assert actual.annotations == expected.annotations


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("source", ["xdsl", "net"])
def test_common_annotations_reach_every_format(source, format):
    original = read_sample(f"annotated.{source}")
    network = round_trip(original, format)
    heat, vent = network.metadata.values()
    assert (heat["title"], heat["unit"], vent["comment"]) == ("Air temperature", "°C", "Motor-driven")
    assert heat["position"] == ((10, 20) if source == "xdsl" else (10, 200))
    assert vent["source_comments"] == ("follows the thermostat",)
    assert network.annotations["comment"] == "Two lines:\na < b"
    assert network.states["heat"] == jtree.Intervals([0, 15, 40])
    assert network.compile().query({"heat": 40})["vent"]["open"] == 1
    if format in (source, "json"):
        assert_same_metadata(network, original)


def test_xdsl_keeps_what_only_it_holds_until_the_node_is_removed():
    network = read_sample("annotated.xdsl")
    general = [
        'numsamples="500"',
        "odd key",
        'diagtype="observation"',
        "e5f6f7",
        "Draft",
        "The roof",
        "Noon",
        "10 20 90 50",
    ]
    about_vent = ["<deterministic", "Shut tight", "<costs>3", "<evidence", "Within a minute"]
    whole, edited = (write_bytes(model, "xdsl").decode() for model in (network, network.without_variable("vent")))
    assert [text for text in general + about_vent if text not in whole] == []
    assert [text for text in general + about_vent if text in edited] == general
    assert b"<deterministic" not in write_bytes(network.with_tables({"vent": [[0.5, 0.5]] * 2}), "xdsl")


def test_net_drops_what_an_edit_makes_invalid():
    network = read_sample("annotated.net")
    assert b'model_data = (if (heat < 15, "shut", "open"));' in write_bytes(network, "net")
    refitted = write_bytes(network.with_tables({"vent": [[0.5, 0.5]] * 2}), "net")
    assert b"model_data" not in refitted
    assert b"experience = (3 9)" in refitted
    assert b"experience = (3 9)" not in write_bytes(network.do({"vent": "open"}), "net")


def test_a_drawing_stays_upright_in_hugin():
    text = write_bytes(read_sample("annotated.xdsl"), "net").decode()
    assert text.index("position = (10 140)") < text.index("position = (30 20)")


@pytest.mark.parametrize("format", FORMATS)
def test_text_stays_text(format):
    entry = {"title": HOSTILE_TEXT, "comment": HOSTILE_TEXT, "source": HOSTILE_TEXT}
    network = read_sample("farm.bif")
    network = jtree.BayesianNetwork(network.states, network.parents, network.tables)
    assert_same_metadata(round_trip(network, format), network)
    network = network.with_metadata({"soil": entry | {"position": (-3, 7)}}, entry | {"name": HOSTILE_TEXT.strip()})
    assert_same_metadata(round_trip(network, format), network)
    commented = network.with_metadata({"soil": {"source_comments": [HOSTILE_TEXT], "notes": [HOSTILE_TEXT]}})
    assert round_trip(commented, format) == network


@pytest.mark.parametrize(
    ("format", "section"),
    [
        ("net", {"attributes": {"a": "1; } node b { c = 2"}}),
        ("net", {"attributes": {"a = 1; b": "2"}}),
        ("xdsl", {"node": ["node", {"a><b": "c"}]}),
        ("xdsl", {"genie": 3}),
    ],
)
def test_stored_syntax_cannot_add_to_a_file(format, section):
    with pytest.raises(jtree.ModelError, match="invalid"):
        write_bytes(read_sample("farm.bif").with_metadata({"soil": {format: section}}), format)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "states",
    [
        jtree.Intervals([0, 0.1, 7]),
        jtree.Intervals([-inf, 0, inf], ["low", "high"], "right", means=[-1, 2], variances=[3, 4]),
        jtree.Intervals([(5, 9), (0, 1)], inclusive=True),
        jtree.Intervals([(1, 1), (3, 3)], ["few", "many"]),
    ],
)
def test_intervals_are_written_whole(states, format):
    network = jtree.BayesianNetwork({"x": states}, tables={"x": [0.5, 0.5]})
    assert round_trip(network, format).states["x"].__reduce__() == states.__reduce__()


@pytest.mark.parametrize("format", ["net", "xdsl", "json"])
def test_a_gaussian_network_keeps_both(format):
    network = read_sample("kiln.json").with_variable("load", jtree.Intervals([0, 1, 2]))
    network = network.with_variable("noise", parents=["load"], table=jtree.LinearGaussian([1.0, 2.0]))
    network = network.with_metadata({"noise": {"title": "Noise", "position": (5, 6)}})
    assert_same_metadata(copy := round_trip(network, format), network)
    assert copy.states["load"].bounds == (0, 1, 2)


def test_netica_annotations_and_levels():
    text = """bnet Pond { comment = "made up";
    node depth { discrete = FALSE; levels = (INFINITY, 2, 0); title = "Depth"; user U1 { unit = "m"; };
        visual V1 { center = (12, 34); }; };
    node fish { states = (none, some); levels = (0, 10); probs = (0.75, 0.25); }; };"""
    network = jtree.read(io.StringIO(text), "dne")
    assert network.annotations == {"name": "Pond", "comment": "made up"}
    assert network.metadata["depth"] == {"title": "Depth", "unit": "m", "position": (12, 34)}
    posterior = network.compile().query({"depth": 1.5})
    assert (posterior["depth"]["2_to_0"], posterior["fish"].mean) == (1, 2.5)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl"])
def test_undecodable_bytes_stay_in_their_own_format(format):
    data = write_bytes(read_sample("farm.bif").with_metadata({"soil": {"title": "Acker@"}}), format).replace(
        b"@", b"\xe9"
    )
    network = jtree.read(io.BytesIO(data), format)
    assert write_bytes(network, format) == data
    for other in set(FORMATS) - {format}:
        with pytest.raises(jtree.ModelError, match=r"Acker\\xe9.*encoding="):
            write_bytes(network, other)
    assert round_trip(jtree.read(io.BytesIO(data), format, "cp1252"), "json").metadata["soil"]["title"] == "Ackeré"


def test_json_has_the_lowest_version_that_holds_the_model():
    plain = jtree.BayesianNetwork({"x": 2}, tables={"x": [0.5, 0.5]})
    assert b'"version": 1' in write_bytes(plain, "json")
    assert b'"version": 2' in write_bytes(plain.with_variable("y", jtree.Intervals([0, 1])), "json")
    data = write_bytes(plain.with_metadata({"x": {"title": "X"}}), "json")
    with pytest.raises(jtree.ModelError, match="must have the keys"):
        jtree.read(io.BytesIO(data.replace(b'"version": 2', b'"version": 1')), "json")


@pytest.mark.skipif(not PUBLIC_FILES, reason="the public files are not beside the clone")
def test_public_files_keep_their_metadata(tmp_path):
    for path in PUBLIC_FILES:
        if path.suffix not in (".dne", ".dnet", ".dsc"):
            (network := jtree.read(path)).write(tmp_path / path.name)
            assert_same_metadata(jtree.read(tmp_path / path.name), network)


def test_ambiguous_bytes_keep_the_encoding_that_the_file_declares():
    data = write_bytes(read_sample("farm.bif").with_metadata({"soil": {"title": "é"}}), "xdsl").replace(
        b"UTF-8", b"GBK"
    )
    network = jtree.read(io.BytesIO(data), "xdsl").with_metadata({"crop": {"title": "ü"}})
    copy = round_trip(network, "xdsl")
    assert_same_metadata(copy, network)
    assert "soil" in draw_network(network).svg
