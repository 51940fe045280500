/* Instruction selection for one pack: aligns the terms of its gates, and chooses how to load each factor.
 *
 * Input: up to JT_PACK_WIDTH gates whose operands have slots. Output: their operation, if it is cheap enough. */
#include "compiler/backend/packing.h"

/* In instructions. */
#define OPERATION_COST 5
#define SCALAR_TERM_COST 4.5
static const double LOAD_COSTS[] = {
    [JT_BROADCAST_LOAD] = 2, [JT_VECTOR_LOAD] = 2, [JT_GATHER_LOAD] = 9, [JT_CONSTANT_LOAD] = 1.5};

/* One term of each lane. A lane without that term has JT_ZERO_VALUE as both factors. */
typedef struct {
    jt_lanes left, right; /* the factors */
} pack_term;

typedef struct {
    jt_pack_load left_load, right_load; /* of every term */
    int32_t term_count;                 /* the length of `terms` */
    pack_term terms[JT_MAX_PACK_TERMS]; /* in any order */
} operation;

static double estimate_cost(jt_pack_load left_load, jt_pack_load right_load, int32_t term_count) {
    if (left_load == JT_BROADCAST_LOAD) return OPERATION_COST + term_count * SCALAR_TERM_COST;
    return OPERATION_COST + term_count * (LOAD_COSTS[left_load] + LOAD_COSTS[right_load]);
}

static jt_value get_first_gate(const jt_lanes *lanes) {
    int lane = 0;
    while (lanes->gates[lane] == JT_ZERO_VALUE) lane++;
    return lanes->gates[lane];
}

/* Returns a bit for each jt_pack_load that gives `factors`. */
static unsigned list_loads(const jt_packed_circuit *packed, const jt_lanes *factors) {
    const jt_value first = get_first_gate(factors);
    const int32_t first_pack = jt_get_pack_index(packed, first);
    bool is_broadcast = true, is_vector = packed->packs.items[first_pack].is_whole;
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++) {
        const jt_value gate = factors->gates[lane];
        is_broadcast &= gate == JT_ZERO_VALUE || gate == first;
        is_vector &= gate == JT_ZERO_VALUE || packed->slots[gate] == JT_PACK_WIDTH * first_pack + lane;
    }
    return is_broadcast << JT_BROADCAST_LOAD | is_vector << JT_VECTOR_LOAD | 1u << JT_GATHER_LOAD;
}

/* The k-th terms of all gates become one term. */
static void align_by_index(const jt_circuit *circuit, const jt_lanes *lanes, operation *result) {
    result->term_count = 0;
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++) {
        const jt_value gate = lanes->gates[lane];
        for (int32_t k = 0; k < jt_get_term_count(circuit, gate); k++) {
            if (k == result->term_count) result->terms[result->term_count++] = (pack_term){0};
            const jt_term term = jt_get_ordered_term(circuit, gate, k);
            result->terms[k].left.gates[lane] = term.left;
            result->terms[k].right.gates[lane] = term.right;
        }
    }
}

/* For linear gates: terms that one `load` serves become one term. Returns false if that takes more than `max_terms`. */
static bool align_by_load(const jt_packed_circuit *packed, const jt_lanes *lanes, jt_pack_load load, int32_t max_terms,
                          operation *result) {
    int32_t sources[JT_MAX_PACK_TERMS]; /* by term: its gate or its pack */
    result->term_count = 0;
    result->right_load = load;
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++) {
        const jt_term *terms = jt_get_terms(packed->circuit, lanes->gates[lane]);
        for (int32_t i = 0; i < jt_get_term_count(packed->circuit, lanes->gates[lane]); i++) {
            const jt_value factor = terms[i].right;
            if (load == JT_VECTOR_LOAD && jt_get_vector_lane(packed, factor) != lane) return false;
            const int32_t source = load == JT_VECTOR_LOAD ? jt_get_pack_index(packed, factor) : factor;
            int32_t k = i < result->term_count && sources[i] == source ? i : 0;
            while (k < result->term_count && sources[k] != source) k++;
            if (k == max_terms) return false;
            if (k == result->term_count) result->terms[result->term_count++] = (pack_term){0};
            sources[k] = source;
            result->terms[k].left.gates[lane] = terms[i].left;
            result->terms[k].right.gates[lane] = factor;
        }
    }
    return true;
}

static void select_linear_loads(const jt_packed_circuit *packed, const jt_lanes *lanes, int32_t longest_gate,
                                operation *result) {
    const double gather_ratio = (LOAD_COSTS[JT_CONSTANT_LOAD] + LOAD_COSTS[JT_GATHER_LOAD]) /
                                (LOAD_COSTS[JT_CONSTANT_LOAD] + LOAD_COSTS[JT_BROADCAST_LOAD]);
    const int32_t max_terms = (int32_t)JT_MIN(JT_MAX_PACK_TERMS, gather_ratio * longest_gate);
    result->left_load = JT_CONSTANT_LOAD;
    if (align_by_load(packed, lanes, JT_VECTOR_LOAD, max_terms, result)) return;
    if (align_by_load(packed, lanes, JT_BROADCAST_LOAD, max_terms, result)) return;
    align_by_index(packed->circuit, lanes, result);
    result->right_load = JT_GATHER_LOAD;
}

