/* Template: the instructions that bring a block's evidence into slots. */

#if IS_SINGLE_PLAIN
INLINE NAME(pack) NAME(compute_indicators)(const int32_t *states, int32_t code) {
    typedef int32_t state_pack __attribute__((vector_size(4 * JT_PACK_WIDTH), aligned(4), may_alias));
    const state_pack codes = code + (state_pack){0};
    return __builtin_convertvector(-((*(const state_pack *)states == codes) | codes >> 31), NAME(pack));
}

/* Most loads of a packed circuit are one pack without a likelihood. Executes a run of those, and returns its end. */
INLINE const jt_instruction *NAME(load_evidence_packs)(const jt_instruction *next, const jt_instruction *end,
                                                       const jt_block_state *state) {
    const int32_t *codes = state->codes, *likelihood_offsets = state->likelihood_offsets;
    number *slots = state->slots;
    for (; next < end && next->opcode == JT_LOAD_EVIDENCE; next++) {
        const jt_evidence_operands operands = next->evidence;
        if (operands.state_count != JT_PACK_WIDTH || likelihood_offsets[operands.variable] >= 0) break;
        *(NAME(pack) *)(slots + next->output_slot) =
            NAME(compute_indicators)(operands.states, codes[operands.code_index]);
    }
    return next;
}
#endif

INLINE void NAME(load_evidence)(const jt_evidence_operands *operands, const jt_block_state *state, number *output,
                                int vector_count) {
    const int64_t likelihood_offset = state->likelihood_offsets[operands->variable];
    const NAME(codes) *lanes = (const NAME(codes) *)state->codes + (int64_t)operands->code_index * vector_count;
    const int32_t state_count = operands->state_count, *states = operands->states;
    int32_t first = 0;
#if IS_SINGLE_PLAIN
    for (; likelihood_offset < 0 && first + JT_PACK_WIDTH <= state_count; first += JT_PACK_WIDTH)
        *(NAME(pack) *)(output + first) = NAME(compute_indicators)(states + first, *lanes);
    if (first == state_count) return;
#endif
    real codes[JT_MAX_VECTORS_PER_SLOT];
    for (int v = 0; v < vector_count; v++) codes[v] = CONVERT_CODES(lanes[v]);
    for (int32_t i = first; i < state_count; i++) {
        const real own_code = NAME(broadcast)(states[i]);
        for (int v = 0; v < vector_count; v++) {
            const real weight = likelihood_offset < 0 ? NAME(broadcast)(1)
                                                      : NAME(gather_lanes)(state->likelihoods + v * LANE_COUNT,
                                                                           likelihood_offset + states[i]);
            const NAME(mask) is_allowed = (codes[v] < 0) | (codes[v] == own_code);
            output[(int64_t)i * vector_count + v] = NAME(convert_real)(NAME(select_or_zero)(is_allowed, weight));
        }
    }
}

INLINE void NAME(compute_slice_offsets)(const jt_gather_operands *operands, const int32_t *codes, uint32_t *offsets,
                                        int vector_count) {
    const jt_gather_index *index = operands->indices, *end = index + operands->index_count;
#if IS_BATCHED_PLAIN
    /* A code is half as wide as a double. */
    typedef int32_t code_pair __attribute__((vector_size(8 * LANE_COUNT), aligned(4), may_alias));
    if (vector_count > 1) {
        code_pair sums[JT_MAX_VECTORS_PER_SLOT / 2] = {0};
        for (; index < end; index++)
            for (int v = 0; v < vector_count / 2; v++)
                sums[v] +=
                    ((const code_pair *)codes + (int64_t)index->code_index * (vector_count / 2))[v] * index->stride;
        for (int v = 0; v < vector_count / 2; v++) ((code_pair *)offsets)[v] = sums[v];
        __asm__("" : : "r"(offsets) : "memory"); /* loading a lane is cheaper than extracting it */
        return;
    }
#endif
    (void)vector_count;
    NAME(codes) sum = {0};
    for (; index < end; index++) sum += ((const NAME(codes) *)codes)[index->code_index] * index->stride;
    memcpy(offsets, &sum, sizeof sum);
}

INLINE void NAME(gather_slice)(const jt_gather_operands *operands, const jt_block_state *state, number *output,
                               int vector_count) {
    uint32_t offsets[JT_MAX_VECTORS_PER_SLOT * LANE_COUNT];
    NAME(compute_slice_offsets)(operands, state->codes, offsets, vector_count);
    const int64_t entry_count = operands->entry_count;
    const double *all_slices = operands->slices;
    if (entry_count == 1) {
        for (int v = 0; v < vector_count; v++) {
            real value = NAME(broadcast)(0);
            for (int lane = 0; lane < LANE_COUNT; lane++)
                LANE(value, lane) = all_slices[offsets[v * LANE_COUNT + lane]];
            output[v] = NAME(convert_real)(value);
        }
        return;
    }
    for (int v = 0; v < vector_count; v++) {
        const double *slices[LANE_COUNT];
        for (int lane = 0; lane < LANE_COUNT; lane++) slices[lane] = all_slices + offsets[v * LANE_COUNT + lane];
        int64_t i = 0;
#if IS_BATCHED_PLAIN
        for (; i + 2 <= entry_count; i += 2)
            deinterleave_pairs(slices, i, (double *)&output[i * vector_count + v],
                               (double *)&output[(i + 1) * vector_count + v]);
#elif IS_SINGLE_PLAIN
        for (; i + JT_PACK_WIDTH <= entry_count; i += JT_PACK_WIDTH)
            *(NAME(pack) *)(output + i) = *(const NAME(pack) *)(slices[0] + i);
#endif
        for (; i < entry_count; i++) output[i * vector_count + v] = NAME(convert_real)(NAME(gather_lanes)(slices, i));
    }
}
