import gzip
import io
import os

import numpy as np
import pytest

import jtree
from tests.formats.farm import assert_farm, read_sample, round_trip
from tests.helpers.random_models import generate_bayesian_network, generate_markov_network

TEXT_FORMATS = ("bif", "xmlbif", "net", "xdsl")
SPECIAL_TEXTS = [
    *("a b", " a", "a ", "", 'a"b', "a\\", "a\\nb", "a\nb", "a\rb", "a\tb", "a,b", "(a", "a)", "{", "}", "a;b", "a|b"),
    *(
        "a//b",
        "/*",
        "5%",
        "<&>",
        "]]>",
        "&amp;",
        "<!- a ->",
        "é是😀",
        "\xa0a",
        "\ufeffa",
        "a\x85",
        "\x01",
        "\x1a",
        "\0",
    ),
    *("\ud800", "table", "default", "property", "type", "node", "0", "-1", "1e5", "x" * 300),
]


def build_pair(name, label):
    """A child, declared first, and its parent with this name and label."""
    tables = {"child": [[0.1, 0.9], [0.6, 0.4]], name: [0.2, 0.8]}
    return jtree.BayesianNetwork({"child": ["u", "v"], name: [label, "z"]}, {"child": [name]}, tables)


@pytest.mark.parametrize("seed", range(20))
def test_random_networks_round_trip_exactly(seed):
    rng = np.random.default_rng(seed)
    network = generate_bayesian_network(rng)
    texts = {name: list(map(str, labels)) for name, labels in network.states.items()}
    for format in TEXT_FORMATS:
        assert round_trip(network, format) == jtree.BayesianNetwork(texts, network.parents, network.tables)
    for model in (network, generate_markov_network(rng)):
        assert round_trip(model, "json") == model
        copy = round_trip(model, "uai")
        assert type(copy) is type(model)
        for expected, actual in zip(model.factors, copy.factors, strict=True):
            assert actual.variables == tuple(str(model.variables.index(name)) for name in expected.variables)
            assert np.array_equal(actual.values, expected.values)


@pytest.mark.parametrize("format", [*TEXT_FORMATS, "json"])
@pytest.mark.parametrize("text", SPECIAL_TEXTS, ids=lambda text: ascii(text[:9]))
def test_text_round_trips_or_is_rejected_by_name(format, text):
    for network in (build_pair(text, "y"), build_pair("parent", text)):
        file = io.BytesIO()
        try:
            network.write(file, format)
        except jtree.ModelError as error:
            assert repr(text) in str(error) and not file.getvalue()
            assert format != "json" and (format != "bif" or text in ("\0", "\ud800"))
        else:
            assert round_trip(network, format) == network


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_labels_are_escaped_where_possible(format):
    network = build_pair("parent", 'a "b" \\ <c> & {d},\né')
    assert round_trip(network, format) == network


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_unrepresentable_network_is_rejected(format):
    with pytest.raises(jtree.ModelError, match=r"'a' would have '1' twice"):
        round_trip(jtree.BayesianNetwork({"a": [1, "1"]}, {}, {"a": [0.5, 0.5]}), format)
    with pytest.raises(jtree.ModelError, match="Bayesian networks only"):
        round_trip(jtree.MarkovNetwork({"a": 2}), format)


def test_net_nests_its_data_and_xdsl_lists_parents_first():
    net, xdsl = io.StringIO(), io.StringIO()
    read_sample("farm.bif").write(net, "net")
    build_pair("parent", "y").write(xdsl, "xdsl")
    assert "(((0.1 0.9) (0.25 0.75) (0.4 0.6)) ((0.55 0.45) (0.7 0.3) (0.85 0.15)));" in " ".join(
        net.getvalue().split()
    )
    assert xdsl.getvalue().index('<cpt id="parent"') < xdsl.getvalue().index('<cpt id="child"')


def test_gzip_follows_the_suffix(tmp_path):
    read_sample("farm.net").write(tmp_path / "farm.bif.gz")
    assert gzip.decompress((tmp_path / "farm.bif.gz").read_bytes()).startswith(b"network")
    assert_farm(jtree.read(tmp_path / "farm.bif.gz"))


@pytest.mark.parametrize("name, cause", [("old.net", "'a b'"), ("old.dne", "read-only"), ("old.txt", "suffix")])
def test_rejected_write_keeps_the_existing_file(name, cause, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(jtree.ModelError, match=cause):
        build_pair("a b", "y").write(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_interrupted_write_keeps_the_existing_file(tmp_path, monkeypatch):
    def serialize_and_fail(network):
        yield "network"
        raise OSError("No space left on device")

    monkeypatch.setattr("jtree.formats.bif.serialize", serialize_and_fail)
    (tmp_path / "old.bif").write_text("old")
    with pytest.raises(OSError, match="No space"):
        read_sample("farm.net").write(tmp_path / "old.bif")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_symlinks_and_permissions_are_preserved(tmp_path):
    (real := tmp_path / "real.bif").touch(0o600)
    (link := tmp_path / "link.bif").symlink_to(real)
    read_sample("farm.net").write(link)
    assert link.is_symlink() and os.stat(real).st_mode & 0o777 == 0o600
    assert_farm(jtree.read(real))
