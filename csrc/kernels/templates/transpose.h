/* Template: matrix transposition from one vector per column to row-major order, in blocks of 2 rows by one vector. */

TARGET static void transpose_columns(const double *columns, int64_t column_count, int lane_count, int row_count,
                                     double *output, int64_t row_stride) {
    const int paired_row_count = column_count < VECTOR_WIDTH ? 0 : row_count & ~1;
    for (int64_t next_column = 0; next_column < column_count && paired_row_count > 0; next_column += VECTOR_WIDTH) {
        /* The last block may overlap the one before it. */
        const int64_t column = JT_MIN(next_column, column_count - VECTOR_WIDTH);
        const double *sources[VECTOR_WIDTH];
        for (int k = 0; k < VECTOR_WIDTH; k++) sources[k] = columns + (column + k) * lane_count;
        for (int row = 0; row < paired_row_count; row += 2)
            deinterleave_pairs(sources, row, output + row * row_stride + column,
                               output + (row + 1) * row_stride + column);
    }
    for (int row = paired_row_count; row < row_count; row++)
        for (int64_t column = 0; column < column_count; column++)
            output[row * row_stride + column] = columns[column * lane_count + row];
}
