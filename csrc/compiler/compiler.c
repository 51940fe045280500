/* The pass pipeline of the junction tree algorithm, as a compiler:
 *
 *   reduced model -> elimination order -> binary join tree -> schedule -> constant folding -> tabulation
 *   -> dense or circuit program
 *
 * Input: a model and a request. Output: a plan and its statistics. */
#include "compiler/compiler.h"

#include "compiler/backend/circuit_backend.h"
#include "compiler/backend/constant_folding.h"
#include "compiler/backend/cost_model.h"
#include "compiler/backend/dense.h"
#include "compiler/backend/slot_allocation.h"
#include "compiler/backend/tabulation.h"
#include "compiler/backend/term_search.h"
#include "compiler/tree/cutset.h"
#include "support/float_environment.h"

#define ABORT_WORK_RATIO 1e3 /* times the work limit: the local search is not expected to gain as much */
#define MAX_TREE_SIZE 1e18
#define SEARCH_NS_PER_ALLOWED_MULTIPLY_ADD 0.5
#define ROTATION_BUDGET_SHARE 0.5 /* of the budget of the triangulation search */
#define CUTSET_MEMORY_SHARE 0.25  /* of the limit: a larger plan may not fit in extended range or beside others */

#define NS_PER_REQUEST 2000
#define NS_PER_VARIABLE 12.0
#define NS_PER_LEAF 150.0
#define NS_PER_NODE 250.0
#define NS_PER_COLUMN 6.0
#define NS_PER_CONSTANT_ENTRY 1.2
#define NS_PER_FOLDED_MULTIPLY_ADD 0.5
#define NS_PER_IMPOSSIBLE_ROW 10
#define BYTES_PER_NODE 240.0

typedef struct {
    jt_plan *plan;                     /* the result */
    jt_arena *scratch_arena;           /* owns the intermediate representations */
    const jt_compile_request *request; /* the input */
    jt_plan_statistics *statistics;    /* updated by each pass */
    jt_reduced_model reduced;          /* from the front end */
    jt_join_tree tree;                 /* from the elimination order */
    jt_schedule schedule;              /* from the tree */
    jt_plan circuit_plan;              /* the alternative to the dense program */
    bool has_circuit_plan;             /* it is complete, and cheaper */
} compilation;

static void report_largest_clique(compilation *state, const jt_elimination_tree *elimination) {
    jt_plan_statistics *statistics = state->statistics;
    const int32_t bottleneck = elimination->bottleneck_vertex;
    statistics->clique_rank = elimination->separator_ranks[bottleneck] + 1;
    statistics->clique_size = 1;
    for (int32_t i = 0; i < statistics->clique_rank; i++) {
        const int32_t vertex = i == 0 ? bottleneck : elimination->separators[bottleneck][i - 1];
        if (i < JT_MAX_REPORTED_VARIABLES) statistics->clique_variables[i] = state->reduced.vertex_to_variable[vertex];
        statistics->clique_size *= state->reduced.graph.cards[vertex];
    }
}

/* Restricts an order of the variables to the vertices of the reduced model. */
static const int32_t *restrict_order(compilation *state, const int32_t *variable_order) {
    const jt_reduced_model *reduced = &state->reduced;
    int32_t *vertex_order = JT_NEW(state->scratch_arena, int32_t, reduced->graph.vertex_count);
    int32_t count = 0;
    for (int32_t i = 0; i < reduced->model->variable_count; i++) {
        const int32_t vertex = reduced->variable_to_vertex[variable_order[i]];
        if (vertex != JT_NONE) vertex_order[count++] = vertex;
    }
    return vertex_order;
}

/* The fewer variables a clique of a given size has, the less a search gains over the greedy order. */
static jt_search_options choose_search_options(const compilation *state) {
    jt_search_options options = state->request->search;
    const jt_graph *graph = &state->reduced.graph;
    if (!jt_is_per_row(state->request) || graph->vertex_count == 0) return options;
    double total_bits = 0;
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        total_bits += jt_approximate_log2(graph->cards[vertex]);
    const double mean_bits = total_bits / graph->vertex_count;
    options.budget_ns_per_entry /= mean_bits * mean_bits;
    return options;
}

