"""The Python examples in the README and the manual give the output that they show."""

import doctest
import shutil

import pytest

from tests.helpers.shared_data import REPOSITORY_ROOT

PAGES = [
    page
    for page in [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
    if ">>>" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    if page.name == "interop.md":
        pytest.importorskip("pgmpy", reason="pgmpy has no release for this Python")
    shutil.copytree(REPOSITORY_ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(page), False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    assert attempted and not failed
