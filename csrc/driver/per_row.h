/* The lowest tier of execution, which caches nothing. */
#ifndef JT_PER_ROW_H
#define JT_PER_ROW_H

#include "compiler/compiler.h"
#include "runtime/executor.h"

/* Compiles, executes and frees one plan for each row; the request's evidence pattern is ignored. A row that is too
 * large, or not below the request's cost bound, gets NaN as its `log_evidence`. In the first case the status is
 * JT_TOO_LARGE, and the other rows are still solved. `statistics` describe the row if there is only one; `row_cost_ns`
 * and `compile_cost_ns` are totals over all rows. */
jt_status jt_run_per_row(const jt_model *model, const jt_compile_request *request, const jt_evidence_batch *evidence,
                         const jt_outputs *outputs, const jt_execution_context *context,
                         jt_plan_statistics *statistics);

#endif
