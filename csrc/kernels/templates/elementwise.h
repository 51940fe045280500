/* Template: vectorized elementwise operations on a single row: the ratio in both ranges, and the extended product.
 *
 * Vectors run along the inner loop if the nest has one. Otherwise each lane takes one output offset, and the last
 * offset is repeated to fill the last vector. A nest in extended range must have no inner loop. */

/* Whether multiply_extended_tile can execute the nest, and would fill a vector. */
INLINE bool is_elementwise(const jt_loop_nest *nest) {
    return nest->reduction_offset_count == 1 && nest->tiles_per_reduction == 1 && nest->inner_loop.extent == 1 &&
           nest->output_offset_count >= VECTOR_WIDTH;
}

/* The entries of one vector, by lane. */
typedef struct {
    const double *lefts[VECTOR_WIDTH], *rights[VECTOR_WIDTH]; /* in the operands */
    double *outputs[VECTOR_WIDTH];                            /* in the output */
} lane_addresses;

INLINE lane_addresses locate_lanes(const jt_tile *tile, const jt_output_offset *first, int64_t lane_count,
                                   int64_t doubles_per_entry) {
    lane_addresses lanes;
    for (int lane = 0; lane < VECTOR_WIDTH; lane++) {
        const jt_output_offset *offset = first + JT_MIN(lane, lane_count - 1);
        lanes.lefts[lane] = (const double *)tile->left + offset->left * doubles_per_entry;
        lanes.rights[lane] = (const double *)tile->right + offset->right * doubles_per_entry;
        lanes.outputs[lane] = (double *)tile->output + offset->output * doubles_per_entry;
    }
    return lanes;
}

INLINE void divide_lanes(const jt_tile *tile, const jt_output_offset *first, int64_t lane_count) {
    const lane_addresses lanes = locate_lanes(tile, first, lane_count, 1);
    const batched_real ratios =
        batched_safe_divide(batched_gather_lanes(lanes.lefts, 0), batched_gather_lanes(lanes.rights, 0));
    for (int lane = 0; lane < VECTOR_WIDTH; lane++) *lanes.outputs[lane] = ratios[lane];
}

INLINE void combine_extended_lanes(const jt_tile *tile, const jt_output_offset *first, int64_t lane_count,
                                   bool divides) {
    const lane_addresses lanes = locate_lanes(tile, first, lane_count, 2);
    batched_extended_number left, right;
    deinterleave_pairs(lanes.lefts, 0, (double *)&left.mantissa, (double *)&left.exponent);
    deinterleave_pairs(lanes.rights, 0, (double *)&right.mantissa, (double *)&right.exponent);
    const batched_extended_number result = divides
                                               ? batched_extended_safe_divide(left, right)
                                               : batched_extended_renormalize(batched_extended_multiply(left, right));
    for (int lane = 0; lane < VECTOR_WIDTH; lane++) {
        lanes.outputs[lane][0] = result.mantissa[lane];
        lanes.outputs[lane][1] = result.exponent[lane];
    }
}

INLINE void combine_extended_tile(jt_tile tile, bool divides) {
    const jt_output_offset *first = tile.first_output;
    for (; tile.end_output - first >= VECTOR_WIDTH; first += VECTOR_WIDTH)
        combine_extended_lanes(&tile, first, VECTOR_WIDTH, divides);
    if (first < tile.end_output) combine_extended_lanes(&tile, first, tile.end_output - first, divides);
}

TARGET static void multiply_extended_tile(const jt_tile *tile) { combine_extended_tile(*tile, false); }
TARGET static void divide_extended_tile(const jt_tile *tile) { combine_extended_tile(*tile, true); }

INLINE void divide_across_outputs(jt_tile tile) {
    const jt_output_offset *first = tile.first_output;
    for (; tile.end_output - first >= VECTOR_WIDTH; first += VECTOR_WIDTH) divide_lanes(&tile, first, VECTOR_WIDTH);
    if (first < tile.end_output) divide_lanes(&tile, first, tile.end_output - first);
}

/* Divides the inner iterations [start, start + length) at one output offset. */
INLINE void divide_vector(const jt_tile *tile, jt_output_offset offset, int64_t start, int length) {
    const double *left = (const double *)tile->left + offset.left + (tile->broadcasts_left ? 0 : start);
    const double *right = (const double *)tile->right + offset.right + (tile->broadcasts_right ? 0 : start);
    const batched_real ratios = batched_safe_divide(load_entries(left, tile->broadcasts_left, length),
                                                    load_entries(right, tile->broadcasts_right, length));
    store_entries((double *)tile->output + offset.output + start, length, ratios);
}

INLINE void divide_inner_loop(jt_tile tile, bool broadcasts_left, bool broadcasts_right) {
    tile.broadcasts_left = broadcasts_left;
    tile.broadcasts_right = broadcasts_right;
    const int64_t extent = tile.nest->inner_loop.extent;
    const int partial_length = (int)(extent % VECTOR_WIDTH);
    const int64_t full_length = extent - partial_length;
    for (const jt_output_offset *offset = tile.first_output; offset < tile.end_output; offset++) {
        for (int64_t start = 0; start < full_length; start += VECTOR_WIDTH)
            divide_vector(&tile, *offset, start, VECTOR_WIDTH);
        if (partial_length) divide_vector(&tile, *offset, full_length, partial_length);
    }
}

TARGET static void divide_tile(const jt_tile *tile) {
    const jt_loop *loop = &tile->nest->inner_loop;
    if (loop->extent == 1) divide_across_outputs(*tile);
    else if (loop->left_stride == 0) divide_inner_loop(*tile, true, false);
    else if (loop->right_stride == 0) divide_inner_loop(*tile, false, true);
    else divide_inner_loop(*tile, false, false);
}
