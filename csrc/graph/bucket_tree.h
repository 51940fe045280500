/* An elimination tree with its buckets, so that a connected part of it can be rebuilt in another order.
 *
 * An item is a set of vertices: item v is the separator of vertex v, and item vertex_count + s is scope s. Each item
 * is in the bucket of the first of its vertices to be eliminated, and a vertex's clique is the union of its bucket. */
#ifndef JT_BUCKET_TREE_H
#define JT_BUCKET_TREE_H

#include "graph/triangulation.h"

typedef struct {
    jt_arena *arena;               /* owns the arrays */
    const jt_graph *graph;         /* that is being triangulated */
    jt_elimination_tree tree;      /* the current tree */
    int32_t *first_item;           /* by vertex: the head of its bucket's linked list, or JT_NONE */
    int32_t *next_item;            /* by item: its successor in that list, or JT_NONE */
    int32_t *separator_capacities; /* by vertex */
    double *clique_sizes;          /* by vertex */
    double *maximal_sizes;         /* by vertex: its clique's size if that is maximal, else 0 */
    int32_t *elimination_indices;  /* by vertex: its index in the order being applied; INT32_MAX outside it */
    int32_t *vertex_buffer;        /* temporary storage for vertex_count + 1 vertices */
    int32_t *preorder;             /* of the tree's vertices, as jt_finalize_bucket_tree last found it */
    bool *is_in_clique;            /* by vertex, while a clique is collected; otherwise false */
} jt_bucket_tree;

typedef struct {
    const int32_t *vertices; /* of one item */
    int32_t count;           /* their number */
} jt_vertex_span;

/* If so, the item's index is that of a child of the bucket's vertex. */
static inline bool jt_is_separator_item(const jt_bucket_tree *buckets, int32_t item) {
    return item < buckets->graph->vertex_count;
}

static inline jt_vertex_span jt_get_item_vertices(const jt_bucket_tree *buckets, int32_t item) {
    if (jt_is_separator_item(buckets, item))
        return (jt_vertex_span){buckets->tree.separators[item], buckets->tree.separator_ranks[item]};
    const int32_t scope = item - buckets->graph->vertex_count;
    return (jt_vertex_span){jt_get_scope_vertices(buckets->graph, scope), jt_get_scope_rank(buckets->graph, scope)};
}

jt_bucket_tree jt_create_bucket_tree(jt_arena *arena, const jt_graph *graph);
/* Builds the whole tree for an order of `count` vertices. It aborts once the total size exceeds `size_bound`. */
void jt_build_bucket_tree(jt_bucket_tree *buckets, const int32_t *order, int32_t count, double size_bound);
/* Rebuilds the buckets of `count` vertices from `items`, and returns the total size of their maximal cliques. */
double jt_rebuild_buckets(jt_bucket_tree *buckets, const int32_t *order, int32_t count, const int32_t *items,
                          int32_t item_count);
/* Sets the tree's `order`, by role and with each subtree contiguous, its `total_size` and its `bottleneck_vertex`. */
void jt_finalize_bucket_tree(jt_bucket_tree *buckets);

#endif
