/* Grouping, slot allocation by use counts, and bytecode emission, for rows in lanes.
 *
 * Input: a circuit in levels. Output: one JT_EVALUATE_CIRCUIT instruction. */
#include "compiler/backend/circuit_allocation.h"

/* `gates` are one level, sorted by opcode. */
static void group_level(jt_circuit *circuit, jt_value *gates, int32_t count, int32_t *group_sizes) {
    const jt_gate *all_gates = circuit->gates.items;
    for (int32_t first = 0; first < count;) {
        int32_t end = first + 1;
        while (end < count && all_gates[gates[end]].opcode == all_gates[gates[first]].opcode) end++;
        jt_group_gates(circuit, gates + first, end - first, group_sizes);
        first = end;
    }
}

/* Free slots form a stack, since the one freed last is the most likely to be in the cache. */
static void assign_slots(const jt_circuit *circuit, jt_circuit_allocation *allocation, int32_t *use_counts) {
    JT_LIST(int32_t) free_slots = {0};
    int32_t *slots = allocation->slots;
    for (int64_t i = 0; i < allocation->gate_count; i++) {
        const jt_value gate = allocation->order[i];
        const jt_term *terms = jt_get_terms(circuit, gate);
        const int32_t term_count = jt_get_term_count(circuit, gate);
        for (int32_t k = 0; k < term_count; k++) {
            const jt_value factors[2] = {terms[k].left, terms[k].right};
            for (int side = 0; side < 2; side++) {
                if (factors[side] <= JT_ZERO_VALUE) continue;
                use_counts[factors[side]]--;
                if (use_counts[factors[side]] == 0) JT_APPEND(circuit->arena, free_slots, slots[factors[side]]);
            }
        }
        slots[gate] = free_slots.count > 0 ? JT_POP(free_slots) : (int32_t)allocation->slot_count++;
    }
}

static uint32_t get_block_opcode(const jt_circuit *circuit, const jt_circuit_allocation *allocation, jt_value gate) {
    return JT_BLOCK_OPCODE(jt_get_gate_kind(circuit, gate), allocation->group_sizes[gate],
                           jt_get_term_count(circuit, gate));
}

static void count_operations(const jt_circuit *circuit, jt_circuit_allocation *allocation) {
    uint32_t previous_opcode = UINT32_MAX;
    for (int64_t i = 0; i < allocation->gate_count;) {
        const jt_value gate = allocation->order[i];
        const int32_t group_size = allocation->group_sizes[gate], term_count = jt_get_term_count(circuit, gate);
        const jt_gate_kind kind = jt_get_gate_kind(circuit, gate);
        const uint32_t opcode = get_block_opcode(circuit, allocation, gate);
        allocation->block_count += opcode != previous_opcode;
        allocation->shared_load_count += term_count;
        allocation->linear_term_count += kind == JT_LINEAR_GATE ? term_count * group_size : 0;
        allocation->bilinear_term_count += kind == JT_BILINEAR_GATE ? term_count * group_size : 0;
        previous_opcode = opcode;
        i += group_size;
    }
}

jt_circuit_allocation jt_allocate_circuit(jt_circuit *circuit, jt_circuit_levels *levels) {
    jt_circuit_allocation allocation = {
        .slots = JT_NEW_INDICES(circuit->arena, circuit->gates.count),
        .order = levels->gates,
        .gate_count = levels->gate_count,
        .group_sizes = JT_NEW(circuit->arena, int32_t, circuit->gates.count),
    };
    /* The first two inputs get JT_ZERO_SLOT and JT_ONE_SLOT. */
    for (jt_value gate = 0; gate < circuit->gates.count; gate++)
        if (levels->use_counts[gate] > 0 && circuit->gates.items[gate].opcode == JT_INPUT_OPCODE)
            allocation.slots[gate] = (int32_t)allocation.slot_count++;
    allocation.input_count = allocation.slot_count;

    const int32_t *offsets = levels->level_offsets.items;
    for (int64_t level = 1; level < levels->level_offsets.count; level++) {
        group_level(circuit, allocation.order + offsets[level - 1], offsets[level] - offsets[level - 1],
                    allocation.group_sizes);
        jt_check_cancelled(circuit->arena->budget);
    }
    assign_slots(circuit, &allocation, levels->use_counts);
    count_operations(circuit, &allocation);
    return allocation;
}

typedef struct {
    uint32_t *word;   /* the next word of bytecode to write */
    double *constant; /* the next factor of a linear gate to write */
} bytecode_writer;

static void encode_group(bytecode_writer *writer, const jt_circuit *circuit, const int32_t *slots,
                         const jt_value *gates, int32_t group_size) {
    const jt_gate_kind kind = jt_get_gate_kind(circuit, gates[0]);
    const int32_t term_count = jt_get_term_count(circuit, gates[0]);
    for (int32_t i = 0; i < group_size; i++) *writer->word++ = (uint32_t)slots[gates[i]];
    for (int32_t k = 0; k < term_count; k++) {
        *writer->word++ = (uint32_t)slots[jt_get_terms(circuit, gates[0])[k].right];
        for (int32_t i = 0; i < group_size; i++) {
            const jt_value own_factor = jt_get_terms(circuit, gates[i])[k].left;
            if (kind == JT_BILINEAR_GATE) *writer->word++ = (uint32_t)slots[own_factor];
            else if (kind == JT_LINEAR_GATE) *writer->constant++ = jt_get_constant(circuit, own_factor);
        }
    }
}

jt_instruction jt_encode_circuit(jt_arena *arena, const jt_circuit *circuit, const jt_circuit_allocation *allocation) {
    const int64_t word_count = 2 * allocation->block_count + allocation->gate_count + allocation->shared_load_count +
                               allocation->bilinear_term_count;
    uint32_t *words = JT_NEW(arena, uint32_t, word_count);
    double *constants = JT_NEW(arena, double, allocation->linear_term_count);
    bytecode_writer writer = {words, constants};
    uint32_t *block_header = NULL; /* the opcode and the group count */
    for (int64_t i = 0; i < allocation->gate_count;) {
        const jt_value *gates = allocation->order + i;
        const int32_t group_size = allocation->group_sizes[gates[0]];
        const uint32_t opcode = get_block_opcode(circuit, allocation, gates[0]);
        if (!block_header || block_header[0] != opcode) {
            block_header = writer.word;
            *writer.word++ = opcode;
            *writer.word++ = 0;
        }
        block_header[1]++;
        encode_group(&writer, circuit, allocation->slots, gates, group_size);
        i += group_size;
    }
    return (jt_instruction){.opcode = JT_EVALUATE_CIRCUIT,
                            .work = (double)word_count,
                            .circuit = {(int32_t)word_count, circuit->maximizes, words, constants}};
}
