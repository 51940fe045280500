/* Template: vectorizes the contiguous inner loop of a contraction on a single row in plain range. The main loop takes
 * chunks of several vectors, and a remainder loop takes the rest. */

#define VECTORS_PER_CHUNK JT_MAX_VECTORS_PER_SLOT
#define CHUNK_LENGTH (VECTORS_PER_CHUNK * VECTOR_WIDTH)
#define MAX_SPAN_VECTORS 3
#define INTERLEAVED_OUTPUTS 4 /* that the remainder loop reduces together, to hide the latency of addition */

INLINE double sum_lanes(batched_real vector) {
    typedef double lane_pair __attribute__((vector_size(16)));
    lane_pair sums = {vector[0], vector[1]};
    for (int lane = 2; lane < VECTOR_WIDTH; lane += 2) sums += (lane_pair){vector[lane], vector[lane + 1]};
    return sums[0] + sums[1];
}

/* `length` consecutive doubles and then zeros, or with `broadcasts` one double in every lane. */
INLINE batched_real load_entries(const double *source, bool broadcasts, int length) {
    if (broadcasts) return batched_broadcast(*source);
    if (length == VECTOR_WIDTH) return *(const batched_real *)source;
    return (batched_real)load_partial(source, length);
}

INLINE void store_entries(double *destination, int length, batched_real vector) {
    if (length == VECTOR_WIDTH) *(batched_real *)destination = vector;
    else store_partial(destination, length, vector);
}

/* Where the inner loop is a reduction, each output offset has one double. */
INLINE void store_sum(const jt_tile *tile, const jt_output_offset *offset, double sum) {
    double *output = (double *)tile->output + offset->output;
    *output = tile->accumulates ? *output + sum : sum;
}

/* The main loop, where the inner loop is a reduction. */
INLINE void reduce_chunks(const jt_tile *tile, int64_t chunk_count) {
    for (const jt_output_offset *offset = tile->first_output; offset < tile->end_output; offset++) {
        const char *left = tile->left + offset->left * tile->left_entry_bytes;
        const char *right = tile->right + offset->right * tile->entry_bytes;
        batched_real totals[VECTORS_PER_CHUNK] = {0};
        for (int64_t chunk = 0; chunk < chunk_count; chunk++) {
            batched_real sums[VECTORS_PER_CHUNK];
            batched_reduce_products(tile, left, right, VECTORS_PER_CHUNK, sums);
            for (int v = 0; v < VECTORS_PER_CHUNK; v++) totals[v] += sums[v];
            if (!tile->broadcasts_left) left += sizeof sums;
            if (!tile->broadcasts_right) right += sizeof sums;
        }
        store_sum(tile, offset, sum_lanes((totals[0] + totals[1]) + (totals[2] + totals[3])));
    }
}

/* The iterations of the inner loop that one pass takes. The last vector may overlap the one before it. */
typedef struct {
    int64_t start, last_start; /* of the first vector and of the last */
    int vector_count;          /* a compile-time constant */
    int length;                /* of each vector; below VECTOR_WIDTH only if there is just one */
} span;

INLINE int64_t get_vector_start(span span, int v) {
    return v + 1 == span.vector_count ? span.last_start : span.start + v * VECTOR_WIDTH;
}

/* For each of the interleaved outputs, accumulates the products at every reduction offset into `results`. */
INLINE void accumulate_span(const jt_tile *tile, const jt_output_offset **outputs, span span,
                            batched_real results[][MAX_SPAN_VECTORS]) {
    const double *lefts[INTERLEAVED_OUTPUTS], *rights[INTERLEAVED_OUTPUTS];
    for (int j = 0; j < INTERLEAVED_OUTPUTS; j++) {
        lefts[j] = (const double *)tile->left + outputs[j]->left + (tile->broadcasts_left ? 0 : span.start);
        rights[j] = (const double *)tile->right + outputs[j]->right + (tile->broadcasts_right ? 0 : span.start);
        __asm__("" : "+r"(lefts[j]), "+r"(rights[j])); /* or the compiler adds the offsets again for each term */
    }
    const jt_reduction_offset *offset = tile->nest->reduction_offsets,
                              *end = offset + tile->nest->reduction_offset_count;
    do {
#pragma GCC unroll 4
        for (int j = 0; j < INTERLEAVED_OUTPUTS; j++)
#pragma GCC unroll 4
            for (int v = 0; v < span.vector_count; v++) {
                const int64_t shift = get_vector_start(span, v) - span.start;
                const double *left = lefts[j] + (offset->left + (tile->broadcasts_left ? 0 : shift));
                const double *right = rights[j] + (offset->right + (tile->broadcasts_right ? 0 : shift));
                const batched_real product = load_entries(left, tile->broadcasts_left, span.length) *
                                             load_entries(right, tile->broadcasts_right, span.length);
                results[j][v] = batched_accumulate(results[j][v], product, tile->maximizes);
            }
    } while (++offset < end);
}

