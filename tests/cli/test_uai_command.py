from math import log, log10

import numpy as np
import pytest

from tests.formats.farm import SAMPLES
from tests.helpers.random_models import iter_random_networks
from tests.helpers.shared_data import read_shared_json, require_shared_path
from tests.oracles.enumeration import EnumerationOracle

# The weights of (0, 1) are [[1, 2, 3], [4, 0, 3.5]]; variable 2 is in no table.
MODEL = "MARKOV\n3\n2 3 1\n1\n2 0 1\n6\n1 2 3 4 0 3.5\n"


@pytest.fixture
def solve_task(run_expecting_success):
    def run(model, task, *arguments):
        header, solution = run_expecting_success("uai", model, "--task", task, *arguments).splitlines()
        assert header == task.upper()
        return list(map(float, solution.split()))

    return run


@pytest.fixture
def write_file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return name

    return write


def test_each_task_agrees_with_hand_arithmetic(solve_task, write_file):
    model = write_file("m.uai", MODEL)
    evidence = ["--evid", write_file("m.evid", "1 0 0\n")]
    assert solve_task(model, "PR") == pytest.approx([log10(13.5)])
    assert solve_task(model, "pr", *evidence) == pytest.approx([log10(6)])
    assert solve_task(model, "MAR", *evidence) == pytest.approx([3, 2, 1, 0, 3, 1 / 6, 2 / 6, 3 / 6, 1, 1])
    assert solve_task(model, "MPE") == [3, 1, 0, 0]
    assert solve_task(model, "MAP", *evidence) == solve_task(model, "MPE", *evidence) == [3, 0, 2, 0]
    assert solve_task(model, "MMAP", "--query", write_file("m.query", "1 1")) == [1, 1, 2]
    assert solve_task(model, "MMAP", "--query", write_file("m.query", "2 1 0"), *evidence) == [2, 1, 2, 0, 0]


def test_any_model_format_is_addressed_by_index(solve_task, write_file, save_network):
    for _, _, network in iter_random_networks(8, ["plain"]):
        path = save_network(network)
        name, labels = next(iter(network.states.items()))
        oracle = EnumerationOracle(network, {name: labels[-1]})
        evidence = ["--evid", write_file("e", f"1 0 {len(labels) - 1}")]
        assert solve_task(path, "PR", *evidence) == pytest.approx([oracle.log_evidence / log(10)])
        state_indices = tuple(map(int, solve_task(path, "MPE", *evidence)[1:]))
        assert oracle.log_joint[state_indices] == pytest.approx(oracle.rank_log_joints()[0])


def test_impossible_evidence_has_a_probability_and_no_marginals(solve_task, run_expecting_error, write_file):
    model = write_file("m.uai", MODEL)
    evidence = ["--evid", write_file("m.evid", "2 0 1 1 1")]
    assert solve_task(model, "PR", *evidence) == [-np.inf]
    assert "probability zero" in run_expecting_error("uai", model, *evidence, "--task", "MAR")


def test_bayes_tables_that_do_not_sum_to_one_are_weights(solve_task, run_expecting_error, write_file):
    assert solve_task(SAMPLES / "zero_row.uai", "MAR") == pytest.approx([2, 2, 1, 0, 2, 0.9, 0.1])
    assert solve_task(SAMPLES / "zero_row.uai", "MAP") == [2, 0, 0]
    model = write_file("m.uai", "BAYES 2 2 2 2 2 0 1 1 0 4 0.9 0 0.2 0 2 0.5 0.5")
    assert solve_task(model, "PR") == pytest.approx([log10(0.55)])
    assert "change BAYES to MARKOV" in run_expecting_error("query", model)


def test_tables_in_another_order_are_rejected(run_expecting_error, write_file):
    transposed = write_file("m.uai", "BAYES 2 2 2 2 1 0 2 0 1 2 0.7 0.3 4 0.9 0.2 0.1 0.8")
    assert "pgmpy" in run_expecting_error("uai", transposed, "--task", "MAR")
    assert "aGrUM" in run_expecting_error("uai", SAMPLES / "agrum_trimmed.uai", "--task", "MAR")


def test_invalid_arguments_are_rejected(run_expecting_error, write_file):
    model = write_file("m.uai", MODEL)
    assert "--task" in run_expecting_error("uai", model)
    assert "requires --query" in run_expecting_error("uai", model, "--task", "MMAP")
    assert "no state 3" in run_expecting_error("uai", model, "--task", "PR", "--evid", write_file("m.evid", "1 1 3"))
    assert "absent.evid" in run_expecting_error("uai", model, "--task", "PR", "--evid", "absent.evid")


@pytest.mark.parametrize("problem", ["Grids_12", "Promedus_24"])
def test_competition_problems_are_printed_at_full_precision(solve_task, problem):
    model = require_shared_path(f"uai/{problem}.uai")
    expected = read_shared_json(f"uai/{problem}.json.gz")
    evidence = ["--evid", f"{model}.evid"]
    marginals = expected["marginals"]
    assert solve_task(model, "PR", *evidence) == pytest.approx([expected["log_z"] / log(10)], abs=1e-9)
    flat = [len(marginals), *(number for row in marginals for number in (len(row), *row))]
    assert solve_task(model, "MAR", *evidence) == pytest.approx(flat, abs=1e-9)
