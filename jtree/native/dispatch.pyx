"""Queries from labels to the result without a Python frame. Anything unusual goes to the subclass."""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject, PyObject_GenericSetAttr
from cpython.sequence cimport PySequence_GetItem
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from jtree.native.borrowed cimport create_instance
from jtree.native.core cimport JT_JOINT, JT_TOO_LARGE, jt_evidence_batch, jt_outputs, jt_raise_for_status
from jtree.native.evidence_encoder cimport get_soft_variables
from jtree.native.plans cimport Plan, choose_thread_count
from jtree.native.queries cimport FULL_ASSIGNMENT, NO_MARGINALS
from jtree.native.results cimport TargetsBase, adopt_values, create_joint_factor, create_row_result, omit_observed

cnp.import_array()

cdef enum:
    STACK_BUFFER_DOUBLES = 1024


cdef class Dispatcher:
    """The base class of a compiled model. `plan_cache` is None for an engine that has no native plans.

    `result_types` holds `Posterior`, `Explanation`, `Posteriors` and `Explanations`. The subclass provides the methods
    that `dispatch.pyi` marks as abstract.
    """

    def __init__(self, variables, QueryCache queries not None, PlanCache plan_cache, result_types, default_origin):
        self.queries, self.plan_cache, self.default_origin = queries, plan_cache, default_origin
        self.posterior_type, self.explanation_type, self.posteriors_type, self.explanations_type = result_types
        self.encoder = EvidenceEncoder(variables)
        self.table_encoder = TableEncoder(variables, self.encoder)
        self.cards = variables.cards
        self.row_template = EvidenceBatch(self.cards, np.zeros((1, len(variables)), np.int32), None, {})

    @classmethod
    def __class_getitem__(cls, _result_types):
        return cls

    def query(self, evidence=None, targets=None, *, likelihood=None):
        """Compute the posterior of each target.

        Args:
            evidence: For each observed variable a label, a set of labels, or None for "not observed".
            targets: One variable or several. The default is every variable, observed ones included.
            likelihood: For each variable with virtual evidence, one weight for each state.

        Returns:
            A `Posterior`, which maps each target to a `Factor` and has `log_evidence`.

        Raises:
            EvidenceError: A variable or a label is unknown, or a likelihood is invalid.
            ImpossibleEvidence: The evidence has probability zero.
            TooLarge: The query exceeds `memory_limit` or `work_limit`.
            Timeout: The call took longer than `timeout`.

        Example:
            >>> tree = jtree.read("examples/clinic.bif").compile()
            >>> round(tree.query({"cough": "yes", "fever": "high"}, "pneumonia")["pneumonia"]["yes"], 3)
            0.581
        """
        return solve_possible_row(self, self.queries.get_marginals(targets), evidence, likelihood)

    def log_evidence(self, evidence=None, *, likelihood=None):
        """Compute ln P(e), or for a Markov network ln of the total weight that agrees with the evidence.

        Args:
            evidence, likelihood: As in `query`.

        Returns:
            The natural logarithm, which is -inf for impossible evidence.

        Raises:
            EvidenceError, TooLarge, Timeout: As in `query`.
        """
        return solve_row(self, <QuerySpec>self.queries.get_pinned(NO_MARGINALS), evidence, likelihood).log_weight

    def joint(self, variables, evidence=None, *, likelihood=None):
        """Compute the joint posterior of any variables, across cliques too.

        Args:
            variables: The axes of the result, in order.
            evidence, likelihood: As in `query`.

        Returns:
            A `Factor` that sums to 1.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query`.
        """
        query = <QuerySpec>self.queries.joints.get(variables)
        return create_joint_factor(solve_possible_row(self, query, evidence, likelihood))

    def mpe(self, evidence=None, *, likelihood=None):
        """Find the most probable explanation: the best assignment of every variable without hard evidence.

        Args:
            evidence, likelihood: As in `query`.

        Returns:
            An `Explanation`, with `assignment` and `log_joint`.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query`.

        Example:
            >>> jtree.read("examples/clinic.bif").compile().mpe({"fever": "high"}).assignment["flu"]
            'yes'
        """
        return solve_possible_row(self, <QuerySpec>self.queries.get_pinned(FULL_ASSIGNMENT), evidence, likelihood)

    def marginal_map(self, variables, evidence=None, *, likelihood=None):
        """Find the most probable assignment of some variables, with the others summed out.

        Args:
            variables: The variables to assign. Those with hard evidence are omitted from the result.
            evidence, likelihood: As in `query`.

        Returns:
            An `Explanation`.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query`.
        """
        return solve_possible_row(self, <QuerySpec>self.queries.assignments.get(variables), evidence, likelihood)

    def query_batch(
        self, data, targets=None, *, columns=None, codes=False, likelihood=None, on_impossible="raise",
        on_unknown="raise", on_suspect_missing="raise", missing=(), encoding=None, separator=None, names=None,
    ):
        """Compute the posteriors of each row of a table. Each row has its own missing values.

        Args:
            data: A frame, a dict of columns, a list of dicts, an array, or the path of a file of cases.
            targets: As in `query`. With [] the rows are only scored, and an impossible one gets -inf.
            columns: Names the columns of an array, or selects among those of another table.
            codes: Whether cells are state indices, with -1 for "not observed", and not labels.
            likelihood: For each variable one vector, or one for each row.
            on_impossible: "raise", or "nan" for NaN and -inf in an impossible row.
            on_unknown: "raise", or "missing" to treat an unknown label as not observed.
            on_suspect_missing: "raise", or "missing" if a pandas column that seems to have lost a label is right.
            missing: Further markers of a missing value.
            encoding: The text encoding of a file. The default is UTF-8, or what a byte-order mark says.
            separator: The field separator of a file. The default follows the header.
            names: The column names of a file that has no header.

        Returns:
            `Posteriors`, or for a Dask frame a lazy frame.

        Raises:
            EvidenceError: A column, a cell, a likelihood or the file is invalid.
            ImpossibleEvidence: A row has probability zero.
            TooLarge: A row exceeds `memory_limit` or `work_limit`.
            Timeout: The call took longer than `timeout`.

        Example:
            >>> tree = jtree.read("examples/clinic.bif").compile()
            >>> tree.query_batch({"fever": ["high", None]}, "flu")["flu"].round(2)
            array([[0.76, 0.24],
                   [0.11, 0.89]])
        """
        query = self.queries.get_marginals(targets)
        return self.run_batch(
            query, data, columns, codes, likelihood, on_impossible, on_unknown, on_suspect_missing, missing, encoding,
            separator, names,
        )

    def mpe_batch(
        self, data, *, columns=None, codes=False, likelihood=None, on_impossible="raise",
        on_unknown="raise", on_suspect_missing="raise", missing=(), encoding=None, separator=None, names=None,
    ):
        """Find the most probable explanation of each row of a table.

        Args:
            data, columns, codes, likelihood, on_impossible, on_unknown: As in `query_batch`.
            on_suspect_missing, missing, encoding, separator, names: As in `query_batch`.

        Returns:
            `Explanations`, or for a Dask frame a lazy frame.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query_batch`.
        """
        query = <QuerySpec>self.queries.get_pinned(FULL_ASSIGNMENT)
        return self.run_batch(
            query, data, columns, codes, likelihood, on_impossible, on_unknown, on_suspect_missing, missing, encoding,
            separator, names,
        )

    def _encode(self, evidence, likelihood):
        """Return the evidence as a batch of one row, with a column for every variable."""
        cdef EncodedRow row
        cdef cnp.ndarray buffer = np.empty(self.encoder.row_bytes, np.uint8)
        if not self.encoder.encode(evidence, likelihood, &row, cnp.PyArray_DATA(buffer)):
            return self._encode_fallback(evidence, likelihood)
        return copy_to_batch(self, &row)

    cdef run_query(self, QuerySpec query, evidence, likelihood):
        return solve_possible_row(self, query, evidence, likelihood)

    cdef run_batch(
        self, QuerySpec query, data, columns, codes, likelihood, on_impossible, on_unknown, on_suspect_missing, missing,
        encoding, separator, names,
    ):
        cdef bint has_usual_options = (
            likelihood is None and encoding is None and separator is None and names is None and type(codes) is bool
            and type(missing) is tuple and not missing and is_choice(on_impossible, "nan")
            and is_choice(on_unknown, "missing") and is_choice(on_suspect_missing, "missing")
        )
        if has_usual_options:
            result = solve_table(self, query, data, columns, codes, on_impossible != "nan", on_suspect_missing)
            if result is not None:
                return result
        return self._batch_fallback(
            query, data, columns=columns, codes=codes, likelihood=likelihood, on_impossible=on_impossible,
            on_unknown=on_unknown, on_suspect_missing=on_suspect_missing, missing=missing, encoding=encoding,
            separator=separator, names=names,
        )


