"""Learning a whole model, and converting one with its metadata."""

import io
import sys
from pathlib import Path

import jtree
from tests.formats.farm import SAMPLES

CASES = "wet,rain,mm\nyes,yes,4.5\nyes,yes,9\nno,no,0\nyes,no,0.5\n"


def test_fit_learns_a_model_and_refits_it(run_expecting_success, run_expecting_error, monkeypatch):
    Path("cases.csv").write_text(CASES)
    run_expecting_success("fit", "cases.csv", "--target", "rain", "--structure", "naive", "--bins", "2", "-o", "a.bif")
    network = jtree.read("a.bif")
    assert network == jtree.BayesianNetwork.from_data("cases.csv", structure="naive", target="rain", bins=2)
    run_expecting_success("fit", "a.bif", "--current-tables", "3", "cases.csv", "--fixed", "mm", "-o", "b.json")
    assert jtree.read("b.json") == network.fit("cases.csv", jtree.CurrentTables(3), fixed=["mm"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CASES.encode())))
    run_expecting_success("fit", "-", "--parents", "wet=rain,mm", "-o", "c.json")
    assert jtree.read("c.json").parents["wet"] == ("rain", "mm")
    assert "only without a MODEL" in run_expecting_error("fit", "a.bif", "cases.csv", "--bins", "2", "-o", "d.json")
    assert "CASES must follow" in run_expecting_error("fit", "a.bif", "-o", "d.json")


def test_convert_lists_what_it_leaves_out(run_command):
    source = SAMPLES / "annotated.xdsl"
    assert run_command("convert", source, "a.xdsl") == run_command("convert", source, "a.json") == (0, "", "")
    assert run_command("convert", source, "a.net")[2].count("left out") == 1
    assert "specific to XDSL of the network, heat, vent" in run_command("convert", source, "a.bif")[2]
    message = run_command("convert", source, "a.uai")[2]
    assert all(f"the {word} of " in message for word in ("title", "comment", "position", "intervals", "labels"))
    assert run_command("convert", source, "b.bif", "--no-metadata") == (0, "", "")
    assert not any(jtree.read("b.bif").metadata.values())


def test_query_takes_numbers_and_plot_shows_titles(run_expecting_success):
    source = SAMPLES / "annotated.xdsl"
    by_number, by_label = (
        run_expecting_success("query", source, "-e", f"heat={value}") for value in ("3.5", "0_to_15")
    )
    assert by_number == by_label
    assert "Air temperature = 0_to_15" in run_expecting_success("plot", source, "-e", "heat=3.5")
