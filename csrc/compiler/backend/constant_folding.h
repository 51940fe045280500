/* Compile-time evaluation of the tables that no row changes. */
#ifndef JT_CONSTANT_FOLDING_H
#define JT_CONSTANT_FOLDING_H

#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* Sets the `values` of each live constant. Returns false if one overflowed or underflowed. */
bool jt_fold_constants(jt_plan *plan, jt_schedule *schedule);

/* Computes a node that has operands, once for each iteration of `outer_loops`. */
void jt_evaluate_node(jt_schedule *schedule, const jt_node *node, const jt_loop *outer_loops, int32_t outer_loop_count,
                      const double *left, const double *right, double *output);

#endif
