"""No package uses the private names of another package or of a library."""

import ast
import re

import pytest

from tests.helpers.shared_data import REPOSITORY_ROOT

PACKAGES = sorted(path.parent.name for path in (REPOSITORY_ROOT / "jtree").glob("*/__init__.py"))
# The documented interface of named tuples.
PUBLIC_NAMES = {"_asdict", "_fields", "_replace"}


def is_private(name):
    return re.fullmatch(r"_[^_].*", name) and name not in PUBLIC_NAMES


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_uses_only_its_own_private_names(package):
    nodes = [
        node
        for path in (REPOSITORY_ROOT / "jtree" / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
    ]
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    defined |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    defined |= {node.attr for node in attributes if getattr(node.value, "id", None) == "self"}
    assert {node.attr for node in attributes if is_private(node.attr)} <= defined
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    foreign_imports = [node for node in imports if not f"{node.module}.".startswith(f"jtree.{package}.")]
    assert not [alias.name for node in foreign_imports for alias in node.names if is_private(alias.name)]
