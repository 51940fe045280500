/* Template: transposes codes from rows to lanes, a tile at a time. */

typedef int32_t code_quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t code_octet __attribute__((vector_size(32), aligned(4), may_alias));

/* Four codes of a row, then the same four of the row that is four rows later. */
INLINE code_octet load_code_quads(const int32_t *codes, int64_t row_stride) {
    return __builtin_shufflevector(*(const code_quad *)codes, *(const code_quad *)(codes + 4 * row_stride), 0, 1, 2, 3,
                                   4, 5, 6, 7);
}

/* Eight rows of four columns. Each shuffle stays within halves of a vector, where it is cheapest. */
INLINE void transpose_code_quads(const int32_t *codes, int64_t row_stride, const int32_t *lane_offsets,
                                 int32_t *lanes) {
    code_octet rows[4], pairs[4];
    for (int i = 0; i < 4; i++) rows[i] = load_code_quads(codes + i * row_stride, row_stride);
    for (int i = 0; i < 2; i++) {
        pairs[i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[2 + i] = __builtin_shufflevector(rows[2 * i], rows[2 * i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (int i = 0; i < 4; i += 2) {
        *(code_octet *)(lanes + lane_offsets[i]) =
            __builtin_shufflevector(pairs[i], pairs[i + 1], 0, 1, 8, 9, 4, 5, 12, 13);
        *(code_octet *)(lanes + lane_offsets[i + 1]) =
            __builtin_shufflevector(pairs[i], pairs[i + 1], 2, 3, 10, 11, 6, 7, 14, 15);
    }
}

TARGET static void transpose_codes(const int32_t *codes, int64_t row_stride, int lane_count, const jt_code_tile *tiles,
                                   int32_t tile_count, int32_t *lanes) {
    for (int first = 0; first < lane_count; first += JT_CODE_TILE_ROWS, codes += JT_CODE_TILE_ROWS * row_stride) {
        /* Interleaved rows defeat the hardware prefetcher, so the next block is requested here, a part for each tile.
         */
        const char *ahead = (const char *)(codes + lane_count * row_stride);
        for (const jt_code_tile *tile = tiles; tile < tiles + tile_count; tile++) {
            transpose_code_quads(codes + tile->column, row_stride, tile->lane_offsets, lanes + first);
            for (int i = 0; i < 3; i++, ahead += JT_CACHE_LINE_BYTES) __builtin_prefetch(ahead, 0, 2);
        }
    }
}
