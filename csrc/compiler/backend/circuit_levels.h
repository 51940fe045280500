/* What both encodings of a circuit need first: its live gates, in levels of gates that are independent. */
#ifndef JT_CIRCUIT_LEVELS_H
#define JT_CIRCUIT_LEVELS_H

#include "compiler/backend/circuit.h"

typedef struct {
    int32_t *use_counts;            /* by gate: 0 if it is dead; a result has a use that no gate releases */
    jt_value *gates;                /* the live gates other than inputs, by level and then by opcode */
    int32_t gate_count;             /* their number */
    JT_LIST(int32_t) level_offsets; /* by level, and one more: into `gates` */
} jt_circuit_levels;

/* `results` are the gates that must keep their slots. Gates are reordered within windows of `window_size`: a larger
 * window makes longer levels, and a smaller one keeps more slots in the cache. */
jt_circuit_levels jt_sort_into_levels(const jt_circuit *circuit, const jt_value *results, int64_t result_count,
                                      int32_t window_size);

#endif
