cimport cython
from libc.stdint cimport int32_t


cdef class TargetsBase:
    cdef readonly object variables
    cdef readonly tuple indices, names, labels  # of each target
    cdef object factor_type
    cdef dict states  # of all variables, as a factor takes them
    cdef Py_ssize_t *state_offsets  # of each target in a row of marginals, and then the row's length
    cdef int32_t *variable_indices  # `indices`
    cdef dict column_cache  # None until `get_columns`
    cdef object thread_copies  # a `threading.local`, or None with the GIL
    cdef AssignmentTemplate template  # None until the first assignment is built

    cdef dict get_columns(self)
    cdef Py_ssize_t find_column(self, name) except -1
    cdef TargetsBase get_thread_copy(self)


@cython.final
@cython.no_gc
cdef class AssignmentTemplate:
    cdef dict assignment  # of all targets
    cdef int32_t *states


@cython.no_gc
cdef class RowResult:
    cdef readonly TargetsBase _targets
    cdef void *values  # probabilities or state indices
    cdef object array  # owns `values`; if it is None, this object does
    cdef double log_weight


@cython.no_gc
cdef class PosteriorBase(RowResult):
    pass


@cython.no_gc
cdef class ExplanationBase(RowResult):
    cdef dict stored_assignment  # set instead of `_targets` and `values`


@cython.no_gc
cdef class FactorBase:
    cdef readonly tuple _variables
    cdef readonly dict _states  # may hold other variables too
    cdef object array  # the values; None if they are in `source`
    cdef RowResult source
    cdef double *data  # into `source`
    cdef tuple axis_labels  # of each variable; set with `source`


cdef RowResult create_row_result(result_type, TargetsBase targets)
cdef int adopt_values(RowResult result, array, int type_number, Py_ssize_t count) except -1
cdef void omit_observed(RowResult explanation, const int32_t *codes) noexcept
cdef FactorBase create_joint_factor(RowResult joint)
