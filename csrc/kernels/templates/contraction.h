/* Template: executes a loop nest. Factor product and marginalization are fused, so the product is never stored. */

INLINE number NAME(load_operand)(const char *entry, bool broadcasts, int vector) {
    return broadcasts ? NAME(convert_constant)(*(const double *)entry) : ((const number *)entry)[vector];
}

INLINE number NAME(multiply_entries)(const jt_tile *tile, const char *left, const char *right,
                                     jt_reduction_offset offset, int vector) {
    return NAME(multiply)(
        NAME(load_operand)(left + offset.left * tile->left_entry_bytes, tile->broadcasts_left, vector),
        NAME(load_operand)(right + offset.right * tile->entry_bytes, tile->broadcasts_right, vector));
}

/* Reduces the products at all reduction offsets into `vector_count` results. */
INLINE void NAME(reduce_products)(const jt_tile *tile, const char *left, const char *right, int vector_count,
                                  number *results) {
    enum { MIN_SPLIT_REDUCTION = 9 };
    const jt_reduction_offset *offsets = tile->nest->reduction_offsets;
    const int32_t count = tile->nest->reduction_offset_count;
    const bool maximize = tile->maximizes;
    for (int v = 0; v < vector_count; v++)
        results[v] = NAME(multiply_entries)(tile, left, right, (jt_reduction_offset){0, 0}, v);

    int32_t k = 1;
    if (vector_count == 1 && !EXTENDED && count >= MIN_SPLIT_REDUCTION) {
        /* Four independent accumulators hide the latency of addition. */
        number partials[3] = {NAME(make_zero)(), NAME(make_zero)(), NAME(make_zero)()};
        for (; k + 4 <= count; k += 4) {
            results[0] =
                NAME(accumulate)(results[0], NAME(multiply_entries)(tile, left, right, offsets[k], 0), maximize);
            for (int j = 0; j < 3; j++) {
                const number product = NAME(multiply_entries)(tile, left, right, offsets[k + 1 + j], 0);
                partials[j] = NAME(accumulate)(partials[j], product, maximize);
            }
        }
        results[0] = NAME(accumulate)(NAME(accumulate)(results[0], partials[0], maximize),
                                      NAME(accumulate)(partials[1], partials[2], maximize), maximize);
    }
    for (; k < count; k++)
        for (int v = 0; v < vector_count; v++)
            results[v] =
                NAME(accumulate)(results[v], NAME(multiply_entries)(tile, left, right, offsets[k], v), maximize);
}

/* At each output offset, computes `chunk_count` consecutive chunks of `vector_count` vectors. */
INLINE void NAME(contract_tile)(const jt_tile *tile, int vector_count, int64_t chunk_count) {
    const int64_t chunk_bytes = vector_count * (int64_t)sizeof(number);
    for (const jt_output_offset *offset = tile->first_output; offset < tile->end_output; offset++) {
        const char *left = tile->left + offset->left * tile->left_entry_bytes;
        const char *right = tile->right + offset->right * tile->entry_bytes;
        number *output = (number *)(tile->output + offset->output * tile->entry_bytes);
        for (int64_t chunk = 0; chunk < chunk_count; chunk++) {
            number results[JT_MAX_VECTORS_PER_SLOT];
            NAME(reduce_products)(tile, left, right, vector_count, results);
            if (tile->accumulates)
                for (int v = 0; v < vector_count; v++)
                    results[v] = NAME(accumulate)(results[v], output[v], tile->maximizes);
            for (int v = 0; v < vector_count; v++) output[v] = NAME(renormalize)(results[v]);
            if (!tile->broadcasts_left) left += chunk_bytes;
            if (!tile->broadcasts_right) right += chunk_bytes;
            output += vector_count;
        }
    }
}

/* One iteration of the inner loop. Every argument but `tile` is a compile-time constant. */
INLINE void NAME(contract_specialized)(const jt_tile *tile, bool left_is_constant, bool maximize, int vector_count) {
    jt_tile specialized = *tile;
    specialized.broadcasts_left = left_is_constant;
    specialized.broadcasts_right = false;
    specialized.maximizes = maximize;
    specialized.entry_bytes = vector_count * (int64_t)sizeof(number);
    specialized.left_entry_bytes = left_is_constant ? (int64_t)sizeof(double) : specialized.entry_bytes;
    NAME(contract_tile)(&specialized, vector_count, 1);
}

