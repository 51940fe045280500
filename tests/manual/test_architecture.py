"""The architecture page names functions that exist where it says."""

import re

from tests.helpers.shared_data import REPOSITORY_ROOT


def test_each_named_function_is_in_its_file():
    page = (REPOSITORY_ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"(?m)\| (`[^|]*`) \| `((?:jtree|csrc)/\S+)` \|$", page)
    assert rows
    for names, path in rows:
        identifiers = set(re.findall(r"\w+", (REPOSITORY_ROOT / path).read_text()))
        assert set(re.findall(r"\w+", names)) <= identifiers, path
