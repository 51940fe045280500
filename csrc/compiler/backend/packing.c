/* Superword-level parallelism: partitions each level of a circuit into packs of gates that one vector operation
 * computes. Each round proposes packs by hashing one property of the gates, and later rounds accept costlier ones.
 *
 * Input: a circuit in levels. Output: its operations, on virtual slots. */
#include "compiler/backend/packing.h"

#include "support/random.h"

#define NS_PER_PROPOSAL 25.0
#define NS_PER_PACKED_TERM 12.0

/* What the gates of a proposed pack have in common. The first four also fix each gate's lane. */
typedef enum {
    VECTOR_LEFT,  /* the packs of their left factors, and their right factors */
    VECTOR_RIGHT, /* the reverse */
    VECTOR_BOTH,  /* the packs of all factors */
    POSITION,     /* they are adjacent entries of a table */
    SHARED_RIGHT, /* their right factors */
    SHARED_LEFT,  /* their left factors */
    FIRST_FACTOR, /* the right factor of their first term */
    OPCODE        /* only their kind and number of terms */
} affinity;

typedef struct {
    affinity affinity;     /* by which packs are proposed */
    double max_cost_ratio; /* for one to be accepted */
} packing_round;

static const packing_round LINEAR_ROUNDS[] = {
    {POSITION, 0.4}, {VECTOR_RIGHT, 0.4}, {SHARED_RIGHT, 0.55}, {VECTOR_RIGHT, 0.55},
    {POSITION, 0.6}, {FIRST_FACTOR, 0.7}, {OPCODE, 0.95},
};
static const packing_round BILINEAR_ROUNDS[] = {
    {VECTOR_LEFT, 0.4},   {VECTOR_RIGHT, 0.4},  {VECTOR_BOTH, 0.55}, {VECTOR_LEFT, 0.55},
    {VECTOR_RIGHT, 0.55}, {POSITION, 0.6},      {SHARED_RIGHT, 0.7}, {SHARED_LEFT, 0.7},
    {POSITION, 0.95},     {SHARED_RIGHT, 0.95}, {SHARED_LEFT, 0.95}, {OPCODE, 0.95},
};

typedef struct {
    uint64_t hash;  /* of what its gates have in common */
    jt_lanes lanes; /* filled so far */
    int32_t count;  /* of those */
} proposal;

typedef struct {
    jt_packed_circuit packed; /* under construction */
    proposal *proposals;      /* of the current round */
    int32_t *buckets;         /* a hash table of the latest proposal with each hash */
} packer;

static uint64_t mix(uint64_t hash, int32_t value) { return (hash + (uint32_t)value) * JT_GOLDEN_RATIO_BITS; }

/* Sets the lane that `gate` needs, or JT_NONE if any will do. Returns false if it cannot have that affinity. */
static bool hash_affinity(const jt_packed_circuit *packed, jt_value gate, affinity affinity, uint64_t *result,
                          int32_t *lane) {
    const jt_circuit *circuit = packed->circuit;
    const bool is_linear = jt_get_gate_kind(circuit, gate) == JT_LINEAR_GATE;
    const int32_t term_count = jt_get_term_count(circuit, gate);
    uint64_t hash = is_linear && affinity != OPCODE ? 0 : mix(0, term_count);
    *lane = JT_NONE;
    if (affinity == POSITION) {
        const uint32_t position = circuit->gates.items[gate].position;
        hash = mix(hash, (int32_t)(position / JT_PACK_WIDTH));
        *lane = (int32_t)(position % JT_PACK_WIDTH);
    } else if (affinity != OPCODE) {
        const bool is_vector[2] = {affinity == VECTOR_LEFT || affinity == VECTOR_BOTH,
                                   affinity == VECTOR_RIGHT || affinity == VECTOR_BOTH};
        const bool is_ignored[2] = {is_linear || affinity == SHARED_RIGHT, affinity == SHARED_LEFT};
        for (int32_t k = 0; k < (affinity == FIRST_FACTOR ? 1 : term_count); k++) {
            const jt_term term = jt_get_ordered_term(circuit, gate, k);
            for (int side = 0; side < 2; side++) {
                const jt_value factor = side ? term.right : term.left;
                if (is_ignored[side]) continue;
                hash = mix(hash, is_vector[side] ? jt_get_pack_index(packed, factor) : factor);
                if (!is_vector[side]) continue;
                const int32_t factor_lane = jt_get_vector_lane(packed, factor);
                if (factor_lane == JT_NONE || (*lane != JT_NONE && *lane != factor_lane)) return false;
                *lane = factor_lane;
            }
        }
    }
    *result = hash;
    return true;
}

