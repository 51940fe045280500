/* Template: the minimum and maximum of each column of a matrix of codes, in loops that the compiler vectorizes. */

#define TILE_LENGTH 512

/* For a row-major matrix. Several rows are read as one long row, so that a narrow matrix fills the vectors too. */
INLINE void update_ranges_by_row(const int32_t *restrict codes, int64_t row_count, int64_t column_count,
                                 int32_t *minima, int32_t *maxima) {
    int32_t tile_minima[TILE_LENGTH], tile_maxima[TILE_LENGTH];
    for (int64_t first_column = 0; first_column < column_count; first_column += TILE_LENGTH) {
        const int64_t rows_per_tile = JT_MAX(1, JT_MIN(TILE_LENGTH / column_count, row_count));
        const int64_t length = JT_MIN(rows_per_tile * column_count - first_column, TILE_LENGTH);
        for (int64_t i = 0; i < length; i++) tile_minima[i] = tile_maxima[i] = codes[first_column + i];
        for (int64_t row = rows_per_tile; row < row_count; row += rows_per_tile) {
            /* The last tile may overlap the one before it. */
            const int32_t *tile = codes + JT_MIN(row, row_count - rows_per_tile) * column_count + first_column;
            for (int64_t i = 0; i < length; i++) {
                tile_minima[i] = JT_MIN(tile_minima[i], tile[i]);
                tile_maxima[i] = JT_MAX(tile_maxima[i], tile[i]);
            }
        }
        int64_t column = first_column;
        for (int64_t i = 0; i < length; i++) {
            minima[column] = JT_MIN(minima[column], tile_minima[i]);
            maxima[column] = JT_MAX(maxima[column], tile_maxima[i]);
            column = column + 1 < column_count ? column + 1 : 0;
        }
    }
}

INLINE void update_column_range(const int32_t *codes, int64_t row_count, int64_t row_stride, int32_t *minimum,
                                int32_t *maximum) {
    int32_t low = *minimum, high = *maximum;
    for (int64_t row = 0; row < row_count; row++) {
        low = JT_MIN(low, codes[row * row_stride]);
        high = JT_MAX(high, codes[row * row_stride]);
    }
    *minimum = low;
    *maximum = high;
}

TARGET static void compute_column_ranges(const int32_t *codes, int64_t row_count, int64_t column_count,
                                         int64_t row_stride, int64_t column_stride, int32_t *minima, int32_t *maxima) {
    for (int64_t column = 0; column < column_count; column++) {
        minima[column] = INT32_MAX;
        maxima[column] = INT32_MIN;
    }
    if (row_count > 0 && column_stride == 1 && row_stride == column_count) {
        update_ranges_by_row(codes, row_count, column_count, minima, maxima);
        return;
    }
    for (int64_t first_row = 0; first_row < row_count; first_row += TILE_LENGTH) {
        const int64_t length = JT_MIN(TILE_LENGTH, row_count - first_row);
        for (int64_t column = 0; column < column_count; column++) {
            const int32_t *tile = codes + first_row * row_stride + column * column_stride;
            /* The literal stride gives a column-major matrix a loop of contiguous loads. */
            if (row_stride == 1) update_column_range(tile, length, 1, &minima[column], &maxima[column]);
            else update_column_range(tile, length, row_stride, &minima[column], &maxima[column]);
        }
    }
}

#undef TILE_LENGTH
