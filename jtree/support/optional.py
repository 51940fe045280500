"""Optional libraries, imported on first use."""

import sys
from importlib import import_module
from types import ModuleType

from jtree.errors import Error

_FRAME_PACKAGES = ("narwhals", "pyarrow", "pandas")
# The install command names these, because no package index has jtree itself. A test compares them to pyproject.toml.
PACKAGES_BY_EXTRA = {
    "frames": _FRAME_PACKAGES,
    "polars": (*_FRAME_PACKAGES, "polars"),
    "sklearn": (*_FRAME_PACKAGES, "scikit-learn"),
    "dask": (*_FRAME_PACKAGES, "dask[dataframe,distributed]"),
    "networkx": ("networkx",),
    "pgmpy": ("pgmpy",),
    "pyagrum": ("pyagrum",),
    "plot": ("pygraphviz",),
}


class MissingExtra(Error, ImportError):
    """An optional library is not installed."""


def import_optional(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise `MissingExtra` with the command that installs the packages of `extra`."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs {error.name}, which is not installed (extra: jtree-inference[{extra}]). {_format_hint(extra)}"
        ) from error


def _format_hint(extra: str) -> str:
    import shlex
    from importlib.util import find_spec

    if extra == "pgmpy" and sys.version_info >= (3, 15):
        return "pgmpy 1.1 does not support Python 3.15 or later. Install jtree with that extra under Python 3.14."
    # The pip on PATH belongs to another interpreter unless this one's virtual environment is activated.
    python = shlex.quote(sys.executable)
    bootstrap = "" if find_spec("pip") else f"{python} -m ensurepip && "
    return f"Run: {bootstrap}{python} -m pip install {shlex.join(PACKAGES_BY_EXTRA[extra])}"