/* Packs some of `gates`, and moves the others to the front. Returns their count. */
static int32_t run_round(packer *state, packing_round round, jt_value *gates, int32_t count) {
    const int bucket_bits = (int)jt_approximate_log2(count) + 2;
    const size_t bucket_mask = ((size_t)1 << bucket_bits) - 1;
    memset(state->buckets, 0xff, (bucket_mask + 1) * sizeof *state->buckets);
    proposal *proposals = state->proposals;
    int32_t proposal_count = 0;
    for (int32_t i = 0; i < count; i++) {
        uint64_t hash;
        int32_t lane;
        if (!hash_affinity(&state->packed, gates[i], round.affinity, &hash, &lane)) continue;
        size_t index = hash >> (64 - bucket_bits);
        while (state->buckets[index] != JT_NONE && proposals[state->buckets[index]].hash != hash)
            index = (index + 1) & bucket_mask;
        proposal *latest = state->buckets[index] == JT_NONE ? NULL : &proposals[state->buckets[index]];
        if (!latest || latest->count == JT_PACK_WIDTH || (lane != JT_NONE && latest->lanes.gates[lane])) {
            state->buckets[index] = proposal_count;
            latest = &proposals[proposal_count++];
            *latest = (proposal){.hash = hash};
        }
        latest->lanes.gates[lane == JT_NONE ? latest->count : lane] = gates[i];
        latest->count++;
    }
    for (int32_t i = 0; i < proposal_count; i++)
        if (proposals[i].count > 1) jt_try_add_pack(&state->packed, &proposals[i].lanes, round.max_cost_ratio);
    state->packed.circuit->cost_ns += NS_PER_PROPOSAL * count;

    int32_t remaining_count = 0;
    for (int32_t i = 0; i < count; i++)
        if (state->packed.slots[gates[i]] == JT_NONE) gates[remaining_count++] = gates[i];
    return remaining_count;
}

/* It overwrites `gates`, which are independent and of one kind. */
static void pack_gates(packer *state, jt_gate_kind kind, jt_value *gates, int32_t count) {
    const packing_round *rounds = kind == JT_LINEAR_GATE ? LINEAR_ROUNDS : BILINEAR_ROUNDS;
    const size_t round_bytes = kind == JT_LINEAR_GATE ? sizeof LINEAR_ROUNDS : sizeof BILINEAR_ROUNDS;
    if (kind != JT_SCALE_GATE)
        for (size_t i = 0; i < round_bytes / sizeof *rounds && count > 1; i++)
            count = run_round(state, rounds[i], gates, count);
    for (int32_t i = 0; i < count; i++) {
        jt_lanes lanes = {0};
        lanes.gates[state->packed.circuit->gates.items[gates[i]].position % JT_PACK_WIDTH] = gates[i];
        jt_try_add_pack(&state->packed, &lanes, INFINITY);
    }
}

/* Inputs keep the lanes of their positions. The loads of the program fill the other lanes. */
static void pack_inputs(jt_packed_circuit *packed, const int32_t *use_counts) {
    const jt_circuit *circuit = packed->circuit;
    JT_APPEND(circuit->arena, packed->packs, (jt_pack){0});
    packed->slots[JT_ZERO_VALUE] = JT_ZERO_SLOT;
    packed->slots[JT_ONE_GATE] = JT_ONE_SLOT;
    int64_t previous_chunk = JT_NONE;
    for (jt_value gate = JT_ONE_GATE + 1; gate < circuit->gates.count; gate++) {
        if (use_counts[gate] == 0 || circuit->gates.items[gate].opcode != JT_INPUT_OPCODE) continue;
        const uint32_t position = circuit->gates.items[gate].position;
        if (position / JT_PACK_WIDTH != previous_chunk) JT_APPEND(circuit->arena, packed->packs, (jt_pack){0});
        else packed->packs.items[packed->packs.count - 1].is_whole = true;
        previous_chunk = position / JT_PACK_WIDTH;
        packed->slots[gate] = JT_PACK_WIDTH * ((int32_t)packed->packs.count - 1) + (int32_t)(position % JT_PACK_WIDTH);
    }
    packed->input_pack_count = (int32_t)packed->packs.count;
}

jt_packed_circuit jt_pack_circuit(jt_circuit *circuit, const jt_circuit_levels *levels) {
    jt_arena *arena = circuit->arena;
    const int32_t *offsets = levels->level_offsets.items;
    int32_t max_level_size = 0;
    for (int64_t level = 1; level < levels->level_offsets.count; level++)
        max_level_size = JT_MAX(max_level_size, offsets[level] - offsets[level - 1]);
    packer state = {
        .packed = {.circuit = circuit, .slots = JT_NEW_INDICES(arena, circuit->gates.count)},
        .proposals = JT_NEW(arena, proposal, max_level_size),
        .buckets = JT_NEW(arena, int32_t, 4 * max_level_size),
    };
    pack_inputs(&state.packed, levels->use_counts);
    jt_value *gates = JT_NEW(arena, jt_value, max_level_size);
    for (int64_t level = 1; level < levels->level_offsets.count; level++) {
        for (jt_gate_kind kind = JT_LINEAR_GATE; kind <= JT_SCALE_GATE; kind++) {
            int32_t count = 0;
            for (int32_t i = offsets[level - 1]; i < offsets[level]; i++)
                if (jt_get_gate_kind(circuit, levels->gates[i]) == kind) gates[count++] = levels->gates[i];
            pack_gates(&state, kind, gates, count);
        }
        jt_check_cancelled(arena->budget);
    }
    jt_packed_circuit *packed = &state.packed;
    JT_APPEND(
        arena, packed->packs,
        (jt_pack){.first_word = (int32_t)packed->words.count, .first_constant = (int32_t)packed->constants.count});
    circuit->cost_ns += NS_PER_PACKED_TERM * (double)(packed->words.count + packed->constants.count / JT_PACK_WIDTH);
    return *packed;
}
