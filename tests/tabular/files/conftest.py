"""Fixtures that write a file of cases and run `jtree batch` on it."""

import csv
import io

import pytest

from jtree.cli import main
from jtree.tabular.files import text
from tests.tabular.files.pump import PUMP


@pytest.fixture(autouse=True)
def enter_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PUMP.write("pump.bif")


@pytest.fixture(params=[1 << 16, 1], ids=["one-block", "many-blocks"])
def write_cases(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LINES", request.param)
    monkeypatch.setattr(text, "CHUNK_BYTES", request.param)

    def write_cases(content, name="cases"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_cases


@pytest.fixture
def run_batch(capfdbinary):
    """Return the rows of the command's output without its header, or else the error message."""

    def run_batch(path, *arguments):
        status = main(["batch", "pump.bif", path, "--score-only", *arguments])
        output, error = (stream.decode() for stream in capfdbinary.readouterr())
        assert status == (2 if error else 0)
        return error or list(csv.reader(io.StringIO(output, newline="")))[1:]

    return run_batch