cdef inline bint is_choice(value, str alternative) except -1:
    return type(value) is str and (value == "raise" or value == alternative)


cdef inline bint execute_plan(PyObject *plan, const jt_evidence_batch *batch, const jt_outputs *outputs) except -1:
    """Run a borrowed `Plan`. Return False if that needs more memory than the limit."""
    cdef double cost_ns = (<Plan>plan).c.row_cost_ns * batch.row_count
    status = (<Plan>plan).execute(batch, outputs, choose_thread_count(cost_ns, (<Plan>plan).model.thread_count))
    if status == JT_TOO_LARGE:
        return False
    jt_raise_for_status(status)
    return True


# One row.

cdef inline RowResult solve_possible_row(Dispatcher self, QuerySpec query, evidence, likelihood):
    cdef RowResult result = solve_row(self, query, evidence, likelihood)
    if result.log_weight == -INFINITY:
        raise self._build_impossible_error(evidence, likelihood)
    return result


cdef RowResult solve_row(Dispatcher self, QuerySpec query, evidence, likelihood):
    """Run the cached plan for this evidence if one is ready, and otherwise ask the engine."""
    cdef double stack_buffer[STACK_BUFFER_DOUBLES]
    cdef bint fits_on_stack = self.encoder.row_bytes <= sizeof(stack_buffer)
    cdef void *buffer = <void *>stack_buffer if fits_on_stack else PyMem_Malloc(self.encoder.row_bytes)
    # Cython would count a reference for each attribute that is passed as an argument.
    cdef PyObject *targets = <PyObject *>query.targets
    cdef PyObject *result_type = <PyObject *>self.posterior_type
    cdef RowResult result
    cdef EncodedRow row
    if query.outputs_states:
        result_type = <PyObject *>self.explanation_type
    elif query.task == JT_JOINT:  # only holds the values of a factor
        result_type = <PyObject *>RowResult
    if not buffer:
        raise MemoryError
    try:
        result = create_row_result(<object>result_type, <TargetsBase>targets)
        if not self.encoder.encode(evidence, likelihood, &row, buffer):
            solve_row_by_engine(self, query, self._encode_fallback(evidence, likelihood), result)
        elif not run_row_plan(self, query, &row, &result.values, &result.log_weight):
            solve_row_by_engine(self, query, copy_to_batch(self, &row), result)
        elif query.outputs_states:
            omit_observed(result, row.codes)
        return result
    finally:
        if not fits_on_stack:
            PyMem_Free(buffer)


