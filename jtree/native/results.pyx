"""The base classes of the results of one row. They hold raw memory, and build arrays and dicts only on demand."""

from threading import local as ThreadLocal

from jtree.errors import TooLarge

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject

from jtree.native.borrowed cimport IS_FREE_THREADED, create_instance, get_tuple_item

cnp.import_array()

cdef enum:
    OBSERVED = -1  # replaces the state of a variable that an assignment omits
    MAX_SCANNED_LABELS = 16
    MAX_AXES = 64  # of a NumPy array


cdef void *allocate(size_t byte_count) except NULL:
    cdef void *memory = PyMem_Malloc(byte_count)
    if not memory:
        raise MemoryError
    return memory


cdef class TargetsBase:
    """The variables that a result holds. The subclass provides `_build_unknown_error`."""

    def __init__(self, variables, tuple indices, factor_type):
        cdef tuple all_names = variables.names, all_labels = variables.labels
        cdef Py_ssize_t column
        self.variables, self.indices, self.factor_type, self.states = variables, indices, factor_type, variables.states
        self.names = tuple([all_names[variable] for variable in indices])
        self.labels = tuple([all_labels[variable] for variable in indices])
        self.variable_indices = <int32_t *>allocate(len(indices) * sizeof(int32_t))
        self.state_offsets = <Py_ssize_t *>allocate((len(indices) + 1) * sizeof(Py_ssize_t))
        self.state_offsets[0] = 0
        for column in range(len(indices)):
            self.variable_indices[column] = indices[column]
            self.state_offsets[column + 1] = self.state_offsets[column] + len(self.labels[column])
        if IS_FREE_THREADED:
            self.thread_copies = ThreadLocal()

    def __dealloc__(self):
        PyMem_Free(self.variable_indices)
        PyMem_Free(self.state_offsets)

    @property
    def columns(self):
        """By name: the column in an array with one column for each variable."""
        return self.get_columns()

    def get_column(self, name):
        return self.find_column(name)

    def get_state_range(self, name):
        """Return the columns of a variable in an array with one column for each state."""
        cdef Py_ssize_t column = self.find_column(name)
        return slice(self.state_offsets[column], self.state_offsets[column + 1])

    cdef dict get_columns(self):
        with cython.critical_section(self):
            if self.column_cache is None:
                self.column_cache = {name: column for column, name in enumerate(self.names)}
            return self.column_cache

    cdef Py_ssize_t find_column(self, name) except -1:
        column = self.get_columns().get(name)
        if column is None:
            raise self._build_unknown_error(name)
        return column

    cdef TargetsBase get_thread_copy(self):
        """Return an equal object for this thread's results, so that threads write to no common reference count."""
        cdef PyObject *thread_copies = <PyObject *>self.thread_copies  # borrowed
        copy = getattr(<object>thread_copies, "targets", None)
        if copy is None:
            copy = self.thread_copies.targets = type(self)(self.variables, self.indices)
        return <TargetsBase>copy


@cython.no_gc
cdef class RowResult:
    """The values and the log weight of one row."""

    def __dealloc__(self):
        if self.array is None:
            PyMem_Free(self.values)


cdef RowResult create_row_result(result_type, TargetsBase targets):
    """Return an instance of a subclass of `RowResult`, without values."""
    cdef RowResult result = <RowResult>create_instance(result_type, ())
    if IS_FREE_THREADED:
        result._targets = targets.get_thread_copy()
    else:
        result._targets = targets
    return result


cdef int adopt_values(RowResult result, array, int type_number, Py_ssize_t count) except -1:
    """Give `result`, which has no values yet, those of `array`."""
    array = cnp.PyArray_FROM_OTF(array, type_number, cnp.NPY_ARRAY_CARRAY_RO)
    if result.values or cnp.PyArray_SIZE(array) != count:
        raise ValueError(f"A result is initialized once, with {count} values; got {cnp.PyArray_SIZE(array)}.")
    result.array, result.values = array, cnp.PyArray_DATA(array)
    return 0


