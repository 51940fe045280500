/* The search for the join tree with the smallest circuit, which zeros and duplicates make differ from the one with the
 * smallest tables. */
#ifndef JT_TERM_SEARCH_H
#define JT_TERM_SEARCH_H

#include "compiler/tree/join_tree.h"

/* Improves `tree` within the request's budget for a circuit, and adds its cost to `statistics`. */
void jt_minimize_terms(jt_arena *arena, jt_join_tree *tree, jt_plan_statistics *statistics);

#endif
