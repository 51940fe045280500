/* Two-pass message scheduling without division, with static rescaling by powers of two. schedule.h relates it to Hugin.
 *
 * Input: a binary join tree. Output: the contractions that give Z and the beliefs that the task reads. */
#include "compiler/tree/schedule.h"

/* A double has 1,022 bits of range below 1. Rescaling a large table is expensive, so it is deferred for longer. */
#define MAX_SMALL_TABLE_SIZE 256
#define MAX_SMALL_TABLE_EXPONENT_RANGE 400
#define MAX_LARGE_TABLE_EXPONENT_RANGE 800

/* Negative enough that no count of barren tables can cancel it, and safe to add to itself. */
#define NOT_BARREN (INT32_MIN / 2)

/* The state of one node of the join tree. Zeroed messages are JT_ONE_NODE. */
typedef struct {
    int32_t collect_message;      /* the schedule node that it sends to its parent */
    int32_t distribute_message;   /* the schedule node that it receives from its parent */
    int32_t scale_factor;         /* by which its collect message was rescaled */
    int32_t pending_barren_count; /* barren tables below whose own variable is not yet summed, or near NOT_BARREN */
    double parent_multiply_adds;  /* of the contraction that takes its collect message */
    bool has_elimination;         /* it or a descendant eliminates an axis */
    bool needs_distribute;        /* an output is read at it or at a descendant */
    bool is_below_unit;           /* an ancestor's collect message is 1, so it does not contribute to Z */
} message_state;

/* Conditional tables that are summed over all of their own variables give 1. */
static bool sends_unit(const message_state *state) { return state->pending_barren_count == 0; }

/* Returns a zeroed node of this kind. It is filled in place, since a copy would stall on the stores of its fields. */
static inline int32_t add_node(jt_schedule *schedule, jt_node_kind kind) {
    static const jt_node ZEROED_NODE;
    const int32_t index = (int32_t)JT_APPEND(schedule->arena, schedule->nodes, ZEROED_NODE);
    schedule->nodes.items[index].kind = kind;
    return index;
}

static inline int32_t get_axis(jt_scope scope, int32_t index) {
    return index < scope.rank ? scope.axes[index] : INT32_MAX;
}

int32_t jt_add_contraction(jt_schedule *schedule, int32_t left, int32_t right, const jt_scope *kept) {
    if (left == JT_ONE_NODE) JT_SWAP(left, right);
    const jt_join_tree *tree = schedule->tree;
    const jt_node *left_node = &schedule->nodes.items[left], *right_node = &schedule->nodes.items[right];
    const jt_scope left_scope = left_node->scope, right_scope = right_node->scope;
    int32_t axes[2 * JT_MAX_AXES], i = 0, j = 0, kept_cursor = 0, rank = 0, union_rank = 0, all_cards = 0;
    int32_t reduced_axis = JT_NONE;
    double multiply_adds = 1, size = 1;
    jt_shape shape = JT_EMPTY_SHAPE;
    for (; i < left_scope.rank || j < right_scope.rank; union_rank++) {
        const int32_t left_axis = get_axis(left_scope, i), right_axis = get_axis(right_scope, j);
        const int32_t axis = JT_MIN(left_axis, right_axis), card = tree->cards[axis];
        const int32_t is_kept = jt_seek_axis(kept, &kept_cursor, axis);
        shape = jt_append_shape_axis(shape, card, left_axis == axis, right_axis == axis, is_kept);
        axes[rank] = axis;
        multiply_adds *= card;
        size *= 1 + ((card - 1) & -is_kept);
        reduced_axis = JT_MAX(reduced_axis, axis | -is_kept);
        all_cards |= card;
        i += left_axis == axis;
        j += right_axis == axis;
        kept_cursor += is_kept;
        rank += is_kept;
    }
    if (right == JT_ONE_NODE && rank == union_rank) return left;
    float exponent_range = left_node->exponent_range + right_node->exponent_range;
    /* A sum of conditional probabilities stays below 1, but a sum of arbitrary weights grows with its length. */
    if (!tree->reduced->model->is_directed) exponent_range += (float)jt_approximate_log2(multiply_adds / size);
    const bool is_constant = left_node->is_constant & right_node->is_constant & schedule->folds_constants;

    const int32_t index = add_node(schedule, JT_CONTRACTION);
    jt_node *node = &schedule->nodes.items[index];
    node->left = left;
    node->right = right;
    node->scope = (jt_scope){rank, rank == kept->rank ? kept->axes : JT_COPY(schedule->arena, axes, rank), size};
    node->shape = union_rank <= JT_MAX_SHAPE_RANK && all_cards <= JT_MAX_SHAPE_EXTENT ? shape : JT_NO_SHAPE;
    node->multiply_adds = multiply_adds;
    node->exponent_range = exponent_range;
    node->maximizes =
        tree->reduced->task->maximizes && reduced_axis != JT_NONE && tree->roles[reduced_axis] == JT_MAX_VARIABLE;
    node->is_constant = is_constant;
    return index;
}

