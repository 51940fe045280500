/* List scheduling into long blocks, slot allocation by use counts, and bytecode emission.
 *
 * Input: the operations of a packed circuit. Output: one JT_EVALUATE_PACKS instruction. */
#include "compiler/backend/packing.h"

/* An operation may move this far, which keeps the slots that are in use within the cache. */
#define WINDOW_SIZE 2048
#define MAX_OPCODE (JT_PACK_KERNEL_RADIX * (JT_MAX_PACK_TERMS + 1))

static const uint32_t *get_first_word(const jt_packed_circuit *packed, int32_t pack) {
    return packed->words.items + packed->packs.items[pack].first_word;
}

/* Writes `count` consecutive operations in an order with few changes of opcode. Each pass takes the opcode of the most
 * urgent operation that is left, and with it all others of that opcode whose operands are ready. */
static void schedule_window(const jt_packed_circuit *packed, int32_t first, int32_t count, bool *is_ready,
                            int32_t *order) {
    jt_arena *arena = packed->circuit->arena;
    const jt_arena_mark mark = jt_mark_arena(arena);
    int32_t *heights = JT_NEW_ZEROED(arena, int32_t, count); /* the longest path to a result */
    int32_t *next_of_opcode = JT_NEW(arena, int32_t, count), *first_of_opcode = JT_NEW_INDICES(arena, MAX_OPCODE);
    int32_t *next_of_height = JT_NEW(arena, int32_t, count), *first_of_height = JT_NEW_INDICES(arena, count);
    for (int32_t i = count - 1; i >= 0; i--) {
        for (const uint32_t *word = get_first_word(packed, first + i); word < get_first_word(packed, first + i + 1);
             word++) {
            const int32_t operand = (int32_t)(*word / JT_PACK_WIDTH) - first;
            if (operand >= 0) heights[operand] = JT_MAX(heights[operand], heights[i] + 1);
        }
        next_of_opcode[i] = first_of_opcode[packed->packs.items[first + i].opcode];
        first_of_opcode[packed->packs.items[first + i].opcode] = i;
        next_of_height[i] = first_of_height[heights[i]];
        first_of_height[heights[i]] = i;
    }
    for (int32_t height = count - 1; height >= 0; height--)
        for (int32_t urgent = first_of_height[height]; urgent != JT_NONE; urgent = next_of_height[urgent]) {
            if (is_ready[first + urgent]) continue;
            for (int32_t *link = &first_of_opcode[packed->packs.items[first + urgent].opcode]; *link != JT_NONE;) {
                const int32_t pack = first + *link;
                const uint32_t *word = get_first_word(packed, pack), *end = get_first_word(packed, pack + 1);
                while (word < end && is_ready[*word / JT_PACK_WIDTH]) word++;
                if (word < end) {
                    link = &next_of_opcode[*link];
                    continue;
                }
                is_ready[pack] = true;
                *order++ = pack;
                *link = next_of_opcode[*link];
            }
        }
    jt_rewind_arena(arena, mark);
}

/* Free packs form a stack, since the one freed last is the most likely to be in the cache. */
static void assign_slots(jt_packed_circuit *packed, const jt_value *results, int64_t result_count) {
    jt_arena *arena = packed->circuit->arena;
    int32_t *use_counts = JT_NEW_ZEROED(arena, int32_t, packed->packs.count);
    use_counts[0] = 1;
    for (int64_t i = 0; i < result_count; i++) use_counts[jt_get_pack_index(packed, results[i])]++;
    for (int64_t i = 0; i < packed->words.count; i++) use_counts[packed->words.items[i] / JT_PACK_WIDTH]++;

    int32_t *slots = packed->pack_slots = JT_NEW(arena, int32_t, packed->packs.count);
    for (int32_t pack = 0; pack < packed->input_pack_count; pack++) slots[pack] = JT_PACK_WIDTH * pack;
    packed->slot_count = JT_PACK_WIDTH * packed->input_pack_count;
    JT_LIST(int32_t) free_slots = {0};
    for (int32_t i = 0; i < jt_count_pack_operations(packed); i++) {
        const int32_t pack = packed->order[i];
        for (const uint32_t *word = get_first_word(packed, pack); word < get_first_word(packed, pack + 1); word++)
            if (--use_counts[*word / JT_PACK_WIDTH] == 0) JT_APPEND(arena, free_slots, slots[*word / JT_PACK_WIDTH]);
        if (free_slots.count > 0) {
            slots[pack] = JT_POP(free_slots);
        } else {
            slots[pack] = (int32_t)packed->slot_count;
            packed->slot_count += JT_PACK_WIDTH;
        }
    }
}

