/* From the messages of a finished collect pass to assignments: the best one, the k best, or random ones. */
#ifndef JT_TRACEBACK_H
#define JT_TRACEBACK_H

#include "runtime/executor.h"

/* The traceback of one row. */
typedef struct {
    const jt_plan *plan;         /* gives the steps */
    const double *slots;         /* the row's lane of slot 0 */
    int64_t lane_count;          /* of its block; in extended range, a block is a single vector */
    bool extended;               /* a slot holds a vector of mantissas, then a vector of exponents */
    const int32_t *codes;        /* the row's evidence */
    const int64_t *code_offsets; /* by variable: into `codes` */
    double *weights;             /* by candidate of the current step */
    double *exponents;           /* by candidate: temporary storage */
    int32_t *assignment;         /* by axis: the value chosen so far */
} jt_traceback;

/* `buffer` has jt_get_traceback_bytes. */
static inline void jt_set_traceback_buffer(jt_traceback *traceback, void *buffer) {
    traceback->weights = buffer;
    traceback->exponents = traceback->weights + traceback->plan->max_candidate_count;
    traceback->assignment = (int32_t *)(traceback->exponents + traceback->plan->max_candidate_count);
}

/* Sets `weights` for the current assignment, up to a common factor. With `as_logarithms`, it sets their logs. */
void jt_compute_candidate_weights(const jt_traceback *traceback, const jt_traceback_step *step, bool as_logarithms);
/* Writes the state of each target, at intervals of `stride`. */
void jt_decode_assignment(const jt_traceback *traceback, int32_t *states, int64_t stride);

static inline void jt_assign_candidate(const jt_traceback *traceback, const jt_traceback_step *step,
                                       int32_t candidate) {
    for (int32_t i = 0; i < step->reduced_axis_count; i++)
        traceback->assignment[step->reduced_axes[i]] = step->candidate_values[candidate * step->reduced_axis_count + i];
}

/* The first of equal maxima. It is written without branches, since the position is unpredictable. */
static inline int32_t jt_find_argmax(const double *weights, int32_t count) {
    int32_t best_index = 0;
    double best_weight = weights[0];
    for (int32_t i = 1; i < count; i++) {
        best_index = weights[i] > best_weight ? i : best_index;
        best_weight = JT_MAX(weights[i], best_weight);
    }
    return best_index;
}

void jt_trace_best_assignment(const jt_traceback *traceback, int32_t *states, int64_t stride);
jt_status jt_enumerate_top_k(const jt_traceback *traceback, const jt_outputs *outputs,
                             const jt_execution_context *context);
void jt_draw_sample(const jt_traceback *traceback, const jt_outputs *outputs, int64_t sample);
jt_status jt_draw_samples(const jt_traceback *traceback, const jt_outputs *outputs,
                          const jt_execution_context *context);

#endif
