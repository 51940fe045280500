cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint64_t

from jtree.native.core cimport jt_evidence_batch, jt_hash_integer


@cython.final
cdef class EvidenceBatch:
    cdef jt_evidence_batch c
    cdef void *index_buffer  # owns the offset arrays of `c`
    cdef object likelihood_buffer  # owns its likelihoods
    cdef readonly object cards, codes, columns
    cdef dict likelihood_vectors  # None if there are none
    cdef public object row_weights  # for a task that sums rows; None means 1
    cdef readonly object invalid_cell  # (row, column) of the first code that is out of range, or None
    cdef uint8_t *pattern_data  # for each variable: UNOBSERVED, OBSERVED or GENERAL
    cdef readonly uint64_t pattern_hash
    cdef readonly Py_ssize_t row_count
    cdef readonly Py_ssize_t partial_column_count  # columns that are missing in some rows but not in all

    cdef int bind_codes(self, cnp.ndarray cards, cnp.ndarray codes, columns, const int32_t *variables) except -1
    cdef int bind_likelihoods(self, dict likelihoods) except -1
    cdef jt_evidence_batch get_row_range(self, Py_ssize_t start, Py_ssize_t stop)


cdef inline uint64_t hash_pattern_item(int32_t variable, int kind) noexcept:
    """The hash of an evidence pattern is the sum of these over the variables that are not UNOBSERVED."""
    return jt_hash_integer(4 * <uint64_t>variable + kind)
