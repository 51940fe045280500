/* The product of independent distributions that is closest to the posterior, by coordinate ascent. */
#ifndef JT_MEAN_FIELD_H
#define JT_MEAN_FIELD_H

#include "approximate/factor_graph.h"

typedef struct {
    double lower_bound; /* on ln Z; -inf if the marginals allow an assignment of weight zero */
    double residual;    /* the largest change of a probability in the last sweep */
    int32_t sweep_count;
} jt_mean_field_result;

/* `marginals` is indexed by state. It gives the start, and gets the result. */
jt_mean_field_result jt_fit_mean_field(jt_arena *arena, const jt_factor_graph *factors, int32_t max_sweeps,
                                       double tolerance, double *marginals);

#endif
