"""The reference page lists every public name, and each one's docstring is complete."""

import annotationlib
import doctest
import inspect
import pkgutil
import re
import shutil
from importlib import import_module

import pytest

import jtree
from tests.helpers.shared_data import REPOSITORY_ROOT

PACKAGES_WITH_EXPORTS = ("jtree", "jtree.learning", "jtree.diagnosis", "jtree.textbook", "jtree.interop")


def parse_reference():
    """Return the listed members of each listed name."""
    entries = {}
    for package, section in re.findall(
        r"(?ms)^## `(.*?)`$(.*?)(?=^## |\Z)", (REPOSITORY_ROOT / "docs/reference.md").read_text()
    ):
        for names, members in re.findall(r"(?m)^\| (`.*?) \|.*\|(.*)\|$", section):
            for name in re.findall(r"`(.*?)`", names):
                entries[f"{package}.{name}"] = set(re.findall(r"`(.*?)`", members))
    return entries


def get_own_members(cls):
    """Return the public attributes that jtree defines on a class."""
    own_classes = [base for base in cls.__mro__ if base.__module__.startswith("jtree")]
    names = {
        name
        for base in own_classes
        for name in [*vars(base), *annotationlib.get_annotations(base, format=annotationlib.Format.STRING)]
    }
    if hasattr(cls, "get_params"):  # scikit-learn generates methods, and its parameters are documented as arguments
        names = {name for name in names if inspect.isfunction(getattr(cls, name, None)) and not name.startswith("set_")}
    return {name for name in names if not name.startswith("_")}


def iter_documented_objects():
    for name, members in REFERENCE.items():
        value = pkgutil.resolve_name(name)
        yield pytest.param(value, id=name)
        for member in sorted(members):
            if inspect.isroutine(method := getattr(value, member, None)) and not hasattr(method, "attrname"):
                yield pytest.param(method, id=f"{name}.{member}")


REFERENCE = parse_reference()


@pytest.mark.parametrize("package", PACKAGES_WITH_EXPORTS)
def test_every_export_is_listed(package):
    assert {f"{package}.{name}" for name in import_module(package).__all__} <= REFERENCE.keys()


def test_every_name_that_the_manual_imports_is_listed():
    manual = "".join(
        page.read_text() for page in [*REPOSITORY_ROOT.glob("docs/*.md"), *REPOSITORY_ROOT.glob("examples/*.py")]
    )
    for module, names in re.findall(r"from (jtree[\w.]*) import (.*)", manual):
        for name in names.split(", "):
            assert any(f"{listed}.".startswith(f"{module}.{name}.") for listed in REFERENCE), name


@pytest.mark.parametrize("name", [name for name in REFERENCE if inspect.isclass(pkgutil.resolve_name(name))])
def test_every_member_is_listed_and_documented(name):
    cls = pkgutil.resolve_name(name)
    assert REFERENCE[name] == get_own_members(cls)
    for member in REFERENCE[name]:
        has_own_docstring = (
            callable(value := getattr(cls, member, None)) or hasattr(value, "fget") or hasattr(value, "func")
        )
        assert value.__doc__ if has_own_docstring else f"    {member}: " in cls.__doc__, member


@pytest.mark.parametrize("value", list(iter_documented_objects()))
def test_a_docstring_lists_the_parameters_and_the_result(value):
    docstring = inspect.getdoc(value)
    assert docstring
    if (
        inspect.isclass(value)
        and ("Attributes:" in docstring or issubclass(value, Exception))
        and "Args:" not in docstring
    ):
        return  # users receive it, and do not construct it
    signature = inspect.signature(value, annotation_format=annotationlib.Format.STRING)
    arguments = re.search(r"(?ms)^Args:$(.*?)(?=^\S|\Z)", docstring)
    listed = re.findall(r"\w+", " ".join(re.findall(r"(?m)^    (\S.*?):", arguments[1]))) if arguments else []
    assert set(signature.parameters) - {"self"} == set(listed)
    assert inspect.isclass(value) or signature.return_annotation == "None" or "Returns:" in docstring


@pytest.mark.parametrize("value", [item for item in iter_documented_objects() if ">>>" in item.values[0].__doc__])
def test_a_docstring_example_runs(value, tmp_path, monkeypatch):
    if "pgmpy" in value.__doc__:
        pytest.importorskip("pgmpy", reason="pgmpy has no release for this Python")
    shutil.copytree(REPOSITORY_ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(value.__doc__, {"jtree": jtree}, value.__name__, None, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed
