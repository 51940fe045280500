/* An undirected graph that gains edges and loses vertices, and maintains each vertex's fill-in incrementally. */
#ifndef JT_ELIMINATION_GRAPH_H
#define JT_ELIMINATION_GRAPH_H

#include "graph/triangulation.h"

typedef struct {
    int32_t *neighbours;     /* removed vertices are deleted lazily, so a removal next to a hub takes constant time */
    int32_t listed_count;    /* the length of `neighbours`, removed ones included */
    int32_t capacity;        /* of `neighbours` */
    int32_t degree;          /* neighbours that are not removed */
    bool is_removed;         /* from the graph */
    bool is_dirty;           /* it is in the graph's `dirty_vertices` */
    double weight;           /* in fill-in sums */
    double log_card;         /* log2 of its cardinality */
    double neighbour_weight; /* the sum of its neighbours' weights */
    double log_clique_size;  /* the sum of `log_card` over it and its neighbours */
    double fill_in;          /* the sum of weight products over pairs of non-adjacent neighbours; 0 if simplicial */
} jt_vertex;

typedef struct {
    jt_arena *arena;         /* owns the arrays */
    jt_vertex *vertices;     /* by index */
    uint64_t *bit_matrix;    /* the edges of a small graph, else NULL */
    size_t words_per_row;    /* of `bit_matrix` */
    uint64_t *edge_set;      /* the edges of a large graph: a hash set with linear probing, 0 marking a free bucket */
    size_t bucket_count;     /* of `edge_set`; a power of two */
    size_t edge_count;       /* in `edge_set` */
    int32_t *dirty_vertices; /* a stack of the vertices whose statistics have changed */
    int32_t dirty_count;     /* its height */
    double cost_ns;          /* of the operations so far */
} jt_elimination_graph;

typedef enum { JT_UNIT_WEIGHTS, JT_CARD_WEIGHTS, JT_LOG_CARD_WEIGHTS } jt_vertex_weighting;

jt_elimination_graph jt_build_elimination_graph(jt_arena *arena, const jt_graph *hypergraph,
                                                jt_vertex_weighting weighting);
/* Deletes the removed vertices from the adjacency list of `vertex`, and returns the list, of `degree` entries. */
const int32_t *jt_compact_neighbours(jt_elimination_graph *graph, int32_t vertex);
/* Does nothing if the vertices are equal or adjacent. */
void jt_connect_vertices(jt_elimination_graph *graph, int32_t u, int32_t v);
/* The fill-in of other vertices stays correct only if `vertex` is simplicial. */
void jt_remove_vertex(jt_elimination_graph *graph, int32_t vertex);
/* Adds the fill edges of `vertex`, and removes it. */
void jt_eliminate_vertex(jt_elimination_graph *graph, int32_t vertex);

#endif
