"""Conversion of models to and from other libraries. Each library is imported on first use."""

from jtree.interop.networkx import to_networkx
from jtree.interop.pgmpy import from_pgmpy, to_pgmpy
from jtree.interop.pyagrum import from_pyagrum, to_pyagrum

__all__ = ["from_pgmpy", "from_pyagrum", "to_networkx", "to_pgmpy", "to_pyagrum"]
