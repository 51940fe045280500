/* The circuit backend: one scalar gate for each entry that is neither zero, constant nor a duplicate. */
#ifndef JT_CIRCUIT_BACKEND_H
#define JT_CIRCUIT_BACKEND_H

#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* Emits a program and returns true, if the circuit fits the request's budget and costs less than `cost_bound_ns` per
 * row. Otherwise `plan` must be discarded. It adds its own cost to `statistics`. */
bool jt_try_emit_circuit_program(jt_plan *plan, jt_schedule *schedule, double cost_bound_ns,
                                 jt_plan_statistics *statistics);

#endif