TARGET static void NAME(execute_tile)(jt_tile *tile, bool left_is_constant, int vector_count) {
    const int64_t extent = tile->nest->inner_loop.extent;
    const bool maximize = tile->nest->kind == JT_MAX_PRODUCT;
#if IS_SINGLE_PLAIN
    left_is_constant = false; /* a constant has the same representation as a slot */
    if (extent > 1 && vectorize_inner_loop(tile)) return;
#endif
    for (int64_t i = 0; i < extent; i++) {
        if (left_is_constant && maximize)
            SPECIALIZE_VECTOR_COUNT(vector_count, NAME(contract_specialized)(tile, true, true, VECTOR_COUNT));
        else if (left_is_constant)
            SPECIALIZE_VECTOR_COUNT(vector_count, NAME(contract_specialized)(tile, true, false, VECTOR_COUNT));
        else if (maximize)
            SPECIALIZE_VECTOR_COUNT(vector_count, NAME(contract_specialized)(tile, false, true, VECTOR_COUNT));
        else SPECIALIZE_VECTOR_COUNT(vector_count, NAME(contract_specialized)(tile, false, false, VECTOR_COUNT));
        jt_advance_inner_loop(tile, 1);
    }
}

#if IS_SINGLE_PLAIN
/* `reduction_count` is a compile-time constant, or 0 for any. */
INLINE void NAME(sum_products)(const jt_loop_nest *nest, const double *left, const double *right, double *output,
                               int32_t reduction_count) {
    const jt_reduction_offset *terms = nest->reduction_offsets;
    const jt_output_offset *offset = nest->output_offsets, *end = offset + nest->output_offset_count;
    const int32_t count = reduction_count ? reduction_count : nest->reduction_offset_count;
    do {
        const double *x = left + offset->left, *y = right + offset->right;
        double sum = *x * *y;
        for (int32_t k = 1; k < count; k++) sum += x[terms[k].left] * y[terms[k].right];
        output[offset->output] = sum;
    } while (++offset < end);
}

/* Most contractions of a per-row plan are so small that setting up a tile would cost more than they do. */
INLINE bool NAME(try_execute_small_nest)(const jt_loop_nest *nest, const jt_contraction_tables *tables) {
    if ((nest->kind != JT_SUM_PRODUCT) | (nest->tile_count > 1)) return false;
    if (nest->inner_loop.extent > 1)
        return vectorize_inner_loop(&(jt_tile){.nest = nest,
                                               .first_output = nest->output_offsets,
                                               .end_output = nest->output_offsets + nest->output_offset_count,
                                               .left = tables->left,
                                               .right = tables->right,
                                               .output = tables->output});
    switch (nest->reduction_offset_count) {
    case 1: NAME(sum_products)(nest, tables->left, tables->right, tables->output, 1); return true;
    case 2: NAME(sum_products)(nest, tables->left, tables->right, tables->output, 2); return true;
    case 3: NAME(sum_products)(nest, tables->left, tables->right, tables->output, 3); return true;
    case 4: NAME(sum_products)(nest, tables->left, tables->right, tables->output, 4); return true;
    default:
        if (nest->reduction_offset_count > 16) return false;
        NAME(sum_products)(nest, tables->left, tables->right, tables->output, 0);
        return true;
    }
}
#endif

TARGET static void NAME(execute_loop_nest)(const jt_loop_nest *nest, const jt_work_range *range,
                                           const jt_contraction_tables *tables) {
    const int64_t entry_bytes = tables->vector_count * (int64_t)sizeof(number);
    const int64_t left_entry_bytes = tables->left_is_constant ? (int64_t)sizeof(double) : entry_bytes;
    jt_tile_iterator iterator;
    jt_seek_tile(&iterator, nest, range->first_tile);
    for (int64_t tile_index = range->first_tile; tile_index < range->end_tile; tile_index++) {
        jt_tile tile = {
            .nest = nest,
            .first_output = nest->output_offsets + range->first_output,
            .end_output = nest->output_offsets + range->end_output,
            .left = (const char *)tables->left + iterator.left_offset * left_entry_bytes,
            .right = (const char *)tables->right + iterator.right_offset * entry_bytes,
            .output = (char *)tables->output + iterator.output_offset * entry_bytes,
            .left_entry_bytes = left_entry_bytes,
            .entry_bytes = entry_bytes,
            .accumulates = iterator.reduction_index > 0,
        };
#if IS_SINGLE_PLAIN
        if (nest->kind == JT_DIVIDE) divide_tile(&tile);
        else NAME(execute_tile)(&tile, tables->left_is_constant, tables->vector_count);
#elif LANE_COUNT == 1
        if (nest->kind == JT_DIVIDE) divide_extended_tile(&tile);
        else if (!tables->left_is_constant && is_elementwise(nest)) multiply_extended_tile(&tile);
        else NAME(execute_tile)(&tile, tables->left_is_constant, tables->vector_count);
#else
        NAME(execute_tile)(&tile, tables->left_is_constant, tables->vector_count);
#endif
        jt_advance_tile(&iterator, nest);
    }
}
