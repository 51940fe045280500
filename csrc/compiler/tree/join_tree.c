/* Builds a binary join tree (Shenoy) by bucket elimination. Within a bucket, tables are multiplied greedily, smallest
 * product first, and an axis is eliminated as soon as no other table has it.
 *
 * Input: a reduced model and an elimination order. Output: a jt_join_tree. */
#include "compiler/tree/join_tree.h"

#include <stdlib.h>

#define MAX_PARTNERS 12             /* of the next smallest tables, with which the smallest is tried */
#define MAX_TRACEBACK_CANDIDATES 32 /* per contraction, since every traceback reads them all */
#define MAX_INSERTION_SORT_COUNT 32

typedef struct {
    double size;  /* of the node's scope */
    int32_t node; /* awaits multiplication */
} bucket_entry;

typedef struct {
    jt_arena *arena;           /* owns the tree */
    jt_join_tree tree;         /* under construction */
    int32_t *use_counts;       /* by axis: the nodes without a parent that have it */
    int32_t *first_in_bucket;  /* by axis: the head of a linked list of nodes, or JT_NONE */
    int32_t *next_in_bucket;   /* by node: its successor in that list, or JT_NONE */
    int32_t first_output_axis; /* the axes from this one on share its bucket */
} tree_builder;

/* Adds the product of two nodes, without each axis that no other node has. `right` may be JT_NONE; if no axis can be
 * eliminated then, it returns `left`. */
static int32_t join_nodes(tree_builder *builder, int32_t left, int32_t right) {
    jt_join_tree *tree = &builder->tree;
    const jt_scope *left_scope = &tree->nodes.items[left].scope, *right_scope = jt_get_join_scope(tree, right);
    int32_t axes[2 * JT_MAX_AXES];
    const int32_t union_rank = jt_merge_scopes(left_scope, right_scope, axes);
    if (right != JT_NONE) {
        for (int32_t i = 0; i < left_scope->rank; i++) builder->use_counts[left_scope->axes[i]]--;
        for (int32_t i = 0; i < right_scope->rank; i++) builder->use_counts[right_scope->axes[i]]--;
        for (int32_t i = 0; i < union_rank; i++) builder->use_counts[axes[i]]++;
    }
    /* A contraction eliminates axes of one role: that of its lowest axis, so that sums precede maxima. */
    const uint8_t role = union_rank > 0 ? tree->roles[axes[0]] : JT_OUTPUT_VARIABLE;
    const bool needs_traceback = role == JT_MAX_VARIABLE || tree->reduced->task->samples;
    jt_scope scope = JT_EMPTY_SCOPE;
    double reduction_size = 1;
    for (int32_t i = 0; i < union_rank; i++) {
        const int32_t axis = axes[i], card = tree->cards[axis];
        const bool is_eliminable =
            builder->use_counts[axis] == 1 && tree->roles[axis] == role && role != JT_OUTPUT_VARIABLE;
        const bool fits = !needs_traceback || reduction_size == 1 || reduction_size * card <= MAX_TRACEBACK_CANDIDATES;
        if (is_eliminable && fits) {
            reduction_size *= card;
        } else {
            axes[scope.rank++] = axis;
            scope.size *= card;
        }
    }
    if (right == JT_NONE && scope.rank == union_rank) return left;
    scope.axes = JT_COPY(builder->arena, axes, scope.rank);
    return (int32_t)JT_APPEND(builder->arena, tree->nodes, (jt_join_node){left, right, scope, 0});
}

/* Adds marginalizations above `node` until none applies, and returns the last node. */
static int32_t eliminate_private_axes(tree_builder *builder, int32_t node) {
    for (;;) {
        const int32_t marginal = join_nodes(builder, node, JT_NONE);
        if (marginal == node) return node;
        node = marginal;
    }
}

