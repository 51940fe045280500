/* The front end: partial evaluation of a model with respect to a query and its evidence pattern.
 *
 * Input: a model and a request. Output: the hypergraph to triangulate, and the table behind each of its scopes. */
#include "compiler/frontend/reduced_model.h"

#include "compiler/frontend/domain_reduction.h"
#include "compiler/frontend/pruning.h"
#include "support/log_product.h"

#define MAX_LOOKUP_ENTRIES 0x1p20
#define MAX_TOTAL_LOOKUP_ENTRIES 0x1p25
#define LOOKUP_NS_PER_ENTRY 2.0  /* of the limit, for each leaf: most tables stay far below it */
#define LOOKUP_MEMORY_SHARE 0.05 /* of the memory limit, if every leaf gave a table of the maximum size */

void jt_specialize_request(jt_arena *arena, const jt_model *model, const jt_evidence_batch *row,
                           jt_compile_request *request) {
    uint8_t *pattern = JT_NEW(arena, uint8_t, model->variable_count);
    bool *allowed_states = JT_NEW(arena, bool, jt_get_state_count(model));
    request->evidence_pattern = pattern;
    request->allowed_states = allowed_states;
    for (int32_t variable = 0; variable < model->variable_count; variable++) {
        const int32_t code = jt_get_code(row, 0, variable), likelihood_offset = row->likelihood_offsets[variable];
        const bool has_state = code != JT_MISSING_CODE, has_likelihood = likelihood_offset != JT_NONE;
        if (!has_state && !has_likelihood) {
            pattern[variable] = JT_UNOBSERVED;
            continue;
        }
        pattern[variable] = has_likelihood ? JT_GENERAL : JT_OBSERVED;
        bool *is_allowed = allowed_states + model->state_offsets[variable];
        for (int32_t state = 0; state < model->cards[variable]; state++)
            is_allowed[state] =
                (!has_state || code == state) && (!has_likelihood || row->likelihoods[likelihood_offset + state] > 0);
    }
}

/* Restricts the domains to the evidence of a per-row plan. Returns false if that is impossible. */
static bool apply_row_evidence(jt_arena *arena, jt_reduced_model *reduced) {
    const jt_model *model = reduced->model;
    jt_domains *domains = &reduced->domains;
    bool *is_changed = JT_NEW_ZEROED(arena, bool, model->variable_count);
    for (int32_t variable = 0; variable < model->variable_count; variable++) {
        if (reduced->request->evidence_pattern[variable] == JT_UNOBSERVED) continue;
        const bool *is_allowed = reduced->request->allowed_states + model->state_offsets[variable];
        int32_t *states = domains->states + model->state_offsets[variable];
        const int32_t old_size = domains->sizes[variable];
        int32_t new_size = 0;
        for (int32_t i = 0; i < old_size; i++) {
            states[new_size] = states[i];
            new_size += is_allowed[states[i]];
        }
        if (new_size == 0) return false;
        is_changed[variable] = new_size < old_size;
        domains->sizes[variable] = new_size;
    }
    if (reduced->task->differentiates) return true;
    /* In a Bayesian network, tables are numbered like their variables. */
    const bool *is_active_table = model->is_directed ? reduced->is_relevant : NULL;
    return jt_enforce_arc_consistency(arena, model, domains, is_changed, is_active_table);
}

static void choose_sliced_variables(jt_reduced_model *reduced) {
    const jt_model *model = reduced->model;
    const jt_compile_request *request = reduced->request;
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        reduced->is_sliced[variable] = request->evidence_pattern[variable] == JT_OBSERVED;
    if (reduced->task->outputs_joint)
        for (int32_t i = 0; i < request->target_count; i++) reduced->is_sliced[request->targets[i]] = false;
    /* A row may hold any code, so a sliced variable keeps even its impossible states. */
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        if (reduced->is_sliced[variable]) jt_reset_domain(model, &reduced->domains, variable);
}

static uint8_t choose_target_role(const jt_reduced_model *reduced) {
    const jt_compile_request *request = reduced->request;
    if (reduced->task->maximizes) return JT_MAX_VARIABLE;
    if (reduced->task->outputs_joint) return JT_OUTPUT_VARIABLE;
    int32_t target_vertex_count = 0;
    for (int32_t i = 0; i < request->target_count; i++)
        target_vertex_count += reduced->variable_to_vertex[request->targets[i]] != JT_NONE;
    /* The collect pass alone gives the marginal of a single target that is never eliminated. */
    return reduced->task->outputs_marginals && target_vertex_count == 1 ? JT_OUTPUT_VARIABLE : JT_SUM_VARIABLE;
}

