/* Exact posterior sampling: backward sampling through the collect pass, then ancestral sampling of barren variables.
 * Each sample has its own random stream, so the result does not depend on the thread count.
 *
 * Input: the workspace after a sum-product collect pass. Output: independent samples of all variables. */
#include <stdlib.h>

#include "runtime/traceback.h"
#include "support/random.h"
#include "support/thread_pool.h"

#define STATES_PER_ITEM 32768

typedef struct {
    const jt_traceback *traceback; /* each item copies it, with a buffer of its own */
    const jt_outputs *outputs;     /* one row per sample */
    int64_t samples_per_item;      /* of the parallel loop */
    atomic_bool is_out_of_memory;  /* an item could not allocate its buffer */
} sampling_job;

static void sample_barren_variables(const jt_plan *plan, int32_t *states, uint64_t *random_state) {
    const jt_model *model = plan->model;
    for (int64_t i = 0; i < plan->barren_variables.count; i++) {
        const int32_t variable = plan->barren_variables.items[i], card = model->cards[variable];
        int64_t row = 0;
        for (const int32_t *parent = jt_get_table_scope(model, variable); *parent != variable; parent++)
            row = row * model->cards[*parent] + states[*parent];
        states[variable] =
            jt_draw_categorical(model->values + model->table_offsets[variable] + row * card, card, random_state);
    }
}

void jt_draw_sample(const jt_traceback *traceback, const jt_outputs *outputs, int64_t sample) {
    const jt_plan *plan = traceback->plan;
    uint64_t random_state = jt_hash_integer(outputs->seed + jt_hash_integer((uint64_t)sample));
    int32_t *states = (int32_t *)outputs->values + sample * outputs->row_stride;
    for (int64_t i = 0; i < plan->traceback_steps.count; i++) {
        const jt_traceback_step *step = &plan->traceback_steps.items[i];
        jt_compute_candidate_weights(traceback, step, false);
        jt_assign_candidate(traceback, step,
                            jt_draw_categorical(traceback->weights, step->candidate_count, &random_state));
    }
    jt_decode_assignment(traceback, states, 1);
    sample_barren_variables(plan, states, &random_state);
}

static void draw_item(void *context, int worker, int64_t item) {
    (void)worker;
    sampling_job *job = context;
    const jt_outputs *outputs = job->outputs;
    jt_traceback traceback = *job->traceback;
    void *buffer = malloc(jt_get_traceback_bytes(traceback.plan) + 1); /* malloc(0) may return NULL */
    if (!buffer) {
        atomic_store(&job->is_out_of_memory, true);
        return;
    }
    jt_set_traceback_buffer(&traceback, buffer);
    const int64_t first_sample = item * job->samples_per_item;
    const int64_t end_sample = JT_MIN(first_sample + job->samples_per_item, outputs->assignment_count);
    for (int64_t sample = first_sample; sample < end_sample; sample++) jt_draw_sample(&traceback, outputs, sample);
    free(buffer);
}

jt_status jt_draw_samples(const jt_traceback *traceback, const jt_outputs *outputs,
                          const jt_execution_context *context) {
    sampling_job job = {.traceback = traceback,
                        .outputs = outputs,
                        .samples_per_item = STATES_PER_ITEM / traceback->plan->target_count + 1};
    const int64_t item_count = jt_divide_rounding_up(outputs->assignment_count, job.samples_per_item);
    jt_parallel_for(context->thread_count, item_count, draw_item, &job, context->cancel);
    return job.is_out_of_memory ? JT_OUT_OF_MEMORY : JT_OK;
}
