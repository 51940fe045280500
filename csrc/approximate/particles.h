/* Importance sampling from the tables of a propagation, in independent populations. */
#ifndef JT_PARTICLES_H
#define JT_PARTICLES_H

#include "approximate/propagation.h"

typedef struct {
    int32_t population_count; /* each gives one row of the results */
    int32_t particle_count;   /* in each population */
    int32_t draw_count;       /* assignments to write for each population */
    uint64_t seed;            /* each population has a stream of its own, so threads change nothing */
    int thread_count;         /* at most */
    double *log_z;            /* by population: ln of an unbiased estimate of Z; -inf if no particle survived */
    double *marginals;        /* by population and state; must be zero */
    int32_t *draws;           /* by population, draw and vertex: a state of the model's variable */
} jt_sampling_request;

/* The bytes that each thread needs for each particle. */
double jt_get_particle_bytes(const jt_join_graph *graph);
void jt_sample_populations(jt_arena *arena, const jt_propagation *proposal, const jt_sampling_request *request);

#endif
