/* The parts of a plan that do not depend on the backend. */
#ifndef JT_EPILOGUE_H
#define JT_EPILOGUE_H

#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* Both complete a program whose other instructions are emitted. The second is for a task that outputs states. */
void jt_emit_epilogue(jt_plan *plan, const jt_schedule *schedule);
void jt_emit_traceback(jt_plan *plan, const jt_schedule *schedule);

#endif
