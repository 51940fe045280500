/* The move of the local search: triangulating one region of the elimination tree again. */
#ifndef JT_REGION_MOVE_H
#define JT_REGION_MOVE_H

#include "graph/bucket_tree.h"

typedef struct {
    jt_bucket_tree buckets;    /* the current solution */
    jt_arena *scratch_arena;   /* rewound after each move */
    uint64_t random_state;     /* SplitMix64 */
    int32_t *movable_vertices; /* those after the simplicial prefix of the initial order */
    int32_t movable_count;     /* their number */
    bool *is_fixed;            /* by vertex: it is in the simplicial prefix */
    int32_t *region_indices;   /* by vertex: its index in the current region, or JT_NONE */
} jt_move_state;

/* The region's total size may grow by a random fraction of up to `temperature`; a worse result is undone. */
void jt_apply_region_move(jt_move_state *state, double temperature);

#endif
