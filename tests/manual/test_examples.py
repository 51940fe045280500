"""The programs in examples/ run, and their output agrees with enumeration."""

import subprocess
import sys

import pytest

from tests.helpers.clinic import CLINIC, CLINIC_PATH
from tests.oracles.enumeration import EnumerationOracle


def run_example(filename):
    command = [sys.executable, CLINIC_PATH.with_name(filename)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def compute_risk(**evidence):
    return EnumerationOracle(CLINIC, evidence).compute_posterior("pneumonia")[0]


def test_score_table():
    lines = run_example("score_table.py").splitlines()
    assert lines[2].endswith(f"{compute_risk(smoker='yes', fever='high', xray='shadow'):.3f}")
    assert lines[-1].endswith("A-01")


def test_next_test():
    lines = run_example("next_test.py").splitlines()
    assert lines[0].startswith(f"P(pneumonia) = {compute_risk(cough='yes'):.3f}. The best test is xray")
    assert lines[-1] == f"P(pneumonia) = {compute_risk(cough='yes', xray='shadow', fever='high'):.3f}."


def test_fit_and_score_on_dask():
    tokens = run_example("fit_and_score_on_dask.py").split()
    assert tokens[0] == "50000"
    assert float(tokens[-1]) == pytest.approx(compute_risk(), abs=0.004)


def test_denoise_image():
    assert run_example("denoise_image.py") == "Wrong pixels: 15.1% before, 0.3% after.\n"
