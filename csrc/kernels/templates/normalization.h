/* Template: from the slots of a finished program to the normalized columns and ln Z. */

#if IS_SINGLE_PLAIN
INLINE NAME(pack) NAME(gather_columns)(const number *slots, const int32_t *column_slots, int32_t count) {
    return (NAME(pack)){slots[column_slots[0]], slots[column_slots[JT_MIN(1, count - 1)]],
                        slots[column_slots[JT_MIN(2, count - 1)]], slots[column_slots[JT_MIN(3, count - 1)]]};
}

INLINE void NAME(divide_columns)(int32_t count, int32_t divisor_slot, const int32_t *column_slots, const number *slots,
                                 real *columns) {
    number total = slots[divisor_slot == JT_NONE ? column_slots[0] : divisor_slot];
    if (divisor_slot == JT_NONE)
        for (int32_t i = 1; i < count; i++) total += slots[column_slots[i]];
    for (int32_t next = 0; next < count; next += JT_PACK_WIDTH) {
        /* The last pack may overlap the one before it. */
        const int32_t first = JT_MAX(0, JT_MIN(next, count - JT_PACK_WIDTH));
        const NAME(pack) ratios = NAME(gather_columns)(slots, column_slots + first, count) / total;
        memcpy(columns + first, &ratios, (size_t)JT_MIN(count, JT_PACK_WIDTH) * sizeof(double));
    }
}

INLINE void NAME(normalize_group)(jt_column_group group, const int32_t *column_slots, const number *slots,
                                  real *columns, int vector_count) {
    (void)vector_count;
    const int32_t count = group.column_count;
    if (count > JT_PACK_WIDTH) NAME(divide_columns)(count, group.divisor_slot, column_slots, slots, columns);
    else if (count == 2) NAME(divide_columns)(2, group.divisor_slot, column_slots, slots, columns);
    else if (count == 3) NAME(divide_columns)(3, group.divisor_slot, column_slots, slots, columns);
    else if (count == 4) NAME(divide_columns)(4, group.divisor_slot, column_slots, slots, columns);
    else NAME(divide_columns)(1, group.divisor_slot, column_slots, slots, columns);
}
#else
INLINE void NAME(normalize_group)(jt_column_group group, const int32_t *column_slots, const number *slots,
                                  real *columns, int vector_count) {
    number totals[JT_MAX_VECTORS_PER_SLOT], reciprocals[JT_MAX_VECTORS_PER_SLOT];
    const bool divides_by_sum = group.divisor_slot == JT_NONE;
    const int32_t first_slot = divides_by_sum ? column_slots[0] : group.divisor_slot;
    for (int v = 0; v < vector_count; v++) totals[v] = slots[(int64_t)first_slot * vector_count + v];
    if (divides_by_sum)
        for (int32_t i = 1; i < group.column_count; i++)
            for (int v = 0; v < vector_count; v++)
                totals[v] = NAME(accumulate)(totals[v], slots[(int64_t)column_slots[i] * vector_count + v], false);
    for (int v = 0; v < vector_count; v++) reciprocals[v] = NAME(compute_reciprocal)(totals[v]);
    for (int32_t i = 0; i < group.column_count; i++)
        for (int v = 0; v < vector_count; v++)
            *columns++ =
                NAME(normalize_entry)(slots[(int64_t)column_slots[i] * vector_count + v], totals[v], reciprocals[v]);
}
#endif

INLINE void NAME(normalize_groups)(const jt_column_group *groups, int32_t group_count, const int32_t *column_slots,
                                   const number *slots, real *columns, int vector_count) {
    for (int32_t i = 0; i < group_count; i++) {
        const jt_column_group group = groups[i];
        NAME(normalize_group)(group, column_slots, slots, columns, vector_count);
        column_slots += group.column_count;
        columns += (int64_t)group.column_count * vector_count;
    }
}

TARGET static void NAME(compute_outputs)(const jt_column_group *groups, int32_t group_count,
                                         const int32_t *column_slots, jt_block_state *state, double *columns) {
    for (int v = 0; v < state->vector_count; v++)
        ((real *)state->log_z)[v] = NAME(compute_logarithm)(
            (NAME(extended_float)){((real *)state->z_mantissas)[v], ((real *)state->z_exponents)[v]});
    SPECIALIZE_VECTOR_COUNT(state->vector_count, NAME(normalize_groups)(groups, group_count, column_slots, state->slots,
                                                                        (real *)columns, VECTOR_COUNT));
}
