/* Storage allocation for the dense backend. */
#ifndef JT_SLOT_ALLOCATION_H
#define JT_SLOT_ALLOCATION_H

#include "compiler/tree/schedule.h"

/* Sets `is_in_workspace` and `slot` of each live node, and may swap the operands of a contraction. Returns the number
 * of slots in the workspace. */
double jt_allocate_table_slots(jt_schedule *schedule);

#endif
