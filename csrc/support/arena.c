/* A region allocator with stack-like release. Small allocations bump a pointer through chunks of growing size, and
 * large ones get a block each. Failure unwinds by longjmp, which is safe because arenas own all the memory. */
#include "support/arena.h"

#define MIN_CHUNK_BYTES 4096
#define MAX_CHUNK_BYTES (4 * 65536)

/* The header that precedes a block's payload. */
struct jt_arena_block {
    jt_arena_block *older, *newer; /* neighbours in the arena's list */
    size_t bytes;                  /* including this header */
    uint64_t serial;               /* increases in the order of allocation */
    bool is_chunk;                 /* holds many small allocations */
} __attribute__((aligned(JT_CACHE_LINE_BYTES)));

jt_status jt_try(jt_budget *budget, void (*action)(void *), void *context) {
    jmp_buf handler, *outer_handler = budget->handler;
    volatile jt_status status = JT_OK;
    budget->handler = &handler;
    switch (_setjmp(handler)) { /* C does not allow the result of setjmp to be assigned */
    case JT_OK: action(context); break;
    case JT_OUT_OF_MEMORY: status = JT_OUT_OF_MEMORY; break;
    case JT_TOO_LARGE: status = JT_TOO_LARGE; break;
    default: status = JT_INTERRUPTED;
    }
    budget->handler = outer_handler;
    return status;
}

void jt_throw(jt_budget *budget, jt_status status) { _longjmp(*budget->handler, status); }

void jt_check_cancelled(jt_budget *budget) {
    if (jt_poll_cancellation(budget->cancel)) jt_throw(budget, JT_INTERRUPTED);
}

/* Returns the block's payload. */
static void *link_block(jt_arena *arena, jt_arena_block *block) {
    block->older = arena->newest_block;
    block->newer = NULL;
    block->serial = ++arena->last_serial;
    if (arena->newest_block) arena->newest_block->newer = block;
    arena->newest_block = block;
    return block + 1;
}

static void unlink_block(jt_arena *arena, jt_arena_block *block) {
    if (block->older) block->older->newer = block->newer;
    if (block->newer) block->newer->older = block->older;
    else arena->newest_block = block->older;
}

/* Returns a cached block that has `bytes` and is not much larger, or NULL. */
static jt_arena_block *take_cached_block(jt_block_cache *cache, size_t bytes, size_t max_bytes) {
    for (jt_arena_block **link = &cache->newest_block; *link; link = &(*link)->older) {
        jt_arena_block *block = *link;
        if (block->bytes < bytes || block->bytes > JT_MIN(2 * bytes, max_bytes)) continue;
        *link = block->older;
        cache->bytes -= block->bytes;
        return block;
    }
    return NULL;
}

void jt_clear_block_cache(jt_block_cache *cache) {
    while (cache->newest_block) {
        jt_arena_block *block = cache->newest_block;
        cache->newest_block = block->older;
        jt_free_pages(block, block->bytes);
    }
    cache->bytes = 0;
}

static jt_arena_block *allocate_block(jt_arena *arena, size_t payload_bytes, bool is_chunk) {
    jt_budget *budget = arena->budget;
    size_t bytes = payload_bytes + sizeof(jt_arena_block);
    if (budget->used_bytes + bytes > budget->limit_bytes) jt_throw(budget, JT_TOO_LARGE);
    jt_arena_block *block = NULL;
    if (budget->block_cache)
        block = take_cached_block(budget->block_cache, bytes, budget->limit_bytes - budget->used_bytes);
    if (block) bytes = block->bytes;
    else block = jt_allocate_pages(bytes);
    if (!block) jt_throw(budget, JT_OUT_OF_MEMORY);
    budget->used_bytes += bytes;
    arena->bytes += bytes;
    *block = (jt_arena_block){.bytes = bytes, .is_chunk = is_chunk};
    return block;
}

static void free_block(jt_arena *arena, jt_arena_block *block) {
    if (arena->budget) arena->budget->used_bytes -= block->bytes;
    arena->bytes -= block->bytes;
    jt_block_cache *cache = arena->budget ? arena->budget->block_cache : NULL;
    if (!cache || cache->bytes + block->bytes > cache->limit_bytes) {
        jt_free_pages(block, block->bytes);
        return;
    }
    block->older = cache->newest_block;
    cache->newest_block = block;
    cache->bytes += block->bytes;
}

/* Returns a free or new chunk in which `bytes` fit after alignment. */
static jt_arena_block *acquire_chunk(jt_arena *arena, size_t bytes) {
    jt_arena_block *chunk = arena->free_chunks;
    if (chunk && chunk->bytes > bytes + sizeof(jt_arena_block) + JT_ARENA_ALIGNMENT) {
        arena->free_chunks = chunk->older;
        return chunk;
    }
    const size_t preferred_bytes = JT_MIN(arena->bytes / 2 + MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
    return allocate_block(arena, JT_MAX(bytes + 2 * JT_ARENA_ALIGNMENT, preferred_bytes), true);
}

void *jt_allocate_in_new_block(jt_arena *arena, size_t count, size_t item_size) {
    if (count > (SIZE_MAX >> 2) / item_size) jt_throw(arena->budget, JT_TOO_LARGE);
    const size_t bytes = count * item_size;
    if (bytes > JT_MAX_CHUNKED_BYTES || !JT_POOLS_MEMORY) return link_block(arena, allocate_block(arena, bytes, false));
    jt_arena_block *chunk = acquire_chunk(arena, bytes);
    arena->cursor = link_block(arena, chunk);
    arena->chunk_end = (char *)chunk + chunk->bytes;
    return jt_allocate(arena, count, item_size);
}

void jt_deallocate(jt_arena *arena, void *items, size_t bytes) {
    if (bytes <= JT_MAX_CHUNKED_BYTES) return;
    jt_arena_block *block = (jt_arena_block *)items - 1;
    unlink_block(arena, block);
    free_block(arena, block);
}

void *jt_reallocate(jt_arena *arena, void *items, size_t old_count, size_t new_count, size_t item_size) {
    void *new_items = jt_allocate(arena, new_count, item_size);
    if (old_count > 0) memcpy(new_items, items, old_count * item_size);
    jt_deallocate(arena, items, old_count * item_size);
    return new_items;
}

void jt_rewind_arena(jt_arena *arena, jt_arena_mark mark) {
    while (arena->newest_block && arena->newest_block->serial > mark.last_serial) {
        jt_arena_block *block = arena->newest_block;
        unlink_block(arena, block);
        if (block->is_chunk) {
            block->older = arena->free_chunks;
            arena->free_chunks = block;
        } else {
            free_block(arena, block);
        }
    }
    arena->cursor = mark.cursor;
    arena->chunk_end = mark.chunk_end;
}

void jt_free_arena(jt_arena *arena) {
    jt_rewind_arena(arena, (jt_arena_mark){0});
    while (arena->free_chunks) {
        jt_arena_block *chunk = arena->free_chunks;
        arena->free_chunks = chunk->older;
        free_block(arena, chunk);
    }
}
