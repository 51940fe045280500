"""The other libraries that jtree is timed against.

This package also runs in the interpreter that PEER_PYTHON names. It must therefore be valid Python 3.12 and must not
import jtree. The same holds for the two modules that it imports, `harness.processes` and `harness.timing`.
"""
