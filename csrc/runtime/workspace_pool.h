/* The workspaces of all calls on one model. Together they stay under a limit, and a call waits until its own fits. */
#ifndef JT_WORKSPACE_POOL_H
#define JT_WORKSPACE_POOL_H

#include <sys/types.h>

#include "runtime/workspace_cache.h"
#include "support/cancellation.h"

typedef struct {
    int64_t limit_bytes;        /* for all workspaces together */
    _Atomic int64_t used_bytes; /* by acquired workspaces */
    _Atomic pid_t owner;        /* the process that `used_bytes` describes */
} jt_workspace_pool;

void jt_init_workspace_pool(jt_workspace_pool *pool, int64_t limit_bytes);
/* Sets `*workspace` to one of at least `bytes`, or to NULL on failure. */
jt_status jt_acquire_workspace(jt_workspace_pool *pool, double bytes, jt_cancel_token *cancel,
                               jt_workspace **workspace);
/* `workspace` may be NULL. */
void jt_release_workspace(jt_workspace_pool *pool, jt_workspace *workspace);
/* Frees the idle workspaces that `pool` used last. */
void jt_free_cached_workspaces(jt_workspace_pool *pool);

#endif
