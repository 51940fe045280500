/* From a circuit to bytecode: an order for its gates, a slot for each, and their encoding. */
#ifndef JT_CIRCUIT_ALLOCATION_H
#define JT_CIRCUIT_ALLOCATION_H

#include "compiler/backend/circuit_levels.h"

typedef struct {
    int32_t *slots;              /* by gate; JT_NONE for a dead one. Live inputs have consecutive slots, in order */
    jt_value *order;             /* the live gates other than inputs, group by group */
    int32_t *group_sizes;        /* by gate: the size of its group */
    int64_t slot_count;          /* in the workspace */
    int64_t input_count;         /* live inputs */
    int64_t gate_count;          /* the length of `order` */
    int64_t block_count;         /* in the bytecode */
    int64_t linear_term_count;   /* over all gates */
    int64_t bilinear_term_count; /* over all gates */
    int64_t shared_load_count;   /* terms counted once per group */
} jt_circuit_allocation;

/* It reorders the gates of `levels`, and consumes its use counts. */
jt_circuit_allocation jt_allocate_circuit(jt_circuit *circuit, jt_circuit_levels *levels);
jt_instruction jt_encode_circuit(jt_arena *arena, const jt_circuit *circuit, const jt_circuit_allocation *allocation);

/* Sorts independent gates of one opcode into groups, by ascending group size, and sets their `group_sizes`. */
void jt_group_gates(jt_circuit *circuit, jt_value *gates, int32_t count, int32_t *group_sizes);

#endif