/* Computes `span` at every output offset. The last output is repeated to fill its group. */
INLINE void contract_span(const jt_tile *tile, span span, bool is_reduction) {
    batched_real is_new = {0}; /* the lanes of the last vector that the others do not cover */
    for (int lane = 0; lane < VECTOR_WIDTH; lane++) is_new[lane] = lane;
    const batched_mask last_mask =
        is_new >= (double)(span.start + (span.vector_count - 1) * VECTOR_WIDTH - span.last_start);
    double *output = (double *)tile->output;
    for (const jt_output_offset *first = tile->first_output; first < tile->end_output;
         first += JT_MIN(INTERLEAVED_OUTPUTS, tile->end_output - first)) {
        const jt_output_offset *outputs[INTERLEAVED_OUTPUTS];
        for (int j = 0; j < INTERLEAVED_OUTPUTS; j++) outputs[j] = first + JT_MIN(j, tile->end_output - first - 1);
        batched_real results[INTERLEAVED_OUTPUTS][MAX_SPAN_VECTORS];
        for (int j = 0; j < INTERLEAVED_OUTPUTS; j++)
            for (int v = 0; v < span.vector_count; v++)
                results[j][v] =
                    tile->accumulates && !is_reduction
                        ? load_entries(output + outputs[j]->output + get_vector_start(span, v), false, span.length)
                        : batched_broadcast(0);
        accumulate_span(tile, outputs, span, results);
        if (!is_reduction) {
            for (int j = 0; j < INTERLEAVED_OUTPUTS; j++)
                for (int v = 0; v < span.vector_count; v++)
                    store_entries(output + outputs[j]->output + get_vector_start(span, v), span.length, results[j][v]);
            continue;
        }
        double sums[INTERLEAVED_OUTPUTS];
        for (int j = 0; j < INTERLEAVED_OUTPUTS; j++) {
            batched_real total = results[j][span.vector_count - 1];
            if (span.vector_count > 1) total = batched_select_or_zero(last_mask, total);
            for (int v = 0; v < span.vector_count - 1; v++) total += results[j][v];
            sums[j] = sum_lanes(total) + (tile->accumulates ? output[outputs[j]->output] : 0);
        }
        for (int j = 0; j < INTERLEAVED_OUTPUTS; j++) output[outputs[j]->output] = sums[j];
    }
}

/* The remainder loop. No span but a single one is shorter than a vector, so none overlaps another. */
INLINE void contract_remainder(jt_tile *tile, int64_t length, bool is_reduction) {
    if (length < VECTOR_WIDTH) {
        contract_span(tile, (span){0, 0, 1, (int)length & (VECTOR_WIDTH - 1)}, is_reduction); /* a provable bound */
        return;
    }
    for (int64_t start = 0, end; start < length; start = end) {
        const int64_t max_length = MAX_SPAN_VECTORS * VECTOR_WIDTH;
        end = length - start <= max_length ? length : JT_MIN(start + max_length, length - VECTOR_WIDTH);
        const int64_t last_start = end - VECTOR_WIDTH;
        if (last_start == start) contract_span(tile, (span){start, start, 1, VECTOR_WIDTH}, is_reduction);
        else if (last_start <= start + VECTOR_WIDTH)
            contract_span(tile, (span){start, last_start, 2, VECTOR_WIDTH}, is_reduction);
        else contract_span(tile, (span){start, last_start, 3, VECTOR_WIDTH}, is_reduction);
        tile->accumulates |= is_reduction;
    }
}

/* Every argument but `tile` is a compile-time constant. */
INLINE void contract_inner_loop(jt_tile tile, bool broadcasts_left, bool broadcasts_right, bool maximize,
                                bool is_reduction) {
    tile.broadcasts_left = broadcasts_left;
    tile.broadcasts_right = broadcasts_right;
    tile.maximizes = maximize;
    tile.left_entry_bytes = tile.entry_bytes = sizeof(double);
    const uint64_t extent = (uint64_t)tile.nest->inner_loop.extent;
    const int64_t chunk_count = extent < 2 * CHUNK_LENGTH ? 0 : (int64_t)(extent / CHUNK_LENGTH);
    const int64_t remainder = (int64_t)extent - chunk_count * CHUNK_LENGTH;
    if (chunk_count > 0) {
        if (is_reduction) reduce_chunks(&tile, chunk_count);
        else batched_contract_tile(&tile, VECTORS_PER_CHUNK, chunk_count);
        jt_advance_inner_loop(&tile, chunk_count * CHUNK_LENGTH);
    }
    if (remainder) contract_remainder(&tile, remainder, is_reduction);
}

INLINE void specialize_broadcasts(const jt_tile *tile, bool maximize, bool is_reduction) {
    const jt_loop *loop = &tile->nest->inner_loop;
    if (loop->left_stride == 0) contract_inner_loop(*tile, true, false, maximize, is_reduction);
    else if (loop->right_stride == 0) contract_inner_loop(*tile, false, true, maximize, is_reduction);
    else contract_inner_loop(*tile, false, false, maximize, is_reduction);
}

/* Executes the tile and returns true, unless its inner loop is a maximum, which has no vector form. */
TARGET static bool vectorize_inner_loop(const jt_tile *tile) {
    const bool maximize = tile->nest->kind == JT_MAX_PRODUCT;
    const bool is_reduction = tile->nest->inner_loop.output_stride == 0;
    if (!maximize && !is_reduction) specialize_broadcasts(tile, false, false);
    else if (!maximize) specialize_broadcasts(tile, false, true);
    else if (!is_reduction) specialize_broadcasts(tile, true, false);
    else return false;
    return true;
}

#undef VECTORS_PER_CHUNK
#undef CHUNK_LENGTH
#undef MAX_SPAN_VECTORS
#undef INTERLEAVED_OUTPUTS
