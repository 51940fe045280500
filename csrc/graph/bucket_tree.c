/* Symbolic bucket elimination (Dechter), which needs no adjacency structure and is linear in the cliques' ranks.
 *
 * Input: an elimination order and the scopes. Output: each vertex's separator, parent and clique size. */
#include "graph/bucket_tree.h"

#define NS_PER_ITEM 10
#define NS_PER_ITEM_VERTEX 3
#define VERTICES_PER_POLL 1024

jt_bucket_tree jt_create_bucket_tree(jt_arena *arena, const jt_graph *graph) {
    const int32_t vertex_count = graph->vertex_count;
    jt_bucket_tree buckets = {
        .arena = arena,
        .graph = graph,
        .tree.order = JT_NEW(arena, int32_t, vertex_count),
        .tree.parents = JT_NEW_INDICES(arena, vertex_count),
        .tree.separator_ranks = JT_NEW_ZEROED(arena, int32_t, vertex_count),
        .tree.separators = JT_NEW_ZEROED(arena, int32_t *, vertex_count),
        .first_item = JT_NEW_INDICES(arena, vertex_count),
        .next_item = JT_NEW(arena, int32_t, (size_t)vertex_count + (size_t)graph->scope_count),
        .separator_capacities = JT_NEW_ZEROED(arena, int32_t, vertex_count),
        .clique_sizes = JT_NEW_ZEROED(arena, double, vertex_count),
        .maximal_sizes = JT_NEW_ZEROED(arena, double, vertex_count),
        .elimination_indices = JT_NEW(arena, int32_t, vertex_count),
        .vertex_buffer = JT_NEW(arena, int32_t, vertex_count + 1),
        .preorder = JT_NEW(arena, int32_t, vertex_count),
        .is_in_clique = JT_NEW_ZEROED(arena, bool, vertex_count),
    };
    for (int32_t vertex = 0; vertex < vertex_count; vertex++) buckets.elimination_indices[vertex] = INT32_MAX;
    return buckets;
}

/* An item with no vertex in the order being applied goes into no bucket. */
static void insert_item(jt_bucket_tree *buckets, int32_t item) {
    const jt_vertex_span span = jt_get_item_vertices(buckets, item);
    int32_t first_vertex = JT_NONE, first_index = INT32_MAX;
    for (int32_t i = 0; i < span.count; i++) {
        const int32_t index = buckets->elimination_indices[span.vertices[i]];
        if (index < first_index) {
            first_index = index;
            first_vertex = span.vertices[i];
        }
    }
    if (first_vertex != JT_NONE) {
        buckets->next_item[item] = buckets->first_item[first_vertex];
        buckets->first_item[first_vertex] = item;
    }
    if (jt_is_separator_item(buckets, item)) buckets->tree.parents[item] = first_vertex;
}

/* Computes the separator and the clique size of `vertex` from its bucket. */
static void eliminate_bucket(jt_bucket_tree *buckets, int32_t vertex) {
    int32_t *members = buckets->vertex_buffer;
    bool *is_in_clique = buckets->is_in_clique;
    int32_t rank = 0, max_child_rank = 0;
    is_in_clique[vertex] = true;
    for (int32_t item = buckets->first_item[vertex]; item != JT_NONE; item = buckets->next_item[item]) {
        const jt_vertex_span span = jt_get_item_vertices(buckets, item);
        if (jt_is_separator_item(buckets, item)) max_child_rank = JT_MAX(max_child_rank, span.count);
        for (int32_t i = 0; i < span.count; i++) {
            const int32_t member = span.vertices[i];
            members[rank] = member;
            rank += !is_in_clique[member];
            is_in_clique[member] = true;
        }
        buckets->tree.search_cost_ns += NS_PER_ITEM + NS_PER_ITEM_VERTEX * span.count;
    }
    if (rank > buckets->separator_capacities[vertex]) {
        buckets->separator_capacities[vertex] = JT_MAX(rank, 2 * buckets->separator_capacities[vertex]);
        buckets->tree.separators[vertex] = JT_NEW(buckets->arena, int32_t, buckets->separator_capacities[vertex]);
    }
    int32_t *separator = buckets->tree.separators[vertex];
    double clique_size = buckets->graph->cards[vertex];
    for (int32_t i = 0; i < rank; i++) {
        separator[i] = members[i];
        is_in_clique[members[i]] = false;
        clique_size *= buckets->graph->cards[members[i]];
    }
    is_in_clique[vertex] = false;
    buckets->tree.separator_ranks[vertex] = rank;
    buckets->clique_sizes[vertex] = clique_size;
    /* A clique that equals a child's separator is a subset of the child's clique. */
    buckets->maximal_sizes[vertex] = max_child_rank > rank ? 0 : clique_size;
}

