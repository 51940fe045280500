"""The console examples in the manual produce the documented output."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.helpers.shared_data import REPOSITORY_ROOT


@pytest.mark.parametrize("page", ["command-line.md", "pictures.md"])
def test_console_examples(run_command, page):
    if page == "pictures.md":
        pytest.importorskip("pygraphviz")
    shutil.copytree(REPOSITORY_ROOT / "examples", "examples")
    examples = re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |^```)", (REPOSITORY_ROOT / "docs" / page).read_text("utf-8"))
    assert examples
    for line, expected in examples:
        program, *arguments = shlex.split(line)
        if program == "echo":
            Path(arguments[-1]).write_text(" ".join(arguments[:-2]))
        else:
            _, stdout, stderr = run_command(*arguments)
            actual = stdout + stderr
            assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), f"{line}\n{actual}"
