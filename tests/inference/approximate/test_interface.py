"""Results, warnings, batches, limits, pickles and the command line of the approximate engine."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jtree
from jtree.formats.uai import read_evidence
from tests.helpers.clinic import CLINIC
from tests.helpers.networks import build_complete_graph
from tests.helpers.process_checks import assert_interruptible
from tests.helpers.processes import run_in_subprocess
from tests.helpers.shared_data import require_shared_path
from tests.inference.approximate.models import METHODS, build_spin_glass

GRID = build_spin_glass(5, 1)
ignore_doubts = pytest.mark.filterwarnings("ignore::jtree.ApproximationWarning")


def test_exact_engine_names_the_approximate_one():
    with pytest.raises(jtree.TooLarge, match="compile_approximate"):
        build_complete_graph(60).compile().query()


@pytest.mark.filterwarnings("error")
def test_auto_conditions_to_stay_exact_within_the_table_size():
    posterior = GRID.compile_approximate(max_table_size=8).query()
    assert (posterior.method, posterior.is_reliable) == ("exact", True)
    assert posterior.flat == pytest.approx(GRID.compile().query().flat)
    assert posterior.log_evidence_bounds == pytest.approx([posterior.log_evidence] * 2)


def test_unreliable_answer_warns_at_the_callers_line():
    engine = GRID.compile_approximate("belief-propagation", 4)
    for call in (engine.query, engine.log_evidence):
        with pytest.warns(jtree.ApproximationWarning, match="belief-propagation is not reliable") as caught:
            call()
        assert [warning.filename for warning in caught] == [__file__]


@ignore_doubts
@pytest.mark.parametrize("method", METHODS)
def test_seed_decides_the_answer_whatever_the_threads(method):
    def query(seed, threads):
        return GRID.compile_approximate(method, 8, 1024, seed, threads=threads, work_limit=1).query({"x3": 1})

    assert query(1, 1).flat.tolist() == query(1, 3).flat.tolist()
    if method in ("importance-sampling", "gibbs"):
        assert query(1, 1).flat.tolist() != query(2, 1).flat.tolist()


def test_batch_rows_equal_single_queries():
    engine = GRID.compile_approximate("mini-bucket", 4)
    rows = [dict.fromkeys(GRID.variables[1:], 0), {"x1": 1}, {}]
    with pytest.warns(jtree.ApproximationWarning, match=r"2 of 3 answers are not reliable \(rows 1, 2\)") as caught:
        result = engine.query_batch(pd.DataFrame(rows), "x0")
    assert len(caught) == 1
    with pytest.warns(jtree.ApproximationWarning):
        singles = [engine.query(row, "x0") for row in rows]
    assert result.flat.tolist() == [single.flat.tolist() for single in singles]
    assert result.log_evidence_bounds.tolist() == [list(single.log_evidence_bounds) for single in singles]
    assert (result.method, result.diagnostics[1]) == (("mini-bucket",) * 3, singles[1].diagnostics)
    assert result.to_frame()["is_reliable"].dtype == bool
    assert result.to_frame()["is_reliable"].tolist() == [True, False, False]


@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_impossible_row_of_a_batch(method):
    engine = CLINIC.compile_approximate(method, sample_count=1024)
    cases, likelihood = {"flu": ["yes", "no"]}, {"flu": [1.0, 0.0]}
    with pytest.raises(jtree.ImpossibleEvidence, match="row 1"):
        engine.query_batch(cases, likelihood=likelihood)
    result = engine.query_batch(cases, "flu", likelihood=likelihood, on_impossible="nan")
    assert np.isnan(result["flu"]).tolist() == [[False, False], [True, True]]
    assert result.log_evidence_bounds[1].tolist() == [-np.inf, -np.inf]


@ignore_doubts
def test_explanations_of_a_batch_and_dask_frames():
    dataframe = pytest.importorskip("dask.dataframe")
    engine, cases = GRID.compile_approximate("mini-bucket", 8, work_limit=1), pd.DataFrame({"x0": [0, 1]})
    explanations = engine.mpe_batch(cases)
    assert explanations.log_joint == pytest.approx(GRID.compile().mpe_batch(cases).log_joint)
    lazy_cases = dataframe.from_pandas(cases, npartitions=2)
    pd.testing.assert_frame_equal(engine.mpe_batch(lazy_cases).compute(), explanations.to_frame())
    pd.testing.assert_frame_equal(engine.query_batch(lazy_cases).compute(), engine.query_batch(cases).to_frame())


def test_queries_without_an_approximation():
    engine = GRID.compile_approximate(max_table_size=8, work_limit=1)
    with pytest.raises(jtree.TooLarge, match="no approximate method"):
        engine.most_probable(2)
    with pytest.raises(jtree.TooLarge, match="log_joint is unknown"):
        build_complete_graph(40).compile_approximate(max_table_size=8).marginal_map("x0")
    with pytest.raises(jtree.TooLarge, match="memory limit"):
        build_complete_graph(50).compile_approximate().joint([f"x{index}" for index in range(45)])
    with pytest.raises(jtree.OptionError, match="cannot be prepared"):
        engine.prepare()
    assert GRID.compile_approximate().marginal_map("x0") == GRID.compile().marginal_map("x0")


@pytest.mark.parametrize("option", [{"method": "gibs"}, {"max_table_size": 0}, {"sample_count": 0.5}, {"seed": -1}])
def test_invalid_option(option):
    with pytest.raises(jtree.OptionError, match=next(iter(option))):
        GRID.compile_approximate(**option)


@ignore_doubts
def test_memory_limit_shrinks_the_tables():
    network = build_complete_graph(30)
    posterior = network.compile_approximate("mini-bucket", memory_limit=2_000_000).query()
    assert 4 < posterior.diagnostics["table_size"] < 2**12
    with pytest.raises(jtree.TooLarge, match="Raise memory_limit"):
        network.compile_approximate("mini-bucket", memory_limit=10_000).query()


@pytest.mark.parametrize("method", ["importance-sampling", "gibbs"])
def test_timeout(method):
    with pytest.raises(jtree.Timeout):
        GRID.compile_approximate(method, 8, 10**12, timeout=0.05).query()


def check_interrupt():
    assert_interruptible(GRID.compile_approximate("importance-sampling", 8, 10**12).query, 0.1)


def test_interrupt():
    run_in_subprocess(check_interrupt)


def build_stored_objects():
    engine = GRID.compile_approximate("importance-sampling", 8, 4096, 7)
    return engine, engine.query(targets="x0"), engine.query_batch([{}], "x0"), engine.mpe(), engine.mpe_batch([{}])


def test_pickles():
    stored = (Path(__file__).parents[2] / "compatibility" / "stored" / "approximate-format-1.pickle").read_bytes()
    for data in (stored, pickle.dumps(build_stored_objects())):
        engine, posterior, posteriors, explanation, explanations = pickle.loads(data)
        assert engine.query(targets="x0").diagnostics["sample_count"] == posterior.diagnostics["sample_count"] == 4096
        assert posteriors["x0"][0] == pytest.approx(GRID.compile().query()["x0"].values, abs=0.03)
        assert (posterior.method, posteriors.is_reliable.tolist()) == ("importance-sampling", [True])
        assert (explanation.is_reliable, explanations.log_joint[0]) == (True, pytest.approx(explanation.log_joint))


def test_commands_warn_on_standard_error(run_command, run_expecting_success, run_expecting_error, save_network):
    path, options = save_network(GRID), ["--method", "mean-field", "--max-table-size", "4"]
    status, stdout, stderr = run_command("query", path, "--format", "json", *options)
    assert (status, json.loads(stdout)["is_reliable"]) == (0, False)
    assert stderr.startswith("jtree: warning: The answer of mean-field is not reliable")
    assert "NOT RELIABLE" in run_command("query", path, *options).stdout
    assert "not reliable" in run_command("uai", path, "--task", "PR", *options).stderr
    assert run_expecting_success("query", path, "--method", "auto", "--mpe").endswith("method: exact, reliable\n")
    assert "--seed requires an approximate --method" in run_expecting_error("query", path, "--seed", "1")
    assert "--method auto" in run_expecting_error("query", path, "--work-limit", "1")


@pytest.mark.parametrize("name", ["linkage_23", "ObjectDetection_12"])
def test_competition_problems(name):
    path = require_shared_path(f"wide/{name}.uai.gz")
    network = jtree.read(path)
    evidence = read_evidence(path.with_suffix(".evid.gz"), network)
    posterior = network.compile_approximate(max_table_size=2**16).query(evidence)
    tokens = iter(gzip.decompress(path.with_suffix(".MAR.gz").read_bytes()).split()[2:])
    expected = [[float(next(tokens)) for _ in range(int(card))] for card in tokens]
    pairs = zip(posterior.values(), expected, strict=True)
    assert np.mean([np.linalg.norm(np.sqrt(factor) - np.sqrt(truth)) / 2**0.5 for factor, truth in pairs]) < 0.01
    assert posterior.is_reliable
