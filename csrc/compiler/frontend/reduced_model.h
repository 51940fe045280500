/* What remains of a model for one request, after pruning, domain reduction and slicing by evidence. */
#ifndef JT_REDUCED_MODEL_H
#define JT_REDUCED_MODEL_H

#include "compiler/request.h"
#include "ir/model.h"

/* The kinds of table in a schedule. The first three are the leaves of the join tree. */
typedef enum {
    JT_TABLE_LEAF,    /* a table of the model */
    JT_EVIDENCE_LEAF, /* the evidence vector of a variable */
    JT_UNIT_LEAF,     /* ones, over a variable that is in no other leaf */
    JT_LOOKUP_LEAF,   /* a contraction or a scale factor that the compiler has tabulated */
    JT_CONTRACTION,   /* the product of two tables, with some axes eliminated */
    JT_SCALE_FACTOR   /* the power of two that brings a scalar near 1 */
} jt_node_kind;

typedef struct {
    jt_node_kind kind;  /* one of the leaf kinds */
    int32_t table;      /* of a table leaf, else JT_NONE */
    int32_t variable;   /* of an evidence leaf or a unit leaf, else JT_NONE */
    bool is_barren;     /* a conditional table that does not affect Z, and whose own variable is a vertex */
    bool varies_by_row; /* it depends on evidence that is only known at run time */
} jt_leaf;

typedef struct {
    const jt_model *model;             /* the whole model */
    const jt_compile_request *request; /* the query and its evidence pattern */
    const jt_task_properties *task;    /* of the request */
    bool is_impossible;                /* zeros rule out every row; the graph and the leaves are then not built */
    jt_domains domains;                /* after domain reduction */
    bool *is_relevant;                 /* by variable: it is not pruned */
    bool *is_sliced;                   /* by variable: each row's state selects a slice of its tables */
    int32_t *variable_to_vertex;       /* JT_NONE if it is pruned, is sliced or has a single state */
    int32_t *vertex_to_variable;       /* the inverse */
    jt_graph graph;                    /* its cardinalities are domain sizes, and its scopes those of the leaves */
    double max_lookup_entries;         /* in one tabulated contraction; 0 if none is tabulated */
    double storable_lookup_entries;    /* likewise, under any budget */
    double log_constant;               /* ln of the tables that one row's evidence has reduced to a number */
    jt_leaf *leaves;                   /* by scope of `graph` */
} jt_reduced_model;

/* Makes `request` that of a per-row plan: it gets the pattern of a single row, and the states that the row allows. */
void jt_specialize_request(jt_arena *arena, const jt_model *model, const jt_evidence_batch *row,
                           jt_compile_request *request);
jt_reduced_model jt_reduce_model(jt_arena *arena, const jt_model *model, const jt_compile_request *request);

static inline const int32_t *jt_get_domain(const jt_reduced_model *reduced, int32_t variable) {
    return reduced->domains.states + reduced->model->state_offsets[variable];
}

/* Adds the domain of `variable` as an axis with `stride` outside the first `count` offsets, which must point at its
 * first state. Returns the new count. */
static inline int64_t jt_expand_offsets(const jt_reduced_model *reduced, int32_t variable, int64_t stride,
                                        int64_t *offsets, int64_t count) {
    const int32_t *domain = jt_get_domain(reduced, variable);
    const int32_t size = reduced->domains.sizes[variable];
    for (int32_t index = 1; index < size; index++) {
        const int64_t shift = (domain[index] - domain[0]) * stride;
        for (int64_t i = 0; i < count; i++) offsets[index * count + i] = offsets[i] + shift;
    }
    return count * size;
}

#endif
