"""Tables whose rows are listed in any order, each after a key: `(low, yes) 0.2, 0.8;`."""

import numpy as np

from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.support.messages import format_list

cimport numpy as cnp

from jtree.formats.parsing.scanner cimport Scanner, decode_range

cnp.import_array()

cdef Py_ssize_t MAX_IRREGULAR_LABEL_BYTES = 100  # bounds the search for the end of an unquoted label


cdef class KeyedRows:
    """Accumulates the table of `family`. A key holds the parents' labels, or with `has_index_keys` state indices."""

    cdef object family
    cdef list state_indices  # for each parent, the index of each label
    cdef bint has_index_keys
    cdef Py_ssize_t width
    cdef readonly cnp.ndarray values
    cdef readonly cnp.ndarray lines  # the line of each row, or 0 if it has not been read

    def __init__(self, family, bint has_index_keys):
        self.family = family
        self.has_index_keys = has_index_keys
        self.width = family.width
        self.state_indices = [family.states[parent] for parent in family.parents]
        self.values = np.zeros((family.row_count, family.width))
        self.lines = np.zeros(family.row_count, np.intp)

    def read_rows(self, Scanner scanner):
        """Consume all consecutive rows at the cursor."""
        cdef Py_ssize_t *lines = <Py_ssize_t *>cnp.PyArray_DATA(self.lines)
        cdef Py_ssize_t row, line
        while scanner.cursor[0] == c'(':
            line = scanner.line
            row = self.read_key(scanner)
            if lines[row]:
                raise ParseError(
                    f"{self.family.describe_row(row)} is repeated: line {lines[row]} has the same key, "
                    "so the order of the rows is ambiguous.",
                    line,
                )
            lines[row] = line
            self.read_entries(scanner, row, line)

    cdef Py_ssize_t read_key(self, Scanner scanner) except -1:
        cdef Py_ssize_t row = 0, parent
        cdef dict state_indices
        scanner.advance(scanner.cursor + 1)
        for parent in range(len(self.state_indices)):
            state_indices = self.state_indices[parent]
            row = row * len(state_indices) + self.read_state(scanner, parent, state_indices)
            if scanner.cursor[0] == c',':
                scanner.advance(scanner.cursor + 1)
        if not scanner.cursor[0]:
            raise scanner.build_token_error("')'")
        if scanner.cursor[0] != c')':
            cause = f"A row's key has more states than the {len(self.state_indices)} parents"
            raise scanner.build_error(f"{cause}, so it is ambiguous")
        scanner.advance(scanner.cursor + 1)
        if scanner.cursor[0] == c':' or scanner.cursor[0] == c'=':
            scanner.advance(scanner.cursor + 1)
        return row

    cdef Py_ssize_t read_state(self, Scanner scanner, Py_ssize_t parent, dict state_indices) except -1:
        cdef const unsigned char *start = scanner.cursor
        cdef const unsigned char *end = start
        if start[0] == c'"':
            label = scanner.read_name()
            if label in state_indices:
                return state_indices[label]
        elif self.has_index_keys:
            label = scanner.read_integer("the index of a parent's state")
            if label < len(state_indices):
                return label
        else:
            while end[0] and end[0] != c',' and end[0] != c')' and end[0] != c'\n':
                end += 1
            label = decode_range(start, end).rstrip()
            state = state_indices.get(label)
            if state is not None:
                scanner.advance(end)
                return state
            state = accept_irregular_label(scanner, state_indices)
            if state is not None:
                return state
        cause = f"A row's key gives {self.family.parents[parent]!r} the state {format_excerpt(str(label))}"
        raise scanner.build_error(f"{cause}, but it has {format_list(list(state_indices))}")

    cdef int read_entries(self, Scanner scanner, Py_ssize_t row, Py_ssize_t line) except -1:
        cdef double *values = <double *>cnp.PyArray_DATA(self.values) + row * self.width
        cdef Py_ssize_t count = 0
        cdef double value
        while scanner.accept_number(&value):
            if count < self.width:
                values[count] = value
            count += 1
            if scanner.cursor[0] == c',':
                scanner.advance(scanner.cursor + 1)
        if scanner.cursor[0] == c';':
            scanner.advance(scanner.cursor + 1)
        elif scanner.cursor[0] != c'(' and scanner.cursor[0] != c'}':
            raise scanner.build_token_error("a number or ';'")
        if count != self.width:
            raise ParseError(f"{self.family.describe_row(row)} has {count} numbers for {self.width} states.", line)
        return 0


cdef object accept_irregular_label(Scanner scanner, dict state_indices):
    """Consume the longest label at the cursor, and return its index or None.

    This finds labels that contain a comma or a parenthesis, or that no comma follows.
    """
    cdef const unsigned char *start = scanner.cursor
    cdef const unsigned char *end = start
    while end[0] and end[0] != c'\n' and end - start < MAX_IRREGULAR_LABEL_BYTES:
        end += 1
    while end > start:
        if scanner.is_word_end(end):
            state = state_indices.get(decode_range(start, end))
            if state is not None:
                scanner.advance(end)
                return state
        end -= 1
    return None
