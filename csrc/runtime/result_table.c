/* Mixed-radix indexing into a plan's table of results, a tile of rows at a time.
 *
 * Input: rows of codes. Output: their values and ln Z, in the caller's arrays. */
#include "runtime/result_table.h"

#define TILE_ROWS 128
#define MIN_MEMCPY_BYTES 256
#define COPY_BYTES 16

bool jt_can_look_up_results(const jt_plan *plan, const jt_evidence_batch *evidence) {
    const jt_result_table *table = &plan->results;
    for (int32_t i = 0; i < table->index_count; i++)
        if (evidence->likelihood_offsets[table->indices[i].variable] != JT_NONE) return false;
    return table->values != NULL;
}

static void compute_row_indices(const jt_result_table *table, const jt_evidence_batch *evidence, int64_t first_row,
                                int count, int32_t *restrict indices) {
    const int64_t row_stride = evidence->code_row_stride;
    int32_t origin = table->origin;
    for (const jt_gather_index *index = table->indices; index < table->indices + table->index_count; index++)
        if (!evidence->has_code[index->variable]) origin += JT_MISSING_CODE * index->stride;
    for (int i = 0; i < count; i++) indices[i] = origin;
    for (const jt_gather_index *index = table->indices; index < table->indices + table->index_count; index++) {
        if (!evidence->has_code[index->variable]) continue;
        const int32_t *codes = jt_get_row_codes(evidence, first_row) + evidence->code_offsets[index->variable];
        const int32_t stride = index->stride;
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) indices[i] += codes[i * row_stride] * stride;
    }
}

/* A call costs more than a short row. The last piece may overlap the one before it. */
static inline void copy_row(char *destination, const char *source, int64_t bytes) {
    if (bytes < COPY_BYTES || bytes >= MIN_MEMCPY_BYTES) {
        memcpy(destination, source, (size_t)bytes);
        return;
    }
    for (int64_t offset = 0; offset < bytes - COPY_BYTES; offset += COPY_BYTES) {
        memcpy(destination + offset, source + offset, COPY_BYTES);
        __asm__(""); /* keeps the compiler from turning the loop into a call */
    }
    memcpy(destination + bytes - COPY_BYTES, source + bytes - COPY_BYTES, COPY_BYTES);
}

/* `item_bytes` is a compile-time constant. */
static inline void copy_values(const jt_result_table *table, const jt_outputs *outputs, int64_t first_row,
                               const int32_t *indices, int count, int64_t item_bytes) {
    const int64_t row_bytes = outputs->column_count * item_bytes, output_stride = outputs->row_stride * item_bytes;
    const char *values = table->values;
    char *output = (char *)outputs->values + first_row * output_stride;
    if (outputs->column_stride == 1) {
        for (int i = 0; i < count; i++)
            copy_row(output + i * output_stride, values + indices[i] * row_bytes, row_bytes);
        return;
    }
    for (int64_t column = 0; column < outputs->column_count; column++) {
        for (int i = 0; i < count; i++)
            memcpy(output + i * output_stride, values + indices[i] * row_bytes, (size_t)item_bytes);
        output += outputs->column_stride * item_bytes;
        values += item_bytes;
    }
}

void jt_look_up_results(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                        int64_t first_row, int64_t end_row) {
    const jt_result_table *table = &plan->results;
    for (int64_t row = first_row; row < end_row; row += TILE_ROWS) {
        const int count = (int)JT_MIN(TILE_ROWS, end_row - row);
        int32_t indices[TILE_ROWS];
        compute_row_indices(table, evidence, row, count, indices);
        for (int i = 0; i < count; i++) outputs->log_evidence[row + i] = table->log_evidence[indices[i]];
        if (outputs->column_count == 0) continue;
        if (jt_get_task_properties(plan->task)->outputs_states)
            copy_values(table, outputs, row, indices, count, sizeof(int32_t));
        else copy_values(table, outputs, row, indices, count, sizeof(double));
    }
}