cdef bint run_row_plan(
    Dispatcher self, QuerySpec query, const EncodedRow *row, void **values, double *log_weight
) except -1:
    """Run a plan if one is ready and fits in memory. If `values[0]` is NULL, it is allocated for the caller."""
    if self.plan_cache is None:
        return False
    cdef PyObject *plan = self.plan_cache.find_fixed_plan(query, row)
    if not plan:
        cached_plan = self.plan_cache.find_ready_plan(query, row)
        if cached_plan is None:
            return False
        plan = <PyObject *>cached_plan
    self.encoder.enable_cache()
    if not values[0]:
        values[0] = PyMem_Malloc(query.column_count * sizeof(double))
        if not values[0]:
            raise MemoryError

    cdef jt_evidence_batch batch = self.row_template.c
    batch.row_count = 1
    batch.codes = row.codes
    if row.soft_count:
        batch.likelihoods = row.weights
        batch.likelihood_offsets = row.likelihood_offsets
    cdef jt_outputs outputs
    outputs.values, outputs.log_evidence = values[0], log_weight
    outputs.column_count, outputs.row_stride, outputs.column_stride = query.column_count, query.column_count, 1
    return execute_plan(plan, &batch, &outputs)


cdef int solve_row_by_engine(Dispatcher self, QuerySpec query, EvidenceBatch row, RowResult result) except -1:
    values, log_weights = self._query_fallback(query, row)
    PyMem_Free(result.values)  # of a plan that exceeded the memory limit
    result.values = NULL
    adopt_values(result, values, get_value_type(query), query.column_count)
    result.log_weight = log_weights[0]
    if query.outputs_states:
        omit_observed(result, row.c.codes)
    return 0


