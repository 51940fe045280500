cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t

from jtree.native.core cimport jt_task


cdef enum PinnedQuery:
    ALL_MARGINALS
    NO_MARGINALS
    FULL_ASSIGNMENT
    PINNED_QUERY_COUNT


cdef class QuerySpec:
    cdef jt_task task
    cdef bint outputs_states  # as in `properties`
    cdef object target_array  # `targets.indices` as int32
    cdef readonly object targets
    cdef readonly object properties  # the task's row in the table of task properties
    cdef readonly tuple signature  # (task, target indices): equal for equal queries
    cdef readonly uint64_t key  # a hash of `signature`
    cdef readonly Py_ssize_t column_count  # of one row of results


@cython.final
cdef class NameCache:
    cdef object build_value  # from a tuple or a frozenset of names
    cdef dict values
    cdef tuple recent_names
    cdef object recent_value

    cdef get(self, names)


@cython.final
cdef class QueryCache:
    cdef object layout, targets_type
    cdef dict queries  # by (task, target indices)
    cdef NameCache marginals, joints, assignments  # by the targets' names
    cdef tuple all_indices
    # The most frequent queries. Each is set once, so a reader needs no lock and no reference of its own.
    cdef PyObject *pinned_queries[PINNED_QUERY_COUNT]

    cpdef QuerySpec get(self, task, tuple indices=*)
    cpdef QuerySpec get_for_all(self, task)
    cpdef QuerySpec get_marginals(self, names)
    cdef PyObject *get_pinned(self, PinnedQuery kind) except NULL
