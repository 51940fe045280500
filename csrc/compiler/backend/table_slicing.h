/* The tables of the model, restricted to the domains and transposed to the axis order of the schedule. */
#ifndef JT_TABLE_SLICING_H
#define JT_TABLE_SLICING_H

#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* `leaf` is a table leaf, a lookup leaf or a unit leaf. */
jt_sliced_table jt_slice_leaf(jt_arena *arena, const jt_schedule *schedule, const jt_node *leaf);
/* The number of values that jt_slice_leaf gives for a table leaf. */
double jt_count_sliced_entries(const jt_schedule *schedule, const jt_node *leaf);
/* The inverse mapping: from the entries of a table leaf to those of the model. */
jt_scatter jt_build_scatter(jt_arena *arena, const jt_schedule *schedule, const jt_node *leaf);

#endif
