"""Decodes the cells of short columns: Python objects, and Arrow arrays through the C data and stream interfaces.

Each function returns False or UNRESOLVED for a type or a value that only `jtree.tabular` can decode or reject.
"""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int16_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset, strchr, strcmp

from jtree.native.evidence_encoder cimport MISSING, UNRESOLVED, is_missing

cdef enum:
    STRING_VIEW_SIZE = 16  # bytes: size, prefix, buffer index and offset, 4 bytes each
    MAX_INLINE_VIEW_SIZE = 12  # a string of up to this many bytes is stored in its view, after the size
    DICTIONARY_CACHE_SIZE = 64

cdef const char *INTEGER_FORMATS = b"cCsSiIlL"


# The ABI of https://arrow.apache.org/docs/format/CDataInterface.html and CStreamInterface.html.
cdef struct ArrowSchema:
    const char *format
    const char *name
    const char *metadata
    int64_t flags, n_children
    ArrowSchema **children
    ArrowSchema *dictionary
    void (*release)(ArrowSchema *) noexcept
    void *private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const char **buffers
    ArrowArray **children
    ArrowArray *dictionary
    void (*release)(ArrowArray *) noexcept
    void *private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept
    int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept
    const char *(*get_last_error)(ArrowArrayStream *) noexcept
    void (*release)(ArrowArrayStream *) noexcept
    void *private_data


cdef union Number:
    int8_t int8
    uint8_t uint8
    int16_t int16
    uint16_t uint16
    int32_t int32
    uint32_t uint32
    int64_t int64
    double float64


cdef inline Number load_number(const char *items, int64_t index, size_t item_size) noexcept:
    """Load an item, which may be unaligned."""
    cdef Number number
    memcpy(&number, items + index * item_size, item_size)
    return number


cdef inline int64_t load_integer(const char *items, int64_t index, char format) noexcept:
    if format == b"c":
        return load_number(items, index, 1).int8
    if format == b"C":
        return load_number(items, index, 1).uint8
    if format == b"s":
        return load_number(items, index, 2).int16
    if format == b"S":
        return load_number(items, index, 2).uint16
    if format == b"i":
        return load_number(items, index, 4).int32
    if format == b"I":
        return load_number(items, index, 4).uint32
    return load_number(items, index, 8).int64


cdef inline bint load_bit(const char *bitmap, int64_t index) noexcept:
    return bitmap[index >> 3] >> (index & 7) & 1


cdef int32_t decode_object(EvidenceEncoder encoder, const ColumnOutput *output, value) except -3:
    """Return the code of one cell, or UNRESOLVED."""
    if not output.card:
        return encoder.find_code(output.variable, <PyObject *>value)
    if is_missing(value):
        return MISSING
    if type(value) in (int, float) and MISSING <= value < output.card and not value % 1:
        return int(value)
    return UNRESOLVED


cdef bint is_extension(const ArrowSchema *schema) noexcept:
    """Test for the metadata key of an extension type, whose values may differ from those that it stores."""
    cdef const char *key = b"ARROW:extension:name"
    cdef const char *item = schema.metadata
    cdef int32_t size
    if not item:
        return False
    cdef int32_t index, item_count = 2 * load_number(item, 0, 4).int32  # keys and values alternate
    item += 4
    for index in range(item_count):
        size = load_number(item, 0, 4).int32
        if index % 2 == 0 and size == 20 and not memcmp(item + 4, key, size):
            return True
        item += 4 + size
    return False


cdef bint is_supported(const ArrowSchema *schema) noexcept:
    """Accept strings, integers, doubles, booleans, nulls, and dictionaries of these."""
    if is_extension(schema) or (schema.dictionary and not is_supported(schema.dictionary)):
        return False
    if schema.format[1]:
        return not strcmp(schema.format, b"vu")
    return strchr(b"uUgbn", schema.format[0]) or strchr(INTEGER_FORMATS, schema.format[0])


cdef inline bint is_null(const ArrowSchema *schema, const ArrowArray *array, int64_t row) noexcept:
    if schema.format[0] == b"n":
        return True
    return array.null_count and array.buffers[0] and not load_bit(array.buffers[0], array.offset + row)


