/* A junction tree under a bound on the size of its cliques: a bucket that is too large is split into mini-buckets. */
#ifndef JT_JOIN_GRAPH_H
#define JT_JOIN_GRAPH_H

#include "approximate/factor_graph.h"

/* A table that a cluster multiplies in: a factor, or the message of an earlier cluster. */
typedef struct {
    int32_t factor;          /* or JT_NONE */
    int32_t sender;          /* a cluster, or JT_NONE */
    int32_t rank;            /* the length of `vertices` */
    const int32_t *vertices; /* outermost first */
    int64_t size;            /* in entries */
} jt_cluster_input;

/* A mini-bucket. Its message sums out the bucket's vertex, which is its last axis. */
typedef struct {
    int32_t rank;             /* the length of `vertices` */
    int32_t input_count;      /* at least 1 */
    const int32_t *vertices;  /* in reverse elimination order */
    int64_t size;             /* in entries */
    jt_cluster_input *inputs; /* largest first */
    int32_t receiver;         /* the index of the bucket that gets its message, or JT_NONE */
    int32_t bucket;           /* the index of its own */
} jt_cluster;

typedef struct {
    int32_t vertex;        /* the one that it eliminates */
    int32_t first_cluster; /* its clusters are consecutive */
    int32_t cluster_count; /* more than 1 if it is split */
    bool is_exact;         /* neither it nor any bucket whose message reaches it is split */
} jt_bucket;

typedef struct {
    const jt_factor_graph *factors; /* the source of the tables */
    jt_bucket *buckets;             /* one for each vertex, in elimination order */
    jt_cluster *clusters;           /* senders before receivers */
    int32_t cluster_count;          /* the length of `clusters` */
    int32_t split_count;            /* buckets with several clusters */
    int64_t largest_size;           /* of a cluster */
    double work;                    /* entries that one pass reads and writes */
} jt_join_graph;

typedef struct {
    const int32_t *order;  /* of all vertices */
    double max_table_size; /* a cluster is larger only if one of its factors is */
    double max_work;       /* the bound on the size is lowered until a pass takes no more, if it can be */
    bool skips_barren;     /* `order` starts with the barren vertices, children first, and they send no message */
} jt_join_graph_options;

jt_join_graph jt_build_join_graph(jt_arena *arena, const jt_factor_graph *factors,
                                  const jt_join_graph_options *options);

#endif
