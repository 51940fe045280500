/* Estimates of execution time, by which the compiler chooses a backend and the number of rows per block. */
#ifndef JT_COST_MODEL_H
#define JT_COST_MODEL_H

#include "compiler/backend/circuit_allocation.h"
#include "compiler/backend/packing.h"
#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* Sets the `totals` of a schedule that has slots. */
void jt_measure_schedule(jt_schedule *schedule);

/* Each sets `max_lanes` and `row_cost_ns` of a plan whose `column_count` is set. The first needs its `slot_count`, and
 * the others set that too. */
void jt_estimate_dense_cost(jt_plan *plan, const jt_schedule *schedule);
void jt_estimate_circuit_cost(jt_plan *plan, const jt_schedule *schedule, const jt_circuit_allocation *allocation);
void jt_estimate_packed_cost(jt_plan *plan, const jt_schedule *schedule, const jt_packed_circuit *packed);

/* An optimistic cost of the same circuit if it were packed. */
double jt_predict_packed_cost(const jt_circuit_allocation *allocation);
/* The cost of a row that is looked up in a table of results. */
double jt_estimate_result_lookup(const jt_compile_request *request, int32_t index_count, double row_count,
                                 double row_bytes);

/* About how many terms a circuit can evaluate in `row_cost_ns`. */
double jt_estimate_affordable_terms(const jt_compile_request *request, double row_cost_ns);

#endif
