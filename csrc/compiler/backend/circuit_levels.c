/* Dead code elimination and windowed level scheduling.
 *
 * Input: a circuit and its results. Output: its live gates, level by level. */
#include "compiler/backend/circuit_levels.h"

typedef int32_t sort_key_fn(const void *keys, jt_value gate);

static int32_t get_opcode_key(const void *gates, jt_value gate) { return ((const jt_gate *)gates)[gate].opcode; }
static int32_t get_depth_key(const void *depths, jt_value gate) { return ((const int32_t *)depths)[gate]; }

/* A stable counting sort, for keys below `key_count`. */
static inline void sort_gates(jt_arena *arena, const jt_value *gates, jt_value *sorted, int32_t count,
                              sort_key_fn *get_key, const void *keys, int32_t key_count) {
    int32_t *offsets = JT_NEW_ZEROED(arena, int32_t, key_count + 1);
    for (int32_t i = 0; i < count; i++) offsets[get_key(keys, gates[i]) + 1]++;
    for (int32_t key = 1; key < key_count; key++) offsets[key] += offsets[key - 1];
    for (int32_t i = 0; i < count; i++) sorted[offsets[get_key(keys, gates[i])]++] = gates[i];
}

/* Maps every constant to gate 0, whose depth and use count are of no consequence. */
static inline jt_value get_gate_or_zero(jt_value value) { return JT_MAX(value, JT_ZERO_VALUE); }

/* Sets each gate's depth within the window, from 1 up, and returns the maximum. */
static int32_t compute_depths(const jt_circuit *circuit, const jt_value *gates, int32_t count, int32_t *depths) {
    int32_t max_depth = 0;
    for (int32_t i = 0; i < count; i++) {
        const jt_term *terms = jt_get_terms(circuit, gates[i]);
        const int32_t term_count = jt_get_term_count(circuit, gates[i]);
        int32_t operand_depth = 0;
        for (int32_t k = 0; k < term_count; k++) {
            const int32_t left_depth = depths[get_gate_or_zero(terms[k].left)], right_depth = depths[terms[k].right];
            operand_depth = JT_MAX(operand_depth, JT_MAX(left_depth, right_depth));
        }
        depths[gates[i]] = operand_depth + 1;
        max_depth = JT_MAX(max_depth, operand_depth + 1);
    }
    return max_depth;
}

/* Sorts by depth, then by opcode, and ends a level at each new depth. `depths` is all zero before and after. */
static void sort_window(const jt_circuit *circuit, jt_circuit_levels *levels, int32_t first, int32_t count,
                        int32_t *depths) {
    const jt_arena_mark mark = jt_mark_arena(circuit->arena);
    jt_value *gates = levels->gates + first, *by_opcode = JT_NEW(circuit->arena, jt_value, count);
    const int32_t max_depth = compute_depths(circuit, gates, count, depths);
    sort_gates(circuit->arena, gates, by_opcode, count, get_opcode_key, circuit->gates.items, JT_GATE_OPCODE_COUNT);
    sort_gates(circuit->arena, by_opcode, gates, count, get_depth_key, depths, max_depth + 1);
    jt_rewind_arena(circuit->arena, mark);
    for (int32_t i = 0; i < count; i++) {
        if (i + 1 == count || depths[gates[i + 1]] != depths[gates[i]])
            JT_APPEND(circuit->arena, levels->level_offsets, first + i + 1);
        depths[gates[i]] = 0;
    }
}

/* A dead gate has no use. The constants and the results get one that is never released. */
static int32_t *count_uses(const jt_circuit *circuit, const jt_value *results, int64_t result_count) {
    int32_t *use_counts = JT_NEW_ZEROED(circuit->arena, int32_t, circuit->gates.count);
    use_counts[JT_ZERO_VALUE] = use_counts[JT_ONE_GATE] = 1;
    for (int64_t i = 0; i < result_count; i++) use_counts[results[i]]++;
    for (jt_value gate = (jt_value)circuit->gates.count - 1; gate > JT_ONE_GATE; gate--) {
        if (use_counts[gate] == 0) continue;
        const jt_term *terms = jt_get_terms(circuit, gate);
        const int32_t term_count = jt_get_term_count(circuit, gate);
        for (int32_t k = 0; k < term_count; k++) {
            use_counts[get_gate_or_zero(terms[k].left)]++;
            use_counts[terms[k].right]++;
        }
    }
    return use_counts;
}

jt_circuit_levels jt_sort_into_levels(const jt_circuit *circuit, const jt_value *results, int64_t result_count,
                                      int32_t window_size) {
    jt_circuit_levels levels = {
        .use_counts = count_uses(circuit, results, result_count),
        .gates = JT_NEW(circuit->arena, jt_value, circuit->gates.count),
    };
    for (jt_value gate = 0; gate < circuit->gates.count; gate++)
        if (levels.use_counts[gate] > 0 && circuit->gates.items[gate].opcode != JT_INPUT_OPCODE)
            levels.gates[levels.gate_count++] = gate;
    JT_APPEND(circuit->arena, levels.level_offsets, 0);
    int32_t *depths = JT_NEW_ZEROED(circuit->arena, int32_t, circuit->gates.count);
    for (int32_t first = 0; first < levels.gate_count; first += window_size) {
        sort_window(circuit, &levels, first, JT_MIN(window_size, levels.gate_count - first), depths);
        jt_check_cancelled(circuit->arena->budget);
    }
    return levels;
}