/* Throws if the tree is far beyond the work limit. */
static jt_elimination_tree find_elimination_order(compilation *state, jt_search_options options) {
    const jt_compile_request *request = state->request;
    jt_plan_statistics *statistics = state->statistics;
    options.budget_ns = JT_MIN(options.budget_ns, SEARCH_NS_PER_ALLOWED_MULTIPLY_ADD * request->work_limit);
    options.abort_size = JT_MIN(ABORT_WORK_RATIO * request->work_limit, MAX_TREE_SIZE);
    if (options.order) options.order = restrict_order(state, options.order);
    const jt_elimination_tree elimination = jt_triangulate(state->scratch_arena, &state->reduced.graph, &options);

    statistics->compile_cost_ns += elimination.search_cost_ns;
    statistics->within_budget = elimination.search_cost_ns < options.budget_ns;
    statistics->aborted = elimination.aborted;
    if (state->reduced.graph.vertex_count > 0) report_largest_clique(state, &elimination);
    if (elimination.aborted || elimination.total_size > MAX_TREE_SIZE) {
        statistics->multiply_adds = statistics->total_multiply_adds = elimination.total_size;
        statistics->bytes = statistics->total_bytes = sizeof(double) * elimination.total_size;
        jt_throw(state->scratch_arena->budget, JT_TOO_LARGE);
    }
    return elimination;
}

static void build_join_tree(compilation *state) {
    const jt_search_options search = choose_search_options(state);
    const jt_elimination_tree elimination = find_elimination_order(state, search);
    state->tree = jt_build_join_tree(state->scratch_arena, &state->reduced, elimination.order);
    /* Rotations ignore the constraints of a traceback. */
    if (state->reduced.task->outputs_states) return;
    /* Lookups save far more than the size of a small tree suggests, but the pursuit of them can spoil a large one, and
     * a distribute pass gains little. So every other attempt, and the first, optimizes for dense tables alone. */
    const bool may_favour_lookups = state->reduced.max_lookup_entries > 0 && !jt_needs_distribute_pass(&state->tree);
    const bool favours_lookups = may_favour_lookups && search.seed % 2 == 1;
    const double useful_ns = favours_lookups ? INFINITY : search.budget_ns_per_entry * elimination.total_size;
    const double budget_ns = ROTATION_BUDGET_SHARE * JT_MIN(search.budget_ns, useful_ns);
    const double rotation_ns =
        jt_optimize_join_tree(state->scratch_arena, &state->tree, budget_ns, search.seed, favours_lookups);
    state->statistics->compile_cost_ns += rotation_ns;
    if (favours_lookups && budget_ns > 0)
        state->statistics->within_budget &= rotation_ns > 0 && 2 * rotation_ns < budget_ns;
}

static void report_dense_estimate(compilation *state) {
    const jt_schedule_totals *totals = &state->schedule.totals;
    const jt_plan *plan = state->plan;
    const jt_schedule *schedule = &state->schedule;
    jt_plan_statistics *statistics = state->statistics;
    const double node_count = (double)schedule->nodes.count;
    /* Z is a product of the plan's constant and its factors, and each column is multiplied by a reciprocal. */
    const int64_t epilogue_multiplies =
        1 + schedule->z_factors.count + schedule->scale_factors.count + schedule->columns.count;
    statistics->multiply_adds = totals->row_multiply_adds;
    statistics->total_multiply_adds =
        totals->row_multiply_adds + totals->folded_multiply_adds + (double)epilogue_multiplies;
    statistics->bytes = jt_get_workspace_bytes(plan, plan->max_lanes, false) +
                        sizeof(double) * totals->constant_entries + BYTES_PER_NODE * node_count;
    statistics->total_bytes = statistics->bytes + sizeof(double) * totals->sliced_entries;
    statistics->row_cost_ns = plan->row_cost_ns;
    statistics->compile_cost_ns += NS_PER_NODE * node_count + NS_PER_COLUMN * (double)schedule->columns.count +
                                   NS_PER_CONSTANT_ENTRY * totals->constant_entries +
                                   NS_PER_FOLDED_MULTIPLY_ADD * totals->folded_multiply_adds;
}

/* Estimates the dense program of the schedule. Returns whether that fits in memory, and throws if it exceeds the work
 * limit. */
