"""The sections of UAI and libDAI files: lists that each begin with their length."""

import numpy as np

cimport numpy as cnp

from jtree.formats.parsing.scanner cimport Scanner

cnp.import_array()


cdef Py_ssize_t get_max_number_count(Scanner scanner) noexcept:
    """Return an upper bound on the count of numbers in the remaining text."""
    return (len(scanner.data) - (scanner.cursor - <const unsigned char *>scanner.data) + 1) // 2


def read_cards(Scanner scanner):
    """Return the number of states of each variable."""
    cdef list cards = []
    cdef Py_ssize_t card, line
    for _ in range(scanner.read_integer("the number of variables")):
        line = scanner.line
        card = scanner.read_integer("a variable's number of states")
        if not card:
            raise scanner.build_error(f"Variable '{len(cards)}' has no states", line)
        cards.append(card)
    return cards


def read_scopes(Scanner scanner, list cards):
    """Return the scope of each table, and the number of its entries."""
    cdef list scopes = [], sizes = [], scope
    cdef Py_ssize_t table, variable, line
    cdef double size, total_size = 0  # a double cannot overflow into a plausible size
    cdef cnp.ndarray last_table_array = np.full(len(cards), -1, np.intp)  # detects a variable repeated in a scope
    cdef Py_ssize_t *last_table = <Py_ssize_t *>cnp.PyArray_DATA(last_table_array)
    for table in range(scanner.read_integer("the number of tables")):
        scope = []
        size = 1
        line = scanner.line
        for _ in range(scanner.read_integer("the number of a table's variables")):
            variable = scanner.read_integer("the index of a variable")
            if variable >= len(cards) or last_table[variable] == table:
                cause = " twice" if variable < len(cards) else f", but the variables are 0 to {len(cards) - 1}"
                raise scanner.build_error(f"Table {table} covers variable '{variable}'{cause}", line)
            last_table[variable] = table
            size *= <Py_ssize_t>cards[variable]
            scope.append(variable)
        total_size += size
        if total_size > get_max_number_count(scanner):
            cause = f"The tables up to table {table} need {total_size:,.15g} entries"
            raise scanner.build_error(f"{cause}, more than the file holds; it may be truncated", line)
        scopes.append(tuple(scope))
        sizes.append(<Py_ssize_t>size)
    return scopes, sizes


def read_tables(Scanner scanner, list sizes):
    """Return the concatenated entries, and the line on which each table begins."""
    cdef cnp.ndarray values = np.empty(sum(sizes))
    cdef double *entry = <double *>cnp.PyArray_DATA(values)
    cdef Py_ssize_t table, size, declared_size, line
    cdef list lines = []
    for table in range(len(sizes)):
        size = sizes[table]
        line = scanner.line
        declared_size = scanner.read_integer("the number of a table's entries")
        if declared_size != size:
            cause = f"Table {table} declares {declared_size:,} entries"
            raise scanner.build_error(f"{cause}, but its variables need {size:,}", line)
        for _ in range(size):
            if not scanner.accept_number(entry):
                raise scanner.build_token_error(f"an entry of table {table}")
            entry += 1
        lines.append(line)
    return values, lines


def read_sparse_entries(Scanner scanner, Py_ssize_t factor, Py_ssize_t size):
    """Read a count and that many pairs of index and weight, for a table of `size` entries. Return both as arrays."""
    cdef Py_ssize_t count_line = scanner.line, line, entry
    cdef Py_ssize_t count = scanner.read_integer("the number of a factor's listed entries")
    cdef bint is_sorted = True
    if count > size:
        raise scanner.build_error(f"Factor {factor} lists {count:,} entries, but its table has {size:,}", count_line)
    cdef cnp.ndarray indices = np.empty(min(count, get_max_number_count(scanner) + 1), np.intp)
    cdef cnp.ndarray weights = np.empty(len(indices))
    cdef Py_ssize_t *index_data = <Py_ssize_t *>cnp.PyArray_DATA(indices)
    cdef double *weight_data = <double *>cnp.PyArray_DATA(weights)
    for entry in range(count):  # if the arrays are shorter than `count`, the text ends before they do
        line = scanner.line
        index_data[entry] = scanner.read_integer("the index of an entry")
        if index_data[entry] >= size:
            cause = f"Factor {factor} has the index {index_data[entry]}"
            raise scanner.build_error(f"{cause}, outside 0 to {size - 1}", line)
        if not scanner.accept_number(weight_data + entry):
            raise scanner.build_token_error(f"a weight of factor {factor}")
        is_sorted &= entry == 0 or index_data[entry - 1] < index_data[entry]
    if not is_sorted:
        distinct, counts = np.unique(indices, return_counts=True)
        if len(distinct) < count:
            raise scanner.build_error(f"Factor {factor} lists the index {distinct[counts.argmax()]} twice", count_line)
    return indices, weights
