/* One block of rows, which are executed together in SIMD lanes. */
#ifndef JT_ROW_BLOCK_H
#define JT_ROW_BLOCK_H

#include "runtime/staging.h"

typedef struct {
    jt_block_state state;   /* what the kernels read and write */
    int64_t first_row;      /* in the evidence batch */
    int row_count;          /* at most `lane_count` */
    int lane_count;         /* 1, or a multiple of the vector width */
    int worker;             /* the thread that executes it */
    bool extended;          /* the slots are in extended range */
    jt_code_tiling tiling;  /* zero before the first block */
    double *output_row;     /* where a single row may put its columns directly, or NULL */
    double *columns;        /* by column and lane: the normalized outputs */
    void *traceback_buffer; /* of jt_get_traceback_bytes */
} jt_row_block;

/* Runs the program on `block`, in `workspace`, and sets its `state`, `columns` and `traceback_buffer`. Returns false if
 * a plain double overflowed or underflowed. The context's threads share each large contraction. */
bool jt_evaluate_block(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_execution_context *context,
                       jt_row_block *block, char *workspace);

#endif
