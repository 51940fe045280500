/* What remains of a model for one row of evidence, with its tables sliced: the input of every approximate method. */
#ifndef JT_FACTOR_GRAPH_H
#define JT_FACTOR_GRAPH_H

#include "compiler/request.h"
#include "ir/model.h"

typedef struct {
    jt_graph graph;            /* a scope for each factor, outermost axis first */
    bool is_impossible;        /* zeros rule the evidence out; no other field is then set */
    double log_constant;       /* ln of the tables that the evidence has reduced to a number */
    double **tables;           /* by factor, in row-major order */
    int32_t *barren_vertices;  /* by factor: the vertex over which it sums to 1 whatever the evidence, or JT_NONE */
    int32_t *vertex_variables; /* by vertex: its variable in the model */
    int64_t *state_offsets;    /* by vertex, and one more: into any array by state */
    int32_t *model_states;     /* by state: its index among the states of its variable */
    int32_t *first_states;     /* by variable: its first possible state, which is the only one unless it is a vertex */
    int32_t *factor_offsets;   /* by vertex, and one more: CSR offsets into `vertex_factors` */
    int32_t *vertex_factors;   /* the factors on each vertex */
} jt_factor_graph;

/* `request` gives the task and the targets, and `row` the evidence. An `exponent` other than 1 tempers the model: each
 * table is raised to that power, and keeps its zeros. */
jt_factor_graph jt_build_factor_graph(jt_arena *arena, const jt_model *model, jt_compile_request request,
                                      const jt_evidence_batch *row, double exponent);

/* Writes an elimination order of all vertices. If `search` is NULL or aborts, it comes from one quick pass. */
void jt_order_factor_graph(jt_arena *arena, const jt_factor_graph *factors, bool skips_barren,
                           const jt_search_options *search, int32_t *order);

static inline int32_t jt_find_largest_card(const jt_graph *graph) {
    int32_t largest = 1;
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++) largest = JT_MAX(largest, graph->cards[vertex]);
    return largest;
}

static inline int64_t jt_count_factor_entries(const jt_factor_graph *factors, int32_t factor) {
    const jt_graph *graph = &factors->graph;
    int64_t size = 1;
    for (int32_t i = graph->scope_offsets[factor]; i < graph->scope_offsets[factor + 1]; i++)
        size *= graph->cards[graph->scope_vertices[i]];
    return size;
}

#endif
