"""Converts a column to state indices, and calls Python only for a value that is not in the cache."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset

cnp.import_array()

cdef extern from *:
    int count_trailing_zeros "__builtin_ctzll"(uint64_t bits) nogil

cdef enum:
    MISSING = -1
    NO_CODE = -2  # an empty cache entry, and the return value that signals an exception
    MAX_INLINE_KEY_SIZE = 16  # a key of up to this many bytes is stored in its slot
    SMALL_INTEGER_COUNT = 256  # integers from -1 on, such as the codes of a categorical, bypass the hash table
    IDENTITY_CACHE_BITS = 8
    IDENTITY_CACHE_SIZE = 1 << IDENTITY_CACHE_BITS
    MIN_CAPACITY_BITS = 7
    LOAD_FACTOR_BITS = 3  # at most 1 slot in 8 is in use, so that most lookups end at the first probe
    ROWS_PER_WORD = 56  # validity bits that fit in one word at any bit offset
    STRING_VIEW_SIZE = 16  # bytes of an Arrow string view: size, prefix, buffer index and offset, 4 bytes each
    MAX_INLINE_VIEW_SIZE = 12  # a string of up to this many bytes is stored in its view, after the size

cdef uint64_t HASH_MULTIPLIER = 0x9E3779B97F4A7C15ULL
# The bytes from KEY_MASKS[MAX_INLINE_KEY_SIZE - n] on are a mask for the first n bytes of a key.
cdef uint8_t KEY_MASKS[2 * MAX_INLINE_KEY_SIZE]
memset(KEY_MASKS, 0xFF, MAX_INLINE_KEY_SIZE)


cdef struct Slot:
    uint64_t head, tail  # an inline key padded with zeros, or the hash and the last word of a longer key
    const char* long_key
    int64_t size_tag  # the key's size plus one, so that 0 marks a free slot
    int32_t code


cdef struct ValidRowIterator:
    # The rows of an Arrow array that are not null. A branch on each row's validity would often be mispredicted.
    const uint8_t* bitmap  # NULL if the array has no nulls
    int64_t offset, row_count
    int64_t first_row  # of the lowest bit of `pending_bits`
    uint64_t pending_bits


cdef inline uint64_t load_word(const void* source) noexcept:
    cdef uint64_t word
    memcpy(&word, source, 8)
    return word


cdef inline int64_t load_integer(const char* source, Py_ssize_t size) noexcept:
    """Load a signed integer of 1, 2, 4 or 8 bytes, which may be unaligned."""
    cdef int16_t value16
    cdef int32_t value32
    if size == 1:
        return (<const int8_t*>source)[0]
    if size == 2:
        memcpy(&value16, source, 2)
        return value16
    if size == 4:
        memcpy(&value32, source, 4)
        return value32
    return <int64_t>load_word(source)


cdef inline uint64_t load_bits(const uint8_t* bitmap, int64_t bit_offset, int64_t bit_count) noexcept:
    """Return at least `bit_count` bits from `bit_offset` on, without reading past the last byte that holds one."""
    cdef const uint8_t* source = bitmap + (bit_offset >> 3)
    cdef int64_t index, shift = bit_offset & 7
    cdef uint64_t bits = 0
    for index in range((shift + bit_count + 7) >> 3):
        bits |= <uint64_t>source[index] << 8 * index
    return bits >> shift


cdef inline Py_ssize_t pop_valid_row(ValidRowIterator* rows) noexcept:
    """Return the next row that is not null, or -1 after the last."""
    cdef int64_t bit_count, bit_index
    while not rows.pending_bits:
        rows.first_row += ROWS_PER_WORD
        if rows.first_row >= rows.row_count:
            return -1
        bit_count = min(rows.row_count - rows.first_row, ROWS_PER_WORD)
        rows.pending_bits = (<uint64_t>1 << bit_count) - 1
        if rows.bitmap:
            rows.pending_bits &= load_bits(rows.bitmap, rows.offset + rows.first_row, bit_count)
    bit_index = count_trailing_zeros(rows.pending_bits)
    rows.pending_bits &= rows.pending_bits - 1
    return rows.first_row + bit_index


cdef const char* get_address(buffer) except? NULL:
    return NULL if buffer is None else <char*><uintptr_t>buffer.address


cdef ValidRowIterator start_valid_rows(array, list buffers, int32_t[::1] out) except *:
    """Return an iterator over the valid rows, and prefill `out` with MISSING if there may be others."""
    if buffers[0] is not None:
        memset(&out[0], 0xFF, out.shape[0] * sizeof(int32_t))
    return ValidRowIterator(<const uint8_t*>get_address(buffers[0]), array.offset, out.shape[0], -ROWS_PER_WORD, 0)


cdef inline bint matches_slot(const Slot* slot, uint64_t head, uint64_t tail, int64_t size) noexcept:
    """Compare all three fields with one branch."""
    return not ((slot.head ^ head) | (slot.tail ^ tail) | <uint64_t>(slot.size_tag ^ (size + 1)))


@cython.final
cdef class CodeCache:
    """Maps the bytes of each value in a column to its code, in a hash table with linear probing.

    Each `decode_*` method writes one code for each entry of `out`, and calls `decode_row(row)` on a cache miss. A full
    table is cleared, and grows up to a capacity that depends on `state_count`.
    """

    cdef Slot* slots
    cdef int capacity_bits, max_capacity_bits
    cdef Py_ssize_t entry_count
    cdef int32_t small_integer_codes[SMALL_INTEGER_COUNT]  # indexed by the integer plus one
    cdef list long_keys  # owns the bytes that `Slot.long_key` points to
    cdef dict object_codes

    def __cinit__(self, state_count):
        self.max_capacity_bits = max(16, (16 * state_count).bit_length())
        self.object_codes = {}
        self.reset_table(MIN_CAPACITY_BITS)
        for index in range(SMALL_INTEGER_COUNT):
            self.small_integer_codes[index] = NO_CODE

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def decode_numpy(self, cnp.ndarray values, int32_t[::1] out, decode_row):
        """Decode a one-dimensional array whose items contain no pointers."""
        self.decode_items(values.data, cnp.PyArray_ITEMSIZE(values), values.strides[0], NULL, out, decode_row)

    def decode_arrow_numbers(self, array, Py_ssize_t item_size, int32_t[::1] out, decode_row):
        """Decode an Arrow array whose items have `item_size` bytes."""
        cdef list buffers = array.buffers()
        cdef ValidRowIterator rows = start_valid_rows(array, buffers, out)
        cdef const char* items = get_address(buffers[1]) + rows.offset * item_size
        self.decode_items(items, item_size, item_size, &rows if rows.bitmap else NULL, out, decode_row)

    def decode_arrow_strings(self, array, bint is_large, int32_t[::1] out, decode_row):
        """Decode an Arrow array of contiguous strings, whose offsets have 64 bits if `is_large` and otherwise 32."""
        cdef list buffers = array.buffers()
        cdef ValidRowIterator rows = start_valid_rows(array, buffers, out)
        cdef Py_ssize_t row, offset_size = 8 if is_large else 4
        cdef const char* offsets = get_address(buffers[1]) + rows.offset * offset_size
        cdef const char* text = get_address(buffers[2])
        cdef int64_t start, size, text_size = load_integer(offsets + rows.row_count * offset_size, offset_size)
        while (row := pop_valid_row(&rows)) >= 0:
            start = load_integer(offsets + row * offset_size, offset_size)
            size = load_integer(offsets + (row + 1) * offset_size, offset_size) - start
            out[row] = self.find_bytes(text + start, size, text_size - start, row, decode_row)

    def decode_arrow_views(self, array, int32_t[::1] out, decode_row):
        """Decode an Arrow array of string views, which is the layout of text in Polars."""
        cdef list buffers = array.buffers()
        cdef ValidRowIterator rows = start_valid_rows(array, buffers, out)
        cdef const char* views = get_address(buffers[1]) + rows.offset * STRING_VIEW_SIZE
        cdef uintptr_t[::1] text_buffers = cnp.PyArray_EMPTY(1, [len(buffers)], cnp.NPY_UINTP, 0)
        cdef const char* view
        cdef const char* text
        cdef Py_ssize_t index, row, size, readable_size
        for index in range(2, len(buffers)):
            text_buffers[index - 2] = <uintptr_t>get_address(buffers[index])
        while (row := pop_valid_row(&rows)) >= 0:
            view = views + row * STRING_VIEW_SIZE
            size = load_integer(view, 4)
            if size <= MAX_INLINE_VIEW_SIZE:
                text = view + 4
                readable_size = (rows.row_count - row) * STRING_VIEW_SIZE - 4
            else:
                text = <const char*>text_buffers[load_integer(view + 8, 4)] + load_integer(view + 12, 4)
                readable_size = size
            out[row] = self.find_bytes(text, size, readable_size, row, decode_row)

    def decode_objects(self, values, int32_t[::1] out, decode_row):
        """Decode a list or an array of objects. Most cells repeat a few objects, so a cache by identity comes first."""
        cdef PyObject* cached_objects[IDENTITY_CACHE_SIZE]
        cdef int32_t cached_codes[IDENTITY_CACHE_SIZE]
        cdef PyObject* value
        cdef const char* items
        cdef Py_ssize_t row, index, stride = sizeof(PyObject*)
        if cnp.PyArray_Check(values):
            items = (<cnp.ndarray>values).data
            stride = (<cnp.ndarray>values).strides[0]
        else:
            items = <const char*>PySequence_Fast_ITEMS(<list?>values)
        for index in range(IDENTITY_CACHE_SIZE):
            cached_objects[index] = NULL
            cached_codes[index] = MISSING
        for row in range(out.shape[0]):
            memcpy(&value, items + row * stride, sizeof(PyObject*))
            index = (<uintptr_t>value * HASH_MULTIPLIER) >> (64 - IDENTITY_CACHE_BITS)
            if cached_objects[index] != value:
                cached_codes[index] = self.find_object(<object>value, row, decode_row) if value else MISSING
                cached_objects[index] = value
            out[row] = cached_codes[index]

    cdef int32_t find_object(self, value, Py_ssize_t row, decode_row) except NO_CODE:
        if isinstance(value, (float, cnp.floating)) and value != value:
            return MISSING
        # True, 1 and 1.0 are equal, but match different labels.
        key = value if type(value) is str else (type(value), value)
        try:
            code = self.object_codes.get(key)
        except TypeError:  # unhashable
            return decode_row(row)
        if code is None:
            if len(self.object_codes) >> (self.max_capacity_bits - LOAD_FACTOR_BITS):
                self.object_codes.clear()
            code = self.object_codes[key] = decode_row(row)
        return code

    cdef int decode_items(
        self,
        const char* items,
        Py_ssize_t item_size,
        Py_ssize_t stride,
        ValidRowIterator* valid_rows,
        int32_t[::1] out,
        decode_row,
    ) except -1:
        """Decode fixed-size items: those in `valid_rows`, or all of them if it is NULL."""
        cdef Py_ssize_t row
        cdef ValidRowIterator rows
        if valid_rows:
            rows = valid_rows[0]
            while (row := pop_valid_row(&rows)) >= 0:
                out[row] = self.find_item(items + row * stride, item_size, row, decode_row)
        elif item_size == 1:  # categoricals have codes of 1 or 4 bytes, and a constant size specializes the loop
            for row in range(out.shape[0]):
                out[row] = self.find_item(items + row * stride, 1, row, decode_row)
        elif item_size == 4:
            for row in range(out.shape[0]):
                out[row] = self.find_item(items + row * stride, 4, row, decode_row)
        else:
            for row in range(out.shape[0]):
                out[row] = self.find_item(items + row * stride, item_size, row, decode_row)
        return 0

    cdef inline int32_t find_item(self, const char* item, Py_ssize_t size, Py_ssize_t row, decode_row) except NO_CODE:
        if size not in (1, 2, 4, 8):
            return self.find_bytes(item, size, size, row, decode_row)
        cdef int64_t number = load_integer(item, size)
        cdef uint64_t index = <uint64_t>number + 1
        if index < SMALL_INTEGER_COUNT and self.small_integer_codes[index] != NO_CODE:
            return self.small_integer_codes[index]
        return self.find_integer(number, row, decode_row)

    cdef int32_t find_integer(self, uint64_t number, Py_ssize_t row, decode_row) except NO_CODE:
        cdef uint64_t padded_key[2]
        padded_key[0] = number
        padded_key[1] = 0
        cdef int32_t code = self.find_bytes(<const char*>padded_key, 8, MAX_INLINE_KEY_SIZE, row, decode_row)
        if number + 1 < SMALL_INTEGER_COUNT:
            self.small_integer_codes[number + 1] = code
        return code

    cdef inline int32_t find_bytes(
        self, const char* key, int64_t size, int64_t readable_size, Py_ssize_t row, decode_row
    ) except NO_CODE:
        """Return the code of the `size` bytes at `key`. The fast path reads past them, up to `readable_size`."""
        cdef uint64_t head, tail
        cdef Slot* slot
        if size <= MAX_INLINE_KEY_SIZE <= readable_size:
            head = load_word(key) & load_word(&KEY_MASKS[MAX_INLINE_KEY_SIZE - size])
            tail = load_word(key + 8) & load_word(&KEY_MASKS[MAX_INLINE_KEY_SIZE + 8 - size])
            slot = &self.slots[self.hash_key(head, tail)]
            if matches_slot(slot, head, tail, size):
                return slot.code
        return self.probe_table(key, size, row, decode_row)

    cdef inline int64_t hash_key(self, uint64_t head, uint64_t tail) noexcept:
        """Return the index of the first slot to probe."""
        return ((head ^ (head >> 29)) * HASH_MULTIPLIER + tail) * HASH_MULTIPLIER >> (64 - self.capacity_bits)

    cdef int32_t probe_table(self, const char* key, int64_t size, Py_ssize_t row, decode_row) except NO_CODE:
        """Return the code of a key of any size, and insert it if it is absent."""
        cdef uint64_t head = 0, tail = 0
        cdef uint64_t padded_key[2]
        cdef int64_t offset, index
        cdef Slot* slot
        if size > MAX_INLINE_KEY_SIZE:
            for offset in range(0, size - 8, 8):
                head = (head ^ (head >> 29) ^ load_word(key + offset)) * HASH_MULTIPLIER
            tail = load_word(key + size - 8)
        elif size:
            memset(padded_key, 0, MAX_INLINE_KEY_SIZE)
            memcpy(padded_key, key, size)
            head, tail = padded_key[0], padded_key[1]
        index = self.hash_key(head, tail)
        while True:
            slot = &self.slots[index]
            if matches_slot(slot, head, tail, size):
                if size <= MAX_INLINE_KEY_SIZE or not memcmp(slot.long_key, key, size):
                    return slot.code
            elif not slot.size_tag:
                return self.insert_entry(slot, Slot(head, tail, key, size + 1, decode_row(row)))
            index = (index + 1) & ((<int64_t>1 << self.capacity_bits) - 1)

    cdef int32_t insert_entry(self, Slot* free_slot, Slot entry) except NO_CODE:
        """Store `entry`, or else reset a full table, and return the entry's code."""
        cdef int64_t size = entry.size_tag - 1
        cdef bytes key_copy
        if self.entry_count >> (self.capacity_bits - LOAD_FACTOR_BITS):
            self.reset_table(min(self.capacity_bits + 2, self.max_capacity_bits))
            return entry.code
        if size > MAX_INLINE_KEY_SIZE:
            key_copy = entry.long_key[:size]
            self.long_keys.append(key_copy)
            entry.long_key = key_copy
        free_slot[0] = entry
        self.entry_count += 1
        return entry.code

    cdef int reset_table(self, int capacity_bits) except -1:
        cdef Slot* slots = <Slot*>PyMem_Calloc(<size_t>1 << capacity_bits, sizeof(Slot))
        if slots == NULL:
            raise MemoryError
        PyMem_Free(self.slots)
        self.slots = slots
        self.capacity_bits = capacity_bits
        self.entry_count = 0
        self.long_keys = []
        return 0
