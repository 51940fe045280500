/* The idle workspaces of the whole process. Models share them, so many idle models hold no more than one. */
#ifndef JT_WORKSPACE_CACHE_H
#define JT_WORKSPACE_CACHE_H

#include "support/common.h"

#define JT_MAX_CACHED_BYTES ((int64_t)1 << 29)

typedef struct {
    size_t bytes;                                /* of `memory` */
    const void *owner;                           /* the pool that acquired it last; only compared */
    bool is_retained;                            /* it counts towards JT_MAX_CACHED_BYTES, even while acquired */
    _Alignas(JT_CACHE_LINE_BYTES) char memory[]; /* uninitialized */
} jt_workspace;

typedef bool jt_workspace_filter(const jt_workspace *workspace, const void *context);

/* Returns NULL on failure. */
jt_workspace *jt_allocate_workspace(size_t bytes);
void jt_free_workspace(jt_workspace *workspace);
/* Removes and returns a cached workspace that `filter` accepts, or NULL. */
jt_workspace *jt_take_cached_workspace(jt_workspace_filter *filter, const void *context);
/* Caches `workspace`, at the expense of others if necessary, or frees it. */
void jt_cache_workspace(jt_workspace *workspace);

#endif