cdef inline int get_value_type(QuerySpec query) noexcept:
    return cnp.NPY_INT32 if query.outputs_states else cnp.NPY_DOUBLE


cdef EvidenceBatch copy_to_batch(Dispatcher self, const EncodedRow *row):
    cdef cnp.ndarray codes = np.empty((1, row.variable_count), np.int32), weights
    cdef dict likelihoods = {}
    memcpy(cnp.PyArray_DATA(codes), row.codes, row.variable_count * sizeof(int32_t))
    for variable in get_soft_variables(row)[:row.soft_count]:
        weights = np.empty(len(self.encoder.labels[variable]))
        source = row.weights + row.likelihood_offsets[variable]
        memcpy(cnp.PyArray_DATA(weights), source, cnp.PyArray_NBYTES(weights))
        likelihoods[variable] = weights
    return EvidenceBatch(self.cards, codes, None, likelihoods)


# A table of cases.

cdef solve_table(
    Dispatcher self, QuerySpec query, data, columns, bint has_codes, bint rejects_impossible, on_suspect_missing
):
    """Return the result, or None if the table needs the general path."""
    cdef EvidenceBatch batch
    if type(data) is list and len(<list>data) == 1 and columns is None and not has_codes:
        result = solve_record(self, query, PySequence_GetItem(data, 0), rejects_impossible)
        if result is not None:
            return result
    if type(data) is list or type(data) is tuple or cnp.PyArray_CheckExact(data):
        batch, origin, by_column = self.table_encoder.encode(data, columns, has_codes), self.default_origin, False
        if batch is None:
            return None
    else:
        export = self._export_table(data, columns)
        batch = None if export is None else self.table_encoder.encode_export(export, has_codes)
        if batch is None:
            return None
        origin = export[4]
        by_column = origin.by_column
        if origin.index is not None and on_suspect_missing == "raise" and not has_codes:
            self._reject_lost_labels(data, batch)

    cdef cnp.ndarray values = allocate_values(query, batch.row_count, by_column)
    cdef cnp.ndarray log_weights = allocate_log_weights(batch.row_count)
    if not run_batch_plan(self, query, batch, values, log_weights):
        self._query_fallback(query, batch, (values, log_weights))
    return create_batch_result(self, query, values, log_weights, origin, rejects_impossible)