static bool analyze_schedule(compilation *state) {
    const jt_compile_request *request = state->request;
    jt_plan *plan = state->plan;
    jt_plan_statistics *statistics = state->statistics;
    jt_schedule *schedule = &state->schedule;
    jt_analyze_liveness(schedule);
    const double slot_count = jt_allocate_table_slots(schedule);
    jt_measure_schedule(schedule);
    const jt_schedule_totals totals = schedule->totals;

    plan->slot_count = (int64_t)JT_MIN(slot_count, MAX_TREE_SIZE);
    plan->column_count = schedule->columns.count;
    plan->axis_count = state->tree.axis_count;
    plan->max_candidate_count = totals.max_candidate_count;
    jt_estimate_dense_cost(plan, schedule);
    report_dense_estimate(state);

    const bool fits =
        statistics->bytes <= request->memory_limit && JT_MAX(slot_count, totals.max_table_size) < INT32_MAX;
    const bool has_large_table = totals.max_table_size > request->max_table_size;
    if (!fits || has_large_table || statistics->bytes > CUTSET_MEMORY_SHARE * request->memory_limit)
        statistics->cutset_variable = jt_choose_cutset_variable(schedule);
    const double all_multiply_adds = totals.row_multiply_adds + totals.folded_multiply_adds;
    if (all_multiply_adds > request->work_limit) {
        statistics->multiply_adds = all_multiply_adds;
        jt_throw(state->scratch_arena->budget, JT_TOO_LARGE);
    }
    /* Folding keeps every constant, so it would only fill the memory and then fail. */
    const double constant_bytes = sizeof(double) * totals.constant_entries;
    if (request->backend != JT_ESTIMATE_ONLY &&
        (has_large_table || constant_bytes > JT_MAX(request->memory_limit, JT_MIN_COMPILE_BYTES)))
        jt_throw(state->scratch_arena->budget, JT_TOO_LARGE);
    return fits;
}

static bool build_schedule(compilation *state, bool folds_constants) {
    state->schedule = jt_schedule_messages(state->scratch_arena, &state->tree, folds_constants);
    jt_add_output_columns(&state->schedule);
    return analyze_schedule(state);
}

static bool tabulate_schedule(compilation *state) {
    jt_schedule *schedule = &state->schedule;
    jt_tabulate_nodes(schedule, state->statistics);
    for (jt_node *node = schedule->nodes.items; node < schedule->nodes.items + schedule->nodes.count; node++) {
        node->is_live = node->is_live_out = node->is_in_workspace = false;
        node->last_reader = 0;
    }
    return analyze_schedule(state);
}

/* Folding, in a schedule or a circuit, pays only in a plan that is reused. It computes in plain doubles, which only
 * the range flags can validate. */
static bool allows_folding(const compilation *state) {
    return !jt_is_per_row(state->request) && (state->request->backend == JT_ESTIMATE_ONLY || jt_has_range_flags());
}

static bool allows_circuit(const compilation *state) {
    const jt_backend backend = state->request->backend;
    return allows_folding(state) && state->reduced.task->supports_circuit &&
           (backend == JT_ANY_BACKEND || backend == JT_CIRCUIT_BACKEND);
}

static void run_circuit_backend(void *context) {
    compilation *state = context;
    const jt_compile_request *request = state->request;
    const bool rejects_dense =
        request->backend == JT_CIRCUIT_BACKEND || state->statistics->bytes > request->memory_limit;
    const double cost_bound_ns =
        rejects_dense ? request->cost_bound_ns : JT_MIN(state->plan->row_cost_ns, request->cost_bound_ns);
    state->has_circuit_plan =
        jt_try_emit_circuit_program(&state->circuit_plan, &state->schedule, cost_bound_ns, state->statistics);
}

/* Replaces the plan by a circuit if that is cheaper. Running out of memory here is no error: dense may still fit. */
static bool try_circuit_backend(compilation *state) {
    jt_budget *budget = state->scratch_arena->budget;
    const jt_arena_mark mark = jt_mark_arena(state->scratch_arena);
    state->circuit_plan = *state->plan;
    state->circuit_plan.arena = (jt_arena){.budget = budget};
    const jt_status status = jt_try(budget, run_circuit_backend, state);
    if (state->has_circuit_plan) JT_SWAP(*state->plan, state->circuit_plan);
    jt_free_plan(&state->circuit_plan);
    if (status == JT_INTERRUPTED) jt_throw(budget, status);
    jt_rewind_arena(state->scratch_arena, mark);
    return state->has_circuit_plan;
}

