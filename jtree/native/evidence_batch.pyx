"""Encoded rows of evidence, as the C core takes them."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t
from libc.string cimport memset

from jtree.native cimport core

cnp.import_array()

# A variable's entry in an evidence pattern: observed in no row, observed in every row, or anything else.
UNOBSERVED = <int>core.JT_UNOBSERVED
OBSERVED = <int>core.JT_OBSERVED
GENERAL = <int>core.JT_GENERAL

cdef const core.jt_isa_kernels *BEST_KERNELS = core.jt_get_isa_kernels(0)
cdef double NO_LIKELIHOODS[1]


@cython.final
cdef class EvidenceBatch:
    """Rows of int32 state indices, with -1 for a missing value, and likelihoods.

    `columns` has the variable of each column of `codes`, or is None for all variables in order. `likelihoods` maps a
    variable to one vector for all rows, or to an array of (rows, states).
    """

    def __init__(self, cnp.ndarray cards, cnp.ndarray codes, columns, dict likelihoods):
        variables = None if columns is None else np.array(columns, np.int32)
        self.bind_codes(cards, codes, columns, NULL if columns is None else <int32_t *>cnp.PyArray_DATA(variables))
        if likelihoods:
            self.bind_likelihoods(likelihoods)

    def __dealloc__(self):
        PyMem_Free(self.index_buffer)

    @property
    def pattern(self):
        """For each variable: UNOBSERVED, OBSERVED or GENERAL."""
        return (<char *>self.pattern_data)[:len(self.cards)]

    @property
    def likelihoods(self):
        return self.likelihood_vectors or {}

    cdef int bind_codes(self, cnp.ndarray cards, cnp.ndarray codes, columns, const int32_t *variables) except -1:
        """Validate `codes` and find their pattern. `variables` holds the values of `columns`, or is NULL for None."""
        cdef Py_ssize_t variable_count = cards.shape[0], column_count = codes.shape[1], column, variable
        self.cards, self.codes, self.columns = cards, codes, columns
        self.row_count = codes.shape[0]

        # One allocation holds six arrays, widest type first.
        cdef size_t byte_count = (8 + 4 + 1 + 1) * variable_count + (4 + 4) * column_count
        self.index_buffer = PyMem_Malloc(byte_count)
        if not self.index_buffer:
            raise MemoryError
        memset(self.index_buffer, 0, byte_count)
        cdef int64_t *code_offsets = <int64_t *>self.index_buffer
        cdef int32_t *likelihood_offsets = <int32_t *>(code_offsets + variable_count)
        cdef int32_t *min_codes = likelihood_offsets + variable_count
        cdef int32_t *max_codes = min_codes + column_count
        cdef uint8_t *has_code = <uint8_t *>(max_codes + column_count)
        cdef uint8_t *pattern = has_code + variable_count
        memset(likelihood_offsets, -1, variable_count * sizeof(int32_t))
        self.pattern_data = pattern
        self.c.likelihoods = NO_LIKELIHOODS  # the runtime adds a row offset, which NULL does not allow
        self.c.codes = <int32_t *>cnp.PyArray_DATA(codes)
        self.c.code_row_stride = codes.strides[0] // 4
        self.c.code_offsets, self.c.has_code, self.c.likelihood_offsets = code_offsets, has_code, likelihood_offsets

        cdef int64_t column_stride = codes.strides[1] // 4
        BEST_KERNELS.compute_column_ranges(
            self.c.codes, self.row_count, column_count, self.c.code_row_stride, column_stride, min_codes, max_codes
        )
        cdef const int32_t *card_data = <int32_t *>cnp.PyArray_DATA(cards)
        cdef bint has_invalid_code = False
        cdef uint64_t pattern_hash = 0
        cdef Py_ssize_t partial_column_count = 0
        cdef int kind
        for column in range(column_count):
            variable = variables[column] if variables else column
            code_offsets[variable] = column * column_stride
            has_code[variable] = True
            has_invalid_code |= (min_codes[column] < -1) | (max_codes[column] >= card_data[variable])
            if max_codes[column] >= 0:
                kind = core.JT_OBSERVED if min_codes[column] >= 0 else core.JT_GENERAL
                pattern[variable] = kind
                pattern_hash += hash_pattern_item(variable, kind)
                partial_column_count += kind == core.JT_GENERAL
        self.pattern_hash, self.partial_column_count = pattern_hash, partial_column_count
        if has_invalid_code:
            is_invalid = (codes < -1) | (codes >= (cards if columns is None else cards[list(columns)]))
            self.invalid_cell = divmod(int(np.argmax(is_invalid)), column_count)
        return 0

    cdef int bind_likelihoods(self, dict likelihoods) except -1:
        cdef const int32_t *card_data = <int32_t *>cnp.PyArray_DATA(self.cards)
        cdef int32_t *offsets = <int32_t *>self.c.likelihood_offsets
        cdef Py_ssize_t variable, weight_count = 0
        self.likelihood_vectors = likelihoods
        for variable in likelihoods:
            offsets[variable] = weight_count
            weight_count += card_data[variable]
            if self.pattern_data[variable] != core.JT_UNOBSERVED:
                self.pattern_hash -= hash_pattern_item(variable, self.pattern_data[variable])
            self.pattern_data[variable] = core.JT_GENERAL
            self.pattern_hash += hash_pattern_item(variable, core.JT_GENERAL)
        cdef bint varies_by_row = any([weights.ndim == 2 for weights in likelihoods.values()])
        self.likelihood_buffer = np.empty((self.row_count if varies_by_row else 1, weight_count))
        for variable, weights in likelihoods.items():
            self.likelihood_buffer[:, offsets[variable]:offsets[variable] + card_data[variable]] = weights
        self.c.likelihoods = <double *>cnp.PyArray_DATA(self.likelihood_buffer)
        self.c.likelihood_row_stride = weight_count if varies_by_row else 0
        return 0

    def select_rows(self, rows):
        """Return a batch of the rows with these indices."""
        batch = EvidenceBatch(self.cards, self.codes[rows], self.columns, self._select_likelihoods(rows))
        batch.row_weights = None if self.row_weights is None else self.row_weights[rows]
        return batch

    def expand_row(self, Py_ssize_t row):
        """Return a batch of one row, with a column for every variable and without its row weight."""
        codes = np.full((1, len(self.cards)), -1, np.int32)
        codes[0, slice(None) if self.columns is None else list(self.columns)] = self.codes[row]
        return EvidenceBatch(self.cards, codes, None, self._select_likelihoods(row))

    def _select_likelihoods(self, rows):
        return {
            variable: weights[rows] if weights.ndim == 2 else weights for variable, weights in self.likelihoods.items()
        }

    cdef jt_evidence_batch get_row_range(self, Py_ssize_t start, Py_ssize_t stop):
        cdef jt_evidence_batch rows = self.c
        rows.row_count = stop - start
        rows.codes += start * rows.code_row_stride
        rows.likelihoods += start * rows.likelihood_row_stride
        if self.row_weights is not None:
            rows.row_weights = <double *>cnp.PyArray_DATA(self.row_weights) + start
        return rows
