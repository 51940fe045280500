"""Queries as the C core takes them, and their cache."""

from enum import Enum
from functools import partial
from math import prod
from types import SimpleNamespace

import numpy as np

cimport cython
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from libc.stdint cimport int64_t
from libc.string cimport memcmp

from jtree.native cimport core
from jtree.native.borrowed cimport load_acquire, store_release

cdef enum:
    MAX_CACHE_ENTRIES = 1024


class Task(Enum):
    """What a query computes. `csrc/ir/task.h` describes each task and its properties."""

    MARGINALS = <int>core.JT_MARGINALS
    JOINT = <int>core.JT_JOINT
    COUNTS = <int>core.JT_COUNTS
    GRADIENT = <int>core.JT_GRADIENT
    MAP = <int>core.JT_MAP
    TOP_K = <int>core.JT_TOP_K
    SAMPLE = <int>core.JT_SAMPLE

    __hash__ = object.__hash__  # Enum's own is a Python call, on the path of every cached query


cdef dict TASK_PROPERTIES = {
    task: SimpleNamespace(**<dict>core.jt_get_task_properties(<jt_task><int>task.value)[0]) for task in Task
}
cdef tuple NAMED_TASKS = (Task.MARGINALS, Task.JOINT, Task.MAP)


cdef class QuerySpec:
    """A task and its targets, without evidence."""

    def __init__(self, layout, task, targets):
        self.task = <jt_task><int>task.value
        self.properties = TASK_PROPERTIES[task]
        self.outputs_states = self.properties.outputs_states
        self.targets = targets
        self.target_array = np.array(targets.indices, np.int32)
        self.signature = (task.value, targets.indices)
        self.key = core.jt_hash_integer(<uint64_t><int64_t>hash(self.signature))
        if self.properties.outputs_states:
            self.column_count = len(targets.indices)
        elif self.properties.outputs_table_entries:
            self.column_count = layout.entry_count
        else:
            cards = layout.variables.cards[self.target_array].tolist()
            # The engine rejects a joint table long before this cap.
            self.column_count = min(prod(cards), 1 << 62) if self.properties.outputs_joint else sum(cards)

    def allocate_values(self, Py_ssize_t row_count, bint column_major=False):
        """Return an array for the results of `row_count` rows."""
        if self.properties.outputs_table_entries:
            return np.zeros((1 if self.properties.sums_over_rows else row_count, self.column_count))
        dtype = np.int32 if self.properties.outputs_states else np.float64
        return np.empty((row_count, self.column_count), dtype, "F" if column_major else "C")


cdef inline bint has_same_items(tuple known_names, names) noexcept:
    """Test whether `names` is a list or a tuple of the very objects in `known_names`, or the only one of them."""
    cdef PyObject **known_items = PySequence_Fast_ITEMS(known_names)
    cdef Py_ssize_t count = PySequence_Fast_GET_SIZE(known_names)
    if type(names) is str:
        return count == 1 and known_items[0] == <PyObject *>names
    if (type(names) is not list and type(names) is not tuple) or PySequence_Fast_GET_SIZE(names) != count:
        return False
    return not count or not memcmp(known_items, PySequence_Fast_ITEMS(names), count * sizeof(PyObject *))


cdef int insert_bounded(dict cache, key, value) except -1:
    if len(cache) >= MAX_CACHE_ENTRIES:
        cache.clear()
    cache[key] = value
    return 0


@cython.final
cdef class NameCache:
    """Memoizes a function of one name or several. The most recent names are recognized by address, without hashing."""

    def __init__(self, build_value):
        self.build_value = build_value
        self.values = {}

    cdef get(self, names):
        with cython.critical_section(self, names):
            if self.recent_names is not None and has_same_items(self.recent_names, names):
                return self.recent_value
        if isinstance(names, (set, frozenset)):
            key = frozenset(names)
        else:
            key = (names,) if isinstance(names, str) else tuple(names)
        try:
            value = self.values.get(key)
        except TypeError:  # `build_value` reports an unhashable name
            value = None
        if value is None:
            value = self.build_value(key)
            insert_bounded(self.values, key, value)
        if type(key) is tuple:
            with cython.critical_section(self):
                _evicted = self.recent_names, self.recent_value  # freed only once both fields are consistent
                self.recent_names, self.recent_value = key, value
        return value


cdef QuerySpec get_query(dict queries, layout, targets_type, task, tuple indices):
    cdef QuerySpec query = queries.get((task, indices))
    if query is None:
        query = QuerySpec(layout, task, targets_type(layout.variables, indices))
        insert_bounded(queries, (task, indices), query)
    return query


def _get_named_query(queries, layout, targets_type, task, names):
    """This takes the fields of a `QueryCache`, since a bound method would form a reference cycle."""
    return get_query(queries, layout, targets_type, task, layout.variables.get_indices(names))


@cython.final
cdef class QueryCache:
    """The queries on one layout. `targets_type(variables, indices)` builds the `targets` of each."""

    def __init__(self, layout, targets_type):
        self.layout = layout
        self.targets_type = targets_type
        self.queries = {}
        self.all_indices = tuple(range(len(layout.variables)))
        self.marginals, self.joints, self.assignments = [
            NameCache(partial(_get_named_query, self.queries, layout, targets_type, task)) for task in NAMED_TASKS
        ]

    def __dealloc__(self):
        for kind in range(<int>PINNED_QUERY_COUNT):
            Py_XDECREF(self.pinned_queries[kind])

    cpdef QuerySpec get(self, task, tuple indices=()):
        """Return the query for `task` on the variables with these indices."""
        return get_query(self.queries, self.layout, self.targets_type, task, indices)

    cpdef QuerySpec get_for_all(self, task):
        """Return the query for `task` on all variables."""
        return self.get(task, self.all_indices)

    cpdef QuerySpec get_marginals(self, names):
        """Return the query for the marginals of one name or several, or for None of all variables."""
        return <QuerySpec>self.get_pinned(ALL_MARGINALS) if names is None else <QuerySpec>self.marginals.get(names)

    cdef PyObject *get_pinned(self, PinnedQuery kind) except NULL:
        """Return a borrowed `QuerySpec`, which lives as long as this cache."""
        cdef void **slot = <void **>&self.pinned_queries[<int>kind]
        if not load_acquire(slot):
            task = Task.MAP if kind == FULL_ASSIGNMENT else Task.MARGINALS
            query = self.get(task, () if kind == NO_MARGINALS else self.all_indices)
            with cython.critical_section(self):
                if not slot[0]:
                    Py_INCREF(query)
                    store_release(slot, <void *>query)
        return <PyObject *>slot[0]
