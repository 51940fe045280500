/* The probability of a Boolean formula of independent inputs, by a reduced ordered binary decision diagram. It merges
 * equal subfunctions, so it can be small where the formula's graph is far too wide for a junction tree. */
#ifndef JT_DECISION_DIAGRAM_H
#define JT_DECISION_DIAGRAM_H

#include "support/arena.h"

/* Node 0 is the constant true, the next are the inputs in the diagram's order, and the others are conjunctions of
 * earlier nodes. A literal is twice a node, plus 1 for its negation. */
typedef struct {
    int32_t input_count;         /* nodes 1 to this */
    int32_t conjunction_count;   /* the last is the formula */
    const double *probabilities; /* by input: that it is true, then that it is false */
    const int32_t *operands;     /* by conjunction: two literals */
} jt_formula;

/* Writes the probability that the formula is true, then that it is false; neither comes from a subtraction. Throws
 * JT_TOO_LARGE past `max_bytes` or `max_steps`. */
void jt_evaluate_formula(jt_arena *arena, const jt_formula *formula, double max_bytes, double max_steps,
                         double *result);

#endif