int32_t jt_add_evidence_vector(jt_schedule *schedule, int32_t variable) {
    const double size = schedule->tree->reduced->domains.sizes[variable];
    const jt_node node = {.kind = JT_EVIDENCE_LEAF, .variable = variable, .scope.size = size};
    return (int32_t)JT_APPEND(schedule->arena, schedule->nodes, node);
}

/* If `*message` may be far from 1, replaces it by a rescaled copy. Returns the scale factor, or JT_ONE_NODE. */
static int32_t rescale_message(jt_schedule *schedule, int32_t *message) {
    const jt_scope scope = schedule->nodes.items[*message].scope;
    const float max_range =
        scope.size <= MAX_SMALL_TABLE_SIZE ? MAX_SMALL_TABLE_EXPONENT_RANGE : MAX_LARGE_TABLE_EXPONENT_RANGE;
    if (scope.rank == 0 || schedule->nodes.items[*message].exponent_range <= max_range) return JT_ONE_NODE;
    const int32_t total = jt_add_contraction(schedule, *message, JT_ONE_NODE, &JT_EMPTY_SCOPE);
    const jt_node node = {
        .kind = JT_SCALE_FACTOR,
        .left = total,
        .right = JT_ONE_NODE,
        .scope = JT_EMPTY_SCOPE,
        .is_constant = schedule->nodes.items[total].is_constant,
    };
    const int32_t scale_factor = (int32_t)JT_APPEND(schedule->arena, schedule->nodes, node);
    *message = jt_add_contraction(schedule, *message, scale_factor, &scope);
    schedule->nodes.items[*message].exponent_range = 0;
    return scale_factor;
}

static void collect_leaf(jt_schedule *schedule, int32_t index, message_state *state) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const jt_leaf *leaf = &reduced->leaves[index];
    const bool is_table = leaf->kind == JT_TABLE_LEAF;
    state->collect_message = add_node(schedule, leaf->kind);
    jt_node *node = &schedule->nodes.items[state->collect_message];
    if (is_table) node->table = leaf->table;
    else node->variable = leaf->variable;
    node->scope = schedule->tree->nodes.items[index].scope;
    node->exponent_range = is_table ? reduced->model->exponent_ranges[leaf->table] : 1;
    node->is_constant = !leaf->varies_by_row;
    state->pending_barren_count = leaf->is_barren ? 1 : NOT_BARREN;
}

static void collect_internal_node(jt_schedule *schedule, int32_t index, message_state *states) {
    const jt_join_tree *tree = schedule->tree;
    const jt_join_node *join = &tree->nodes.items[index];
    message_state absent_child = {0};
    message_state *state = &states[index], *left = &states[join->left];
    message_state *right = join->right == JT_NONE ? &absent_child : &states[join->right];
    int32_t axes[2 * JT_MAX_AXES];
    const int32_t union_rank =
        jt_merge_scopes(&tree->nodes.items[join->left].scope, jt_get_join_scope(tree, join->right), axes);
    const int32_t eliminated_count = union_rank - join->scope.rank;
    state->pending_barren_count =
        JT_MAX(left->pending_barren_count + right->pending_barren_count, NOT_BARREN + eliminated_count) -
        eliminated_count;
    state->has_elimination = eliminated_count > 0 || left->has_elimination || right->has_elimination;
    if (sends_unit(state)) return;

    const int64_t first_new_node = schedule->nodes.count;
    state->collect_message = jt_add_contraction(schedule, left->collect_message, right->collect_message, &join->scope);
    if (state->collect_message < first_new_node) return;
    jt_node *contraction = &schedule->nodes.items[state->collect_message];
    contraction->needs_traceback = contraction->maximizes || (tree->reduced->task->samples && eliminated_count > 0);
    left->parent_multiply_adds = right->parent_multiply_adds = contraction->multiply_adds;
    state->scale_factor = rescale_message(schedule, &state->collect_message);
}

static void collect_messages(jt_schedule *schedule, const int32_t *postorder, message_state *states) {
    for (int64_t i = 0; i < schedule->tree->nodes.count; i++) {
        const int32_t index = postorder[i];
        if (index < schedule->tree->leaf_count) collect_leaf(schedule, index, &states[index]);
        else collect_internal_node(schedule, index, states);
    }
}

