cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t

from jtree.native.evidence_batch cimport EvidenceBatch
from jtree.native.evidence_encoder cimport EvidenceEncoder
from jtree.native.queries cimport NameCache


@cython.final
cdef class Schema:
    cdef tuple names, indices  # of the variable of each column
    cdef cnp.ndarray index_array  # `indices` as int32


@cython.final
cdef class TableEncoder:
    cdef EvidenceEncoder encoder
    cdef cnp.ndarray cards
    cdef NameCache schemas

    cdef EvidenceBatch encode(self, data, columns, bint has_codes)
    cdef EvidenceBatch encode_export(self, export, bint has_codes)
    cdef Schema find_schema(self, names)
    cdef EvidenceBatch encode_records(self, records)
    cdef EvidenceBatch encode_selected_keys(self, records, Schema schema, bint has_codes)
    cdef EvidenceBatch encode_array(self, cnp.ndarray array, Schema schema, bint has_codes)
    cdef EvidenceBatch encode_rows(self, rows, Schema schema, bint has_codes, bint accepts_floats)
    cdef EvidenceBatch encode_columns(self, columns, Schema schema, Py_ssize_t row_count, bint has_codes)
    cdef EvidenceBatch create_batch(self, cnp.ndarray codes, Schema schema)