/* A scalar becomes a root. Any other node goes into the bucket of its lowest axis. */
static void insert_into_bucket(tree_builder *builder, int32_t node) {
    const jt_scope *scope = &builder->tree.nodes.items[node].scope;
    if (scope->rank == 0) {
        JT_APPEND(builder->arena, builder->tree.roots, node);
        return;
    }
    const int32_t bucket = JT_MIN(scope->axes[0], builder->first_output_axis);
    builder->next_in_bucket[node] = builder->first_in_bucket[bucket];
    builder->first_in_bucket[bucket] = node;
}

static int compare_by_descending_size(const void *first, const void *second) {
    const bucket_entry *x = first, *y = second;
    if (x->size != y->size) return x->size < y->size ? 1 : -1;
    return x->node - y->node;
}

/* Inserts into `count` entries that are sorted by descending size. */
static void insert_sorted(bucket_entry *entries, int32_t count, bucket_entry entry) {
    int32_t index = count;
    for (; index > 0 && entries[index - 1].size < entry.size; index--) entries[index] = entries[index - 1];
    entries[index] = entry;
}

/* Writes the nodes of `bucket` by descending size, and returns their count. */
static int32_t sort_bucket(const tree_builder *builder, int32_t bucket, bucket_entry *entries) {
    int32_t count = 0;
    for (int32_t node = builder->first_in_bucket[bucket]; node != JT_NONE; node = builder->next_in_bucket[node]) {
        const bucket_entry entry = {builder->tree.nodes.items[node].scope.size, node};
        if (count < MAX_INSERTION_SORT_COUNT) insert_sorted(entries, count, entry);
        else entries[count] = entry;
        count++;
    }
    if (count > MAX_INSERTION_SORT_COUNT) qsort(entries, (size_t)count, sizeof *entries, compare_by_descending_size);
    return count;
}

/* Returns the index of the entry whose product with `node` is smallest. */
static int32_t choose_partner(const jt_join_tree *tree, int32_t node, const bucket_entry *entries, int32_t count) {
    if (count == 1) return 0;
    int32_t best_index = count - 1;
    double best_size = INFINITY;
    for (int32_t i = count - 1; i >= JT_MAX(0, count - MAX_PARTNERS) && entries[i].size < best_size; i--) {
        const double size = jt_compute_union_size(&tree->nodes.items[node].scope,
                                                  &tree->nodes.items[entries[i].node].scope, tree->cards);
        if (size < best_size) {
            best_size = size;
            best_index = i;
        }
    }
    return best_index;
}

/* Returns the node of the product. `entries` is temporary storage. */
static int32_t multiply_bucket(tree_builder *builder, int32_t bucket, bucket_entry *entries) {
    int32_t count = sort_bucket(builder, bucket, entries);
    while (count > 1) {
        const int32_t smallest = entries[--count].node;
        const int32_t partner_index = choose_partner(&builder->tree, smallest, entries, count);
        const int32_t product =
            eliminate_private_axes(builder, join_nodes(builder, entries[partner_index].node, smallest));
        for (int32_t i = partner_index; i < count - 1; i++) entries[i] = entries[i + 1];
        insert_sorted(entries, count - 1, (bucket_entry){builder->tree.nodes.items[product].scope.size, product});
    }
    return entries[0].node;
}

static void number_axes(jt_arena *arena, jt_join_tree *tree, const int32_t *order) {
    const jt_reduced_model *reduced = tree->reduced;
    tree->axis_to_variable = JT_NEW(arena, int32_t, tree->axis_count);
    tree->cards = JT_NEW(arena, int32_t, tree->axis_count);
    tree->roles = JT_NEW(arena, uint8_t, tree->axis_count);
    tree->variable_to_axis = JT_NEW_INDICES(arena, reduced->model->variable_count);
    for (int32_t axis = 0; axis < tree->axis_count; axis++) {
        const int32_t vertex = order[axis], variable = reduced->vertex_to_variable[vertex];
        tree->axis_to_variable[axis] = variable;
        tree->variable_to_axis[variable] = axis;
        tree->cards[axis] = reduced->graph.cards[vertex];
        tree->roles[axis] = reduced->graph.roles[vertex];
    }
}

