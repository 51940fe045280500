"""The error for a missing optional library gives the command that installs it."""

import importlib
import re
import shlex
import sys
import tomllib

import pandas as pd
import pytest
from packaging.requirements import Requirement

from jtree.cli import main
from jtree.support.optional import PACKAGES_BY_EXTRA, MissingExtra, import_optional
from tests.helpers.clinic import CLINIC_PATH
from tests.helpers.shared_data import REPOSITORY_ROOT

EXTRAS = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def expand_extra(extra):
    for requirement in map(Requirement, EXTRAS[extra]):
        if requirement.name == "jtree-inference":
            for included_extra in requirement.extras:
                yield from expand_extra(included_extra)
        else:
            yield requirement


def get_error_message(extra):
    with pytest.raises(MissingExtra) as error_info:
        import_optional("uninstalled_module", extra)
    return str(error_info.value)


def test_frame_input_without_narwhals(tree, monkeypatch):
    monkeypatch.setitem(sys.modules, "narwhals", None)
    with pytest.raises(ImportError, match=r"needs narwhals.*jtree-inference\[frames\].*-m pip install narwhals"):
        tree.query_batch(pd.DataFrame({"flu": ["yes"] * 2000}))  # a short frame is read without it


def test_batch_command_without_pyarrow(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert main(["batch", str(CLINIC_PATH), "cases.csv"]) == 2
    assert "jtree-inference[frames]" in capsys.readouterr().err


def test_estimator_import_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "jtree.interop.sklearn", raising=False)
    with pytest.raises(ImportError, match=r"-m pip install .*scikit-learn"):
        importlib.import_module("jtree.interop.sklearn")


@pytest.mark.parametrize("extra", sorted(EXTRAS.keys() - {"all", "test", "pgmpy"}))
def test_command_installs_declared_packages_for_running_interpreter(extra, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my project/.venv/bin/python")
    arguments = shlex.split(get_error_message(extra).partition("Run: ")[2].split(" && ")[-1])
    assert arguments[:4] == ["/my project/.venv/bin/python", "-m", "pip", "install"]
    expected = [(requirement.name, requirement.extras) for requirement in expand_extra(extra)]
    assert [(requirement.name, requirement.extras) for requirement in map(Requirement, arguments[4:])] == expected


def test_command_bootstraps_missing_pip(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/venv/bin/python")
    monkeypatch.setitem(sys.modules, "pip", None)
    expected = "Run: /venv/bin/python -m ensurepip && /venv/bin/python -m pip install networkx"
    assert get_error_message("networkx").endswith(expected)


@pytest.mark.parametrize(
    ("version", "expected_suffix"), [((3, 14, 0), "-m pip install pgmpy"), ((3, 15, 0), "Python 3.14.")]
)
def test_pgmpy_hint_depends_on_python_version(version, expected_suffix, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", version)
        message = get_error_message("pgmpy")
    assert message.endswith(expected_suffix)


def test_source_names_only_declared_extras():
    source = "".join(path.read_text() for path in (REPOSITORY_ROOT / "jtree").rglob("*.py"))
    assert set(re.findall(r'\bimport_optional\("[\w.]+", "(\w+)"\)', source)) == PACKAGES_BY_EXTRA.keys()


@pytest.mark.parametrize(("package", "unsupported_version"), [("polars", "1.21"), ("scikit-learn", "1.5.2")])
def test_unsupported_versions_are_excluded(package, unsupported_version):
    specifiers = [requirement.specifier for requirement in expand_extra("all") if requirement.name == package]
    assert specifiers
    assert not any(unsupported_version in specifier for specifier in specifiers)
