/* Template: the interpreter of a plan's instructions. */

/* Z is in extended range for every number type. A divisor is a power of two, so only its exponent is negated. */
INLINE void NAME(update_z)(const jt_z_operands *operands, bool divides, jt_block_state *state, const number *slots,
                           int vector_count) {
    enum { RENORMALIZATION_PERIOD = 512 }; /* this many mantissas below 2 cannot overflow */
    real *mantissas = (real *)state->z_mantissas, *exponents = (real *)state->z_exponents;
    const int32_t slot_count = operands->slot_count, run_length = EXTENDED ? 1 : operands->run_length;
    for (int32_t first = 0, run_count = 1; first < slot_count; first += run_length, run_count++) {
        const int32_t end = JT_MIN(first + run_length, slot_count);
        number products[JT_MAX_VECTORS_PER_SLOT];
        for (int v = 0; v < vector_count; v++) products[v] = slots[(int64_t)operands->slots[first] * vector_count + v];
        for (int32_t i = first + 1; i < end; i++)
            for (int v = 0; v < vector_count; v++)
                products[v] = NAME(multiply)(products[v], slots[(int64_t)operands->slots[i] * vector_count + v]);
        for (int v = 0; v < vector_count; v++) {
            const NAME(extended_float) factor = NAME(extend_number)(products[v]);
            NAME(extended_float) z = {mantissas[v] * factor.mantissa,
                                      exponents[v] + (divides ? -factor.exponent : factor.exponent)};
            if (end == slot_count || run_count % RENORMALIZATION_PERIOD == 0)
                z = NAME(make_normalized)(z.mantissa, z.exponent);
            mantissas[v] = z.mantissa;
            exponents[v] = z.exponent;
        }
    }
}

INLINE void NAME(execute_contraction)(const jt_instruction *instruction, number *slots, int vector_count) {
    const jt_loop_nest *nest = instruction->contract.nest;
    const jt_work_range whole_nest = {.end_tile = nest->tile_count, .end_output = nest->output_offset_count};
    const jt_contraction_tables tables =
        jt_locate_tables(instruction, (char *)slots, vector_count * (int64_t)sizeof(number), vector_count);
#if IS_SINGLE_PLAIN
    if (NAME(try_execute_small_nest)(nest, &tables)) return;
#endif
    NAME(execute_loop_nest)(nest, &whole_nest, &tables);
}

INLINE void NAME(dispatch_instructions)(const jt_instruction *first, const jt_instruction *end, jt_block_state *state,
                                        int vector_count) {
    number *slots = state->slots;
    for (const jt_instruction *instruction = first; instruction < end; instruction++) {
        number *output = slots + (int64_t)instruction->output_slot * vector_count;
        switch (instruction->opcode) {
        case JT_LOAD_EVIDENCE: NAME(load_evidence)(&instruction->evidence, state, output, vector_count);
#if IS_SINGLE_PLAIN
            instruction = NAME(load_evidence_packs)(instruction + 1, end, state) - 1;
#endif
            break;
        case JT_GATHER: NAME(gather_slice)(&instruction->gather, state, output, vector_count); break;
        case JT_CONTRACT: NAME(execute_contraction)(instruction, slots, vector_count); break;
        case JT_EVALUATE_CIRCUIT: NAME(evaluate_circuit)(&instruction->circuit, slots, vector_count); break;
        case JT_EVALUATE_PACKS:
#if LANE_COUNT == 1
            NAME(evaluate_packs)(&instruction->circuit, slots);
#endif
            break;
        case JT_ACCUMULATE_Z:
        case JT_UNSCALE_Z:
            NAME(update_z)(&instruction->z_factors, instruction->opcode == JT_UNSCALE_Z, state, slots, vector_count);
            break;
        }
    }
}

TARGET static void NAME(execute_instructions)(const jt_instruction *first, const jt_instruction *end,
                                              jt_block_state *state) {
    SPECIALIZE_VECTOR_COUNT(state->vector_count, NAME(dispatch_instructions)(first, end, state, VECTOR_COUNT));
}

TARGET static void NAME(init_state)(jt_block_state *state) {
    number *slots = state->slots;
    for (int v = 0; v < state->vector_count; v++) {
        slots[JT_ZERO_SLOT * state->vector_count + v] = NAME(make_zero)();
        slots[JT_ONE_SLOT * state->vector_count + v] = NAME(convert_constant)(1);
        ((real *)state->z_mantissas)[v] = NAME(broadcast)(1);
        ((real *)state->z_exponents)[v] = NAME(broadcast)(0);
    }
}
