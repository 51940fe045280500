"""The manual's examples pass `mypy --strict` as a user's code."""

import doctest
import os
import subprocess
import sys

from tests.helpers.shared_data import REPOSITORY_ROOT


def test_examples_pass_strict_type_checking(tmp_path):
    scripts = list(REPOSITORY_ROOT.glob("examples/*.py"))
    for page in [REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md")]:
        if examples := doctest.DocTestParser().get_examples(page.read_text("utf-8")):
            scripts.append(tmp_path / f"page_{page.stem.replace('-', '_')}.py")
            scripts[-1].write_text("".join(example.source for example in examples), "utf-8")
    # Some third-party libraries ship no types.
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        *scripts,
    ]
    environment = os.environ | {
        "MYPYPATH": str(REPOSITORY_ROOT),
        "MYPY_CACHE_DIR": str(REPOSITORY_ROOT / ".mypy_cache" / "manual"),
    }
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