cdef create_view(RowResult owner, double *data, int rank, cnp.npy_intp *shape):
    """Return a read-only array of memory that `owner` keeps alive."""
    view = cnp.PyArray_SimpleNewFromData(rank, shape, cnp.NPY_DOUBLE, data)
    cnp.PyArray_CLEARFLAGS(<cnp.ndarray>view, cnp.NPY_ARRAY_WRITEABLE)
    cnp.set_array_base(<cnp.ndarray>view, owner)
    return view


cdef dict build_state_dict(tuple labels, const double *probabilities):
    cdef dict result = {}
    cdef Py_ssize_t state
    for state in range(len(labels)):
        result[labels[state]] = probabilities[state]
    return result


@cython.no_gc
@cython.nonecheck(True)
cdef class PosteriorBase(RowResult):
    @classmethod
    def __class_getitem__(cls, _factor_type):
        return cls

    def __init__(self, TargetsBase targets not None, cnp.ndarray flat not None, double log_evidence):
        cnp.PyArray_CLEARFLAGS(flat, cnp.NPY_ARRAY_WRITEABLE)
        adopt_values(self, flat, cnp.NPY_DOUBLE, targets.state_offsets[len(targets.names)])
        self._targets, self.log_weight = targets, log_evidence

    @property
    def flat(self):
        """The probabilities of all targets' states, end to end."""
        cdef cnp.npy_intp count = self._targets.state_offsets[len(self._targets.names)]
        return create_view(self, <double *>self.values, 1, &count)

    @property
    def log_evidence(self):
        """ln P(e)."""
        return self.log_weight

    def __getitem__(self, name):
        cdef Py_ssize_t column = self._targets.find_column(name)
        cdef double *data = <double *>self.values + self._targets.state_offsets[column]
        return create_factor(self, data, (self._targets.names[column],), (self._targets.labels[column],))

    def to_dict(self):
        """Convert to plain Python values, which `json.dumps` takes.

        Returns:
            For each target a dict from each label to its probability.

        Example:
            >>> posterior = jtree.read("examples/clinic.bif").compile().query({"flu": "yes"}, "flu")
            >>> posterior.to_dict()
            {'flu': {'yes': 1.0, 'no': 0.0}}
        """
        cdef TargetsBase targets = self._targets
        cdef dict result = targets.get_columns().copy()  # has the right keys, so it never grows
        cdef Py_ssize_t column
        for column in range(len(targets.names)):
            result[targets.names[column]] = build_state_dict(
                <tuple>targets.labels[column], <double *>self.values + targets.state_offsets[column]
            )
        return result


@cython.final
@cython.no_gc
cdef class AssignmentTemplate:
    """One assignment of all targets. Others mostly resemble it, and copying a dict is far cheaper than filling one."""

    def __dealloc__(self):
        PyMem_Free(self.states)


cdef inline get_label(TargetsBase targets, Py_ssize_t column, int32_t state):
    return <object>get_tuple_item(get_tuple_item(<PyObject *>targets.labels, column), state)


cdef AssignmentTemplate get_template(TargetsBase targets, const int32_t *states):
    """Return the template of `targets`, which is built from the first `states`."""
    cdef AssignmentTemplate template
    cdef Py_ssize_t column
    with cython.critical_section(targets):
        if targets.template is None:
            template = AssignmentTemplate.__new__(AssignmentTemplate)
            template.assignment = {}
            template.states = <int32_t *>allocate(len(targets.names) * sizeof(int32_t))
            for column in range(len(targets.names)):
                template.states[column] = max(states[column], 0)
                template.assignment[targets.names[column]] = get_label(targets, column, template.states[column])
            targets.template = template
        return targets.template


