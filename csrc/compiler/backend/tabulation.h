/* Lookup tables for the parts of a schedule that depend on few observed variables. */
#ifndef JT_TABULATION_H
#define JT_TABULATION_H

#include "compiler/tree/schedule.h"

/* Turns contractions into JT_LOOKUP_LEAF nodes, and adds its cost to `statistics`. Liveness must be analyzed again. */
void jt_tabulate_nodes(jt_schedule *schedule, jt_plan_statistics *statistics);

#endif
