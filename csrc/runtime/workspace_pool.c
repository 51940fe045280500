/* Lock-free accounting of one model's workspaces, over the process-wide cache. Before a model allocates, it frees the
 * cached workspaces that it used last, so that those and the acquired ones stay under its limit together. */
#include "runtime/workspace_pool.h"

#include <time.h>
#include <unistd.h>

#define RETRY_INTERVAL_NS 200000
/* Shares of the pool's limit. */
#define MAX_UNCOUNTED_SHARE (1.0 / 4096) /* threads with such small workspaces do not contend for `used_bytes` */
#define MAX_BORROWED_SHARE 0.125         /* a larger workspace of another model could make this one's threads wait */

typedef struct {
    const jt_workspace_pool *pool; /* that asks */
    double bytes;                  /* that it needs */
} workspace_request;

void jt_init_workspace_pool(jt_workspace_pool *pool, int64_t limit_bytes) {
    *pool = (jt_workspace_pool){.limit_bytes = limit_bytes, .owner = getpid()};
}

static bool is_usable(const jt_workspace *workspace, const void *context) {
    const workspace_request *request = context;
    const double max_borrowed_bytes = JT_MAX(request->bytes, MAX_BORROWED_SHARE * (double)request->pool->limit_bytes);
    return (double)workspace->bytes >= request->bytes &&
           (double)(workspace->bytes + sizeof *workspace) <= (double)request->pool->limit_bytes &&
           (workspace->owner == request->pool || (double)workspace->bytes <= max_borrowed_bytes);
}

static bool is_superseded(const jt_workspace *workspace, const void *context) {
    const workspace_request *request = context;
    return workspace->owner == request->pool || (double)workspace->bytes < request->bytes;
}

static void free_superseded_workspaces(const workspace_request *request) {
    jt_workspace *workspace;
    while ((workspace = jt_take_cached_workspace(is_superseded, request))) jt_free_workspace(workspace);
}

void jt_free_cached_workspaces(jt_workspace_pool *pool) {
    free_superseded_workspaces(&(workspace_request){.pool = pool});
}

static int64_t get_counted_bytes(const jt_workspace_pool *pool, size_t bytes) {
    const bool is_counted = (double)bytes >= MAX_UNCOUNTED_SHARE * (double)pool->limit_bytes;
    return is_counted ? (int64_t)(bytes + sizeof(jt_workspace)) : 0;
}

static bool try_reserve_bytes(jt_workspace_pool *pool, size_t bytes) {
    const int64_t counted_bytes = get_counted_bytes(pool, bytes);
    if (counted_bytes == 0) return true;
    int64_t used_bytes = atomic_load(&pool->used_bytes);
    while (used_bytes + counted_bytes <= pool->limit_bytes)
        if (atomic_compare_exchange_weak(&pool->used_bytes, &used_bytes, used_bytes + counted_bytes)) return true;
    return false;
}

static void unreserve_bytes(jt_workspace_pool *pool, size_t bytes) {
    const int64_t counted_bytes = get_counted_bytes(pool, bytes);
    if (counted_bytes > 0) atomic_fetch_sub(&pool->used_bytes, counted_bytes);
}

jt_status jt_acquire_workspace(jt_workspace_pool *pool, double bytes, jt_cancel_token *cancel,
                               jt_workspace **workspace) {
    *workspace = NULL;
    if (bytes + sizeof(jt_workspace) > (double)pool->limit_bytes) return JT_TOO_LARGE;
    const workspace_request request = {.pool = pool, .bytes = bytes};
    for (;;) {
        jt_workspace *cached = jt_take_cached_workspace(is_usable, &request);
        if (cached && try_reserve_bytes(pool, cached->bytes)) {
            cached->owner = pool;
            *workspace = cached;
            return JT_OK;
        }
        if (cached) jt_free_workspace(cached);
        if (try_reserve_bytes(pool, (size_t)bytes)) break;
        /* After a fork, the threads that held workspaces no longer exist. */
        if (atomic_exchange(&pool->owner, getpid()) != getpid()) atomic_store(&pool->used_bytes, 0);
        if (jt_poll_cancellation(cancel)) return JT_INTERRUPTED;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_INTERVAL_NS}, NULL);
    }
    free_superseded_workspaces(&request);
    *workspace = jt_allocate_workspace((size_t)bytes);
    if (!*workspace) {
        unreserve_bytes(pool, (size_t)bytes);
        return JT_OUT_OF_MEMORY;
    }
    (*workspace)->owner = pool;
    return JT_OK;
}

void jt_release_workspace(jt_workspace_pool *pool, jt_workspace *workspace) {
    if (!workspace) return;
    /* It is cached first, so that a thread that waits for the bytes finds it and does not allocate beside it. */
    const size_t bytes = workspace->bytes;
    jt_cache_workspace(workspace);
    unreserve_bytes(pool, bytes);
}
