"""The fast path that encodes the usual, valid tables of cases, with a fixed cost of nanoseconds for each column.

Each method returns None for any other table. `jtree.tabular` then applies the full rule and raises the errors.
"""

from functools import partial

import numpy as np

from jtree.errors import EvidenceError

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset

from jtree.native.column_decoding cimport ColumnOutput, decode_arrow_column, decode_arrow_table, decode_object
from jtree.native.evidence_encoder cimport MISSING, UNRESOLVED

cnp.import_array()

cdef enum:
    MAX_CELLS = 1 << 23  # a larger table is encoded in chunks
    MAX_ROWS = 1024  # of decoded columns; the general path takes longer to start, but less for each cell

MAX_COLUMN_LENGTH = <int>MAX_ROWS


@cython.final
cdef class Schema:
    """The variables that some column names resolve to."""

    def __init__(self, variables, names):
        self.indices = variables.get_indices(names)
        self.names = variables.get_names(self.indices)
        self.index_array = np.array(self.indices, np.int32)


cdef inline bint is_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple


cdef inline get_item(sequence, Py_ssize_t index):
    """Index with a bounds check, since another thread may shorten a list."""
    with cython.boundscheck(True):
        return sequence[index]


cdef inline bint has_exact_items(cnp.ndarray array) noexcept:
    """Test whether `tolist` preserves what the items match, which it does not for a float32."""
    cdef int type_number = cnp.PyArray_TYPE(array)
    return cnp.PyArray_ISINTEGER(array) or type_number in (
        cnp.NPY_OBJECT, cnp.NPY_UNICODE, cnp.NPY_BOOL, cnp.NPY_DOUBLE
    )


cdef cnp.ndarray allocate_codes(Py_ssize_t row_count, Py_ssize_t column_count, bint by_column):
    """Return an array of (rows, columns), or None if it would be empty or too large."""
    cdef cnp.npy_intp shape[2]
    if not 0 < row_count * column_count <= MAX_CELLS:
        return None
    shape[0], shape[1] = row_count, column_count
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT32, by_column)


cdef inline ColumnOutput describe_column(
    TableEncoder table_encoder, Schema schema, cnp.ndarray codes, Py_ssize_t column, bint has_codes
) noexcept:
    """Return the output for one column of the column-major `codes`. `schema` is None for all variables in order."""
    cdef int32_t variable = column if schema is None else (<int32_t *>cnp.PyArray_DATA(schema.index_array))[column]
    cdef int32_t card = (<int32_t *>cnp.PyArray_DATA(table_encoder.cards))[variable] if has_codes else 0
    return ColumnOutput(variable, card, <int32_t *>cnp.PyArray_DATA(codes) + column * codes.shape[0], codes.shape[0])


cdef bint decode_column(EvidenceEncoder encoder, column, const ColumnOutput *output) except -1:
    """Decode a list, a tuple, a NumPy array or an exporter of Arrow data."""
    cdef Py_ssize_t row
    if cnp.PyArray_CheckExact(column):
        if cnp.PyArray_NDIM(column) != 1 or len(column) != output.row_count or not has_exact_items(column):
            return False
        column = cnp.PyArray_ToList(column)
    elif not is_sequence(column):
        return decode_arrow_column(encoder, column, output)
    if len(column) != output.row_count:
        return False
    for row in range(output.row_count):
        value = get_item(column, row)
        output.codes[row] = MISSING if value is None else decode_object(encoder, output, value)
        if output.codes[row] == UNRESOLVED:
            return False
    return True


