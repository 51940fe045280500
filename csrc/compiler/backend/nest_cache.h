/* The loop nest of a contraction, shared among all plans if it is small. */
#ifndef JT_NEST_CACHE_H
#define JT_NEST_CACHE_H

#include "compiler/tree/schedule.h"

/* The result lives at least as long as `arena`. */
const jt_loop_nest *jt_get_loop_nest(jt_arena *arena, const jt_schedule *schedule, const jt_node *contraction,
                                     bool vectorize_inner_loop);
/* A hint that the same call follows soon. `node` may be of any kind. */
void jt_prefetch_loop_nest(const jt_node *node, bool vectorize_inner_loop);

#endif
