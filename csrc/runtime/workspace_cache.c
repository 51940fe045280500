/* A lock-free object cache with a byte limit. Workspaces are cached because faulting in new pages costs more than a
 * pass over them, and there is no mutex because a fork could leave it locked. A thread that takes and returns the same
 * workspace writes to no cache line but that of its own slot. */
#include "runtime/workspace_cache.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/pages.h"

#define SLOT_COUNT 64

static struct {
    _Alignas(JT_CACHE_LINE_BYTES) _Atomic(jt_workspace *) workspace; /* or NULL */
} slots[SLOT_COUNT];

static _Atomic int64_t retained_bytes;

/* Returns the slot at which the calling thread starts its searches. */
static unsigned get_first_slot(void) {
    static atomic_uint thread_count;
    static _Thread_local unsigned thread_number;
    if (thread_number == 0) thread_number = atomic_fetch_add(&thread_count, 1) + 1;
    return thread_number % SLOT_COUNT;
}

/* The threads that held workspaces do not exist in a forked child. */
static void recount_after_fork(void) {
    int64_t bytes = 0;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const jt_workspace *workspace = slots[slot].workspace;
        if (workspace) bytes += (int64_t)workspace->bytes;
    }
    retained_bytes = bytes;
}

static void register_fork_handler(void) { pthread_atfork(NULL, NULL, recount_after_fork); }

jt_workspace *jt_allocate_workspace(size_t bytes) {
    jt_workspace *workspace = jt_allocate_pages(sizeof *workspace + bytes);
    if (workspace) *workspace = (jt_workspace){.bytes = bytes};
    return workspace;
}

void jt_free_workspace(jt_workspace *workspace) {
    if (workspace->is_retained) retained_bytes -= (int64_t)workspace->bytes;
    jt_free_pages(workspace, sizeof *workspace + workspace->bytes);
}

static void store_or_free(jt_workspace *workspace, unsigned first_slot) {
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        _Atomic(jt_workspace *) *slot = &slots[(first_slot + i) % SLOT_COUNT].workspace;
        jt_workspace *expected = NULL;
        if (!atomic_load(slot) && atomic_compare_exchange_strong(slot, &expected, workspace)) return;
    }
    jt_free_workspace(workspace);
}

jt_workspace *jt_take_cached_workspace(jt_workspace_filter *filter, const void *context) {
    const unsigned first_slot = get_first_slot();
    for (unsigned i = 0; i < SLOT_COUNT; i++) {
        const unsigned slot = (first_slot + i) % SLOT_COUNT;
        if (!atomic_load(&slots[slot].workspace)) continue;
        /* Only a workspace that this thread has removed is safe to read. */
        jt_workspace *workspace = atomic_exchange(&slots[slot].workspace, NULL);
        if (!workspace) continue;
        if (filter(workspace, context)) return workspace;
        store_or_free(workspace, slot);
    }
    return NULL;
}

static bool accept_any(const jt_workspace *workspace, const void *context) { return true; }

/* Counts `workspace` as retained, and evicts others until it is within the limit. Returns whether it is. */
static bool try_retain(jt_workspace *workspace) {
    if (!JT_POOLS_MEMORY || workspace->bytes > (size_t)JT_MAX_CACHED_BYTES) return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
    workspace->is_retained = true;
    retained_bytes += (int64_t)workspace->bytes;
    while (retained_bytes > JT_MAX_CACHED_BYTES) {
        jt_workspace *evicted = jt_take_cached_workspace(accept_any, NULL);
        if (!evicted) return false;
        jt_free_workspace(evicted);
    }
    return true;
}

void jt_cache_workspace(jt_workspace *workspace) {
    if (workspace->is_retained || try_retain(workspace)) store_or_free(workspace, get_first_slot());
    else jt_free_workspace(workspace);
}
