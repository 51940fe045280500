/* Contraction order optimization by simulated annealing over tree rotations, for dense tables and lookups.
 *
 * Input and output: a binary join tree. The cost counts the multiply-adds of both passes that a row must execute. */
#include "compiler/tree/lookup_key.h"
#include "compiler/tree/rotation.h"
#include "support/random.h"

#define NS_PER_ROTATION 90
#define NS_PER_ROTATION_WITH_KEYS 160
#define MIN_SWEEPS 2
#define MAX_SWEEPS 60

/* In multiply-adds. */
#define CONTRACTION_OVERHEAD 6
#define STORE_COST 0.6
#define FOLDING_WEIGHT 0.01 /* of a contraction that runs only at compile time */
#define LOOKUP_OVERHEAD 8
#define LOOKUP_COST_PER_VARIABLE 1.5
#define LOOKUP_COST_PER_ENTRY 2.5

typedef struct {
    jt_join_tree *tree;     /* that is being optimized */
    jt_arena *arena;        /* for scopes that grow */
    bool *varies_by_row;    /* by node: its collect message is not a compile-time constant */
    bool *needs_distribute; /* by node: it is sent a distribute message */
    jt_lookup_key *keys;    /* by node: of its collect message; NULL if nothing is tabulated */
    uint64_t random_state;  /* SplitMix64 */
} annealer;

/* An operand of a contraction, present or proposed. */
typedef struct {
    const jt_scope *scope; /* of its collect message */
    bool varies_by_row;    /* as in the annealer */
    bool needs_distribute; /* likewise */
    jt_lookup_key *key;    /* likewise */
} subtree;

static subtree get_subtree(const annealer *state, int32_t node) {
    return (subtree){&state->tree->nodes.items[node].scope, state->varies_by_row[node], state->needs_distribute[node],
                     state->keys ? &state->keys[node] : NULL};
}

static void update_key(annealer *state, int32_t index) {
    const jt_join_tree *tree = state->tree;
    const jt_join_node *node = &tree->nodes.items[index];
    const subtree left = get_subtree(state, node->left);
    const subtree right = node->right == JT_NONE ? left : get_subtree(state, node->right);
    jt_merge_keys(tree->reduced, left.key, right.key, node->scope.size,
                  jt_compute_union_size(left.scope, right.scope, tree->cards), &state->keys[index]);
}

static double estimate_lookup_cost(const jt_lookup_key *key, double entry_count) {
    if (!jt_is_lookup(key) || key->variable_count == 0) return 0;
    return LOOKUP_OVERHEAD + LOOKUP_COST_PER_VARIABLE * key->variable_count + LOOKUP_COST_PER_ENTRY * entry_count;
}

/* Sets the key of `output`. The root of a rotation is not charged for its stores, which do not change. */
static inline double estimate_contraction_cost(const annealer *state, subtree left, subtree right, subtree output,
                                               bool is_root) {
    const int distribute_count = left.needs_distribute + right.needs_distribute;
    const double product_size = jt_compute_union_size(left.scope, right.scope, state->tree->cards);
    bool collects = left.varies_by_row || right.varies_by_row;
    double cost = is_root ? 0 : (1 + distribute_count) * STORE_COST * output.scope->size;
    if (state->keys) {
        jt_merge_keys(state->tree->reduced, left.key, right.key, output.scope->size, product_size, output.key);
        collects = !jt_is_lookup(output.key);
        if (!collects) cost = 0;
        else
            cost +=
                estimate_lookup_cost(left.key, left.scope->size) + estimate_lookup_cost(right.key, right.scope->size);
        if (is_root) cost += estimate_lookup_cost(output.key, output.scope->size);
    }
    return cost + (collects + distribute_count + FOLDING_WEIGHT) * (product_size + CONTRACTION_OVERHEAD);
}

