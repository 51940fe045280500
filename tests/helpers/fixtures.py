"""Fixtures that all tests share. They import only pytest, NumPy and jtree, since wheels are tested with just those."""

from typing import NamedTuple

import pytest

import jtree
from jtree.cli import main
from jtree.native import plans
from tests.helpers.clinic import CLINIC, CLINIC_PATH
from tests.helpers.extreme_cases import EXTREME_CASES
from tests.helpers.policies import BACKEND_NAMES


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(params=BACKEND_NAMES, ids=lambda backend: backend or "default")
def backend(request):
    """Each argument of `compile_with_backend`."""
    return request.param


@pytest.fixture(params=plans.list_instruction_sets())
def instruction_set(request, monkeypatch):
    """Each instruction set that the processor supports. It applies to the trees compiled during the test."""
    monkeypatch.setenv("JTREE_VECTORS", request.param)


@pytest.fixture(params=EXTREME_CASES)
def extreme_case(request):
    return EXTREME_CASES[request.param]()


@pytest.fixture(scope="session")
def tree():
    return CLINIC.compile()


@pytest.fixture
def clinic_path():
    return CLINIC_PATH


@pytest.fixture
def clinic(clinic_path):
    return jtree.read(clinic_path)


@pytest.fixture
def save_network(tmp_path):
    """A function that writes a network to a temporary file and returns the path."""

    def save_network(network, name="model.json"):
        path = tmp_path / name
        network.write(path)
        return path

    return save_network


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """A function that runs `jtree` in a temporary directory and returns a `CommandResult`."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return CommandResult(status, *capsys.readouterr())

    return run_command


@pytest.fixture
def run_expecting_success(run_command):
    """A function that runs `jtree`, asserts status 0 and an empty stderr, and returns stdout."""

    def run_expecting_success(*arguments):
        status, stdout, stderr = run_command(*arguments)
        assert (status, stderr) == (0, "")
        return stdout

    return run_expecting_success


@pytest.fixture
def run_expecting_error(run_command):
    """A function that runs `jtree`, asserts status 2 and one line of error message, and returns that line."""

    def run_expecting_error(*arguments):
        status, stdout, stderr = run_command(*arguments)
        assert (status, stdout) == (2, "")
        assert stderr.startswith("jtree: ")
        assert stderr.count("\n") == 1
        return stderr

    return run_expecting_error
