/* The runtime's entry point. */
#ifndef JT_EXECUTOR_H
#define JT_EXECUTOR_H

#include "ir/evidence.h"
#include "ir/plan.h"
#include "kernels/kernels.h"
#include "runtime/workspace_pool.h"

/* The caller's arrays. An impossible row gets a `log_evidence` of -inf, and NaN or -1 as its values. */
typedef struct {
    void *values;          /* doubles, or int32 states. A task that sums over rows adds to one row per thread */
    int64_t column_count;  /* of `values` */
    int64_t row_stride;    /* in elements */
    int64_t column_stride; /* in elements; if it is not 1, `row_stride` is 1 */
    double *log_evidence;  /* by evidence row: ln Z */

    /* For a task that enumerates or samples, which has a single evidence row. Several rows get one sample each. */
    int64_t assignment_count; /* the rows of `values` */
    uint64_t seed;            /* of the samples */
    double *log_ratios;       /* by assignment: ln of its weight over the best one's; unchanged beyond the last */
} jt_outputs;

typedef struct {
    const jt_isa_kernels *isa;         /* the instruction set */
    jt_workspace_pool *workspace_pool; /* of the model */
    jt_cancel_token *cancel;           /* owned by the calling thread */
    int thread_count;                  /* from 1 to JT_MAX_THREADS */
} jt_execution_context;

jt_status jt_execute_plan(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                          const jt_execution_context *context);

#endif
