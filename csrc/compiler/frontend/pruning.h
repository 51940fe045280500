/* Which variables a query depends on. */
#ifndef JT_PRUNING_H
#define JT_PRUNING_H

#include "compiler/request.h"
#include "ir/model.h"

/* In a Markov network both arrays are all true. */
typedef struct {
    bool *affects_z;   /* by variable: it is evidence, a maximized target, or an ancestor of either */
    bool *is_relevant; /* by variable: it affects Z or an output. The others are pruned */
} jt_relevance;

jt_relevance jt_find_relevant_variables(jt_arena *arena, const jt_model *model, const jt_compile_request *request);

#endif
