"""Bindings of the approximate methods, for one row of evidence. The C headers document the arguments.

An object belongs to one thread. Arrays by state cover only the possible states of the factor graph's vertices.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from jtree.native.core cimport (
    jt_arena, jt_compile_request, jt_evidence_batch, jt_free_arena, jt_graph, jt_heuristic, jt_isa_kernels, jt_model,
    jt_raise_for_status, jt_search_options,
)
from jtree.native.evidence_batch cimport EvidenceBatch
from jtree.native.jobs cimport run_with_arena
from jtree.native.plans cimport NativeModel
from jtree.native.queries cimport QuerySpec

cnp.import_array()


cdef extern from "approximate/mean_field.h" nogil:
    ctypedef struct jt_factor_graph:
        jt_graph graph
        bint is_impossible
        int32_t *barren_vertices
        int32_t *vertex_variables
        int64_t *state_offsets
        int32_t *model_states
        int32_t *first_states

    ctypedef struct jt_mean_field_result:
        double lower_bound, residual
        int32_t sweep_count

    jt_factor_graph jt_build_factor_graph(jt_arena *arena, const jt_model *model, jt_compile_request request,
                                          const jt_evidence_batch *row, double exponent)
    void jt_order_factor_graph(jt_arena *arena, const jt_factor_graph *factors, bint skips_barren,
                               const jt_search_options *search, int32_t *order)
    jt_mean_field_result jt_fit_mean_field(jt_arena *arena, const jt_factor_graph *factors, int32_t max_sweeps,
                                           double tolerance, double *marginals)


cdef extern from "approximate/particles.h" nogil:
    ctypedef struct jt_join_graph:
        int32_t cluster_count, split_count
        int64_t largest_size
        double work

    ctypedef struct jt_join_graph_options:
        const int32_t *order
        double max_table_size, max_work
        bint skips_barren

    ctypedef enum jt_propagation_kind:
        JT_BELIEF_PROPAGATION
        JT_MINI_BUCKETS

    ctypedef struct jt_table_context:
        jt_arena *scratch_arena

    ctypedef struct jt_propagation:
        jt_table_context tables
        double *marginals
        double log_scale, tolerance

    ctypedef struct jt_sampling_request:
        int32_t population_count, particle_count, draw_count
        uint64_t seed
        int thread_count
        double *log_z
        double *marginals
        int32_t *draws

    jt_join_graph jt_build_join_graph(jt_arena *arena, const jt_factor_graph *factors,
                                      const jt_join_graph_options *options)
    jt_propagation jt_create_propagation(jt_arena *arena, const jt_join_graph *graph, const jt_isa_kernels *isa,
                                         int thread_count)
    void jt_reset_propagation(jt_propagation *state, jt_propagation_kind kind)
    void jt_collect_messages(jt_propagation *state, double damping)
    double jt_distribute_beliefs(jt_propagation *state, bint visits_exact_buckets)
    double jt_estimate_log_z(const jt_propagation *state)
    double jt_measure_clamping(jt_propagation *state)
    double jt_get_particle_bytes(const jt_join_graph *graph)
    void jt_sample_populations(jt_arena *arena, const jt_propagation *proposal, const jt_sampling_request *request)


cdef enum Action:
    BUILD_FACTORS, ORDER_FACTORS, FIT_MEAN_FIELD, BUILD_GRAPH, CREATE_PROPAGATION, COLLECT, DISTRIBUTE,
    MEASURE_CLAMPING, SAMPLE


cdef struct Call:  # the arguments and results of every action; each uses a few
    Action action
    jt_arena *arena
    const jt_model *model
    const jt_isa_kernels *isa
    jt_compile_request request
    jt_evidence_batch row
    jt_factor_graph *factors
    jt_join_graph *graph
    jt_propagation *propagation
    jt_search_options search
    jt_join_graph_options options
    jt_sampling_request sampling
    jt_mean_field_result mean_field
    void *array
    double number  # an exponent, a tolerance or a damping; afterwards the result
    int32_t count  # of sweeps or threads, or a flag


cdef void run_action(void *context) noexcept nogil:
    cdef Call *call = <Call *>context
    if call.propagation:
        call.propagation.tables.scratch_arena = call.arena
    if call.action == BUILD_FACTORS:
        call.factors[0] = jt_build_factor_graph(call.arena, call.model, call.request, &call.row, call.number)
    elif call.action == ORDER_FACTORS:
        search = &call.search if call.search.budget_ns else NULL
        jt_order_factor_graph(call.arena, call.factors, call.count, search, <int32_t *>call.array)
    elif call.action == FIT_MEAN_FIELD:
        call.mean_field = jt_fit_mean_field(call.arena, call.factors, call.count, call.number, <double *>call.array)
    elif call.action == BUILD_GRAPH:
        call.graph[0] = jt_build_join_graph(call.arena, call.factors, &call.options)
    elif call.action == CREATE_PROPAGATION:
        call.propagation[0] = jt_create_propagation(call.arena, call.graph, call.isa, call.count)
    elif call.action == COLLECT:
        jt_collect_messages(call.propagation, call.number)
    elif call.action == DISTRIBUTE:
        call.number = jt_distribute_beliefs(call.propagation, call.count)
    elif call.action == MEASURE_CLAMPING:
        call.number = jt_measure_clamping(call.propagation)
    else:
        jt_sample_populations(call.arena, call.propagation, &call.sampling)


cdef Call create_call(Action action) noexcept:
    cdef Call call
    memset(&call, 0, sizeof(call))
    call.action = action
    return call


cdef int run_call(Call *call, jt_arena *owner) except -1:
    """Allocate from `owner`, or for NULL from an arena that ends with the call."""
    cdef jt_arena scratch_arena
    memset(&scratch_arena, 0, sizeof(scratch_arena))
    call.arena = owner if owner else &scratch_arena
    status = run_with_arena(call.arena, run_action, call)
    jt_free_arena(&scratch_arena)
    return jt_raise_for_status(status)


cdef copy_array(const void *source, cnp.npy_intp count, int type_number):
    array = cnp.PyArray_SimpleNew(1, &count, type_number)
    if count:
        memcpy(cnp.PyArray_DATA(array), source, count * cnp.PyArray_ITEMSIZE(array))
    return array


@cython.final
cdef class FactorGraph:
    """The tables that matter to `query` under the evidence of `row`, raised to `exponent`."""

    cdef jt_factor_graph c
    cdef jt_arena arena
    cdef NativeModel model
    cdef readonly object vertex_variables, barren_vertices, state_offsets, model_states, first_states

    def __init__(self, NativeModel model, QuerySpec query, EvidenceBatch row, double exponent=1):
        self.model = model
        cdef Call call = create_call(BUILD_FACTORS)
        call.model, call.request, call.row = &model.c, model.build_request(query), row.c
        call.factors, call.number = &self.c, exponent
        run_call(&call, &self.arena)
        if self.c.is_impossible:
            return
        cdef int32_t vertex_count = self.c.graph.vertex_count
        self.vertex_variables = copy_array(self.c.vertex_variables, vertex_count, cnp.NPY_INT32)
        barren_vertices = copy_array(self.c.barren_vertices, self.c.graph.scope_count, cnp.NPY_INT32)
        self.barren_vertices = barren_vertices[barren_vertices >= 0]
        self.state_offsets = copy_array(self.c.state_offsets, vertex_count + 1, cnp.NPY_INT64)
        self.model_states = copy_array(self.c.model_states, self.c.state_offsets[vertex_count], cnp.NPY_INT32)
        self.first_states = copy_array(self.c.first_states, model.c.variable_count, cnp.NPY_INT32)

    def __dealloc__(self):
        jt_free_arena(&self.arena)

    @property
    def is_impossible(self):
        return self.c.is_impossible

    def find_order(self, int heuristic, bint skips_barren, double budget_ns, double budget_ns_per_entry,
                   double abort_size):
        """Without a budget, the order comes from one quick pass."""
        order = np.empty(self.c.graph.vertex_count, np.int32)
        cdef Call call = create_call(ORDER_FACTORS)
        call.factors, call.count, call.array = &self.c, skips_barren, cnp.PyArray_DATA(order)
        call.search.heuristic, call.search.abort_size = <jt_heuristic>heuristic, abort_size
        call.search.budget_ns, call.search.budget_ns_per_entry = budget_ns, budget_ns_per_entry
        run_call(&call, NULL)
        return order

    def fit_mean_field(self, double[::1] marginals, int32_t max_sweeps, double tolerance):
        """Improve `marginals` in place. Return the lower bound, the residual and the number of sweeps."""
        cdef Call call = create_call(FIT_MEAN_FIELD)
        call.factors, call.count, call.number = &self.c, max_sweeps, tolerance
        call.array = &marginals[0] if len(marginals) else NULL
        run_call(&call, NULL)
        return call.mean_field.lower_bound, call.mean_field.residual, call.mean_field.sweep_count


@cython.final
cdef class JoinGraph:
    """Clusters of bounded size, without their tables."""

    cdef jt_join_graph c
    cdef jt_arena arena
    cdef readonly FactorGraph factors

    def __init__(self, FactorGraph factors, cnp.ndarray order, double max_table_size, double max_work,
                 bint skips_barren):
        self.factors = factors
        cdef Call call = create_call(BUILD_GRAPH)
        call.factors, call.graph = &factors.c, &self.c
        call.options = jt_join_graph_options(<int32_t *>cnp.PyArray_DATA(order), max_table_size, max_work, skips_barren)
        run_call(&call, &self.arena)

    def __dealloc__(self):
        jt_free_arena(&self.arena)

    @property
    def cluster_count(self):
        return self.c.cluster_count

    @property
    def split_count(self):
        return self.c.split_count

    @property
    def largest_size(self):
        return self.c.largest_size

    @property
    def work(self):
        return self.c.work

    @property
    def particle_bytes(self):
        return jt_get_particle_bytes(&self.c)


@cython.final
cdef class Propagation:
    """The tables and messages of a join graph. Call `reset` first."""

    cdef jt_propagation c
    cdef jt_arena arena
    cdef readonly JoinGraph graph

    def __init__(self, JoinGraph graph):
        self.graph = graph
        cdef Call call = create_call(CREATE_PROPAGATION)
        call.graph, call.propagation = &graph.c, &self.c
        call.isa, call.count = graph.factors.model.isa_kernels, graph.factors.model.thread_count
        run_call(&call, &self.arena)

    def __dealloc__(self):
        jt_free_arena(&self.arena)

    cdef double run(self, Action action, double number, int32_t count) except? -1:
        cdef Call call = create_call(action)
        call.propagation, call.number, call.count = &self.c, number, count
        run_call(&call, NULL)
        return call.number

    def reset(self, bint uses_mini_buckets):
        jt_reset_propagation(&self.c, JT_MINI_BUCKETS if uses_mini_buckets else JT_BELIEF_PROPAGATION)

    def collect(self, double damping, double tolerance=0):
        """Return `log_scale`. The tolerance holds for the next distribute pass too."""
        self.c.tolerance = tolerance
        self.run(COLLECT, damping, 0)
        return self.c.log_scale

    def distribute(self, bint visits_exact_buckets):
        return self.run(DISTRIBUTE, 0, visits_exact_buckets)

    def measure_clamping(self):
        return self.run(MEASURE_CLAMPING, 0, 0)

    def estimate_log_z(self):
        return jt_estimate_log_z(&self.c)

    def copy_marginals(self):
        return copy_array(self.c.marginals, len(self.graph.factors.model_states), cnp.NPY_DOUBLE)

    def sample(self, int32_t population_count, int32_t particle_count, int32_t draw_count, uint64_t seed,
               int thread_count):
        """Return each population's ln Z, marginals and draws. `draw_count` is at most `particle_count`."""
        cdef FactorGraph factors = self.graph.factors
        log_z = np.empty(population_count)
        marginals = np.zeros((population_count, len(factors.model_states)))
        draws = np.zeros((population_count, draw_count, factors.c.graph.vertex_count), np.int32)
        cdef Call call = create_call(SAMPLE)
        call.propagation = &self.c
        call.sampling = jt_sampling_request(
            population_count, particle_count, draw_count, seed, thread_count, <double *>cnp.PyArray_DATA(log_z),
            <double *>cnp.PyArray_DATA(marginals), <int32_t *>cnp.PyArray_DATA(draws),
        )
        run_call(&call, NULL)
        return log_z, marginals, draws
