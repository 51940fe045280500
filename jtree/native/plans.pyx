"""Bindings of the C compiler and runtime: a model, its compiled plans, and the statistics of a compilation."""

from enum import Enum

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from jtree.native cimport core
from jtree.native.core cimport jt_raise_for_status
from jtree.native.evidence_batch cimport EvidenceBatch
from jtree.native.jobs cimport finish_token, init_token, run_with_arena

cnp.import_array()

# Search budgets at effort 1. A plan for one row is searched for about a quarter of the time that it will run.
cdef double MAX_SEARCH_NS = 1e9, PER_ROW_SEARCH_NS_PER_ENTRY = 0.5, CACHED_SEARCH_NS_PER_ENTRY = 300
cdef double MIN_NOGIL_COST_NS = 5e3  # releasing the GIL can cost more than a shorter run


class Backend(Enum):
    """The kind of program that a compilation emits."""

    CHEAPEST = <int>core.JT_ANY_BACKEND
    DENSE = <int>core.JT_DENSE_BACKEND  # loop nests over whole tables
    CIRCUIT = <int>core.JT_CIRCUIT_BACKEND  # an arithmetic circuit without the zeros
    ESTIMATE_ONLY = <int>core.JT_ESTIMATE_ONLY  # statistics and no plan


def list_instruction_sets():
    """Return the names of the instruction sets that this processor supports, best first."""
    names = []
    while core.jt_get_isa_kernels(len(names)):
        names.append(core.jt_get_isa_kernels(len(names)).name.decode())
    return names


cdef class PlanStatistics:
    """What a compilation found, whether or not it made a plan. The C struct documents the fields."""

    @property
    def multiply_adds(self):
        return self.c.multiply_adds

    @property
    def bytes(self):
        return self.c.bytes

    @property
    def total_multiply_adds(self):
        return self.c.total_multiply_adds

    @property
    def total_bytes(self):
        return self.c.total_bytes

    @property
    def run_cost_ns(self):
        return self.c.row_cost_ns

    @property
    def compile_cost_ns(self):
        return self.c.compile_cost_ns

    @property
    def within_budget(self):
        return self.c.within_budget

    @property
    def aborted(self):
        return self.c.aborted

    @property
    def order(self):
        """The elimination order of a single row of `run_per_row`, or None if the compiler did not get that far."""
        return None if self.order_array is None or self.order_array[0] < 0 else self.order_array

    @property
    def cutset_variable(self):
        return None if self.c.cutset_variable < 0 else self.c.cutset_variable

    @property
    def widest_clique_rank(self):
        return self.c.clique_rank

    @property
    def widest_clique_size(self):
        return self.c.clique_size

    @property
    def widest_clique_variables(self):
        """The first few only."""
        reported_count = min(self.c.clique_rank, <int>core.JT_MAX_REPORTED_VARIABLES)
        return [self.c.clique_variables[index] for index in range(reported_count)]


@cython.final
cdef class OutputBuffers:
    """Where a run writes, from row `start` on. A task that sums rows has one row for each thread until `reduce`."""

    cdef jt_outputs c
    cdef object total, thread_totals

    def __init__(self, QuerySpec query, cnp.ndarray values, cnp.ndarray log_weights, Py_ssize_t start, int threads):
        cdef bint sums_over_rows = query.properties.sums_over_rows
        if sums_over_rows and threads > 1:
            self.total = values
            self.thread_totals = np.zeros((threads, query.column_count))
            values = self.thread_totals
        self.c.values = cnp.PyArray_BYTES(values) + (0 if sums_over_rows else start * values.strides[0])
        self.c.column_count = query.column_count
        self.c.assignment_count = values.shape[0]
        self.c.row_stride = values.strides[0] // cnp.PyArray_ITEMSIZE(values)
        self.c.column_stride = values.strides[1] // cnp.PyArray_ITEMSIZE(values)
        self.c.log_evidence = <double *>cnp.PyArray_DATA(log_weights) + start

    cdef reduce(self):
        if self.total is not None:
            self.total += self.thread_totals.sum(axis=0)


cdef struct AnalysisArguments:
    jt_arena *arena
    jt_model *model


cdef void analyze_model(void *context) noexcept nogil:
    cdef AnalysisArguments *arguments = <AnalysisArguments *>context
    core.jt_analyze_model(arguments.arena, arguments.model)


