/* Partial evaluation: computes a node for every configuration of the sliced variables on which it depends. Scalars that
 * only Z needs are then multiplied together, for as long as their product stays a small table.
 *
 * Input: a schedule with folded constants. Output: the same schedule, with lookups in place of those nodes. */
#include "compiler/backend/tabulation.h"

#include "compiler/backend/constant_folding.h"
#include "compiler/backend/table_slicing.h"
#include "compiler/tree/lookup_key.h"
#include "support/float_environment.h"

#define MAX_MERGE_CANDIDATES 256 /* that are compared with a product, so that merging takes linear time */

#define NS_PER_NODE 600
#define NS_PER_MULTIPLY_ADD 0.8
#define NS_PER_ENTRY 2.0
#define NS_PER_MERGE_CANDIDATE 30

typedef struct {
    jt_schedule *schedule;          /* that is being rewritten */
    jt_lookup_key *keys;            /* by node */
    jt_sliced_table *tables;        /* by node; `values` is NULL until it is needed */
    jt_plan_statistics *statistics; /* get the cost, and whether the budget limited a table */
    double max_cost_ns;             /* at which the budget is spent */
} tabulator;

static const jt_sliced_table *get_table(tabulator *state, int32_t index) {
    const jt_node *node = &state->schedule->nodes.items[index];
    jt_sliced_table *table = &state->tables[index];
    if (table->values) return table;
    if (node->is_constant) *table = (jt_sliced_table){.slice_count = 1, .values = node->values};
    else *table = jt_slice_leaf(state->schedule->arena, state->schedule, node);
    return table;
}

static int64_t get_stride(const jt_sliced_table *table, int32_t variable) {
    for (int32_t i = 0; i < table->index_count; i++)
        if (table->indices[i].variable == variable) return table->indices[i].stride;
    return 0;
}

/* Makes the node a lookup if its key and the budget allow that, and none of its entries is out of range. */
static bool try_tabulate_node(tabulator *state, int32_t index) {
    jt_schedule *schedule = state->schedule;
    const jt_reduced_model *reduced = schedule->tree->reduced;
    jt_node *node = &schedule->nodes.items[index];
    jt_lookup_key *key = &state->keys[index];
    state->statistics->within_budget &= jt_merge_keys(reduced, &state->keys[node->left], &state->keys[node->right],
                                                      node->scope.size, node->multiply_adds, key);
    if (!jt_is_lookup(key)) return false;
    const double cost_ns =
        NS_PER_NODE + key->size * (NS_PER_MULTIPLY_ADD * node->multiply_adds + NS_PER_ENTRY * node->scope.size);
    if (state->statistics->compile_cost_ns + cost_ns > state->max_cost_ns) {
        state->statistics->within_budget = false;
        key->size = INFINITY;
        return false;
    }
    state->statistics->compile_cost_ns += cost_ns;

    const jt_sliced_table *left = get_table(state, node->left), *right = get_table(state, node->right);
    jt_gather_index *indices = JT_NEW(schedule->arena, jt_gather_index, key->variable_count);
    jt_loop key_loops[JT_MAX_KEY_VARIABLES];
    int64_t stride = (int64_t)node->scope.size;
    for (int32_t i = key->variable_count - 1; i >= 0; i--) {
        const int32_t variable = key->variables[i], card = reduced->model->cards[variable];
        indices[i] = (jt_gather_index){.variable = variable, .stride = (int32_t)stride};
        key_loops[i] = (jt_loop){card, get_stride(left, variable), get_stride(right, variable), stride};
        stride *= card;
    }
    double *values = JT_NEW(schedule->arena, double, stride);
    jt_test_and_clear_range_flags();
    jt_evaluate_node(schedule, node, key_loops, key->variable_count, left->values, right->values, values);
    if (jt_test_and_clear_range_flags()) {
        key->size = INFINITY;
        return false;
    }
    state->tables[index] = (jt_sliced_table){key->variable_count, indices, (int64_t)key->size, values};
    node->kind = JT_LOOKUP_LEAF;
    node->lookup = &state->tables[index];
    node->multiply_adds = 0;
    return true;
}