static uint32_t resolve_slot(const jt_packed_circuit *packed, uint32_t virtual_slot) {
    return (uint32_t)packed->pack_slots[virtual_slot / JT_PACK_WIDTH] + virtual_slot % JT_PACK_WIDTH;
}

static bool starts_block(const jt_packed_circuit *packed, int32_t index) {
    const jt_pack *packs = packed->packs.items;
    return index == 0 || packs[packed->order[index]].opcode != packs[packed->order[index - 1]].opcode;
}

void jt_allocate_packs(jt_packed_circuit *packed, const jt_value *results, int64_t result_count) {
    jt_arena *arena = packed->circuit->arena;
    const int32_t operation_count = jt_count_pack_operations(packed);
    bool *is_ready = JT_NEW_ZEROED(arena, bool, packed->packs.count);
    memset(is_ready, true, (size_t)packed->input_pack_count);
    packed->order = JT_NEW(arena, int32_t, operation_count);
    for (int32_t first = 0; first < operation_count; first += WINDOW_SIZE) {
        schedule_window(packed, packed->input_pack_count + first, JT_MIN(WINDOW_SIZE, operation_count - first),
                        is_ready, packed->order + first);
        jt_check_cancelled(arena->budget);
    }
    for (int32_t i = 0; i < operation_count; i++) packed->block_count += starts_block(packed, i);
    assign_slots(packed, results, result_count);
    for (jt_value gate = 0; gate < packed->circuit->gates.count; gate++)
        if (packed->slots[gate] != JT_NONE)
            packed->slots[gate] = (int32_t)resolve_slot(packed, (uint32_t)packed->slots[gate]);
}

jt_instruction jt_encode_packed_circuit(jt_arena *arena, const jt_packed_circuit *packed) {
    const int32_t operation_count = jt_count_pack_operations(packed);
    const int64_t word_count = 2 * packed->block_count + operation_count + packed->words.count;
    uint32_t *words = JT_NEW(arena, uint32_t, word_count + 1), *next_word = words, *block_header = NULL;
    /* No vector of constants may span two cache lines. */
    const uintptr_t alignment = JT_PACK_WIDTH * sizeof(double);
    const uintptr_t address = (uintptr_t)JT_NEW(arena, double, packed->constants.count + JT_PACK_WIDTH);
    double *constants = (double *)((address + alignment - 1) & ~(alignment - 1)), *next_constant = constants;
    for (int32_t i = 0; i < operation_count; i++) {
        const int32_t index = packed->order[i];
        const jt_pack *pack = &packed->packs.items[index];
        if (starts_block(packed, i)) {
            block_header = next_word;
            *next_word++ = pack->opcode;
            *next_word++ = 0;
        }
        block_header[1]++;
        *next_word++ = (uint32_t)packed->pack_slots[index];
        for (int32_t k = pack->first_word; k < pack[1].first_word; k++)
            *next_word++ = resolve_slot(packed, packed->words.items[k]);
        for (int32_t k = pack->first_constant; k < pack[1].first_constant; k++)
            *next_constant++ = packed->constants.items[k];
    }
    *next_word = 0; /* the interpreter reads words in pairs */
    return (jt_instruction){.opcode = JT_EVALUATE_PACKS,
                            .work = (double)word_count,
                            .circuit = {(int32_t)word_count, packed->circuit->maximizes, words, constants}};
}