cdef class NativeModel:
    """A network in the C core, the settings that its plans follow, and the workspaces that they share."""

    def __init__(self, layout, flat_values, bint is_directed, *, int instruction_set, int thread_count,
                 double memory_limit, double work_limit, int heuristic, double effort, order, timeout,
                 double max_table_size=INFINITY):
        self.layout, self.flat_values, self.effort, self.thread_count = layout, flat_values, effort, thread_count
        self.timeout = INFINITY if timeout is None else timeout
        self.c.variable_count = len(layout.variables)
        self.c.table_count = len(layout.scopes)
        self.c.is_directed = is_directed
        self.c.cards = <int32_t *>cnp.PyArray_DATA(layout.variables.cards)
        self.c.scope_offsets = <int32_t *>cnp.PyArray_DATA(layout.scope_offsets)
        self.c.scope_variables = <int32_t *>cnp.PyArray_DATA(layout.scope_variables)
        self.c.values = <double *>cnp.PyArray_DATA(flat_values)
        self.isa_kernels = core.jt_get_isa_kernels(instruction_set)
        self.default_request.memory_limit = memory_limit
        self.default_request.work_limit = work_limit
        self.default_request.max_table_size = max_table_size
        self.default_request.search.heuristic = <core.jt_heuristic>heuristic
        if order is not None:
            self.order_array = np.array(order, np.int32)
            self.default_request.search.order = <int32_t *>cnp.PyArray_DATA(self.order_array)
        core.jt_init_workspace_pool(&self.workspace_pool, <int64_t>memory_limit)
        cdef AnalysisArguments arguments = AnalysisArguments(&self.arena, &self.c)
        jt_raise_for_status(run_with_arena(&self.arena, analyze_model, &arguments))

    def __dealloc__(self):
        core.jt_free_cached_workspaces(&self.workspace_pool)
        core.jt_free_arena(&self.arena)

    @property
    def memory_limit(self):
        """The bytes for one plan and its workspace."""
        return self.default_request.memory_limit

    @property
    def variable_count(self):
        return self.c.variable_count

    cdef jt_compile_request build_request(self, QuerySpec query):
        """Return the request for a plan that serves one row."""
        cdef jt_compile_request request = self.default_request
        request.task = query.task
        request.target_count = len(query.target_array)
        request.targets = <int32_t *>cnp.PyArray_DATA(query.target_array)
        request.vector_width = 1
        request.cost_bound_ns = INFINITY
        request.search.budget_ns = self.effort * MAX_SEARCH_NS
        request.search.budget_ns_per_entry = self.effort * PER_ROW_SEARCH_NS_PER_ENTRY
        return request

    def compile_plan(self, QuerySpec query, bytes pattern, *, bint is_batched, double budget_ns,
                     backend=Backend.CHEAPEST, uint64_t seed=0, double cost_bound_ns=INFINITY, order=None):
        """Compile a plan for all rows with this evidence pattern, and return it with the statistics.

        The plan is None if it is too large, or if a row would cost at least `cost_bound_ns`.
        """
        cdef jt_compile_request request = self.build_request(query)
        request.evidence_pattern = pattern
        request.backend = backend.value
        request.circuit_budget_ns = budget_ns
        request.cost_bound_ns = cost_bound_ns
        request.vector_width = self.isa_kernels.vector_width if is_batched else 1
        request.search.budget_ns = self.effort * budget_ns / 2
        request.search.budget_ns_per_entry = self.effort * CACHED_SEARCH_NS_PER_ENTRY
        request.search.seed = seed
        if order is not None:
            request.search.order = <int32_t *>cnp.PyArray_DATA(order)

        cdef Plan plan = Plan.__new__(Plan)
        cdef PlanStatistics statistics = PlanStatistics.__new__(PlanStatistics)
        cdef core.jt_cancel_token cancel_token
        cdef core.jt_budget budget = core.jt_make_compile_budget(&request, &cancel_token)
        cdef jt_arena scratch_arena
        memset(&scratch_arena, 0, sizeof(scratch_arena))
        scratch_arena.budget = &budget
        plan.model = self
        cdef core.jt_execution_context context = core.jt_execution_context(
            self.isa_kernels, &self.workspace_pool, &cancel_token, self.thread_count
        )
        init_token(&cancel_token, self.timeout, 0)
        with nogil:
            status = core.jt_compile_cached_plan(&plan.c, &scratch_arena, &self.c, &request, &context, &statistics.c)
            core.jt_free_arena(&scratch_arena)
        statistics.too_large = status == core.JT_TOO_LARGE
        if not statistics.too_large:
            jt_raise_for_status(finish_token(&cancel_token, status))
        return plan if plan.c.max_lanes else None, statistics

    def run_per_row(self, QuerySpec query, EvidenceBatch batch, Py_ssize_t start, Py_ssize_t stop, values, log_weights,
                    *, double row_cost_ns=INFINITY, double work_limit=INFINITY, double cost_bound_ns=INFINITY,
                    double search_budget_ns=MAX_SEARCH_NS, order=None, initial_order=None, uint64_t seed=0,
                    log_ratios=None):
        """Compile, run and free one plan for each row in [start, stop).

        A row that is too large, or would cost at least `cost_bound_ns`, is unsolved and gets the weight NaN.
        `search_budget_ns` applies at effort 1. An elimination `order` replaces the search; `initial_order` starts it.
        """
        cdef Py_ssize_t row, row_count = stop - start
        cdef int threads = self.thread_count
        if row_count > 1:
            threads = choose_thread_count(row_cost_ns * row_count, self.thread_count)
        cdef OutputBuffers outputs = OutputBuffers(query, values, log_weights, start, min(threads, row_count))
        outputs.c.seed = seed
        if log_ratios is not None:
            outputs.c.log_ratios = <double *>cnp.PyArray_DATA(log_ratios)
        cdef jt_compile_request request = self.build_request(query)
        request.work_limit = min(request.work_limit, work_limit)
        request.cost_bound_ns = cost_bound_ns
        cdef bint searches = request.search.heuristic == core.JT_LOCAL_SEARCH and not request.search.order
        request.search.budget_ns = self.effort * min(search_budget_ns, MAX_SEARCH_NS)
        if order is not None:
            request.search.order = <int32_t *>cnp.PyArray_DATA(order)
        elif initial_order is not None and searches:
            request.search.order = <int32_t *>cnp.PyArray_DATA(initial_order)
            request.search.refines_order = True
        cdef jt_evidence_batch rows = batch.get_row_range(start, stop)
        cdef PlanStatistics statistics = PlanStatistics.__new__(PlanStatistics)
        cdef cnp.npy_intp variable_count = self.c.variable_count
        if row_count == 1 and variable_count:
            statistics.order_array = cnp.PyArray_SimpleNew(1, &variable_count, cnp.NPY_INT32)
            request.order_output = <int32_t *>cnp.PyArray_DATA(statistics.order_array)
            request.order_output[0] = -1
        cdef core.jt_cancel_token cancel_token
        cdef core.jt_execution_context context = core.jt_execution_context(
            self.isa_kernels, &self.workspace_pool, &cancel_token, threads
        )
        init_token(&cancel_token, self.timeout, row_count)
        with nogil:
            status = core.jt_run_per_row(&self.c, &request, &rows, &outputs.c, &context, &statistics.c)
        statistics.too_large = status == core.JT_TOO_LARGE
        if not statistics.too_large:
            jt_raise_for_status(finish_token(&cancel_token, status))
        outputs.reduce()
        for row in range(row_count):
            statistics.has_unsolved_rows |= isnan(outputs.c.log_evidence[row])
        return statistics


