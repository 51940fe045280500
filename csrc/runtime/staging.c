/* Transposition of codes: by tiles from rows, by plain copies from columns, and else one code at a time.
 *
 * Input: a block of evidence rows. Output: the codes of the plan's input variables, by variable and lane. */
#include "runtime/staging.h"

#define UNROLLED_ROWS 8
#define MIN_VARIABLES_PER_TILE 1.3

/* Copies the codes of one variable to consecutive lanes. Lanes beyond the last row repeat that row. */
static inline void stage_variable(const jt_evidence_batch *evidence, int64_t first_row, int row_count, int lane_count,
                                  int32_t variable, int32_t *restrict lanes) {
    const int64_t stride = evidence->code_row_stride;
    int lane = 0;
    if (evidence->has_code[variable]) {
        const int32_t *source = jt_get_row_codes(evidence, first_row) + evidence->code_offsets[variable];
        for (; lane + UNROLLED_ROWS <= row_count; lane += UNROLLED_ROWS, source += UNROLLED_ROWS * stride) {
            if (stride == 1) memcpy(lanes + lane, source, UNROLLED_ROWS * sizeof *lanes);
            else
                for (int i = 0; i < UNROLLED_ROWS; i++) lanes[lane + i] = source[i * stride];
        }
        for (; lane < row_count; lane++, source += stride) lanes[lane] = *source;
    }
    const int32_t padding = lane > 0 ? lanes[lane - 1] : JT_MISSING_CODE;
    for (; lane < lane_count; lane++) lanes[lane] = padding;
}

/* Input variables ascend, and columns usually do. A column that is no input goes to a spare variable after the last. */
static void build_tiles(const jt_plan *plan, const jt_evidence_batch *evidence, int lane_count,
                        jt_code_tiling *tiling) {
    const int32_t *variables = plan->input_variables.items, count = (int32_t)plan->input_variables.count;
    *tiling = (jt_code_tiling){.tiles = tiling->tiles, .lane_count = lane_count};
    if (count == 0) return;
    int64_t first_column = INT64_MAX, last_column = INT64_MIN;
    for (int32_t i = 0; i < count; i++) {
        if (!evidence->has_code[variables[i]]) return;
        first_column = JT_MIN(first_column, evidence->code_offsets[variables[i]]);
        last_column = JT_MAX(last_column, evidence->code_offsets[variables[i]]);
    }
    /* A tile reads only between the first and the last input of a row. */
    const int64_t last_tile_column = last_column - (JT_CODE_TILE_COLUMNS - 1);
    if (last_tile_column < first_column) return;
    int32_t tile_count = 0;
    jt_code_tile *tile = NULL;
    for (int32_t i = 0; i < count; i++) {
        const int64_t column = evidence->code_offsets[variables[i]];
        if (!tile || column < tile->column || column >= tile->column + JT_CODE_TILE_COLUMNS ||
            tile->lane_offsets[column - tile->column] != count * lane_count) {
            tile = &tiling->tiles[tile_count++];
            tile->column = JT_MIN(column, last_tile_column);
            for (int k = 0; k < JT_CODE_TILE_COLUMNS; k++) tile->lane_offsets[k] = count * lane_count;
        }
        tile->lane_offsets[column - tile->column] = i * lane_count;
    }
    if (MIN_VARIABLES_PER_TILE * tile_count <= count) tiling->tile_count = tile_count;
}

void jt_stage_codes(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_isa_kernels *isa,
                    jt_code_tiling *tiling, int64_t first_row, int row_count, int lane_count, int32_t *codes) {
    const int32_t *variables = plan->input_variables.items;
    const int64_t variable_count = plan->input_variables.count;
    if (lane_count == 1) {
        const jt_evidence_batch rows = *evidence; /* which the stores cannot alias */
        for (int64_t i = 0; i < variable_count; i++) codes[i] = jt_get_code(&rows, first_row, variables[i]);
        return;
    }
    if (row_count == lane_count && lane_count % JT_CODE_TILE_ROWS == 0 && evidence->code_row_stride != 1) {
        if (tiling->lane_count != lane_count) build_tiles(plan, evidence, lane_count, tiling);
        if (tiling->tile_count > 0) {
            isa->transpose_codes(jt_get_row_codes(evidence, first_row), evidence->code_row_stride, lane_count,
                                 tiling->tiles, tiling->tile_count, codes);
            return;
        }
    }
    for (int64_t i = 0; i < variable_count; i++)
        stage_variable(evidence, first_row, row_count, lane_count, variables[i], codes + i * lane_count);
}