static void build_vertices(jt_arena *arena, jt_reduced_model *reduced) {
    const jt_compile_request *request = reduced->request;
    const int32_t variable_count = reduced->model->variable_count;
    int32_t *cards = JT_NEW(arena, int32_t, variable_count);
    int32_t vertex_count = 0;
    reduced->variable_to_vertex = JT_NEW_INDICES(arena, variable_count);
    reduced->vertex_to_variable = JT_NEW(arena, int32_t, variable_count);
    for (int32_t variable = 0; variable < variable_count; variable++) {
        if (!reduced->is_relevant[variable] || reduced->is_sliced[variable] || reduced->domains.sizes[variable] < 2)
            continue;
        cards[vertex_count] = reduced->domains.sizes[variable];
        reduced->variable_to_vertex[variable] = vertex_count;
        reduced->vertex_to_variable[vertex_count] = variable;
        vertex_count++;
    }
    uint8_t *roles = jt_allocate_filled(arena, (size_t)vertex_count, sizeof *roles, JT_SUM_VARIABLE);
    const uint8_t target_role = choose_target_role(reduced);
    for (int32_t i = 0; i < request->target_count; i++) {
        const int32_t vertex = reduced->variable_to_vertex[request->targets[i]];
        if (vertex != JT_NONE) roles[vertex] = target_role;
    }
    reduced->graph = (jt_graph){.vertex_count = vertex_count, .cards = cards, .roles = roles};
}

/* Writes the vertices on which the table of `leaf` depends, and returns their count. Sets `varies_by_row`. */
static int32_t reduce_table_scope(const jt_reduced_model *reduced, jt_leaf *leaf, int32_t *vertices) {
    const jt_model *model = reduced->model;
    const int32_t *scope = jt_get_table_scope(model, leaf->table);
    const int32_t rank = jt_get_table_rank(model, leaf->table);
    uint64_t droppable_axes = 0;
    for (int32_t i = 0; i < rank; i++) {
        const bool is_own_variable = model->is_directed && scope[i] == leaf->table;
        leaf->varies_by_row |= reduced->is_sliced[scope[i]];
        droppable_axes |= (uint64_t)(reduced->variable_to_vertex[scope[i]] != JT_NONE && !is_own_variable) << i;
    }
    uint64_t constant_axes = 0;
    if (droppable_axes && !reduced->task->outputs_table_entries)
        constant_axes = jt_find_constant_axes(model, &reduced->domains, leaf->table, droppable_axes);
    int32_t count = 0;
    for (int32_t i = 0; i < rank; i++) {
        const int32_t vertex = reduced->variable_to_vertex[scope[i]];
        if (vertex != JT_NONE && !(constant_axes >> i & 1)) vertices[count++] = vertex;
    }
    return count;
}

/* Whether the evidence on `variable` is not already expressed by its domain or by slicing. */
static bool needs_evidence_leaf(const jt_reduced_model *reduced, int32_t variable) {
    const uint8_t pattern = reduced->request->evidence_pattern[variable];
    if (pattern == JT_OBSERVED) return !jt_is_per_row(reduced->request) && !reduced->is_sliced[variable];
    return pattern == JT_GENERAL;
}

/* The entry at the first state of each domain. */
static double get_first_entry(const jt_reduced_model *reduced, int32_t table) {
    const jt_model *model = reduced->model;
    const int32_t *scope = jt_get_table_scope(model, table);
    int64_t offset = 0;
    for (int32_t i = 0; i < jt_get_table_rank(model, table); i++)
        offset = offset * model->cards[scope[i]] + jt_get_domain(reduced, scope[i])[0];
    return model->values[model->table_offsets[table] + offset];
}