cdef class Plan:
    """A compiled program for one query and all rows with one evidence pattern."""

    def __dealloc__(self):
        core.jt_free_plan(&self.c)

    @property
    def row_cost_ns(self):
        return self.c.row_cost_ns

    @property
    def bytes(self):
        return self.c.arena.bytes

    @property
    def order(self):
        """The elimination order, or None where zeros alone make every row impossible."""
        if not self.c.elimination_order:
            return None
        return np.array(<int32_t[:self.model.c.variable_count]>self.c.elimination_order)

    cdef jt_status execute(self, const jt_evidence_batch *batch, const jt_outputs *outputs, int thread_count) noexcept:
        cdef core.jt_cancel_token cancel_token
        cdef core.jt_execution_context context = core.jt_execution_context(
            self.model.isa_kernels, &self.model.workspace_pool, &cancel_token, thread_count
        )
        if self.c.row_cost_ns * batch.row_count < MIN_NOGIL_COST_NS:  # also too short to need a deadline
            core.jt_init_cancel_token(&cancel_token, core.jt_check_python_signals)
            return core.jt_execute_plan(&self.c, batch, outputs, &context)
        init_token(&cancel_token, self.model.timeout, batch.row_count)
        with nogil:
            status = core.jt_execute_plan(&self.c, batch, outputs, &context)
        return finish_token(&cancel_token, status)

    def run(self, QuerySpec query, EvidenceBatch batch, Py_ssize_t start, Py_ssize_t stop, values, log_weights,
            uint64_t seed=0):
        """Solve the rows in [start, stop). Return False if one needs more memory than the limit."""
        cdef int thread_count = choose_thread_count(self.c.row_cost_ns * (stop - start), self.model.thread_count)
        cdef OutputBuffers outputs = OutputBuffers(query, values, log_weights, start, thread_count)
        outputs.c.seed = seed
        cdef jt_evidence_batch rows = batch.get_row_range(start, stop)
        status = self.execute(&rows, &outputs.c, thread_count)
        if status == core.JT_TOO_LARGE:
            return False
        jt_raise_for_status(status)
        outputs.reduce()
        return True
