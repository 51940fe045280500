from libc.stdint cimport int32_t

from jtree.native.evidence_encoder cimport EvidenceEncoder


cdef struct ColumnOutput:
    int32_t variable
    int32_t card  # of the variable if the cells are state indices, and 0 if they are labels
    int32_t *codes  # contiguous
    Py_ssize_t row_count


cdef int32_t decode_object(EvidenceEncoder encoder, const ColumnOutput *output, value) except -3
cdef bint decode_arrow_column(EvidenceEncoder encoder, column, const ColumnOutput *output) except -1
cdef bint decode_arrow_table(EvidenceEncoder encoder, table, const ColumnOutput *outputs, Py_ssize_t count) except -1
