"""Passes over the rows of training data that need no inference."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy


def count_complete_rows(layout, const int32_t[:, :] codes, variables, const double[:] weights, double[::1] counts):
    """Add the weight of each complete row to its entry in every table, and return the mask of those rows.

    `variables` has the variable of each column, and omits none.
    """
    cdef const int32_t[::1] cards = layout.variables.cards, column_variables = np.array(variables, np.int32)
    cdef const int32_t[::1] scope_offsets = layout.scope_offsets, scope_variables = layout.scope_variables
    cdef const int64_t[::1] table_offsets = np.array(layout.table_offsets, np.int64)
    cdef int32_t[::1] states = np.zeros(len(cards), np.int32)
    cdef int32_t sign_bits
    cdef int64_t entry
    cdef Py_ssize_t row, column, table, index
    complete_mask = np.empty(codes.shape[0], bool)
    cdef uint8_t[::1] is_complete = complete_mask.view(np.uint8)
    with nogil:
        for row in range(codes.shape[0]):
            sign_bits = 0
            for column in range(codes.shape[1]):
                states[column_variables[column]] = codes[row, column]
                sign_bits |= codes[row, column]
            is_complete[row] = sign_bits >= 0
            if not is_complete[row]:
                continue
            for table in range(cards.shape[0]):
                entry = 0
                for index in range(scope_offsets[table], scope_offsets[table + 1]):
                    entry = entry * cards[scope_variables[index]] + states[scope_variables[index]]
                counts[table_offsets[table] + entry] += weights[row]
    return complete_mask


cdef struct Family:
    const int32_t *parents
    Py_ssize_t parent_count
    const int32_t *cards  # by variable
    const int32_t *states  # by variable, or -1
    uint8_t *marks  # by parent configuration


cdef Py_ssize_t mark_configurations(const Family *family, Py_ssize_t axis, int64_t prefix) noexcept nogil:
    """Mark each configuration that agrees with `states` from `axis` on, and return how many were not marked."""
    cdef Py_ssize_t new_count = 0
    if axis == family.parent_count:
        new_count = not family.marks[prefix]
        family.marks[prefix] = True
        return new_count
    cdef int32_t parent = family.parents[axis], card = family.cards[parent], state = family.states[parent]
    if state >= 0:
        return mark_configurations(family, axis + 1, prefix * card + state)
    for state in range(card):
        new_count += mark_configurations(family, axis + 1, prefix * card + state)
    return new_count


def mark_relevant(layout, const int32_t[:, :] codes, variables, const int32_t[::1] children_first,
                  uint8_t[::1] row_marks, uint8_t[::1] state_marks):
    """Mark what each row of `codes` depends on: the table rows of its observed variables and of their ancestors.

    `state_marks` has all variables' states end to end, and gets those that are observed above an observed descendant.
    """
    row_counts = np.diff(layout.table_offsets) // layout.variables.cards
    first_rows = np.cumsum(row_counts) - row_counts
    cdef const int32_t[::1] cards = layout.variables.cards, column_variables = np.array(variables, np.int32)
    cdef const int32_t[::1] scope_offsets = layout.scope_offsets, scope_variables = layout.scope_variables
    cdef const int64_t[::1] row_offsets = first_rows, state_offsets = np.cumsum(cards, dtype=np.int64) - cards
    cdef int64_t[::1] unmarked_counts = row_counts - np.add.reduceat(row_marks, first_rows, dtype=np.int64)
    cdef int32_t[::1] states = np.full(len(cards), -1, np.int32)
    cdef uint8_t[::1] has_relevant_child = np.zeros(len(cards), np.uint8)
    cdef Family family = Family(NULL, 0, &cards[0], &states[0], NULL)
    cdef Py_ssize_t row, column, rank, variable, axis
    with nogil:
        for row in range(codes.shape[0]):
            for column in range(codes.shape[1]):
                states[column_variables[column]] = codes[row, column]
            for rank in range(cards.shape[0]):
                variable = children_first[rank]
                if states[variable] < 0 and not has_relevant_child[variable]:
                    continue
                if states[variable] >= 0 and has_relevant_child[variable]:
                    state_marks[state_offsets[variable] + states[variable]] = True
                has_relevant_child[variable] = False  # for the next row
                family.parents = &scope_variables[scope_offsets[variable]]
                family.parent_count = scope_offsets[variable + 1] - scope_offsets[variable] - 1
                for axis in range(family.parent_count):
                    has_relevant_child[family.parents[axis]] = True
                if unmarked_counts[variable]:
                    family.marks = &row_marks[row_offsets[variable]]
                    unmarked_counts[variable] -= mark_configurations(&family, 0, 0)


cdef inline uint64_t hash_bytes(const uint8_t *data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t state = 0, word
    cdef Py_ssize_t offset
    for offset in range(0, size, 8):
        word = 0
        if size - offset >= 8:
            memcpy(&word, data + offset, 8)
        else:
            memcpy(&word, data + offset, size - offset)
        state = (state ^ word) * <uint64_t>0x9e3779b97f4a7c15
        state ^= state >> 32
    return (state * <uint64_t>0x9e3779b97f4a7c15) >> 24


def merge_duplicate_rows(codes, const double[:] weights):
    """Return the distinct rows of `codes`, in order of first occurrence, and the total weight of each."""
    if not codes.size:
        return codes, np.asarray(weights)
    cdef const uint8_t[:, ::1] rows = np.ascontiguousarray(codes).view(np.uint8)
    cdef Py_ssize_t row, row_bytes = rows.shape[1], distinct_count = 0
    cdef uint64_t slot, slot_mask = (<uint64_t>2 << len(codes).bit_length()) - 1
    cdef int64_t[::1] slots = np.full(slot_mask + 1, -1, np.int64)  # open addressing, into `first_rows`
    cdef int64_t[::1] first_rows = np.empty(len(codes), np.int64)
    cdef double[::1] totals = np.zeros(len(codes))
    with nogil:
        for row in range(rows.shape[0]):
            slot = hash_bytes(&rows[row, 0], row_bytes) & slot_mask
            while slots[slot] >= 0 and memcmp(&rows[row, 0], &rows[first_rows[slots[slot]], 0], row_bytes):
                slot = (slot + 1) & slot_mask
            if slots[slot] < 0:
                slots[slot] = distinct_count
                first_rows[distinct_count] = row
                distinct_count += 1
            totals[slots[slot]] += weights[row]
    if distinct_count == len(codes):
        return codes, np.asarray(totals)
    return codes[np.asarray(first_rows[:distinct_count])], np.array(totals[:distinct_count])


def count_pairs(const int32_t[::1] first, const int32_t[:, ::1] others, Py_ssize_t offset, const double[::1] weights,
                double[:, ::1] counts):
    """Add each row's weight to `counts[first[row], others[column, row] - offset]`, for every column.

    The caller guarantees that all indices are in range.
    """
    cdef Py_ssize_t row, column = 0, row_count = first.shape[0]
    cdef double *line
    cdef double weight
    with nogil:
        while column + 4 <= others.shape[0]:  # four independent sums hide the latency of each
            for row in range(row_count):
                line, weight = &counts[first[row], 0], weights[row]
                line[others[column, row] - offset] += weight
                line[others[column + 1, row] - offset] += weight
                line[others[column + 2, row] - offset] += weight
                line[others[column + 3, row] - offset] += weight
            column += 4
        while column < others.shape[0]:
            for row in range(row_count):
                counts[first[row], others[column, row] - offset] += weights[row]
            column += 1
