/* Fork-join parallelism. Threads last for one call into the core, so a forked process inherits no broken pool. */
#ifndef JT_THREAD_POOL_H
#define JT_THREAD_POOL_H

#include "support/cancellation.h"

#define JT_MAX_THREADS 256

/* Processes one item. `worker` is 0 on the calling thread, and below the thread count on the others. */
typedef void jt_task_fn(void *context, int worker, int64_t item);

typedef struct {
    jt_cancel_token *cancel;           /* polled before each item */
    int worker_count;                  /* threads started, which excludes the calling thread */
    jt_task_fn *task;                  /* of the current parallel loop */
    void *context;                     /* passed to `task` */
    int64_t item_count;                /* of the current parallel loop */
    int64_t generation;                /* parallel loops started so far */
    _Atomic int64_t next_item;         /* the first unclaimed item */
    _Atomic int64_t active_generation; /* of the running loop; 0 between loops, and negative at shutdown */
    atomic_int next_worker_id;         /* claimed by each thread as it starts */
    atomic_int busy_count;             /* workers that may be processing an item */
    pthread_t threads[JT_MAX_THREADS]; /* `worker_count` of them */
} jt_thread_pool;

/* `max_threads` includes the calling thread. If the system refuses a thread, the pool runs with fewer. */
void jt_start_thread_pool(jt_thread_pool *pool, int max_threads, jt_cancel_token *cancel);
/* Calls `task` for each item in [0, item_count), and waits for all calls. Stops early on cancellation. */
void jt_run_on_thread_pool(jt_thread_pool *pool, int64_t item_count, jt_task_fn *task, void *context);
void jt_stop_thread_pool(jt_thread_pool *pool);

/* One parallel loop on a temporary pool of up to `max_threads` threads. */
void jt_parallel_for(int max_threads, int64_t item_count, jt_task_fn *task, void *context, jt_cancel_token *cancel);

#endif
