/* The dense backend: one instruction for each table, over all of its entries. */
#ifndef JT_DENSE_H
#define JT_DENSE_H

#include "compiler/tree/schedule.h"
#include "ir/plan.h"

/* It needs the slots of jt_allocate_table_slots and the values of jt_fold_constants. */
void jt_emit_dense_program(jt_plan *plan, jt_schedule *schedule);

#endif
