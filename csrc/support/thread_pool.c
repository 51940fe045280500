/* A fork-join thread pool with dynamic scheduling: threads claim the items of a parallel loop from an atomic counter.
 * Loops follow each other within microseconds, so an idle thread spins before it yields or sleeps. */
#include "support/thread_pool.h"

#include <sched.h>
#include <time.h>

#include "support/float_environment.h"

#define STACK_BYTES (1 << 20)
#define SPINS_BEFORE_YIELD 2000
#define SPINS_BEFORE_SLEEP 4000
#define SLEEP_NS 100000

enum { IDLE_GENERATION = 0, SHUTDOWN_GENERATION = -1 };

static void back_off(int64_t *spin_count) {
    ++*spin_count;
    if (*spin_count > SPINS_BEFORE_SLEEP) nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
    else if (*spin_count > SPINS_BEFORE_YIELD) sched_yield();
}

static void process_items(jt_thread_pool *pool, int worker) {
    for (;;) {
        const int64_t item = atomic_fetch_add(&pool->next_item, 1);
        if (item >= pool->item_count || jt_poll_cancellation(pool->cancel)) return;
        pool->task(pool->context, worker, item);
    }
}

static void *run_worker(void *argument) {
    jt_thread_pool *pool = argument;
    jt_enter_standard_float_mode();
    const int worker = atomic_fetch_add(&pool->next_worker_id, 1);
    int64_t finished_generation = IDLE_GENERATION, spin_count = 0;
    for (;;) {
        const int64_t generation = atomic_load(&pool->active_generation);
        if (generation == SHUTDOWN_GENERATION) return NULL;
        if (generation > finished_generation) {
            atomic_fetch_add(&pool->busy_count, 1);
            /* The loop may have ended before the caller could see this worker as busy. */
            if (atomic_load(&pool->active_generation) == generation) process_items(pool, worker);
            atomic_fetch_sub(&pool->busy_count, 1);
            finished_generation = generation;
            spin_count = 0;
        }
        back_off(&spin_count);
    }
}

void jt_start_thread_pool(jt_thread_pool *pool, int max_threads, jt_cancel_token *cancel) {
    pool->cancel = cancel;
    pool->worker_count = 0;
    pool->generation = 0;
    atomic_init(&pool->active_generation, IDLE_GENERATION);
    atomic_init(&pool->next_worker_id, 1);
    atomic_init(&pool->busy_count, 0);
    if (max_threads < 2) return;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (pool->worker_count + 1 < JT_MIN(max_threads, JT_MAX_THREADS)) {
        if (pthread_create(&pool->threads[pool->worker_count], &attributes, run_worker, pool) != 0) break;
        pool->worker_count++;
    }
    pthread_attr_destroy(&attributes);
}

void jt_run_on_thread_pool(jt_thread_pool *pool, int64_t item_count, jt_task_fn *task, void *context) {
    pool->task = task;
    pool->context = context;
    pool->item_count = item_count;
    pool->generation++;
    atomic_store(&pool->next_item, 0);
    atomic_store(&pool->active_generation, pool->generation);
    process_items(pool, 0);
    atomic_store(&pool->active_generation, IDLE_GENERATION);
    /* Only the calling thread can check for signals, so it keeps polling while the workers finish. */
    int64_t spin_count = 0;
    while (atomic_load(&pool->busy_count) > 0) {
        if (spin_count > SPINS_BEFORE_YIELD) jt_poll_cancellation(pool->cancel);
        back_off(&spin_count);
    }
}

void jt_stop_thread_pool(jt_thread_pool *pool) {
    if (pool->worker_count == 0) return;
    atomic_store(&pool->active_generation, SHUTDOWN_GENERATION);
    for (int i = 0; i < pool->worker_count; i++) pthread_join(pool->threads[i], NULL);
    pool->worker_count = 0;
}

void jt_parallel_for(int max_threads, int64_t item_count, jt_task_fn *task, void *context, jt_cancel_token *cancel) {
    jt_thread_pool pool;
    jt_start_thread_pool(&pool, (int)JT_MIN(max_threads, item_count), cancel);
    jt_run_on_thread_pool(&pool, item_count, task, context);
    jt_stop_thread_pool(&pool);
}
