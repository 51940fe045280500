/* The product of a cluster's inputs, and its marginals onto them. Large clusters use the kernels' loop nests. */
#ifndef JT_CLUSTER_TABLES_H
#define JT_CLUSTER_TABLES_H

#include "approximate/join_graph.h"
#include "kernels/kernels.h"

/* The numbers of one input. */
typedef struct {
    const double *values;    /* in the input's own layout */
    const double *bit_range; /* no positive value is further from 1 than 2 to this power */
    const uint16_t *indices; /* by entry of a small cluster: into `values`; NULL for a large cluster */
} jt_bound_input;

typedef struct {
    jt_arena *scratch_arena;   /* for loop nests */
    const jt_isa_kernels *isa; /* the instruction set */
    int thread_count;          /* at most */
    const int32_t *cards;      /* by vertex */
    double *buffers[2];        /* each of the size of the largest cluster */
    bool flushes;              /* an entry out of range becomes 0, and not the least number in range */
    bool has_clamped;          /* an entry was out of range */
} jt_table_context;

/* Returns NULL for a large cluster. */
const uint16_t *jt_index_input(jt_arena *arena, const int32_t *cards, const jt_cluster *cluster,
                               const jt_cluster_input *input);
double jt_measure_bit_range(const double *values, int64_t size);

/* Writes the product over a constant, and returns ln of that constant. Positive entries are from 2^-400 to 2^200.
 * Clamping keeps the zeros exact and can only raise the sum, so upper bounds and proofs of impossibility hold. */
double jt_multiply_inputs(jt_table_context *context, const jt_cluster *cluster, const jt_bound_input *inputs,
                          double *product);
void jt_marginalize_to_input(jt_table_context *context, const jt_cluster *cluster, const double *table,
                             const jt_cluster_input *input, const uint16_t *indices, double *marginal);

#endif