static void try_rotation(annealer *state, int32_t top_index, int sweep, int sweep_count) {
    const jt_join_node *top = &state->tree->nodes.items[top_index];
    const uint64_t random_bits = jt_draw_bits(&state->random_state);
    jt_rotation rotation;
    if (!jt_propose_rotation(state->tree, top_index, random_bits, &rotation)) {
        if (state->keys) update_key(state, top_index);
        return;
    }
    const subtree u = get_subtree(state, rotation.u), w = get_subtree(state, rotation.w),
                  y = get_subtree(state, rotation.y);
    /* A marginal is read near the contraction that eliminates its axis, which therefore needs a distribute message. */
    const bool eliminates = rotation.scope.size < jt_compute_union_size(w.scope, y.scope, state->tree->cards);
    jt_lookup_key rotated_key, new_root_key;
    const subtree rotated = {
        .scope = &rotation.scope,
        .varies_by_row = w.varies_by_row || y.varies_by_row,
        .needs_distribute =
            w.needs_distribute || y.needs_distribute || (eliminates && state->needs_distribute[top_index]),
        .key = &rotated_key,
    };
    const subtree old_middle = get_subtree(state, rotation.middle), old_root = get_subtree(state, top_index);
    const subtree new_root = {.scope = &top->scope, .key = &new_root_key};
    double old_cost = estimate_contraction_cost(state, u, w, old_middle, false);
    old_cost += estimate_contraction_cost(state, old_middle, y, old_root, true);
    double new_cost = estimate_contraction_cost(state, w, y, rotated, false);
    new_cost += estimate_contraction_cost(state, u, rotated, new_root, true);
    /* The ancestors of a lookup may be lookups too, which these costs do not show. */
    if (state->keys && jt_is_lookup(old_root.key) && !jt_is_lookup(&new_root_key)) return;
    if (!jt_accept_rotation(old_cost, new_cost, sweep, sweep_count, random_bits)) return;

    jt_apply_rotation(state->arena, state->tree, &rotation);
    state->varies_by_row[rotation.middle] = rotated.varies_by_row;
    state->needs_distribute[rotation.middle] = rotated.needs_distribute;
    if (!state->keys) return;
    state->keys[rotation.middle] = rotated_key;
    state->keys[top_index] = new_root_key;
}

/* Before any rotation, children precede their parents in the list of nodes. */
static void init_node_flags(annealer *state) {
    const jt_join_tree *tree = state->tree;
    const jt_reduced_model *reduced = tree->reduced;
    const bool reads_every_leaf = reduced->task->outputs_table_entries;
    const bool distributes = jt_needs_distribute_pass(tree);
    for (int32_t leaf = 0; leaf < tree->leaf_count; leaf++) {
        state->varies_by_row[leaf] = reduced->leaves[leaf].varies_by_row || jt_is_per_row(reduced->request);
        state->needs_distribute[leaf] =
            distributes && (reduced->leaves[leaf].kind == JT_EVIDENCE_LEAF || reads_every_leaf);
        if (state->keys)
            jt_get_leaf_key(reduced, reduced->leaves[leaf].kind, reduced->leaves[leaf].table, &state->keys[leaf]);
    }
    for (int64_t index = tree->leaf_count; index < tree->nodes.count; index++) {
        const jt_join_node *node = &tree->nodes.items[index];
        const subtree left = get_subtree(state, node->left);
        const subtree right = node->right == JT_NONE ? left : get_subtree(state, node->right);
        const double product_size = jt_compute_union_size(left.scope, right.scope, tree->cards);
        const bool eliminates = node->scope.size < product_size;
        if (state->keys) update_key(state, (int32_t)index);
        state->varies_by_row[index] = left.varies_by_row || right.varies_by_row;
        state->needs_distribute[index] = left.needs_distribute || right.needs_distribute || (distributes && eliminates);
    }
}

double jt_optimize_join_tree(jt_arena *arena, jt_join_tree *tree, double budget_ns, uint64_t seed,
                             bool favours_lookups) {
    const int64_t node_count = tree->nodes.count;
    const double ns_per_sweep =
        (favours_lookups ? NS_PER_ROTATION_WITH_KEYS : NS_PER_ROTATION) * (double)(node_count - tree->leaf_count + 1);
    const int sweep_count = (int)JT_MIN(budget_ns / ns_per_sweep, MAX_SWEEPS);
    if (sweep_count < MIN_SWEEPS) return 0;
    annealer state = {
        .tree = tree,
        .arena = arena,
        .varies_by_row = JT_NEW(arena, bool, node_count),
        .needs_distribute = JT_NEW(arena, bool, node_count),
        .keys = favours_lookups ? JT_NEW(arena, jt_lookup_key, node_count) : NULL,
        .random_state = seed,
    };
    init_node_flags(&state);
    for (int sweep = 0; sweep < sweep_count; sweep++) {
        for (int32_t node = tree->leaf_count; node < node_count; node++) try_rotation(&state, node, sweep, sweep_count);
        jt_check_cancelled(arena->budget);
    }
    return sweep_count * ns_per_sweep;
}
