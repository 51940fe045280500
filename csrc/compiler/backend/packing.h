/* From a circuit to packed bytecode, which fills the vectors with gates of a single row. */
#ifndef JT_PACKING_H
#define JT_PACKING_H

#include "compiler/backend/circuit_levels.h"

#define JT_MAX_PACK_TERMS (2 * JT_MAX_GATE_TERMS)

/* One vector operation. Its words name virtual slots: JT_PACK_WIDTH * pack + lane. */
typedef struct {
    uint32_t opcode;        /* of its block; unused for a pack of inputs */
    int32_t first_word;     /* of its terms; they end where those of the next pack start */
    int32_t first_constant; /* likewise */
    bool is_whole;          /* every lane is written, so that it can be loaded as a vector */
} jt_pack;

typedef struct {
    jt_circuit *circuit;       /* its arena owns the arrays */
    int32_t *slots;            /* by gate: virtual until jt_allocate_packs; JT_NONE for a dead one */
    JT_LIST(jt_pack) packs;    /* the constants 0 and 1, the inputs, the operations, and a sentinel */
    JT_LIST(uint32_t) words;   /* of all operations */
    JT_LIST(double) constants; /* likewise */
    int32_t input_pack_count;  /* the constants included */

    /* Set by jt_allocate_packs. */
    int32_t *order;      /* of the operations */
    int32_t *pack_slots; /* by pack: its first slot */
    int64_t slot_count;  /* in the workspace */
    int64_t block_count; /* in the bytecode */
} jt_packed_circuit;

/* The gates of one operation. An unused lane has JT_ZERO_VALUE. */
typedef struct {
    jt_value gates[JT_PACK_WIDTH];
} jt_lanes;

jt_packed_circuit jt_pack_circuit(jt_circuit *circuit, const jt_circuit_levels *levels);
/* Adds the operation that computes `lanes`, unless it costs more than `max_cost_ratio` times one for each gate. The
 * gates are independent and of one kind, and if they are bilinear they have equally many terms. */
bool jt_try_add_pack(jt_packed_circuit *packed, const jt_lanes *lanes, double max_cost_ratio);
void jt_allocate_packs(jt_packed_circuit *packed, const jt_value *results, int64_t result_count);
jt_instruction jt_encode_packed_circuit(jt_arena *arena, const jt_packed_circuit *packed);

static inline int32_t jt_count_pack_operations(const jt_packed_circuit *packed) {
    return (int32_t)packed->packs.count - 1 - packed->input_pack_count;
}

/* The lane in which a vector load gives `gate`, or JT_NONE. */
static inline int32_t jt_get_vector_lane(const jt_packed_circuit *packed, jt_value gate) {
    const uint32_t slot = (uint32_t)packed->slots[gate];
    return packed->packs.items[slot / JT_PACK_WIDTH].is_whole ? (int32_t)(slot % JT_PACK_WIDTH) : JT_NONE;
}

static inline int32_t jt_get_pack_index(const jt_packed_circuit *packed, jt_value gate) {
    return (int32_t)((uint32_t)packed->slots[gate] / JT_PACK_WIDTH);
}

#endif
