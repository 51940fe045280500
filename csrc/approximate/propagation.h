/* Message passing on a join graph. The two methods differ only in the power to which a split bucket raises its
 * clusters, and in how those exchange what they know about the bucket's vertex. */
#ifndef JT_PROPAGATION_H
#define JT_PROPAGATION_H

#include "approximate/cluster_tables.h"

typedef enum {
    JT_BELIEF_PROPAGATION, /* the power is 1, and ln Z gets the Bethe estimate */
    JT_MINI_BUCKETS        /* the power is the number of clusters, and Hoelder's inequality bounds ln Z */
} jt_propagation_kind;

/* After a collect pass, the product of all `ratios` is the model's weight over exp(`log_scale`). */
typedef struct {
    jt_bound_input *inputs; /* like those of the cluster */
    double *ratios;         /* by entry: the product of the inputs over the message */
    double *shifts;         /* by state of the bucket's vertex: what the bucket's other clusters contribute */
    double *message;        /* by separator entry; its maximum is 1 */
    double *beliefs;        /* by separator entry: its probability in the receiver */
    double bit_range;       /* of `message` */
} jt_cluster_state;

typedef struct {
    const jt_join_graph *graph; /* the structure */
    jt_propagation_kind kind;   /* the method */
    jt_table_context tables;    /* its `scratch_arena` is set for each call */
    jt_cluster_state *clusters; /* like those of the graph */
    double *bucket_buffer;      /* for the largest bucket: a number for each state of each cluster, and of two more */
    double *marginals;          /* by state, from the last distribute pass */
    bool has_collected;         /* so the exact buckets are final */
    double exact_log_scale;     /* their share of `log_scale` */
    double log_scale;           /* for mini-buckets, the upper bound; -inf proves that the evidence is impossible */
    double tolerance;           /* if positive, passes skip a bucket until a neighbour changes by this ratio */
    uint8_t *stale_flags;       /* by bucket: which passes have to visit it */
} jt_propagation;

jt_propagation jt_create_propagation(jt_arena *arena, const jt_join_graph *graph, const jt_isa_kernels *isa,
                                     int thread_count);
/* Forgets the messages, except those of exact buckets. */
void jt_reset_propagation(jt_propagation *state, jt_propagation_kind kind);
/* A `damping` of 1 keeps the shifts, and 0 replaces them. `log_scale` is valid only if `tolerance` is 0. */
void jt_collect_messages(jt_propagation *state, double damping);
/* Returns the largest change of a marginal. Iterations need not visit the exact buckets. */
double jt_distribute_beliefs(jt_propagation *state, bool visits_exact_buckets);
double jt_estimate_log_z(const jt_propagation *state);
/* Returns how much of `log_scale` is due to entries that were clamped into range. */
double jt_measure_clamping(jt_propagation *state);

#endif
