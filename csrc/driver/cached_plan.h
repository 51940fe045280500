/* The entry point for a plan that serves every row with one evidence pattern. */
#ifndef JT_CACHED_PLAN_H
#define JT_CACHED_PLAN_H

#include "compiler/compiler.h"
#include "runtime/executor.h"

/* Like jt_compile_plan. Where the evidence has few configurations, it also runs the plan on all of them, in `context`,
 * and keeps a table of the results. */
jt_status jt_compile_cached_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                                 const jt_compile_request *request, const jt_execution_context *context,
                                 jt_plan_statistics *statistics);

#endif
