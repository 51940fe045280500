# The C core, as Cython sees it. The headers hold the documentation.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "support/python.h":
    ctypedef enum jt_status:
        JT_TOO_LARGE
        JT_INTERRUPTED

    int jt_check_python_signals() noexcept nogil
    int jt_raise_for_status(jt_status status) except -1


cdef extern from "support/float_environment.h" nogil:
    ctypedef uint64_t jt_float_mode

    jt_float_mode jt_enter_standard_float_mode()
    void jt_restore_float_mode(jt_float_mode previous)


cdef extern from "support/random.h" nogil:
    uint64_t jt_hash_integer(uint64_t value)


cdef extern from "support/cancellation.h" nogil:
    ctypedef struct jt_progress:
        pass

    ctypedef struct jt_cancel_token:
        double deadline_seconds, timeout_seconds, progress_per_row
        jt_progress *progress

    void jt_init_cancel_token(jt_cancel_token *token, int (*check_signals)() noexcept nogil)
    bint jt_poll_cancellation(jt_cancel_token *token)
    double jt_read_clock_seconds()
    double jt_get_progress(jt_progress *progress)
    void jt_set_progress(jt_progress *progress, double fraction)


cdef extern from "support/arena.h" nogil:
    enum: JT_MAX_AXES

    ctypedef struct jt_budget:
        size_t used_bytes, limit_bytes
        jt_cancel_token *cancel

    ctypedef struct jt_arena:
        jt_budget *budget
        size_t bytes

    jt_status jt_try(jt_budget *budget, void (*action)(void *) noexcept nogil, void *context)
    void jt_free_arena(jt_arena *arena)


cdef extern from "graph/triangulation.h" nogil:
    ctypedef enum jt_heuristic:
        JT_LOCAL_SEARCH

    ctypedef struct jt_graph:
        int32_t vertex_count, scope_count
        const int32_t *cards
        const int32_t *scope_offsets
        const int32_t *scope_vertices
        const uint8_t *roles

    ctypedef struct jt_search_options:
        jt_heuristic heuristic
        const int32_t *order
        bint refines_order
        double budget_ns, budget_ns_per_entry, abort_size
        uint64_t seed

    ctypedef struct jt_elimination_tree:
        int32_t *order
        int32_t *parents
        int32_t *separator_ranks
        int32_t **separators

    jt_elimination_tree jt_triangulate(jt_arena *arena, const jt_graph *graph, const jt_search_options *options)
    int32_t jt_compute_treewidth_bound(jt_arena *arena, const jt_graph *graph)


cdef extern from "graph/decision_diagram.h" nogil:
    ctypedef struct jt_formula:
        int32_t input_count, conjunction_count
        const double *probabilities
        const int32_t *operands

    void jt_evaluate_formula(jt_arena *arena, const jt_formula *formula, double max_bytes, double max_steps,
                             double *result)


cdef extern from "ir/task.h" nogil:
    ctypedef enum jt_task:
        JT_MARGINALS
        JT_JOINT
        JT_COUNTS
        JT_GRADIENT
        JT_MAP
        JT_TOP_K
        JT_SAMPLE
        JT_TASK_COUNT

    ctypedef struct jt_task_properties:
        bint outputs_marginals, outputs_joint, outputs_table_entries, outputs_states
        bint maximizes, enumerates, samples, differentiates, sums_over_rows, keeps_barren_variables, supports_circuit

    const jt_task_properties *jt_get_task_properties(jt_task task)


cdef extern from "ir/evidence.h" nogil:
    enum:
        JT_UNOBSERVED
        JT_GENERAL
        JT_OBSERVED

    ctypedef struct jt_evidence_batch:
        int64_t row_count, code_row_stride, likelihood_row_stride
        const int32_t *codes
        const int64_t *code_offsets
        const uint8_t *has_code
        const double *likelihoods
        const int32_t *likelihood_offsets
        const double *row_weights


cdef extern from "ir/plan.h" nogil:
    ctypedef struct jt_model:
        int32_t variable_count, table_count
        bint is_directed
        const int32_t *cards
        const int32_t *scope_offsets
        const int32_t *scope_variables
        const double *values

    ctypedef enum jt_contraction_kind:
        JT_SUM_PRODUCT
        JT_MAX_PRODUCT
        JT_DIVIDE

    ctypedef struct jt_loop:
        int64_t extent, left_stride, right_stride, output_stride

    ctypedef struct jt_plan:
        jt_arena arena
        double row_cost_ns
        int32_t *elimination_order
        int max_lanes

    void jt_free_plan(jt_plan *plan)


cdef extern from "kernels/loop_nest.h" nogil:
    const double JT_ZERO_EXPONENT

    ctypedef struct jt_isa_kernels:
        const char *name
        int vector_width
        void (*compute_column_ranges)(const int32_t *codes, int64_t row_count, int64_t column_count, int64_t row_stride,
                                      int64_t column_stride, int32_t *minima, int32_t *maxima) noexcept nogil

    ctypedef struct jt_table_contraction:
        const jt_isa_kernels *isa
        jt_contraction_kind kind
        bint extended
        int max_threads
        int32_t loop_count
        const jt_loop *loops
        const double *left
        const double *right
        double *output

    const jt_isa_kernels *jt_get_isa_kernels(int index)
    void jt_contract_tables(jt_arena *scratch_arena, const jt_table_contraction *contraction)


