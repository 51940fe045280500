cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint64_t


cdef enum:
    MISSING = -1  # the code of a missing value
    UNRESOLVED = -2  # the code of a value that only the general path can decode or reject


cdef struct Observation:
    PyObject *name
    PyObject *label
    int32_t variable
    int32_t code


cdef struct EncodedRow:
    int32_t *codes  # by variable; -1 where it is not observed
    int32_t *likelihood_offsets  # by variable: into `weights`, or -1. Valid only if `soft_count` > 0
    int32_t *variables  # those with hard evidence from the front, and those with soft evidence from the back
    double *weights  # the likelihoods, end to end
    Py_ssize_t variable_count  # of the network
    Py_ssize_t hard_count, soft_count, weight_count


@cython.final
cdef class EvidenceEncoder:
    cdef object variables
    cdef dict variable_indices
    cdef tuple labels
    cdef list state_indices  # by variable: a dict from label to index, built on first use
    cdef dict number_codes  # by (variable, type, value), for booleans and numbers that are not labels themselves
    cdef Py_ssize_t variable_count, state_count  # of all variables
    cdef size_t row_bytes  # the buffer size that `encode` needs
    # Two-way set-associative and keyed by address, since callers mostly pass the same string objects again. A slot is
    # written once, so readers need no lock.
    cdef Observation *identity_cache
    cdef uint64_t cache_mask

    cdef int enable_cache(self) except -1
    cdef bint encode(self, evidence, likelihood, EncodedRow *row, void *buffer) except -1
    cdef bint encode_items(self, dict evidence, EncodedRow *row) except -1
    cdef bint encode_record(self, dict record, int32_t *codes) except -1
    cdef int32_t find_variable(self, name) except -2
    cdef int32_t find_text(self, int32_t variable, const char *text, Py_ssize_t size) except -3
    cdef int32_t find_code(self, int32_t variable, PyObject *value) except -3
    cdef int32_t find_label(self, int32_t variable, label) except -3
    cdef int32_t find_number(self, int32_t variable, number) except -3
    cdef int resolve_observation(self, Observation *observation) except -1
    cdef bint encode_set(self, dict evidence, int32_t variable, EncodedRow *row) except -1
    cdef bint encode_likelihood(self, name, likelihood, EncodedRow *row) except -1
    cdef double *reserve_weights(self, int32_t variable, EncodedRow *row) noexcept


cdef inline const int32_t *get_soft_variables(const EncodedRow *row) noexcept:
    return row.variables + row.variable_count - row.soft_count


cdef bint is_missing(value) except -1