static void add_leaves(tree_builder *builder) {
    jt_join_tree *tree = &builder->tree;
    const jt_graph *graph = &tree->reduced->graph;
    int32_t *all_axes = JT_NEW(builder->arena, int32_t, graph->scope_offsets[graph->scope_count]);
    for (int32_t leaf = 0; leaf < tree->leaf_count; leaf++) {
        const int32_t *vertices = jt_get_scope_vertices(graph, leaf);
        jt_scope scope = {jt_get_scope_rank(graph, leaf), all_axes + graph->scope_offsets[leaf], .size = 1};
        for (int32_t i = 0; i < scope.rank; i++) {
            const int32_t axis = tree->variable_to_axis[tree->reduced->vertex_to_variable[vertices[i]]];
            scope.axes[i] = axis;
            scope.size *= tree->cards[axis];
            builder->use_counts[axis]++;
        }
        jt_sort_indices(scope.axes, scope.rank);
        JT_APPEND(builder->arena, tree->nodes, (jt_join_node){JT_NONE, JT_NONE, scope, 0});
    }
}

jt_join_tree jt_build_join_tree(jt_arena *arena, const jt_reduced_model *reduced, const int32_t *order) {
    const int32_t axis_count = reduced->graph.vertex_count, leaf_count = reduced->graph.scope_count;
    const int32_t max_node_count = 2 * leaf_count + axis_count + 1;
    tree_builder builder = {
        .arena = arena,
        .tree = {.reduced = reduced, .axis_count = axis_count, .leaf_count = leaf_count, .output_node = JT_NONE},
        .use_counts = JT_NEW_ZEROED(arena, int32_t, axis_count),
        .first_in_bucket = JT_NEW_INDICES(arena, axis_count + 1),
        .next_in_bucket = JT_NEW(arena, int32_t, max_node_count),
        .first_output_axis = axis_count,
    };
    jt_join_tree *tree = &builder.tree;
    number_axes(arena, tree, order);
    while (builder.first_output_axis > 0 && tree->roles[builder.first_output_axis - 1] == JT_OUTPUT_VARIABLE)
        builder.first_output_axis--;

    JT_PREALLOCATE(arena, tree->nodes, max_node_count);
    add_leaves(&builder);
    for (int32_t leaf = 0; leaf < leaf_count; leaf++)
        insert_into_bucket(&builder, eliminate_private_axes(&builder, leaf));

    bucket_entry *entries = JT_NEW(arena, bucket_entry, leaf_count);
    for (int32_t axis = 0; axis < builder.first_output_axis; axis++)
        if (builder.first_in_bucket[axis] != JT_NONE)
            insert_into_bucket(&builder, multiply_bucket(&builder, axis, entries));
    if (builder.first_output_axis < axis_count) {
        tree->output_node = multiply_bucket(&builder, builder.first_output_axis, entries);
        /* Its total is a factor of Z. */
        const int64_t total =
            JT_APPEND(arena, tree->nodes, (jt_join_node){tree->output_node, JT_NONE, JT_EMPTY_SCOPE, 0});
        insert_into_bucket(&builder, (int32_t)total);
    }
    return *tree;
}

int32_t *jt_compute_postorder(jt_arena *arena, const jt_join_tree *tree) {
    /* The stack of a depth-first search grows from the front of the array, and the finished order from its back. */
    int32_t *order = JT_NEW(arena, int32_t, tree->nodes.count);
    int64_t height = 0, first_finished = tree->nodes.count;
    for (int64_t i = 0; i < tree->roots.count; i++) order[height++] = tree->roots.items[i];
    while (height > 0) {
        const int32_t index = order[--height];
        const jt_join_node *node = &tree->nodes.items[index];
        order[--first_finished] = index;
        if (node->left != JT_NONE) order[height++] = node->left;
        if (node->right != JT_NONE) order[height++] = node->right;
    }
    return order;
}