static void list_z_factors(jt_schedule *schedule, const int32_t *postorder, message_state *states) {
    const jt_join_tree *tree = schedule->tree;
    for (int64_t i = 0; i < tree->roots.count; i++) {
        const message_state *root = &states[tree->roots.items[i]];
        if (!sends_unit(root)) JT_APPEND(schedule->arena, schedule->z_factors, root->collect_message);
    }
    for (int64_t i = tree->nodes.count - 1; i >= 0; i--) {
        const jt_join_node *join = &tree->nodes.items[postorder[i]];
        const message_state *state = &states[postorder[i]];
        if (state->scale_factor != JT_ONE_NODE && !state->is_below_unit)
            JT_APPEND(schedule->arena, schedule->scale_factors, state->scale_factor);
        const bool hides_children = state->is_below_unit || sends_unit(state);
        if (join->left != JT_NONE) states[join->left].is_below_unit = hides_children;
        if (join->right != JT_NONE) states[join->right].is_below_unit = hides_children;
    }
}

/* Returns, by axis, the join tree node at which a target's marginal is cheapest to read, or JT_NONE. */
static int32_t *choose_marginal_sources(jt_schedule *schedule, message_state *states) {
    const jt_join_tree *tree = schedule->tree;
    const jt_compile_request *request = tree->reduced->request;
    int32_t *sources = JT_NEW_INDICES(schedule->arena, tree->axis_count);
    double *best_costs = JT_NEW_ZEROED(schedule->arena, double, tree->axis_count); /* no cost beats a non-target's 0 */
    for (int32_t i = 0; i < request->target_count; i++) {
        const int32_t axis = tree->variable_to_axis[request->targets[i]];
        if (axis != JT_NONE) best_costs[axis] = INFINITY;
    }
    for (int32_t index = 0; index < tree->nodes.count; index++) {
        const message_state *state = &states[index];
        const jt_scope *scope = &schedule->nodes.items[state->collect_message].scope;
        /* A subtree that eliminates an axis usually needs its distribute message anyway. */
        const double cost = scope->size + (state->has_elimination ? 0 : state->parent_multiply_adds);
        for (int32_t i = 0; i < scope->rank; i++) {
            const int32_t axis = scope->axes[i];
            if (cost >= best_costs[axis]) continue;
            best_costs[axis] = cost;
            sources[axis] = index;
        }
    }
    for (int32_t axis = 0; axis < tree->axis_count; axis++)
        if (sources[axis] != JT_NONE) states[sources[axis]].needs_distribute = true;
    return sources;
}

static bool is_table_leaf(const jt_join_tree *tree, int32_t index) {
    return index < tree->leaf_count && tree->reduced->leaves[index].kind == JT_TABLE_LEAF;
}

/* Adds the marginals whose source is the join tree node `index`. */
static void add_marginals(jt_schedule *schedule, int32_t index, const message_state *state, const int32_t *sources) {
    const jt_scope scope = schedule->nodes.items[state->collect_message].scope;
    for (int32_t i = 0; i < scope.rank; i++) {
        const int32_t axis = scope.axes[i];
        if (sources[axis] != index) continue;
        const jt_scope marginal_scope = {1, &scope.axes[i], schedule->tree->cards[axis]};
        schedule->marginal_nodes[axis] =
            jt_add_contraction(schedule, state->collect_message, state->distribute_message, &marginal_scope);
    }
}

/* Extends `needs_distribute` to all ancestors, and returns each node's parent. */
static int32_t *mark_distribute_paths(jt_schedule *schedule, const int32_t *postorder, message_state *states) {
    const jt_join_tree *tree = schedule->tree;
    int32_t *parents = JT_NEW_INDICES(schedule->arena, tree->nodes.count);
    for (int64_t i = 0; i < tree->nodes.count; i++) {
        const int32_t index = postorder[i];
        const int32_t children[2] = {tree->nodes.items[index].left, tree->nodes.items[index].right};
        for (int side = 0; side < 2 && children[side] != JT_NONE; side++) {
            parents[children[side]] = index;
            states[index].needs_distribute |= states[children[side]].needs_distribute;
        }
    }
    return parents;
}

