/* Cooperative cancellation and progress. The calling thread polls for a signal and for the deadline, and every thread
 * reads the resulting flag. */
#ifndef JT_CANCELLATION_H
#define JT_CANCELLATION_H

#include <pthread.h>
#include <stdatomic.h>

#include "support/common.h"

#define JT_PROGRESS_UNIT 0x1p-52

/* The completed fraction of a job, in fixed point so that threads can add to it atomically. */
typedef struct {
    _Atomic int64_t unit_count;
} jt_progress;

typedef struct {
    int (*check_signals)(void); /* returns nonzero to cancel */
    pthread_t owner;            /* the only thread that may call `check_signals` */
    double next_poll_seconds;   /* on the monotonic clock; 0 before the first poll */
    double deadline_seconds;    /* on the monotonic clock, or INFINITY */
    double timeout_seconds;     /* from which the deadline follows, for the error message */
    jt_progress *progress;      /* or NULL */
    double progress_per_row;    /* the fraction of the job that one row of this call is */
    atomic_bool is_cancelled;   /* never reset */
} jt_cancel_token;

/* Makes the calling thread the owner of `token`, which has no deadline and tracks no progress. */
static inline void jt_init_cancel_token(jt_cancel_token *token, int (*check_signals)(void)) {
    token->check_signals = check_signals;
    token->owner = pthread_self();
    token->next_poll_seconds = 0;
    token->deadline_seconds = INFINITY;
    token->progress = NULL;
    atomic_init(&token->is_cancelled, false);
}

/* Returns whether the job is cancelled. On the owner's thread it first checks the deadline and, if due, for signals. */
bool jt_poll_cancellation(jt_cancel_token *token);
double jt_read_clock_seconds(void);

static inline bool jt_is_cancelled(jt_cancel_token *token) {
    return atomic_load_explicit(&token->is_cancelled, memory_order_relaxed);
}

static inline double jt_get_progress(jt_progress *progress) {
    return (double)atomic_load(&progress->unit_count) * JT_PROGRESS_UNIT;
}

static inline void jt_set_progress(jt_progress *progress, double fraction) {
    atomic_store(&progress->unit_count, (int64_t)(fraction / JT_PROGRESS_UNIT));
}

/* Counts `row_count` more rows, which may be a fraction of one, as completed. Any thread may call it. */
static inline void jt_report_rows(jt_cancel_token *token, double row_count) {
    if (!token->progress) return;
    atomic_fetch_add(&token->progress->unit_count, (int64_t)(row_count * token->progress_per_row / JT_PROGRESS_UNIT));
}

#endif
