/* Tree rotations, and the annealing schedule that accepts them.
 *
 * Input and output: a binary join tree. */
#include "compiler/tree/rotation.h"

#define MIN_ANNEALED_SWEEPS 10 /* a shorter search accepts no uphill move */
#define INITIAL_TEMPERATURE 0.5
#define COOLING_RATE 1.4 /* the temperature reaches 0 after 1 / COOLING_RATE of the sweeps */
#define MAX_ROTATION_COST 1e15

/* The scope of w * y has those of its axes that u or the parent of the rotated subtree still needs. */
static void compute_rotated_scope(const jt_join_tree *tree, jt_rotation *rotation) {
    const jt_join_node *nodes = tree->nodes.items;
    int32_t *axes = rotation->axes;
    jt_scope scope = {.axes = axes, .size = 1};
    const int32_t union_rank = jt_merge_scopes(&nodes[rotation->w].scope, &nodes[rotation->y].scope, axes);
    int32_t u_cursor = 0, top_cursor = 0;
    for (int32_t i = 0; i < union_rank; i++) {
        const int32_t axis = axes[i];
        if (!jt_seek_axis(&nodes[rotation->u].scope, &u_cursor, axis) &&
            !jt_seek_axis(&nodes[rotation->top].scope, &top_cursor, axis))
            continue;
        axes[scope.rank++] = axis;
        scope.size *= tree->cards[axis];
    }
    rotation->scope = scope;
}

bool jt_propose_rotation(jt_join_tree *tree, int32_t top_index, uint64_t random_bits, jt_rotation *rotation) {
    jt_join_node *nodes = tree->nodes.items, *top = &nodes[top_index];
    if (top->right == JT_NONE) return false;
    /* The left child becomes the product u * w; bit 0 chooses if both children are products. */
    const bool left_is_product = nodes[top->left].right != JT_NONE,
               right_is_product = nodes[top->right].right != JT_NONE;
    if (!left_is_product || (right_is_product && (random_bits & 1))) JT_SWAP(top->left, top->right);
    jt_join_node *middle = &nodes[top->left];
    if (middle->right == JT_NONE) return false;
    if (random_bits & 2) JT_SWAP(middle->left, middle->right);
    rotation->top = top_index;
    rotation->middle = top->left;
    rotation->u = middle->left;
    rotation->w = middle->right;
    rotation->y = top->right;
    compute_rotated_scope(tree, rotation);
    return true;
}

void jt_apply_rotation(jt_arena *arena, jt_join_tree *tree, const jt_rotation *rotation) {
    jt_join_node *middle = &tree->nodes.items[rotation->middle];
    jt_scope *scope = &middle->scope;
    scope->rank = rotation->scope.rank;
    scope->size = rotation->scope.size;
    if (scope->rank > middle->scope_capacity) {
        middle->scope_capacity = scope->rank + 2;
        scope->axes = JT_NEW(arena, int32_t, middle->scope_capacity);
    }
    memcpy(scope->axes, rotation->axes, (size_t)scope->rank * sizeof *scope->axes);
    JT_SWAP(middle->left, tree->nodes.items[rotation->top].right);
}

bool jt_accept_rotation(double old_cost, double new_cost, int sweep, int sweep_count, uint64_t random_bits) {
    const double temperature =
        sweep_count < MIN_ANNEALED_SWEEPS ? 0 : INITIAL_TEMPERATURE * JT_MAX(0, 1 - COOLING_RATE * sweep / sweep_count);
    const double tolerance = temperature * (double)(random_bits >> 48) / 65536;
    return new_cost <= old_cost * (1 + tolerance) && new_cost <= MAX_ROTATION_COST;
}
