/* The compiler's entry point. */
#ifndef JT_COMPILER_H
#define JT_COMPILER_H

#include "compiler/request.h"
#include "ir/plan.h"

/* The compiler may use this much under any memory limit. */
#define JT_MIN_COMPILE_BYTES 1e6

static inline jt_budget jt_make_compile_budget(const jt_compile_request *request, jt_cancel_token *cancel) {
    return (jt_budget){.limit_bytes = (size_t)JT_MAX(request->memory_limit, JT_MIN_COMPILE_BYTES), .cancel = cancel};
}

/* Leaves `scratch_arena` as it was. `plan` is empty unless the status is JT_OK, and also if the request asks only for
 * an estimate or no program is below its cost bound. */
jt_status jt_compile_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                          const jt_compile_request *request, jt_plan_statistics *statistics);

#endif