/* Returns the index of the candidate that enlarges the key of `product` least for its own size, or JT_NONE. */
static int64_t choose_merge_partner(tabulator *state, int32_t product, const int32_t *candidates, int64_t count) {
    int64_t best_index = JT_NONE;
    double best_score = INFINITY;
    for (int64_t i = count - 1; i >= JT_MAX(0, count - MAX_MERGE_CANDIDATES) && best_score > 0; i--) {
        const jt_lookup_key *product_key = &state->keys[product], *candidate_key = &state->keys[candidates[i]];
        jt_lookup_key key;
        state->statistics->within_budget &=
            jt_merge_keys(state->schedule->tree->reduced, product_key, candidate_key, 1, 1, &key);
        state->statistics->compile_cost_ns += NS_PER_MERGE_CANDIDATE;
        if (!jt_is_lookup(&key)) continue;
        const double score = jt_approximate_log2(key.size / product_key->size) /
                             (jt_approximate_log2(candidate_key->size) + 1e-3 * (double)(i + 1) / (double)count);
        if (score >= best_score) continue;
        best_score = score;
        best_index = i;
    }
    return best_index;
}

/* Takes the last of `*count` scalars, and the others that fit in one table with it. Returns their product. */
static int32_t merge_last_scalar(tabulator *state, int32_t *scalars, int64_t *count) {
    jt_schedule *schedule = state->schedule;
    int32_t product = scalars[--*count];
    for (;;) {
        const int64_t partner = choose_merge_partner(state, product, scalars, *count);
        if (partner == JT_NONE) return product;
        const int32_t merged = jt_add_contraction(schedule, product, scalars[partner], &JT_EMPTY_SCOPE);
        if (!try_tabulate_node(state, merged)) {
            schedule->nodes.count--;
            return product;
        }
        product = merged;
        --*count;
        memmove(scalars + partner, scalars + partner + 1, (size_t)(*count - partner) * sizeof *scalars);
    }
}

static void merge_z_factors(tabulator *state) {
    jt_schedule *schedule = state->schedule;
    int32_t *factors = schedule->z_factors.items;
    int32_t *scalars = JT_NEW(schedule->arena, int32_t, schedule->z_factors.count);
    int64_t scalar_count = 0, factor_count = 0;
    for (int64_t i = 0; i < schedule->z_factors.count; i++) {
        const jt_lookup_key *key = &state->keys[factors[i]];
        if (jt_is_lookup(key) && key->variable_count > 0) scalars[scalar_count++] = factors[i];
        else factors[factor_count++] = factors[i];
    }
    while (scalar_count > 0) factors[factor_count++] = merge_last_scalar(state, scalars, &scalar_count);
    schedule->z_factors.count = factor_count;
}

void jt_tabulate_nodes(jt_schedule *schedule, jt_plan_statistics *statistics) {
    const int64_t max_node_count = schedule->nodes.count + schedule->z_factors.count;
    tabulator state = {
        .schedule = schedule,
        .statistics = statistics,
        .max_cost_ns = statistics->compile_cost_ns + schedule->tree->reduced->request->circuit_budget_ns,
        .keys = JT_NEW(schedule->arena, jt_lookup_key, max_node_count),
        .tables = JT_NEW_ZEROED(schedule->arena, jt_sliced_table, max_node_count),
    };
    for (int32_t index = 0; index < schedule->nodes.count; index++) {
        const jt_node *node = &schedule->nodes.items[index];
        if (node->is_constant) state.keys[index] = (jt_lookup_key){.size = 1};
        else if (!jt_has_operands(node))
            jt_get_leaf_key(schedule->tree->reduced, node->kind, node->table, &state.keys[index]);
        else if (node->is_live) try_tabulate_node(&state, index);
    }
    merge_z_factors(&state);
}
