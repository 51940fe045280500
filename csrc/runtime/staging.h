/* The copying of a block's codes from the caller's rows to lanes. */
#ifndef JT_STAGING_H
#define JT_STAGING_H

#include "runtime/executor.h"

/* How whole blocks of one row-major batch are transposed. */
typedef struct {
    jt_code_tile *tiles; /* cover the plan's input variables */
    int32_t tile_count;  /* 0 if the variables are to be copied one at a time */
    int lane_count;      /* for which the tiles are built; 0 before the first block */
} jt_code_tiling;

/* `codes` has room for one more variable than the plan has inputs, and `tiling->tiles` for a tile for each input. */
void jt_stage_codes(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_isa_kernels *isa,
                    jt_code_tiling *tiling, int64_t first_row, int row_count, int lane_count, int32_t *codes);

#endif