/* Throws if the dense program does not fit in memory. */
static bool is_dense_acceptable(const compilation *state, bool fits) {
    if (!fits) jt_throw(state->scratch_arena->budget, JT_TOO_LARGE);
    return state->plan->row_cost_ns < state->request->cost_bound_ns;
}

/* Emits the cheaper program. Returns false if the request asks for none, or neither is below its cost bound. */
static bool generate_code(compilation *state) {
    jt_plan *plan = state->plan;
    bool fits = build_schedule(state, allows_folding(state));
    if (state->request->backend == JT_ESTIMATE_ONLY) return false;
    const bool tabulates = allows_folding(state) && state->reduced.max_lookup_entries > 0;
    if (!tabulates && !allows_circuit(state) && !is_dense_acceptable(state, fits)) return false;
    if (!jt_fold_constants(plan, &state->schedule)) {
        /* A constant is out of range. Unfolded, it is computed at run time, where the extended range is available. */
        jt_free_arena(&plan->arena);
        fits = build_schedule(state, false);
        jt_fold_constants(plan, &state->schedule);
    } else if (tabulates) {
        fits = tabulate_schedule(state);
    }
    if (allows_circuit(state) && try_circuit_backend(state)) return true;
    if (!is_dense_acceptable(state, fits)) return false;
    jt_emit_dense_program(plan, &state->schedule);
    return true;
}

/* Variables without an axis come first. */
static void write_elimination_order(const jt_join_tree *tree, int32_t variable_count, int32_t *order) {
    for (int32_t variable = 0; variable < variable_count; variable++)
        if (tree->variable_to_axis[variable] == JT_NONE) *order++ = variable;
    for (int32_t axis = 0; axis < tree->axis_count; axis++) *order++ = tree->axis_to_variable[axis];
}

static void run_passes(void *context) {
    compilation *state = context;
    jt_plan *plan = state->plan;
    jt_plan_statistics *statistics = state->statistics;
    state->reduced = jt_reduce_model(state->scratch_arena, plan->model, state->request);
    statistics->compile_cost_ns = NS_PER_REQUEST + NS_PER_VARIABLE * plan->model->variable_count;
    if (state->reduced.is_impossible) {
        plan->log_z_constant = -INFINITY;
        plan->max_lanes = 1;
        plan->row_cost_ns = statistics->row_cost_ns = NS_PER_IMPOSSIBLE_ROW;
        statistics->total_multiply_adds = 1;
        return;
    }
    plan->log_z_constant = state->reduced.log_constant;
    statistics->compile_cost_ns += NS_PER_LEAF * state->reduced.graph.scope_count;
    build_join_tree(state);
    /* Every other attempt keeps the tree that suits dense tables. */
    if (allows_circuit(state) && !state->reduced.task->outputs_states && state->request->search.seed % 2 == 1)
        jt_minimize_terms(state->scratch_arena, &state->tree, statistics);
    const int32_t variable_count = plan->model->variable_count;
    if (state->request->order_output)
        write_elimination_order(&state->tree, variable_count, state->request->order_output);
    if (!generate_code(state)) {
        plan->max_lanes = 0;
        return;
    }
    if (!jt_is_per_row(state->request)) {
        plan->elimination_order = JT_NEW(&plan->arena, int32_t, variable_count);
        write_elimination_order(&state->tree, variable_count, plan->elimination_order);
    }
    statistics->row_cost_ns = plan->row_cost_ns;
    statistics->bytes = jt_get_workspace_bytes(plan, plan->max_lanes, false) + (double)plan->arena.bytes;
}

jt_status jt_compile_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                          const jt_compile_request *request, jt_plan_statistics *statistics) {
    const jt_float_mode host_mode = jt_enter_standard_float_mode();
    const jt_arena_mark mark = jt_mark_arena(scratch_arena);
    jt_budget *budget = scratch_arena->budget;
    *plan = (jt_plan){.arena.budget = budget, .model = model, .task = request->task};
    *statistics = (jt_plan_statistics){.within_budget = true, .cutset_variable = JT_NONE};
    compilation state = {.plan = plan, .scratch_arena = scratch_arena, .request = request, .statistics = statistics};
    const jt_status status = jt_try(budget, run_passes, &state);
    jt_rewind_arena(scratch_arena, mark);

    jt_detach_arena(&plan->arena);
    if (status != JT_OK || plan->max_lanes == 0) jt_free_plan(plan);
    jt_restore_float_mode(host_mode);
    return status;
}
