"""Gates in files and in pyAgrum's models."""

import io
import json

import numpy as np
import pytest

import jtree
from jtree.formats import genie_gates
from tests.helpers.assertions import assert_close
from tests.helpers.gate_models import build_wide_gate, generate_gate_network


def write_text(network, format):
    network.write(file := io.StringIO(), format)
    return file.getvalue()


def read_text(text, format):
    return jtree.read(io.StringIO(text), format)


@pytest.mark.parametrize(("format", "table_entries"), [("json", 0), ("xdsl", 0), ("xdsl", 256), ("bif", 0)])
def test_round_trip(format, table_entries, monkeypatch):
    monkeypatch.setattr(genie_gates, "MAX_TABLE_ENTRIES", table_entries)
    for seed in range(20):
        network = generate_gate_network(np.random.default_rng(seed))
        copy = read_text(text := write_text(network, format), format)
        assert copy == network
        assert dict(copy.gates) == ({} if format == "bif" else dict(network.gates))
        if format == "xdsl":  # a reader that knows nothing of the properties gets the same distribution
            foreign = read_text(text.replace('"jtree_gate"', '"a"').replace('"jtree_reversed"', '"b"'), format)
            posterior, expected = foreign.compile().query(), network.compile().query().to_dict()
            assert posterior.to_dict() == {name: pytest.approx(row) for name, row in expected.items()}


@pytest.mark.parametrize("labels", [("yes", "no"), ("no", "yes")])
@pytest.mark.parametrize("gate", [None, jtree.And(), jtree.Or()])
def test_wide_gates_stay_compact(gate, labels):
    network = build_wide_gate(100, gate, labels=labels)
    for format in ("json", "xdsl"):
        assert len(text := write_text(network, format)) < 60_000
        assert read_text(text, format) == network


@pytest.mark.parametrize("format", ["bif", "net", "xmlbif", "uai", "fg", "xdsl"])
def test_gate_that_a_format_cannot_hold_is_refused_by_name(format, tmp_path):
    with pytest.raises(jtree.TooLarge, match="gate of 'effect'"):
        build_wide_gate(40, jtree.Xor()).write(tmp_path / "model", format)
    assert not list(tmp_path.iterdir())


def test_numbers_that_were_edited_win_over_the_property():
    text = write_text(build_wide_gate(2), "xdsl").replace("0.05 0.95</parameters>", "0.5 0.5</parameters>")
    assert_close(read_text(text, "xdsl").tables["effect"][1, 1], [0.5, 0.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"type": ["nor"]}, "whose 'type' is one of"),
        ({"k": 1}, "must have the keys"),
        ({"causes": [0.5]}, "one item for each parent"),
        ({"leak": "0.1"}, "gate of 'effect' is invalid. The leak"),
        ({"active": ["yes"]}, "active must be a label"),
    ],
)
def test_invalid_json_gate(changes, message):
    document = json.loads(write_text(build_wide_gate(2), "json"))
    document["variables"][-1]["gate"] |= changes
    with pytest.raises(jtree.ModelError, match=message):
        read_text(json.dumps(document), "json")


@pytest.mark.parametrize("count", [3, 40])
def test_pyagrum_nodes_arrive_as_gates(count):
    pyagrum = pytest.importorskip("pyagrum")
    from jtree.interop import from_pyagrum

    model = pyagrum.BayesNet()
    model.addNoisyORNet(pyagrum.LabelizedVariable("noisy", "", 2), 0.25)
    model.addOR(pyagrum.LabelizedVariable("any", "", 2))
    model.addAND(pyagrum.LabelizedVariable("all", "", 2))
    for index in range(count):
        model.cpt(model.add(f"c{index}", 2)).fillWith([0.5, 0.5])
        model.addWeightedArc(f"c{index}", "noisy", 0.5)
        model.addArc(f"c{index}", "any")
        model.addArc(f"c{index}", "all")
    network = from_pyagrum(model)
    assert [type(gate) for gate in network.gates.values()] == [jtree.NoisyOr, jtree.Or, jtree.And]
    posterior = network.compile().query()
    assert [posterior["noisy"]["0"], posterior["any"]["0"], posterior["all"]["1"]] == pytest.approx(
        [0.75 ** (count + 1), 0.5**count, 0.5**count], rel=1e-9, abs=0
    )


def test_convert_reports_expanded_gates(run_command, save_network):
    assert "the compact gates of effect" in run_command("convert", save_network(build_wide_gate(3)), "out.bif").stderr


def test_commands_on_a_wide_gate(run_expecting_success, save_network):
    path = save_network(build_wide_gate(70), "model.xdsl")
    assert "70 arcs, 1 gate" in run_expecting_success("info", path)
    assert "auxiliary" not in run_expecting_success("query", path, "-e", "effect=yes")
    run_expecting_success("plot", path, "-o", "model.svg")
    assert "auxiliary" not in path.with_suffix(".svg").read_text()
