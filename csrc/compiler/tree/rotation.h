/* The local move of a search over binary join trees: (u * w) * y becomes u * (w * y). */
#ifndef JT_ROTATION_H
#define JT_ROTATION_H

#include "compiler/tree/join_tree.h"

typedef struct {
    int32_t top, middle;           /* the two products; `middle` is u * w before and w * y after */
    int32_t u, w, y;               /* their operands */
    jt_scope scope;                /* of w * y */
    int32_t axes[2 * JT_MAX_AXES]; /* the storage of `scope` */
} jt_rotation;

/* Picks one of the rotations at `top` by the two lowest `random_bits`. Returns false if there is none. */
bool jt_propose_rotation(jt_join_tree *tree, int32_t top, uint64_t random_bits, jt_rotation *rotation);
void jt_apply_rotation(jt_arena *arena, jt_join_tree *tree, const jt_rotation *rotation);

/* The Metropolis rule: the cost may grow by a random fraction of up to the temperature, which falls to 0. */
bool jt_accept_rotation(double old_cost, double new_cost, int sweep, int sweep_count, uint64_t random_bits);

#endif
