/* The choice of a variable for cutset conditioning. */
#ifndef JT_CUTSET_H
#define JT_CUTSET_H

#include "compiler/tree/schedule.h"

/* Needs liveness. Returns JT_NONE if the schedule has no axis. */
int32_t jt_choose_cutset_variable(const jt_schedule *schedule);

#endif
