/* The inference tasks, and the properties by which every layer distinguishes them. */
#ifndef JT_TASK_H
#define JT_TASK_H

#include "support/common.h"

typedef enum {
    JT_MARGINALS, /* the posterior of each target */
    JT_JOINT,     /* the joint posterior of the targets */
    JT_COUNTS,    /* expected counts: the posterior of every table entry, summed over the rows */
    JT_GRADIENT,  /* the derivative of ln P(e) by every table entry; 0 in a barren table */
    JT_MAP,       /* the most probable assignment of the targets: MPE or marginal MAP */
    JT_TOP_K,     /* the k most probable assignments */
    JT_SAMPLE,    /* exact samples from the posterior */
    JT_TASK_COUNT
} jt_task;

typedef struct {
    /* The output. Exactly one of these is set. */
    bool outputs_marginals;     /* one distribution per target */
    bool outputs_joint;         /* one distribution over all targets, which are never eliminated */
    bool outputs_table_entries; /* one number per entry of the model's tables */
    bool outputs_states;        /* one int32 state per target, found by traceback */

    bool maximizes;              /* targets are eliminated by maximization, after the other variables are summed */
    bool enumerates;             /* one evidence row gives its k best assignments */
    bool samples;                /* one evidence row gives many random assignments; sums are traced back */
    bool differentiates;         /* zero entries have nonzero outputs, so zeros must not reduce domains */
    bool sums_over_rows;         /* rows are added into one output row per thread */
    bool keeps_barren_variables; /* no variable is pruned */
    bool supports_circuit;       /* the circuit backend can compile it */
} jt_task_properties;

extern const jt_task_properties JT_TASK_PROPERTIES[JT_TASK_COUNT];

static inline const jt_task_properties *jt_get_task_properties(jt_task task) { return &JT_TASK_PROPERTIES[task]; }

#endif
