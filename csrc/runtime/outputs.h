/* The transfer of results from a workspace to the caller's arrays. */
#ifndef JT_OUTPUTS_H
#define JT_OUTPUTS_H

#include "runtime/row_block.h"

jt_status jt_write_block_outputs(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                                 const jt_execution_context *context, const jt_row_block *block);
/* The `output_row` of a block. */
double *jt_locate_output_row(const jt_plan *plan, const jt_outputs *outputs, const jt_row_block *block);
void jt_write_impossible_row(const jt_plan *plan, const jt_outputs *outputs, int64_t row);

#endif