cdef dict build_assignment(TargetsBase targets, const int32_t *states):
    cdef AssignmentTemplate template = get_template(targets, states)
    cdef Py_ssize_t column, column_count = len(targets.names), assigned_count = 0, changed_count = 0
    for column in range(column_count):
        assigned_count += states[column] != OBSERVED
        changed_count += states[column] != template.states[column]
    cdef bint copies_template = changed_count < assigned_count
    cdef dict assignment = template.assignment.copy() if copies_template else {}
    for column in range(column_count):
        if states[column] == (template.states[column] if copies_template else OBSERVED):
            continue
        if states[column] == OBSERVED:
            del assignment[targets.names[column]]
        else:
            assignment[targets.names[column]] = get_label(targets, column, states[column])
    return assignment


cdef void omit_observed(RowResult explanation, const int32_t *codes) noexcept:
    """Remove the targets that `codes`, which is indexed by variable, observes."""
    cdef int32_t *states = <int32_t *>explanation.values
    cdef const int32_t *variables = explanation._targets.variable_indices
    cdef Py_ssize_t column
    for column in range(len(explanation._targets.names)):
        states[column] |= -(codes[variables[column]] >= 0)  # OBSERVED, without a branch that would be mispredicted


@cython.no_gc
cdef class ExplanationBase(RowResult):
    def __init__(self, dict assignment not None, double log_joint):
        self.stored_assignment, self.log_weight = assignment, log_joint

    @property
    def assignment(self):
        """The label of each variable, as a new dict."""
        if self._targets is None:
            return self.stored_assignment.copy()
        return build_assignment(self._targets, <int32_t *>self.values)

    @property
    def log_joint(self):
        """ln P(x, e)."""
        return self.log_weight


@cython.no_gc
cdef class FactorBase:
    """The fields of a `Factor`. The subclass provides `_find_weight`, the general rule of indexing."""

    def __init__(self, tuple variables not None, cnp.ndarray values not None, dict states not None):
        cnp.PyArray_CLEARFLAGS(values, cnp.NPY_ARRAY_WRITEABLE)
        self._variables, self.array, self._states = variables, values, states

    @property
    def _values(self):
        cdef cnp.npy_intp shape[MAX_AXES]
        cdef Py_ssize_t axis
        if self.source is None:
            return self.array
        for axis in range(len(self.axis_labels)):
            shape[axis] = len(self.axis_labels[axis])
        return create_view(self.source, self.data, len(self.axis_labels), shape)

    def __getitem__(self, labels):
        """Return the weight at one label for each variable."""
        cdef Py_ssize_t offset = -1
        if self.source is not None:
            offset = find_offset(self.axis_labels, labels if type(labels) is tuple else (labels,))
        return self._find_weight(labels) if offset < 0 else self.data[offset]


cdef Py_ssize_t find_offset(tuple axis_labels, tuple key) except -2:
    """Return the offset of the entry whose labels equal `key`, or -1 if a short scan does not find it."""
    cdef Py_ssize_t axis, state, offset = 0
    cdef tuple labels
    if len(key) != len(axis_labels):
        return -1
    for axis in range(len(key)):
        labels, label = <tuple>axis_labels[axis], key[axis]
        for state in range(min(len(labels), MAX_SCANNED_LABELS)):
            if type(labels[state]) is type(label) and labels[state] == label:
                offset = offset * len(labels) + state
                break
        else:
            return -1
    return offset


cdef FactorBase create_factor(RowResult source, double *data, tuple names, tuple axis_labels):
    cdef FactorBase factor = <FactorBase>create_instance(source._targets.factor_type, ())
    factor._variables, factor.axis_labels, factor._states = names, axis_labels, source._targets.states
    factor.source, factor.data = source, data
    return factor


cdef FactorBase create_joint_factor(RowResult joint):
    if len(joint._targets.names) > MAX_AXES:
        raise TooLarge(f"A joint table has at most {<int>MAX_AXES} variables, got {len(joint._targets.names)}.")
    return create_factor(joint, <double *>joint.values, joint._targets.names, joint._targets.labels)