cdef solve_record(Dispatcher self, QuerySpec query, record, bint rejects_impossible):
    """Solve a table of one dict as a single query, which spares an `EvidenceBatch`. Return None if that fails."""
    cdef double buffer[STACK_BUFFER_DOUBLES]
    cdef EncodedRow row
    if type(record) is not dict or self.encoder.row_bytes > sizeof(buffer):
        return None
    if not self.encoder.encode(record, None, &row, buffer) or row.soft_count:
        return None
    cdef cnp.ndarray values = allocate_values(query, 1, False), log_weights = allocate_log_weights(1)
    cdef void *value_data = cnp.PyArray_DATA(values)
    if not run_row_plan(self, query, &row, &value_data, <double *>cnp.PyArray_DATA(log_weights)):
        self._query_fallback(query, copy_to_batch(self, &row), (values, log_weights))
    return create_batch_result(self, query, values, log_weights, self.default_origin, rejects_impossible)


cdef inline cnp.ndarray allocate_values(QuerySpec query, cnp.npy_intp row_count, bint by_column):
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = row_count, query.column_count
    return <cnp.ndarray>cnp.PyArray_EMPTY(2, shape, get_value_type(query), by_column)


cdef inline cnp.ndarray allocate_log_weights(cnp.npy_intp row_count):
    return <cnp.ndarray>cnp.PyArray_SimpleNew(1, &row_count, cnp.NPY_DOUBLE)


cdef bint run_batch_plan(
    Dispatcher self, QuerySpec query, EvidenceBatch batch, cnp.ndarray values, cnp.ndarray log_weights
) except -1:
    """Run a plan if one is ready and fits in memory."""
    if self.plan_cache is None:
        return False
    plan = self.plan_cache.find_ready_batch_plan(
        query, batch.pattern_data, batch.pattern_hash, batch.partial_column_count, batch.row_count
    )
    if plan is None:
        return False
    cdef jt_evidence_batch rows = batch.get_row_range(0, batch.row_count)
    cdef jt_outputs outputs
    outputs.values, outputs.log_evidence = cnp.PyArray_DATA(values), <double *>cnp.PyArray_DATA(log_weights)
    outputs.column_count = query.column_count
    outputs.row_stride = values.strides[0] // cnp.PyArray_ITEMSIZE(values)
    outputs.column_stride = values.strides[1] // cnp.PyArray_ITEMSIZE(values)
    return execute_plan(<PyObject *>plan, &rows, &outputs)


cdef bint has_impossible_row(cnp.ndarray log_weights) noexcept:
    """Compare bits, so that the loop is vectorized: only -inf becomes 0 when 1 is added to its exponent."""
    cdef const uint64_t *bits = <uint64_t *>cnp.PyArray_DATA(log_weights)
    cdef uint64_t sum_bits, zero_flags = 0
    cdef Py_ssize_t row
    for row in range(log_weights.shape[0]):
        sum_bits = bits[row] + (<uint64_t>1 << 52)
        zero_flags |= (sum_bits - 1) & ~sum_bits
    return zero_flags >> 63


cdef create_batch_result(
    Dispatcher self, QuerySpec query, cnp.ndarray values, cnp.ndarray log_weights, origin, bint rejects_impossible
):
    """Return `Posteriors` or `Explanations`, whose fields are set as their frozen dataclass would set them."""
    if rejects_impossible and query.column_count and has_impossible_row(log_weights):
        raise self._build_impossible_rows_error(log_weights)
    cnp.PyArray_CLEARFLAGS(values, cnp.NPY_ARRAY_WRITEABLE)
    cnp.PyArray_CLEARFLAGS(log_weights, cnp.NPY_ARRAY_WRITEABLE)
    result = create_instance(self.explanations_type if query.outputs_states else self.posteriors_type, ())
    PyObject_GenericSetAttr(result, "_targets", query.targets)
    PyObject_GenericSetAttr(result, "codes" if query.outputs_states else "flat", values)
    PyObject_GenericSetAttr(result, "log_joint" if query.outputs_states else "log_evidence", log_weights)
    PyObject_GenericSetAttr(result, "_origin", origin)
    return result
