/* The analysis that is done once per model. */
#ifndef JT_MODEL_ANALYSIS_H
#define JT_MODEL_ANALYSIS_H

#include "ir/model.h"
#include "support/arena.h"

/* Sets the derived fields of `model`, which point into `arena`. */
void jt_analyze_model(jt_arena *arena, jt_model *model);

#endif