cdef int32_t decode_cell(
    EvidenceEncoder encoder, const ArrowSchema *schema, const ArrowArray *array, int64_t row, const ColumnOutput *output
) except -3:
    """Return the code of a cell that is not null, in an array without a dictionary."""
    cdef char format = schema.format[0]
    cdef const char *items = array.buffers[1]
    cdef const char *text
    cdef int64_t start, size, integer, index = array.offset + row
    if format == b"v":
        items += index * STRING_VIEW_SIZE
        size, text = load_number(items, 0, 4).int32, items + 4
        if size > MAX_INLINE_VIEW_SIZE:
            text = array.buffers[2 + load_number(items, 2, 4).int32] + load_number(items, 3, 4).int32
    elif format == b"u" or format == b"U":
        format = b"i" if format == b"u" else b"l"
        start = load_integer(items, index, format)
        size = load_integer(items, index + 1, format) - start
        text = b""
        if size:
            text = array.buffers[2] + start
    elif format == b"b":
        return decode_object(encoder, output, load_bit(items, index))
    elif format == b"g":
        return decode_object(encoder, output, load_number(items, index, 8).float64)
    else:
        integer = load_integer(items, index, format)
        if format == b"L":
            return decode_object(encoder, output, <uint64_t>integer)
        return decode_object(encoder, output, integer)
    return UNRESOLVED if output.card else encoder.find_text(output.variable, text, size)


cdef bint decode_array(
    EvidenceEncoder encoder, const ArrowSchema *schema, const ArrowArray *array, const ColumnOutput *output,
    int32_t *codes,
) except -1:
    """Write the codes of all rows of `array`."""
    cdef int32_t dictionary_codes[DICTIONARY_CACHE_SIZE]
    cdef int64_t row, index
    cdef int32_t code
    if schema.dictionary:
        memset(dictionary_codes, MISSING, sizeof(dictionary_codes))
    for row in range(array.length):
        code = MISSING
        if is_null(schema, array, row):
            pass
        elif not schema.dictionary:
            code = decode_cell(encoder, schema, array, row, output)
        else:
            index = load_integer(array.buffers[1], array.offset + row, schema.format[0])
            if index < 0 or index >= array.dictionary.length:
                return False
            if index < DICTIONARY_CACHE_SIZE:
                code = dictionary_codes[index]
            if code == MISSING and not is_null(schema.dictionary, array.dictionary, index):
                if schema.dictionary.dictionary:
                    return False
                code = decode_cell(encoder, schema.dictionary, array.dictionary, index, output)
                if index < DICTIONARY_CACHE_SIZE:
                    dictionary_codes[index] = code
        if code == UNRESOLVED:
            return False
        codes[row] = code
    return True


cdef bint decode_chunk(
    EvidenceEncoder encoder, ArrowSchema *schema, ArrowArray *array, const ColumnOutput *outputs,
    Py_ssize_t column_count, Py_ssize_t first_row,
) except -1:
    """Decode a record batch with `column_count` columns, or for 0 a plain array."""
    cdef ArrowSchema **schemas = schema.children if column_count else &schema
    cdef ArrowArray **arrays = array.children if column_count else &array
    cdef Py_ssize_t column
    if first_row + array.length > outputs.row_count:
        return False
    if column_count and (schema.n_children != column_count or array.offset or array.null_count > 0):
        return False
    for column in range(max(column_count, 1)):
        if not is_supported(schemas[column]) or arrays[column].length != array.length:
            return False
        if not decode_array(
            encoder, schemas[column], arrays[column], outputs + column, outputs[column].codes + first_row
        ):
            return False
    return True


cdef bint decode_arrow_table(EvidenceEncoder encoder, table, const ColumnOutput *outputs, Py_ssize_t count) except -1:
    """Decode a stream of record batches with `count` columns, or for 0 of the chunks of one column."""
    capsule = table.__arrow_c_stream__()  # releases the stream
    cdef ArrowArrayStream *stream = <ArrowArrayStream *>PyCapsule_GetPointer(capsule, b"arrow_array_stream")
    cdef ArrowSchema schema
    cdef ArrowArray array
    cdef Py_ssize_t row_count = 0
    if stream.get_schema(stream, &schema):
        return False
    try:
        while not stream.get_next(stream, &array):
            if not array.release:  # the end of the stream
                return row_count == outputs.row_count
            try:
                if not decode_chunk(encoder, &schema, &array, outputs, count, row_count):
                    return False
                row_count += array.length
            finally:
                array.release(&array)
        return False
    finally:
        schema.release(&schema)


cdef bint decode_arrow_column(EvidenceEncoder encoder, column, const ColumnOutput *output) except -1:
    """Decode an object that exports a stream or an array."""
    if hasattr(type(column), "__arrow_c_stream__"):
        return decode_arrow_table(encoder, column, output, 0)
    schema_capsule, array_capsule = column.__arrow_c_array__()
    cdef ArrowSchema *schema = <ArrowSchema *>PyCapsule_GetPointer(schema_capsule, b"arrow_schema")
    cdef ArrowArray *array = <ArrowArray *>PyCapsule_GetPointer(array_capsule, b"arrow_array")
    return array.length == output.row_count and decode_chunk(encoder, schema, array, output, 0, 0)
