/* Rows that a plan answers from its table of results, without running its program. */
#ifndef JT_RESULT_TABLE_H
#define JT_RESULT_TABLE_H

#include "runtime/executor.h"

/* The table covers states and missing values, but no likelihoods. */
bool jt_can_look_up_results(const jt_plan *plan, const jt_evidence_batch *evidence);
void jt_look_up_results(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                        int64_t first_row, int64_t end_row);

#endif
