"""The fast path that encodes the usual forms of one query's evidence.

Each method returns False or UNRESOLVED for any other form and for every invalid input. `jtree.model.evidence` then
applies the full rule and raises the errors.
"""

from collections.abc import Mapping

import numpy as np

from jtree.errors import EvidenceError

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Next
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport Py_TYPE
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.string cimport memcmp, memcpy, memset, strcmp

from jtree.native.borrowed cimport (
    NONE, get_reference_count, get_tuple_item, get_tuple_size, is_exact_string, load_acquire, store_release,
)
from jtree.native.interval_search cimport IntervalSearch

cnp.import_array()

cdef extern from "Python.h":
    bint is_ascii "PyUnicode_IS_ASCII"(PyObject *text) noexcept
    const char *get_characters "PyUnicode_DATA"(PyObject *text) noexcept
    Py_ssize_t get_length "PyUnicode_GET_LENGTH"(PyObject *text) noexcept

cdef enum:
    MAX_CACHE_SIZE = 1 << 15
    MAX_SCANNED_LABELS = 16  # comparing this many labels is faster than hashing a new string

cdef object NUMPY_STRING = np.str_, NUMPY_DURATION = np.timedelta64, NUMPY_FLOAT = np.float64


cdef inline bint is_string(value) noexcept:
    return type(value) is str or type(value) is NUMPY_STRING


cdef inline bint is_numpy_integer(value) noexcept:
    return isinstance(value, cnp.integer) and type(value) is not NUMPY_DURATION


cdef bint is_missing(value) except -1:
    """Test for None, NaN and `pandas.NA`."""
    if isinstance(value, float):
        return value != value
    return value is None or not strcmp(Py_TYPE(value).tp_name, b"NAType")


cdef inline Observation *get_cache_set(EvidenceEncoder encoder, const Observation *observation) noexcept:
    """Return the two cache slots that may hold `observation`, or NULL if the cache is disabled."""
    cdef Observation *slots = <Observation *>load_acquire(<void **>&encoder.identity_cache)
    cdef uint64_t mixed = (<uint64_t>observation.name * 31 + <uint64_t>observation.label) * <uint64_t>0x9e3779b97f4a7c15
    return slots + (mixed >> 40 & encoder.cache_mask & ~1) if slots else NULL


cdef inline bint holds_observation(Observation *slot, const Observation *observation) noexcept:
    return load_acquire(<void **>&slot.name) == <void *>observation.name and slot.label == observation.label


cdef inline int look_up_observation(EvidenceEncoder encoder, Observation *observation) except -1:
    """Set the variable and the code from the name and the label."""
    cdef Observation *slots = get_cache_set(encoder, observation)
    if slots and holds_observation(slots, observation):
        observation[0] = slots[0]
    elif slots and holds_observation(slots + 1, observation):
        observation[0] = slots[1]
    else:
        encoder.resolve_observation(observation)
    return 0


cdef inline int32_t scan_labels(PyObject *labels, const char *text, Py_ssize_t size) noexcept:
    """Return the index of the ASCII label that equals `text` among the first few of `labels`, or UNRESOLVED."""
    cdef Py_ssize_t state
    cdef PyObject *label
    for state in range(min(get_tuple_size(labels), MAX_SCANNED_LABELS)):
        label = get_tuple_item(labels, state)
        if is_exact_string(label) and get_length(label) == size and is_ascii(label):
            if not memcmp(get_characters(label), text, size):
                return state
    return UNRESOLVED


cdef inline bint is_float_vector(value, Py_ssize_t length) noexcept:
    return (
        cnp.PyArray_CheckExact(value) and cnp.PyArray_TYPE(value) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(value)
        and cnp.PyArray_NDIM(value) == 1 and cnp.PyArray_DIM(value, 0) == length
    )