static void clear_buckets(jt_bucket_tree *buckets, const int32_t *order, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        buckets->elimination_indices[order[i]] = i;
        buckets->first_item[order[i]] = JT_NONE;
    }
}

/* Returns the total size of the maximal cliques, and stops once that exceeds `size_bound`. */
static double eliminate_buckets(jt_bucket_tree *buckets, const int32_t *order, int32_t count, double size_bound) {
    double total_size = 0;
    for (int32_t i = 0; i < count && total_size <= size_bound; i++) {
        const int32_t vertex = order[i];
        buckets->tree.bottleneck_vertex = vertex;
        eliminate_bucket(buckets, vertex);
        total_size += buckets->maximal_sizes[vertex];
        insert_item(buckets, vertex);
        if ((i + 1) % VERTICES_PER_POLL == 0) jt_check_cancelled(buckets->arena->budget);
    }
    for (int32_t i = 0; i < count; i++) buckets->elimination_indices[order[i]] = INT32_MAX;
    return total_size;
}

void jt_build_bucket_tree(jt_bucket_tree *buckets, const int32_t *order, int32_t count, double size_bound) {
    const jt_graph *graph = buckets->graph;
    clear_buckets(buckets, order, count);
    for (int32_t scope = 0; scope < graph->scope_count; scope++) insert_item(buckets, graph->vertex_count + scope);
    buckets->tree.total_size = eliminate_buckets(buckets, order, count, size_bound);
    buckets->tree.aborted = buckets->tree.total_size > size_bound;
}

double jt_rebuild_buckets(jt_bucket_tree *buckets, const int32_t *order, int32_t count, const int32_t *items,
                          int32_t item_count) {
    clear_buckets(buckets, order, count);
    for (int32_t i = 0; i < item_count; i++) insert_item(buckets, items[i]);
    return eliminate_buckets(buckets, order, count, INFINITY);
}

void jt_finalize_bucket_tree(jt_bucket_tree *buckets) {
    const jt_graph *graph = buckets->graph;
    jt_elimination_tree *tree = &buckets->tree;
    int32_t *stack = buckets->vertex_buffer, *preorder = buckets->preorder;
    int32_t height = 0, visited_count = 0;
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        if (tree->parents[vertex] == JT_NONE) stack[height++] = vertex;
    tree->total_size = 0;
    tree->bottleneck_vertex = 0;
    while (height > 0) {
        const int32_t vertex = stack[--height];
        preorder[visited_count++] = vertex;
        tree->total_size += buckets->maximal_sizes[vertex];
        if (buckets->clique_sizes[vertex] > buckets->clique_sizes[tree->bottleneck_vertex])
            tree->bottleneck_vertex = vertex;
        for (int32_t item = buckets->first_item[vertex]; item != JT_NONE; item = buckets->next_item[item])
            if (jt_is_separator_item(buckets, item)) stack[height++] = item;
    }
    int32_t ordered_count = 0;
    for (uint8_t role = JT_SUM_VARIABLE; role <= JT_OUTPUT_VARIABLE && ordered_count < graph->vertex_count; role++)
        for (int32_t i = graph->vertex_count - 1; i >= 0; i--)
            if (graph->roles[preorder[i]] == role) tree->order[ordered_count++] = preorder[i];
}