static void build_leaves(jt_arena *arena, jt_reduced_model *reduced, const bool *affects_z) {
    const jt_model *model = reduced->model;
    const size_t max_leaf_count = (size_t)model->table_count + (size_t)model->variable_count;
    int32_t *scope_offsets = JT_NEW(arena, int32_t, max_leaf_count + 1);
    int32_t *scope_vertices =
        JT_NEW(arena, int32_t, (size_t)model->scope_offsets[model->table_count] + (size_t)model->variable_count);
    bool *is_covered = JT_NEW_ZEROED(arena, bool, reduced->graph.vertex_count);
    jt_leaf *leaves = JT_NEW(arena, jt_leaf, max_leaf_count);
    int32_t leaf_count = 0, offset = 0;
    scope_offsets[0] = 0;
    const bool folds_scalars = jt_is_per_row(reduced->request) && !reduced->task->outputs_table_entries;
    jt_log_product scalars = JT_EMPTY_LOG_PRODUCT;

    for (int32_t table = 0; table < model->table_count; table++) {
        if (model->is_directed && !reduced->is_relevant[table]) continue;
        const bool is_barren = model->is_directed && !affects_z[table] && reduced->variable_to_vertex[table] != JT_NONE;
        leaves[leaf_count] = (jt_leaf){JT_TABLE_LEAF, .table = table, .variable = JT_NONE, .is_barren = is_barren};
        const int32_t rank = reduce_table_scope(reduced, &leaves[leaf_count], scope_vertices + offset);
        if (rank == 0 && folds_scalars) {
            jt_multiply_log_product(&scalars, get_first_entry(reduced, table));
            continue;
        }
        offset += rank;
        scope_offsets[++leaf_count] = offset;
    }
    reduced->log_constant = jt_get_log_product(scalars);
    for (int32_t i = 0; i < offset; i++) is_covered[scope_vertices[i]] = true;
    for (int32_t variable = 0; variable < model->variable_count; variable++) {
        const int32_t vertex = reduced->variable_to_vertex[variable];
        const bool has_evidence = needs_evidence_leaf(reduced, variable);
        if (!has_evidence && (vertex == JT_NONE || is_covered[vertex])) continue;
        leaves[leaf_count] = (jt_leaf){has_evidence ? JT_EVIDENCE_LEAF : JT_UNIT_LEAF, .table = JT_NONE,
                                       .variable = variable, .varies_by_row = has_evidence};
        if (vertex != JT_NONE) scope_vertices[offset++] = vertex;
        scope_offsets[++leaf_count] = offset;
    }
    reduced->leaves = leaves;
    reduced->graph.scope_count = leaf_count;
    reduced->graph.scope_offsets = scope_offsets;
    reduced->graph.scope_vertices = scope_vertices;
}

/* A traceback reads the operands of each contraction, so it gains nothing from a table of the results. */
static void choose_lookup_limits(jt_reduced_model *reduced) {
    const jt_compile_request *request = reduced->request;
    if (jt_is_per_row(request) || request->backend == JT_ESTIMATE_ONLY || reduced->task->outputs_states) return;
    double sliced_leaf_count = 0;
    for (int32_t i = 0; i < reduced->graph.scope_count; i++)
        sliced_leaf_count += reduced->leaves[i].kind == JT_TABLE_LEAF && reduced->leaves[i].varies_by_row;
    if (sliced_leaf_count == 0) return;
    const double total_entries =
        JT_MIN(MAX_TOTAL_LOOKUP_ENTRIES, LOOKUP_MEMORY_SHARE * request->memory_limit / sizeof(double));
    reduced->storable_lookup_entries =
        JT_MIN(total_entries / sliced_leaf_count, JT_MIN(MAX_LOOKUP_ENTRIES, request->max_table_size));
    reduced->max_lookup_entries =
        JT_MIN(reduced->storable_lookup_entries, request->circuit_budget_ns / LOOKUP_NS_PER_ENTRY / sliced_leaf_count);
}

jt_reduced_model jt_reduce_model(jt_arena *arena, const jt_model *model, const jt_compile_request *request) {
    const jt_task_properties *task = jt_get_task_properties(request->task);
    const jt_relevance relevance = jt_find_relevant_variables(arena, model, request);
    jt_reduced_model reduced = {
        .model = model,
        .request = request,
        .task = task,
        .domains = jt_copy_domains(arena, model, task->differentiates ? &model->full_domains : &model->prior_domains),
        .is_relevant = relevance.is_relevant,
        .is_sliced = JT_NEW_ZEROED(arena, bool, model->variable_count),
    };
    reduced.is_impossible = model->is_inconsistent || (jt_is_per_row(request) && !apply_row_evidence(arena, &reduced));
    if (reduced.is_impossible) return reduced;
    if (!jt_is_per_row(request)) choose_sliced_variables(&reduced);
    build_vertices(arena, &reduced);
    build_leaves(arena, &reduced, relevance.affects_z);
    choose_lookup_limits(&reduced);
    return reduced;
}