cdef extern from "compiler/frontend/model_analysis.h" nogil:
    void jt_analyze_model(jt_arena *arena, jt_model *model)


cdef extern from "compiler/compiler.h" nogil:
    enum: JT_MAX_REPORTED_VARIABLES

    ctypedef enum jt_backend:
        JT_ANY_BACKEND
        JT_DENSE_BACKEND
        JT_CIRCUIT_BACKEND
        JT_ESTIMATE_ONLY

    ctypedef struct jt_compile_request:
        jt_task task
        int32_t target_count
        const int32_t *targets
        const uint8_t *evidence_pattern
        jt_search_options search
        int32_t *order_output
        jt_backend backend
        int vector_width
        double circuit_budget_ns, cost_bound_ns, work_limit, memory_limit, max_table_size

    ctypedef struct jt_plan_statistics:
        double multiply_adds, bytes, total_multiply_adds, total_bytes, row_cost_ns, compile_cost_ns, clique_size
        bint within_budget, aborted
        int32_t cutset_variable, clique_rank
        int32_t clique_variables[JT_MAX_REPORTED_VARIABLES]

    jt_budget jt_make_compile_budget(const jt_compile_request *request, jt_cancel_token *cancel)
    jt_status jt_compile_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                              const jt_compile_request *request, jt_plan_statistics *statistics)


cdef extern from "runtime/executor.h" nogil:
    ctypedef struct jt_workspace_pool:
        pass

    ctypedef struct jt_outputs:
        void *values
        int64_t column_count, row_stride, column_stride, assignment_count
        double *log_evidence
        uint64_t seed
        double *log_ratios

    ctypedef struct jt_execution_context:
        const jt_isa_kernels *isa
        jt_workspace_pool *workspace_pool
        jt_cancel_token *cancel
        int thread_count

    void jt_init_workspace_pool(jt_workspace_pool *pool, int64_t limit_bytes)
    void jt_free_cached_workspaces(jt_workspace_pool *pool)
    jt_status jt_execute_plan(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                              const jt_execution_context *context)


cdef extern from "driver/cached_plan.h" nogil:
    jt_status jt_compile_cached_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                                     const jt_compile_request *request, const jt_execution_context *context,
                                     jt_plan_statistics *statistics)


cdef extern from "driver/per_row.h" nogil:
    jt_status jt_run_per_row(const jt_model *model, const jt_compile_request *request,
                             const jt_evidence_batch *evidence, const jt_outputs *outputs,
                             const jt_execution_context *context, jt_plan_statistics *statistics)


cdef extern from "runtime/gaussian_executor.h" nogil:
    enum:
        JT_NONE
        JT_MAX_GAUSSIAN_LANES

    ctypedef struct jt_gaussian_component:
        const void *axes
        const void *parents
        const void *variables
        const void *terms
        const void *equations
        const void *pairs
        const void *steps
        const void *regressors
        const void *regressions
        const void *residual_rows
        const void *selections
        const void *covariances
        const void *cliques
        const void *output_nodes
        int32_t axis_count, node_count, term_count, equation_count, step_count, unknown_count, residual_count
        int32_t covariance_count, clique_count, output_count, row_count, slot_count, factor_size
        bint has_zero_variance, has_one_pattern
        int64_t configuration_count, weight_offset, moment_offset

    ctypedef struct jt_gaussian_plan:
        jt_gaussian_component *components
        int32_t component_count
        int64_t weight_count, moment_count
        double multiply_adds

    ctypedef struct jt_gaussian_batch:
        int64_t row_count, code_row_stride, number_row_stride, noise_row_stride, result_row_stride, result_column_stride
        const double *parameters
        const int32_t *codes
        const double *numbers
        const int64_t *number_offsets
        const double *noise
        const int32_t *probes
        double *log_weights
        int32_t *point_mass_counts
        double *moments
        double *results
        const int32_t *result_columns

    ctypedef struct jt_gaussian_context:
        int vector_width, thread_count
        jt_cancel_token *cancel
        void **idle_workspace
        bint has_overflow

    int64_t jt_count_gaussian_moments(const jt_gaussian_component *component)
    int64_t jt_get_gaussian_workspace_bytes(const jt_gaussian_plan *plan, int vector_width)
    jt_status jt_execute_gaussian_plan(const jt_gaussian_plan *plan, const jt_gaussian_batch *batch,
                                       jt_gaussian_context *context)
    void jt_scale_gaussian_weights(const jt_gaussian_plan *plan, const jt_gaussian_batch *batch, double *weights,
                                   double *log_scales, uint8_t *is_truncated)
    void jt_mix_gaussian_moments(const jt_gaussian_plan *plan, const jt_gaussian_batch *batch, const double *posteriors)
