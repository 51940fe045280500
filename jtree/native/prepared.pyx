"""The calls of a prepared query, without a Python frame."""

from cpython.object cimport PyObject

from jtree.native.dispatch cimport Dispatcher
from jtree.native.queries cimport QuerySpec

cdef extern from "Python.h":
    int PyUnstable_Object_EnableDeferredRefcount(object value)


cdef class PreparedBase:
    """Runs one query on a tree whose plans are fixed."""

    cdef readonly Dispatcher _tree
    cdef QuerySpec spec

    def __init__(self, Dispatcher tree not None, QuerySpec spec not None):
        self._tree, self.spec = tree, spec

    @classmethod
    def __class_getitem__(cls, _types):
        return cls

    def query(self, evidence=None, *, likelihood=None):
        """Compute the posterior of each target, without planning.

        Args:
            evidence, likelihood: As in `JunctionTree.query`, for the variables in `observed`. Any may be left out.

        Returns:
            A `Posterior`.

        Raises:
            EvidenceError: A variable is not in `observed`, a label is unknown, or a likelihood is invalid.
            ImpossibleEvidence: The evidence has probability zero.
            TooLarge: A variable in `observed` has no label, and the plan for such rows exceeds the limits.
        """
        cdef PyObject *spec = <PyObject *>self.spec  # borrowed, so that threads share no reference count
        return self._tree.run_query(<QuerySpec>spec, evidence, likelihood)

    def query_batch(self, data, *, columns=None, codes=False, likelihood=None, on_impossible="raise",
                    on_unknown="raise", on_suspect_missing="raise", missing=(), encoding=None, separator=None,
                    names=None):
        """Compute the posteriors of each row of a table, without planning.

        Args:
            data, columns, codes, likelihood, on_impossible, on_unknown: As in `JunctionTree.query_batch`.
            on_suspect_missing, missing, encoding, separator, names: As in `JunctionTree.query_batch`.

        Returns:
            `Posteriors`, or for a Dask frame a lazy frame.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge: As in `query`, for any row.
        """
        return self._tree.run_batch(
            self.spec, data, columns, codes, likelihood, on_impossible, on_unknown, on_suspect_missing, missing,
            encoding, separator, names,
        )


# Without the GIL, each call would otherwise write to the reference count of the method, which all threads share.
PyUnstable_Object_EnableDeferredRefcount(PreparedBase.__dict__["query"])
