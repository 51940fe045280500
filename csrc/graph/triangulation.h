/* Triangulation: the search for an elimination order whose maximal cliques have the smallest total size.
 * The size of a clique is the product of its vertices' cardinalities. */
#ifndef JT_TRIANGULATION_H
#define JT_TRIANGULATION_H

#include "support/arena.h"

/* A vertex's role constrains the order: sums precede maxima, and output variables are never eliminated. */
enum { JT_SUM_VARIABLE, JT_MAX_VARIABLE, JT_OUTPUT_VARIABLE };

/* A hypergraph. Its primal graph, which joins the vertices of each scope, is the moral graph. */
typedef struct {
    int32_t vertex_count;          /* vertices are numbered from 0 */
    int32_t scope_count;           /* likewise */
    const int32_t *cards;          /* by vertex: its cardinality */
    const int32_t *scope_offsets;  /* by scope, and one more: CSR offsets into `scope_vertices` */
    const int32_t *scope_vertices; /* in any order within a scope */
    const uint8_t *roles;          /* by vertex */
} jt_graph;

static inline const int32_t *jt_get_scope_vertices(const jt_graph *graph, int32_t scope) {
    return graph->scope_vertices + graph->scope_offsets[scope];
}

static inline int32_t jt_get_scope_rank(const jt_graph *graph, int32_t scope) {
    return graph->scope_offsets[scope + 1] - graph->scope_offsets[scope];
}

typedef enum {
    JT_LOCAL_SEARCH = -1,
    JT_MIN_FILL,
    JT_WEIGHTED_MIN_FILL,
    JT_MIN_WEIGHT,
    JT_MIN_DEGREE,
    JT_BFS_ORDER
} jt_heuristic;

/* Search costs are nanoseconds estimated from operation counts, so that the result is reproducible. */
typedef struct {
    jt_heuristic heuristic;     /* unless `order` is given */
    const int32_t *order;       /* a fixed order of all vertices, or NULL */
    bool refines_order;         /* the local search starts from `order` */
    double budget_ns;           /* the maximum cost of the local search */
    double budget_ns_per_entry; /* likewise, per unit of the best total size so far */
    double abort_size;          /* an order is abandoned once its total size exceeds this */
    uint64_t seed;              /* of the local search */
} jt_search_options;

/* The separator of a vertex is its neighbours when it is eliminated, and its clique is the separator plus itself. */
typedef struct {
    int32_t *order;            /* every vertex, children before parents */
    int32_t *parents;          /* by vertex: the first of its separator to be eliminated, or JT_NONE */
    int32_t *separator_ranks;  /* by vertex: the length of its separator */
    int32_t **separators;      /* by vertex */
    double total_size;         /* of the maximal cliques */
    double search_cost_ns;     /* spent on finding this tree */
    int32_t bottleneck_vertex; /* the one with the largest clique or, if `aborted`, the last one eliminated */
    bool aborted;              /* `total_size` is a lower bound, and only the bottleneck's clique is valid */
} jt_elimination_tree;

jt_elimination_tree jt_triangulate(jt_arena *arena, const jt_graph *graph, const jt_search_options *options);
/* No triangulation of `graph` has a smaller width. */
int32_t jt_compute_treewidth_bound(jt_arena *arena, const jt_graph *graph);

#endif
