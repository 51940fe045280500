"""--timeout, and the progress bar on a pseudo-terminal."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from jtree.cli import progress
from tests.helpers.networks import build_chain, build_complete_graph
from tests.helpers.shared_data import REPOSITORY_ROOT

pytest.importorskip("pyarrow")
HIGH_LIMITS = ["--memory-limit", "20MB", "--work-limit", "1e18"]


@pytest.fixture
def endless_commands(save_network, tmp_path):
    """The arguments of each command, for a job that takes hours."""
    model, cases, chain = save_network(build_complete_graph(44)), tmp_path / "cases.csv", tmp_path / "chain.json"
    cases.write_text("x0,x2\n0,1\n1,1\n")
    build_chain(3).write(chain)
    endless_em = ["--codes", "--tolerance", 0, "--max-iterations", 10**9, "-o", tmp_path / "out.json"]
    return {
        "query": ["query", model, *HIGH_LIMITS],
        "uai": ["uai", model, "--task", "MAR", *HIGH_LIMITS],
        "plot": ["plot", model, *HIGH_LIMITS],
        "batch": ["batch", model, cases, "--codes", *HIGH_LIMITS, "-o", tmp_path / "out.csv"],
        "fit": ["fit", chain, cases, *endless_em],
    }


def read_terminal(arguments, until=None):
    """Return what the command writes to a terminal of no stated size. It is terminated once that matches `until`."""
    controller, terminal = os.openpty()
    command = [sys.executable, "-m", "jtree", *map(str, arguments)]
    text = ""
    with (
        open(controller, "rb", buffering=0) as screen,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, cwd=REPOSITORY_ROOT) as process,
    ):
        os.close(terminal)
        while True:
            try:
                chunk = screen.read(4096)
            except OSError:  # how Linux reports that the other side is closed
                chunk = b""
            if not chunk:
                return text
            text += chunk.decode(errors="ignore")
            if until and re.search(until, text):
                process.terminate()
                until = None


@pytest.mark.parametrize("command", ["query", "uai", "plot", "batch", "fit"])
def test_timeout_ends_the_command_with_one_message_and_no_bar(
    command, endless_commands, run_expecting_error, monkeypatch
):
    if command == "plot":
        pytest.importorskip("pygraphviz")
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    message = run_expecting_error(*endless_commands[command], "--timeout", 0.3)
    assert message == "jtree: The job did not finish within --timeout 0.3 seconds.\n"
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize(("timeout", "message"), [("1e-12", "did not finish"), ("0", "> 0"), ("soon", "--timeout")])
def test_info_validates_and_applies_the_timeout(timeout, message, run_expecting_error, save_network):
    assert message in run_expecting_error("info", save_network(build_chain(3)), "--timeout", timeout)


@pytest.mark.parametrize(
    ("command", "pattern"),
    [("query", r"0%\|.*\| computing \[00:"), ("batch", r"0%\|.*\| computing"), ("fit", r"iteration [\d,]+, ln P")],
)
def test_a_terminal_gets_a_bar_that_is_erased(command, pattern, endless_commands):
    text = read_terminal([*endless_commands[command], "--timeout", 60], until=pattern)
    assert re.search(pattern, text)
    assert re.search(r"\r +\r$", text)


def test_a_short_job_shows_no_bar(monkeypatch, save_network, run_expecting_success):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 3600)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "x0" in run_expecting_success("query", save_network(build_chain(3)))
