/* Rate-limited polling: turns the deadline and a signal check on one thread into a flag that all threads can read. */
#include "support/cancellation.h"

#include <time.h>

#include "support/float_environment.h"

#define POLL_INTERVAL_SECONDS 0.05 /* a signal check acquires the GIL */

double jt_read_clock_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool jt_poll_cancellation(jt_cancel_token *token) {
    if (jt_is_cancelled(token)) return true;
    if (!pthread_equal(pthread_self(), token->owner)) return false;
    const double now = jt_read_clock_seconds();
    if (now >= token->deadline_seconds) {
        atomic_store(&token->is_cancelled, true);
        return true;
    }
    if (now < token->next_poll_seconds) return false;
    /* The first poll only starts the timer, so that a short job never checks for signals. */
    const bool is_first_poll = token->next_poll_seconds == 0;
    if (!is_first_poll && jt_call_preserving_float_environment(token->check_signals))
        atomic_store(&token->is_cancelled, true);
    token->next_poll_seconds = now + POLL_INTERVAL_SECONDS;
    return jt_is_cancelled(token);
}