static bool allows_loads(unsigned left_loads, unsigned right_loads, jt_pack_load left, jt_pack_load right) {
    return left_loads >> left & right_loads >> right & 1;
}

/* Takes the cheapest pair of loads that suits every term, whose factors may be swapped. */
static void select_bilinear_loads(const jt_packed_circuit *packed, const jt_lanes *lanes, operation *result) {
    align_by_index(packed->circuit, lanes, result);
    unsigned left_loads[JT_MAX_GATE_TERMS], right_loads[JT_MAX_GATE_TERMS];
    for (int32_t k = 0; k < result->term_count; k++) {
        left_loads[k] = list_loads(packed, &result->terms[k].left);
        right_loads[k] = list_loads(packed, &result->terms[k].right);
    }
    for (jt_pack_load left = JT_BROADCAST_LOAD; left <= JT_GATHER_LOAD; left++)
        for (jt_pack_load right = JT_BROADCAST_LOAD; right <= left; right++) {
            int32_t k = 0;
            while (k < result->term_count && (allows_loads(left_loads[k], right_loads[k], left, right) ||
                                              allows_loads(right_loads[k], left_loads[k], left, right)))
                k++;
            if (k < result->term_count) continue;
            result->left_load = left;
            result->right_load = right;
            for (k = 0; k < result->term_count; k++)
                if (!allows_loads(left_loads[k], right_loads[k], left, right))
                    JT_SWAP(result->terms[k].left, result->terms[k].right);
            return;
        }
}

static void emit_load(jt_packed_circuit *packed, jt_pack_load load, const jt_lanes *factors) {
    jt_arena *arena = packed->circuit->arena;
    if (load == JT_CONSTANT_LOAD) {
        for (int lane = 0; lane < JT_PACK_WIDTH; lane++) {
            const jt_value factor = factors->gates[lane];
            JT_APPEND(arena, packed->constants, factor == JT_ZERO_VALUE ? 0 : jt_get_constant(packed->circuit, factor));
        }
    } else if (load == JT_GATHER_LOAD) {
        for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
            JT_APPEND(arena, packed->words, (uint32_t)packed->slots[factors->gates[lane]]);
    } else {
        const uint32_t slot = (uint32_t)packed->slots[get_first_gate(factors)];
        JT_APPEND(arena, packed->words, load == JT_VECTOR_LOAD ? slot - slot % JT_PACK_WIDTH : slot);
    }
}

static void emit_operation(jt_packed_circuit *packed, const jt_lanes *lanes, const operation *selected) {
    const jt_pack pack = {
        .opcode = jt_make_pack_opcode(selected->left_load, selected->right_load, (uint32_t)selected->term_count),
        .first_word = (int32_t)packed->words.count,
        .first_constant = (int32_t)packed->constants.count,
        .is_whole = true,
    };
    const int32_t index = (int32_t)JT_APPEND(packed->circuit->arena, packed->packs, pack);
    for (int32_t k = 0; k < selected->term_count; k++) {
        emit_load(packed, selected->left_load, &selected->terms[k].left);
        emit_load(packed, selected->right_load, &selected->terms[k].right);
    }
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
        if (lanes->gates[lane] != JT_ZERO_VALUE) packed->slots[lanes->gates[lane]] = JT_PACK_WIDTH * index + lane;
}

bool jt_try_add_pack(jt_packed_circuit *packed, const jt_lanes *lanes, double max_cost_ratio) {
    const jt_circuit *circuit = packed->circuit;
    const jt_gate_kind kind = jt_get_gate_kind(circuit, get_first_gate(lanes));
    const jt_pack_load cheapest_load = kind == JT_LINEAR_GATE ? JT_CONSTANT_LOAD : JT_BROADCAST_LOAD;
    double separate_cost = 0;
    int32_t longest_gate = 0;
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++) {
        const int32_t term_count = jt_get_term_count(circuit, lanes->gates[lane]);
        if (term_count > 0) separate_cost += estimate_cost(cheapest_load, JT_BROADCAST_LOAD, term_count);
        longest_gate = JT_MAX(longest_gate, term_count);
    }
    const double max_cost = max_cost_ratio * separate_cost;
    if (estimate_cost(cheapest_load, JT_BROADCAST_LOAD, longest_gate) > max_cost) return false;

    operation selected;
    if (kind == JT_LINEAR_GATE) {
        select_linear_loads(packed, lanes, longest_gate, &selected);
    } else if (kind == JT_BILINEAR_GATE) {
        select_bilinear_loads(packed, lanes, &selected);
    } else {
        align_by_index(circuit, lanes, &selected);
        selected.left_load = JT_CONSTANT_LOAD;
        selected.right_load = JT_GATHER_LOAD;
    }
    if (estimate_cost(selected.left_load, selected.right_load, selected.term_count) > max_cost) return false;
    emit_operation(packed, lanes, &selected);
    if (kind == JT_SCALE_GATE) {
        jt_pack *pack = &packed->packs.items[packed->packs.count - 1];
        pack->opcode = JT_SCALE_PACK_OPCODE;
        pack->is_whole = false; /* the scale factor of an unused lane is huge */
    }
    return true;
}
