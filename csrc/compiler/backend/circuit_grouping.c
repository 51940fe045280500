/* Register blocking for a circuit: gates whose terms have the same right factors are grouped, so that each of those
 * factors is loaded once.
 *
 * Input: independent gates of one opcode. Output: the same gates in groups of up to JT_MAX_GROUP_SIZE. */
#include "compiler/backend/circuit_allocation.h"
#include "support/random.h"

/* Gates with equal right factors, as a linked list of their indices. */
typedef struct {
    int32_t first, last; /* the ends of the list */
    int32_t count;       /* its length */
} gate_class;

typedef struct {
    jt_circuit *circuit;     /* gives the terms */
    jt_value *ungrouped;     /* the gates that are in no group yet */
    int32_t ungrouped_count; /* their number */
    jt_value *grouped;       /* the others, group by group */
    int32_t grouped_count;   /* their number */
    int32_t *group_sizes;    /* by gate */
} grouping_state;

static bool have_equal_right_factors(const jt_term *x, const jt_term *y, int32_t term_count) {
    for (int32_t k = 0; k < term_count; k++)
        if (x[k].right != y[k].right) return false;
    return true;
}

/* Partitions `gates` by hashing, with `next_in_class` as the links. Returns the number of classes. */
static int32_t classify_gates(const jt_circuit *circuit, const jt_value *gates, int32_t count, gate_class *classes,
                              int32_t *next_in_class) {
    const int32_t term_count = jt_get_term_count(circuit, gates[0]);
    const uint64_t bucket_count = (uint64_t)4 << (int)jt_approximate_log2(count);
    int32_t *buckets = JT_NEW_INDICES(circuit->arena, bucket_count);
    int32_t class_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const jt_term *terms = jt_get_terms(circuit, gates[i]);
        uint64_t bucket = jt_hash_integer((uint64_t)terms[0].right << 32 | (uint32_t)terms[term_count - 1].right) &
                          (bucket_count - 1);
        while (buckets[bucket] != JT_NONE) {
            const jt_value representative = gates[classes[buckets[bucket]].first];
            if (have_equal_right_factors(terms, jt_get_terms(circuit, representative), term_count)) break;
            bucket = (bucket + 1) & (bucket_count - 1);
        }
        if (buckets[bucket] == JT_NONE) {
            classes[class_count] = (gate_class){.first = i, .last = i};
            buckets[bucket] = class_count++;
        }
        gate_class *own_class = &classes[buckets[bucket]];
        next_in_class[own_class->last] = i;
        own_class->last = i;
        own_class->count++;
    }
    return class_count;
}

/* Takes groups of 3 until the rest fits one group or a whole number of full ones, which leaves no single gate. */
static int32_t choose_group_size(int32_t remaining_count) {
    if (remaining_count <= JT_MAX_GROUP_SIZE) return remaining_count;
    return remaining_count % JT_MAX_GROUP_SIZE == 0 ? JT_MAX_GROUP_SIZE : JT_MAX_GROUP_SIZE - 1;
}

/* Groups each class of at least `min_class_size` ungrouped gates. */
static void group_large_classes(grouping_state *state, int32_t min_class_size) {
    const int32_t count = state->ungrouped_count;
    if (count < 2) return;
    jt_arena *arena = state->circuit->arena;
    const jt_arena_mark mark = jt_mark_arena(arena);
    const jt_value *gates = JT_COPY(arena, state->ungrouped, count);
    int32_t *next_in_class = JT_NEW(arena, int32_t, count);
    gate_class *classes = JT_NEW(arena, gate_class, count);
    const int32_t class_count = classify_gates(state->circuit, gates, count, classes, next_in_class);

    state->ungrouped_count = 0;
    for (const gate_class *own_class = classes; own_class < classes + class_count; own_class++) {
        int32_t index = own_class->first;
        if (own_class->count < min_class_size) {
            for (int32_t i = 0; i < own_class->count; i++) {
                state->ungrouped[state->ungrouped_count++] = gates[index];
                index = next_in_class[index];
            }
            continue;
        }
        for (int32_t remaining_count = own_class->count; remaining_count > 0;) {
            const int32_t group_size = choose_group_size(remaining_count);
            for (int32_t i = 0; i < group_size; i++) {
                state->grouped[state->grouped_count++] = gates[index];
                state->group_sizes[gates[index]] = group_size;
                index = next_in_class[index];
            }
            remaining_count -= group_size;
        }
    }
    jt_rewind_arena(arena, mark);
}

static void commute_ungrouped_gates(grouping_state *state) {
    if (state->ungrouped_count < 2) return;
    const int32_t term_count = jt_get_term_count(state->circuit, state->ungrouped[0]);
    for (int32_t i = 0; i < state->ungrouped_count; i++) {
        jt_term *terms = jt_get_terms(state->circuit, state->ungrouped[i]);
        for (int32_t k = 0; k < term_count; k++) JT_SWAP(terms[k].left, terms[k].right);
    }
}

void jt_group_gates(jt_circuit *circuit, jt_value *gates, int32_t count, int32_t *group_sizes) {
    const jt_gate_kind kind = jt_get_gate_kind(circuit, gates[0]);
    for (int32_t i = 0; i < count; i++) group_sizes[gates[i]] = 1;
    if (count == 1 || kind == JT_SCALE_GATE) return;
    const jt_arena_mark mark = jt_mark_arena(circuit->arena);
    grouping_state state = {
        .circuit = circuit,
        .ungrouped = gates,
        .ungrouped_count = count,
        .grouped = JT_NEW(circuit->arena, jt_value, count),
        .group_sizes = group_sizes,
    };
    if (kind == JT_BILINEAR_GATE) {
        /* Either factor can be the shared one. Both are tried for classes of 3 or more before any pair is taken. */
        group_large_classes(&state, 3);
        commute_ungrouped_gates(&state);
        group_large_classes(&state, 3);
        commute_ungrouped_gates(&state);
        group_large_classes(&state, 2);
        commute_ungrouped_gates(&state);
    }
    group_large_classes(&state, 2);

    int32_t ordered_count = state.ungrouped_count;
    for (int32_t group_size = 2; group_size <= JT_MAX_GROUP_SIZE; group_size++)
        for (int32_t i = 0; i < state.grouped_count; i++)
            if (group_sizes[state.grouped[i]] == group_size) gates[ordered_count++] = state.grouped[i];
    jt_rewind_arena(circuit->arena, mark);
}