@cython.final
cdef class TableEncoder:
    def __init__(self, variables, EvidenceEncoder encoder):
        self.encoder, self.cards = encoder, variables.cards
        self.schemas = NameCache(partial(Schema, variables))

    cdef EvidenceBatch encode(self, data, columns, bint has_codes):
        """Encode a NumPy array, a list of dicts or a list of rows."""
        cdef Schema schema = None
        if columns is not None:
            schema = self.find_schema(columns)
            if schema is None:
                return None
        if cnp.PyArray_CheckExact(data):
            return self.encode_array(<cnp.ndarray>data, schema, has_codes)
        if not is_sequence(data) or not data:
            return None
        if type(get_item(data, 0)) is not dict:
            return self.encode_rows(data, schema, has_codes, True)
        if schema is not None:
            return self.encode_selected_keys(data, schema, has_codes)
        return None if has_codes else self.encode_records(data)

    cdef EvidenceBatch encode_export(self, export, bint has_codes):
        """Encode a `jtree.tabular.export.TableExport`."""
        names, row_count, rows, columns, _ = <tuple>export
        cdef Schema schema = self.find_schema(names)
        cdef EvidenceBatch batch = None
        if schema is None:
            return None
        if rows is not None:
            batch = self.encode_rows(rows, schema, has_codes, False)
        return self.encode_columns(columns(), schema, row_count, has_codes) if batch is None else batch

    cdef Schema find_schema(self, names):
        if not is_sequence(names) and type(names) is not str:  # an iterator must stay unread for the general path
            return None
        try:
            return <Schema>self.schemas.get(names)
        except EvidenceError:
            return None

    cdef EvidenceBatch encode_records(self, records):
        cdef Py_ssize_t row, variable_count = self.encoder.variable_count
        cdef cnp.ndarray codes = allocate_codes(len(records), variable_count, False)
        if codes is None:
            return None
        cdef int32_t *code_data = <int32_t *>cnp.PyArray_DATA(codes)
        memset(code_data, MISSING, codes.shape[0] * variable_count * sizeof(int32_t))
        self.encoder.enable_cache()
        for row in range(codes.shape[0]):
            record = get_item(records, row)
            if type(record) is not dict or not self.encoder.encode_record(record, code_data + row * variable_count):
                return None
        return self.create_batch(codes, None)

    cdef EvidenceBatch encode_selected_keys(self, records, Schema schema, bint has_codes):
        for record in records:
            if type(record) is not dict:
                return None
        columns = [[(<dict?>record).get(name) for record in records] for name in schema.names]
        return self.encode_columns(columns, schema, len(records), has_codes)

    cdef EvidenceBatch encode_array(self, cnp.ndarray array, Schema schema, bint has_codes):
        cdef Py_ssize_t column_count = self.encoder.variable_count if schema is None else len(schema.indices)
        if array.ndim != 2 or array.shape[1] != column_count or not 0 < array.shape[0] * column_count <= MAX_CELLS:
            return None
        if has_codes and cnp.PyArray_TYPE(array) == cnp.NPY_INT32 and cnp.PyArray_ISBEHAVED_RO(array):
            return self.create_batch(array, schema)
        if has_codes and cnp.PyArray_ISINTEGER(array):
            codes = array.astype(np.int32)
            # Narrowing must not wrap an invalid code into the valid range.
            is_exact = cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(array), cnp.NPY_INT32) or (codes == array).all()
            return self.create_batch(codes, schema) if is_exact else None
        if array.shape[0] > MAX_ROWS or not has_exact_items(array):
            return None
        return self.encode_rows(cnp.PyArray_ToList(array), schema, has_codes, True)

    cdef EvidenceBatch encode_rows(self, rows, Schema schema, bint has_codes, bint accepts_floats):
        """Encode a list of lists or of tuples."""
        cdef Py_ssize_t column_count = self.encoder.variable_count if schema is None else len(schema.indices)
        cdef Py_ssize_t row, column
        cdef cnp.ndarray codes = allocate_codes(len(rows), column_count, True) if len(rows) <= MAX_ROWS else None
        cdef ColumnOutput output
        if codes is None:
            return None
        for row in range(codes.shape[0]):
            cells = get_item(rows, row)
            if not is_sequence(cells) or len(cells) != column_count:
                return None
            for column in range(column_count):
                output = describe_column(self, schema, codes, column, has_codes)
                value = get_item(cells, column)
                if type(value) is float and not accepts_floats:
                    return None
                output.codes[row] = MISSING if value is None else decode_object(self.encoder, &output, value)
                if output.codes[row] == UNRESOLVED:
                    return None
        return self.create_batch(codes, schema)

    cdef EvidenceBatch encode_columns(self, columns, Schema schema, Py_ssize_t row_count, bint has_codes):
        """Encode a list of what `decode_column` takes, or one object that exports a stream of record batches."""
        cdef Py_ssize_t column, column_count = len(schema.indices)
        cdef cnp.ndarray codes = allocate_codes(row_count, column_count, True)
        if codes is None or columns is None:
            return None
        cdef ColumnOutput *outputs = <ColumnOutput *>PyMem_Malloc(column_count * sizeof(ColumnOutput))
        if not outputs:
            raise MemoryError
        try:
            for column in range(column_count):
                outputs[column] = describe_column(self, schema, codes, column, has_codes)
            if type(columns) is list:
                for column in range(column_count):
                    if not decode_column(self.encoder, get_item(columns, column), outputs + column):
                        return None
            elif not decode_arrow_table(self.encoder, columns, outputs, column_count):
                return None
        finally:
            PyMem_Free(outputs)
        return self.create_batch(codes, schema)

    cdef EvidenceBatch create_batch(self, cnp.ndarray codes, Schema schema):
        cdef EvidenceBatch batch = EvidenceBatch.__new__(EvidenceBatch)
        if schema is None:
            batch.bind_codes(self.cards, codes, None, NULL)
        else:
            batch.bind_codes(self.cards, codes, schema.indices, <int32_t *>cnp.PyArray_DATA(schema.index_array))
        return batch if batch.invalid_cell is None else None
