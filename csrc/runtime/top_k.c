/* The k best assignments, by Lawler's partitioning with lazy successors. Every assignment but the best follows an
 * earlier one up to some step, takes a worse candidate there (a sidetrack), and takes the best candidates after it. A
 * heap holds the best unused sidetrack of each assignment found.
 *
 * Input: the workspace after a max-product collect pass. Output: assignments by descending weight. */
#include "runtime/traceback.h"
#include "support/heap.h"

typedef struct {
    double cost_delta; /* ln of the best candidate's weight over this one's */
    int32_t step;      /* the traceback step at which it deviates */
    int32_t candidate; /* that it takes there */
} sidetrack;

/* It precedes every real sidetrack. */
static const sidetrack NO_SIDETRACK = {.cost_delta = -1};

typedef struct {
    const jt_traceback *traceback; /* of the one evidence row */
    const jt_outputs *outputs;     /* one row per assignment */
    jt_arena arena;                /* owns the arrays */
    int32_t *choices;              /* by assignment and step: the candidate taken */
    int32_t *first_free_steps;     /* by assignment: the step after its own sidetrack */
    sidetrack *next_sidetracks;    /* by assignment: its best unused sidetrack */
    jt_heap heap;                  /* of assignments, by the cost of their next sidetrack's result */
} enumeration;

/* A total order, so that sidetracks of equal cost are each taken once. */
static bool is_sidetrack_before(sidetrack x, sidetrack y) {
    if (x.cost_delta != y.cost_delta) return x.cost_delta < y.cost_delta;
    if (x.step != y.step) return x.step < y.step;
    return x.candidate < y.candidate;
}

static int32_t *get_choices(const enumeration *state, int32_t rank) {
    return state->choices + rank * state->traceback->plan->traceback_steps.count;
}

/* Completes assignment `rank` in the traceback, and queues its first sidetrack after `last_taken`. */
static void trace_assignment(enumeration *state, int32_t rank, sidetrack last_taken) {
    const jt_traceback *traceback = state->traceback;
    const double *log_weights = traceback->weights;
    int32_t *choices = get_choices(state, rank);
    sidetrack next = {.cost_delta = INFINITY};
    for (int32_t index = 0; index < traceback->plan->traceback_steps.count; index++) {
        const jt_traceback_step *step = &traceback->plan->traceback_steps.items[index];
        if (index >= state->first_free_steps[rank]) {
            jt_compute_candidate_weights(traceback, step, true);
            const int32_t best = jt_find_argmax(log_weights, step->candidate_count);
            choices[index] = best;
            for (int32_t candidate = 0; candidate < step->candidate_count; candidate++) {
                const sidetrack option = {log_weights[best] - log_weights[candidate], index, candidate};
                if (candidate != best && is_sidetrack_before(last_taken, option) && is_sidetrack_before(option, next))
                    next = option;
            }
        }
        jt_assign_candidate(traceback, step, choices[index]);
    }
    state->next_sidetracks[rank] = next;
    if (next.cost_delta < INFINITY)
        jt_set_heap_key(&state->heap, rank, next.cost_delta - state->outputs->log_ratios[rank]);
}

/* Starts assignment `rank` from the best sidetrack in the heap, and queues the next one of its parent. */
static void take_best_sidetrack(enumeration *state, int32_t rank) {
    const int32_t parent = jt_pop_heap(&state->heap);
    const sidetrack taken = state->next_sidetracks[parent];
    int32_t *choices = get_choices(state, rank);
    memcpy(choices, get_choices(state, parent), (size_t)taken.step * sizeof *choices);
    choices[taken.step] = taken.candidate;
    state->first_free_steps[rank] = taken.step + 1;
    state->outputs->log_ratios[rank] = state->outputs->log_ratios[parent] - taken.cost_delta;
    trace_assignment(state, parent, taken);
}

static void enumerate_assignments(void *context) {
    enumeration *state = context;
    const jt_outputs *outputs = state->outputs;
    const int64_t count = outputs->assignment_count;
    state->choices = JT_NEW(&state->arena, int32_t, count * state->traceback->plan->traceback_steps.count);
    state->first_free_steps = JT_NEW_ZEROED(&state->arena, int32_t, count);
    state->next_sidetracks = JT_NEW(&state->arena, sidetrack, count);
    state->heap = jt_create_heap(&state->arena, (int32_t)count);
    outputs->log_ratios[0] = 0;
    for (int32_t rank = 0; rank < count; rank++) {
        if (rank > 0) {
            if (state->heap.count == 0) return;
            take_best_sidetrack(state, rank);
        }
        trace_assignment(state, rank, NO_SIDETRACK);
        jt_decode_assignment(state->traceback, (int32_t *)outputs->values + rank * outputs->row_stride, 1);
        jt_check_cancelled(state->arena.budget);
    }
}

jt_status jt_enumerate_top_k(const jt_traceback *traceback, const jt_outputs *outputs,
                             const jt_execution_context *context) {
    jt_budget budget = {.limit_bytes = (size_t)context->workspace_pool->limit_bytes, .cancel = context->cancel};
    enumeration state = {.traceback = traceback, .outputs = outputs, .arena.budget = &budget};
    const jt_status status = jt_try(&budget, enumerate_assignments, &state);
    jt_free_arena(&state.arena);
    return status;
}
