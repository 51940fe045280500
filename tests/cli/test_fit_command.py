"""`jtree fit`."""

from pathlib import Path

import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_grid

pytest.importorskip("pyarrow")


@pytest.fixture
def model(save_network, run_command):
    states = {"rain": ["yes", "no"], "wet": ["yes", "no"]}
    Path("cases.csv").write_text("rain,wet\nyes,yes\nyes,?\nyes,yes\nyes,no\nno,no\n")
    return save_network(jtree.BayesianNetwork(states, {"wet": ["rain"]}, {"rain": [0.5] * 2, "wet": [[0.5] * 2] * 2}))


def test_em_reaches_the_frequencies_of_the_observed_cells(model, run_expecting_success):
    output = run_expecting_success("fit", model, "cases.csv", "--missing", "?", "--tolerance", 1e-15, "-o", "new.bif")
    tables = jtree.read("new.bif").tables
    assert_close(tables["rain"], [0.8, 0.2])
    assert tables["wet"].ravel() == pytest.approx([2 / 3, 1 / 3, 0, 1], abs=1e-6)
    assert output.startswith("ln P(cases) = -4.411555 after ")  # 0.8**4 * 0.2 * (2/3)**2 * (1/3)


def test_standard_output_gets_only_the_model(model, run_expecting_success):
    options = ["--column", "rain", "--prior", 1, "-o", "-", "--format", "json"]
    Path("new.json").write_text(run_expecting_success("fit", model, "cases.csv", *options))
    assert_close(jtree.read("new.json").tables["rain"], [5 / 7, 2 / 7])


def test_reaching_max_iterations_warns_and_writes(model, run_command):
    status, _, stderr = run_command("fit", model, "cases.csv", "--missing", "?", "--max-iterations", 1, "-o", "new.bif")
    assert (status, stderr.count("\n")) == (0, 1)
    assert "--max-iterations 1" in stderr
    assert_close(jtree.read("new.bif").tables["wet"][0], [2.5 / 4, 1.5 / 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "new.bif"], "line 3"),
        (["-o", "new.txt"], "--format"),
        (["-o", "-"], "--format"),
        (["-o", "new.dne"], "read-only"),
        (["-o", "absent/new.bif"], "existing directory"),
        (["-o", "cases.csv"], "is an input too"),
        (["-o", "new.bif", "--missing", "?", "--prior", "-1"], "prior"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(model, run_expecting_error, options, message):
    assert message in run_expecting_error("fit", model, "cases.csv", *options)
    assert not list(Path().glob("new.*"))


def test_a_markov_network_is_rejected(save_network, run_expecting_error):
    assert "Markov network" in run_expecting_error("fit", save_network(build_grid(2)), "cases.csv", "-o", "new.json")
