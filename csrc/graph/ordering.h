/* Heuristics that produce an elimination order in one pass over the graph. */
#ifndef JT_ORDERING_H
#define JT_ORDERING_H

#include "graph/elimination_graph.h"

/* A greedy pass eliminates a simplicial vertex if there is one, else the one that minimizes this linear score. */
typedef struct {
    jt_vertex_weighting weighting; /* of the fill-in */
    double log_fill_in;            /* the coefficient of log2 of the vertex's fill-in */
    double log_clique_size;        /* of log2 of its clique size */
    double log_card;               /* of log2 of its cardinality */
    double degree;                 /* of its degree */
    double noise;                  /* of a uniform random number */
} jt_greedy_score;

typedef struct {
    double total_size;        /* of the maximal cliques; a pass stops once this exceeds its `size_bound` */
    int32_t simplicial_count; /* vertices eliminated before the first fill edge; that prefix is optimal */
    double cost_ns;           /* of the pass */
} jt_greedy_result;

jt_greedy_score jt_get_heuristic_score(jt_heuristic heuristic);
jt_greedy_score jt_draw_random_score(uint64_t *random_state);

/* Writes every vertex but the output variables to `order`, sum variables first. */
jt_greedy_result jt_compute_greedy_order(jt_arena *arena, const jt_graph *graph, jt_greedy_score score,
                                         uint64_t *random_state, double size_bound, int32_t *order);
/* Writes every vertex to `order`, whatever its role. It suits grids. */
void jt_compute_bfs_order(jt_arena *arena, const jt_graph *graph, int32_t *order);

#endif