static void send_distribute_message(jt_schedule *schedule, int32_t parent, int32_t child, message_state *states) {
    const jt_join_node *joins = schedule->tree->nodes.items;
    const int32_t sibling = joins[parent].left == child ? joins[parent].right : joins[parent].left;
    const int32_t sibling_message = sibling == JT_NONE ? JT_ONE_NODE : states[sibling].collect_message;
    message_state *state = &states[child];
    const int64_t first_new_node = schedule->nodes.count;
    state->distribute_message =
        jt_add_contraction(schedule, states[parent].distribute_message, sibling_message, &joins[child].scope);
    if (state->distribute_message < first_new_node) return;
    schedule->nodes.items[state->distribute_message].guard = state->collect_message;
    /* Outputs are normalized, so the scale factor of a distribute message need not be kept. */
    rescale_message(schedule, &state->distribute_message);
}

/* Reads marginals at `marginal_sources` or, if that is NULL, the belief of every table. */
static void distribute_messages(jt_schedule *schedule, const int32_t *postorder, message_state *states,
                                const int32_t *marginal_sources) {
    const int32_t *parents = mark_distribute_paths(schedule, postorder, states);
    for (int64_t i = schedule->tree->nodes.count - 1; i >= 0; i--) {
        const int32_t index = postorder[i];
        const message_state *state = &states[index];
        if (!state->needs_distribute) continue;
        if (parents[index] != JT_NONE) send_distribute_message(schedule, parents[index], index, states);
        if (marginal_sources) add_marginals(schedule, index, state, marginal_sources);
        else if (is_table_leaf(schedule->tree, index))
            JT_APPEND(schedule->arena, schedule->table_beliefs,
                      (jt_table_belief){state->collect_message, state->distribute_message});
    }
}

jt_schedule jt_schedule_messages(jt_arena *arena, const jt_join_tree *tree, bool folds_constants) {
    const jt_reduced_model *reduced = tree->reduced;
    jt_schedule schedule = {
        .arena = arena,
        .tree = tree,
        .folds_constants = folds_constants,
        .joint_node = JT_ONE_NODE,
        .marginal_nodes = JT_NEW_ZEROED(arena, int32_t, tree->axis_count),
    };
    JT_PREALLOCATE(arena, schedule.nodes, 2 * tree->nodes.count + tree->axis_count + 8);
    JT_APPEND(arena, schedule.nodes,
              (jt_node){.kind = JT_UNIT_LEAF, .scope = JT_EMPTY_SCOPE, .is_constant = folds_constants});
    message_state *states = JT_NEW_ZEROED(arena, message_state, tree->nodes.count);
    const int32_t *postorder = jt_compute_postorder(arena, tree);

    collect_messages(&schedule, postorder, states);
    schedule.collect_node_count = schedule.nodes.count;
    list_z_factors(&schedule, postorder, states);
    if (tree->output_node != JT_NONE) {
        schedule.joint_node = states[tree->output_node].collect_message;
        /* A task of marginals has one output variable, which is the last axis. */
        schedule.marginal_nodes[tree->axis_count - 1] = schedule.joint_node;
    } else if (reduced->task->outputs_marginals && reduced->request->target_count > 0) {
        distribute_messages(&schedule, postorder, states, choose_marginal_sources(&schedule, states));
    } else if (reduced->task->outputs_table_entries) {
        for (int32_t leaf = 0; leaf < tree->leaf_count; leaf++)
            states[leaf].needs_distribute = is_table_leaf(tree, leaf);
        distribute_messages(&schedule, postorder, states, NULL);
    }
    return schedule;
}

/* The stride of `axis` in a table whose axes are visited from the innermost on; 0 if it lacks that axis. */
static inline int64_t take_stride(const jt_scope *scope, int32_t *remaining_rank, int64_t *next_stride, int32_t axis,
                                  int64_t extent) {
    if (*remaining_rank == 0 || scope->axes[*remaining_rank - 1] != axis) return 0;
    const int64_t stride = *next_stride;
    --*remaining_rank;
    *next_stride *= extent;
    return stride;
}

int32_t jt_build_scope_loops(const int32_t *cards, const jt_scope *left, const jt_scope *right, const jt_scope *output,
                             jt_loop *loops, int32_t *axes) {
    const int32_t loop_count = jt_merge_scopes(left, right, axes);
    int32_t left_rank = left->rank, right_rank = right->rank, output_rank = output->rank;
    int64_t left_stride = 1, right_stride = 1, output_stride = 1;
    for (int32_t i = loop_count - 1; i >= 0; i--) {
        const int32_t axis = axes[i];
        const int64_t extent = cards[axis];
        loops[i] = (jt_loop){
            .extent = extent,
            .left_stride = take_stride(left, &left_rank, &left_stride, axis, extent),
            .right_stride = take_stride(right, &right_rank, &right_stride, axis, extent),
            .output_stride = take_stride(output, &output_rank, &output_stride, axis, extent),
        };
    }
    return loop_count;
}