cdef inline bint is_finite_and_unsigned(double value) noexcept:
    """Test the bits: in a host's floating-point mode, a negative subnormal may compare as 0 and a NaN may trap."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits < <uint64_t>0x7ff0000000000000


cdef inline bint has_evidence(const EncodedRow *row, int32_t variable) noexcept:
    return row.codes[variable] >= 0 or (row.soft_count and row.likelihood_offsets[variable] >= 0)


@cython.final
cdef class EvidenceEncoder:
    def __init__(self, variables):
        self.variables = variables
        self.variable_indices = variables.indices
        self.labels = variables.labels
        self.state_indices = [None] * len(variables)
        self.number_codes = {}
        self.variable_count = len(variables)
        self.state_count = variables.cards.sum(dtype=np.int64)
        self.row_bytes = self.state_count * sizeof(double) + 3 * self.variable_count * sizeof(int32_t)
        self.cache_mask = 63
        while self.cache_mask < <uint64_t>min(16 * self.state_count, MAX_CACHE_SIZE - 1):
            self.cache_mask = 2 * self.cache_mask + 1

    def __dealloc__(self):
        cdef uint64_t slot
        if self.identity_cache:
            for slot in range(self.cache_mask + 1):
                Py_XDECREF(self.identity_cache[slot].name)
                Py_XDECREF(self.identity_cache[slot].label)
            PyMem_Free(self.identity_cache)

    cdef int enable_cache(self) except -1:
        """Allocate the identity cache, which only repeated queries repay."""
        if not load_acquire(<void **>&self.identity_cache):
            with cython.critical_section(self):
                if not self.identity_cache:
                    store_release(<void **>&self.identity_cache, PyMem_Calloc(self.cache_mask + 1, sizeof(Observation)))
        return 0

    cdef bint encode(self, evidence, likelihood, EncodedRow *row, void *buffer) except -1:
        """Fill `row`, whose arrays lie in the `row_bytes` bytes of `buffer`."""
        cdef Py_ssize_t variable_count = self.variable_count
        cdef int32_t *codes = <int32_t *>(<double *>buffer + self.state_count)
        row[0] = EncodedRow(
            codes, codes + variable_count, codes + 2 * variable_count, <double *>buffer, variable_count, 0, 0, 0
        )
        memset(codes, MISSING, variable_count * sizeof(int32_t))
        if type(evidence) is dict:
            if not self.encode_items(<dict>evidence, row):
                return False
        elif evidence is not None:
            if not isinstance(evidence, Mapping) or not self.encode_items(dict(evidence.items()), row):
                return False
        if type(likelihood) is not dict:
            return likelihood is None
        for name, weights in (<dict>likelihood).items():
            if not self.encode_likelihood(name, weights, row):
                return False
        return True

    cdef bint encode_items(self, dict evidence, EncodedRow *row) except -1:
        cdef Py_ssize_t dict_position = 0
        cdef Observation observation
        with cython.critical_section(evidence):
            while PyDict_Next(evidence, &dict_position, &observation.name, &observation.label):
                look_up_observation(self, &observation)
                if observation.variable < 0 or has_evidence(row, observation.variable):
                    return False
                if observation.code >= 0:
                    row.codes[observation.variable] = observation.code
                    row.variables[row.hard_count] = observation.variable
                    row.hard_count += 1
                elif observation.code == UNRESOLVED and not self.encode_set(evidence, observation.variable, row):
                    return False
        return True

    cdef bint encode_record(self, dict record, int32_t *codes) except -1:
        """Write the codes of one row of a table into `codes`, which is indexed by variable."""
        cdef Py_ssize_t dict_position = 0
        cdef Observation observation
        with cython.critical_section(record):
            while PyDict_Next(record, &dict_position, &observation.name, &observation.label):
                look_up_observation(self, &observation)
                if observation.code == UNRESOLVED:
                    return False
                codes[observation.variable] = observation.code
        return True

    cdef int32_t find_variable(self, name) except -2:
        """Return the index of the variable, or -1."""
        return self.variable_indices.get(name, -1) if is_string(name) else -1

    cdef int32_t find_text(self, int32_t variable, const char *text, Py_ssize_t size) except -3:
        """Return the index of the label whose UTF-8 encoding is `text`, or UNRESOLVED."""
        cdef int32_t code = scan_labels(get_tuple_item(<PyObject *>self.labels, variable), text, size)
        if code != UNRESOLVED:
            return code
        try:
            return self.find_label(variable, text[:size].decode())
        except UnicodeDecodeError:
            return UNRESOLVED

    cdef int32_t find_code(self, int32_t variable, PyObject *value) except -3:
        """Return the index of the state that `value` names, MISSING or UNRESOLVED."""
        cdef int32_t code
        if value == NONE:
            return MISSING
        if is_exact_string(value) and is_ascii(value):
            code = scan_labels(
                get_tuple_item(<PyObject *>self.labels, variable), get_characters(value), get_length(value)
            )
            if code != UNRESOLVED:
                return code
        label = <object>value
        if is_string(label):
            return self.find_label(variable, label)
        if is_missing(label):
            return MISSING
        if type(label) is int or is_numpy_integer(label):
            code = self.find_label(variable, label)
            return self.find_number(variable, label) if code == UNRESOLVED else code
        return self.find_number(variable, label) if type(label) in (bool, float, NUMPY_FLOAT) else UNRESOLVED

    cdef int32_t find_label(self, int32_t variable, label) except -3:
        """Return the index of the label that equals `label`, or UNRESOLVED."""
        cdef dict indices = self.state_indices[variable]
        if indices is None:
            indices = dict(zip(self.labels[variable], range(len(self.labels[variable]))))
            with cython.critical_section(self):  # an item is set once, since readers borrow it
                if self.state_indices[variable] is None:
                    self.state_indices[variable] = indices
        return indices.get(label, UNRESOLVED)

    cdef int32_t find_number(self, int32_t variable, number) except -3:
        """Return the index of the one label that spells a boolean or a number or of its interval, or UNRESOLVED."""
        labels = self.labels[variable]
        search = None if type(labels) is tuple else getattr(labels, "_number_search", None)
        if search is not None and type(number) is not bool:  # Intervals, whose numbers are too many to cache
            if type(number) is int and number.bit_length() > 64:
                return UNRESOLVED
            code = (<IntervalSearch?>search).search(number)
            if code != UNRESOLVED:
                return code
        key = variable, type(number), number  # True, 1 and 1.0 are equal, but match different labels
        code = self.number_codes.get(key)
        if code is None:
            try:
                code = self.number_codes[key] = self.variables.get_code(variable, number)
            except EvidenceError:
                return UNRESOLVED
        return code

    cdef int resolve_observation(self, Observation *observation) except -1:
        """Set the variable and the code after a cache miss, and cache them if the objects are likely to recur."""
        cdef bint is_shared = get_reference_count(observation.name) > 1 and get_reference_count(observation.label) > 1
        name, label = <object>observation.name, <object>observation.label
        observation.variable = self.find_variable(name)
        observation.code = UNRESOLVED
        if observation.variable >= 0:
            observation.code = self.find_code(observation.variable, observation.label)
        cdef Observation *slot = get_cache_set(self, observation)
        if not is_shared or not slot or observation.code == UNRESOLVED or load_acquire(<void **>&slot[1].name):
            return 0
        with cython.critical_section(self):
            slot += slot.name != NULL
            if not slot.name:
                Py_INCREF(name)
                Py_INCREF(label)
                slot.label, slot.variable, slot.code = observation.label, observation.variable, observation.code
                store_release(<void **>&slot.name, observation.name)
        return 0

    cdef bint encode_set(self, dict evidence, int32_t variable, EncodedRow *row) except -1:
        labels = evidence.get(self.variables.names[variable])  # not the borrowed one, since Python code may have run
        if type(labels) not in (set, frozenset):
            return False
        cdef double *weights = self.reserve_weights(variable, row)
        cdef int32_t code
        memset(weights, 0, len(self.labels[variable]) * sizeof(double))
        for label in labels:
            code = self.find_code(variable, <PyObject *>label)
            if code < 0:
                return False
            weights[code] = 1
        return True

    cdef bint encode_likelihood(self, name, likelihood, EncodedRow *row) except -1:
        cdef int32_t variable = self.find_variable(name)
        cdef double *weights = self.reserve_weights(variable, row)
        if not weights:
            return False
        cdef Py_ssize_t card = len(self.labels[variable]), state
        if is_float_vector(likelihood, card):
            memcpy(weights, cnp.PyArray_DATA(likelihood), card * sizeof(double))
        elif type(likelihood) in (list, tuple):
            numbers = tuple(likelihood)  # a copy, whose length cannot change
            if len(numbers) != card:
                return False
            for state, number in enumerate(numbers):
                if not (isinstance(number, float) or (type(number) is int and number.bit_length() < 64)):
                    return False
                weights[state] = number
        else:
            return False
        for state in range(card):
            if not is_finite_and_unsigned(weights[state]):
                return False
        return True

    cdef double *reserve_weights(self, int32_t variable, EncodedRow *row) noexcept:
        """Return the space for a likelihood, or NULL if `variable` is unknown or already has evidence."""
        if variable < 0 or has_evidence(row, variable):
            return NULL
        if not row.soft_count:
            memset(row.likelihood_offsets, -1, row.variable_count * sizeof(int32_t))
        row.soft_count += 1
        row.variables[row.variable_count - row.soft_count] = variable
        row.likelihood_offsets[variable] = row.weight_count
        row.weight_count += len(<tuple>self.labels[variable])
        return row.weights + row.likelihood_offsets[variable]
