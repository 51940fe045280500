/* Arena allocation under a memory budget. An allocation never returns failure: it throws to the innermost jt_try. */
#ifndef JT_ARENA_H
#define JT_ARENA_H

#include <setjmp.h>

#include "support/cancellation.h"
#include "support/pages.h"

typedef struct jt_arena_block jt_arena_block;

/* Freed blocks that one thread keeps for its next job, since faulting in new pages costs more than filling them. */
typedef struct {
    jt_arena_block *newest_block; /* head of a list */
    size_t bytes;                 /* of all its blocks */
    size_t limit_bytes;           /* beyond this, a block is freed */
} jt_block_cache;

void jt_clear_block_cache(jt_block_cache *cache);

/* The state that the arenas of one job share. */
typedef struct {
    size_t used_bytes;           /* by all of its arenas */
    size_t limit_bytes;          /* an allocation beyond this throws JT_TOO_LARGE */
    jmp_buf *handler;            /* of the innermost jt_try */
    jt_cancel_token *cancel;     /* polled by jt_check_cancelled */
    jt_block_cache *block_cache; /* or NULL */
} jt_budget;

/* Calls `action`. Returns the status that it threw, or JT_OK. */
jt_status jt_try(jt_budget *budget, void (*action)(void *), void *context);
_Noreturn void jt_throw(jt_budget *budget, jt_status status);
/* Throws JT_INTERRUPTED if the job is cancelled. */
void jt_check_cancelled(jt_budget *budget);

/* An arena with every field but `budget` zero is empty. */
typedef struct {
    jt_budget *budget;            /* NULL once the arena has outlived its job; it can then only be freed */
    jt_arena_block *newest_block; /* head of the list of blocks in use */
    jt_arena_block *free_chunks;  /* released chunks, kept for reuse */
    char *cursor, *chunk_end;     /* the unused part of the current chunk */
    size_t bytes;                 /* of all blocks, free chunks included */
    uint64_t last_serial;         /* the serial number of the latest block */
} jt_arena;

/* A state to which an arena can be rewound. */
typedef struct {
    uint64_t last_serial;     /* later blocks are released */
    char *cursor, *chunk_end; /* restored as they are */
} jt_arena_mark;

#define JT_ARENA_ALIGNMENT 16
/* A larger allocation gets a block of its own. */
#define JT_MAX_CHUNKED_BYTES (JT_POOLS_MEMORY ? 65536 : 0)

/* The slow path of jt_allocate. */
void *jt_allocate_in_new_block(jt_arena *arena, size_t count, size_t item_size);
/* Frees an allocation that has a block of its own. Any other stays until its arena is rewound. */
void jt_deallocate(jt_arena *arena, void *items, size_t bytes);
void *jt_reallocate(jt_arena *arena, void *items, size_t old_count, size_t new_count, size_t item_size);
/* Releases everything that was allocated after `mark`. */
void jt_rewind_arena(jt_arena *arena, jt_arena_mark mark);
void jt_free_arena(jt_arena *arena);

/* An arena that outlives its job is detached from that job's budget. */
static inline void jt_detach_arena(jt_arena *arena) {
    arena->budget->used_bytes -= arena->bytes;
    arena->budget = NULL;
}

static inline void jt_attach_arena(jt_arena *arena, jt_budget *budget) {
    arena->budget = budget;
    budget->used_bytes += arena->bytes;
}

static inline jt_arena_mark jt_mark_arena(const jt_arena *arena) {
    return (jt_arena_mark){arena->last_serial, arena->cursor, arena->chunk_end};
}

static inline void *jt_allocate(jt_arena *arena, size_t count, size_t item_size) {
    const size_t bytes = (count * item_size + JT_ARENA_ALIGNMENT - 1) & ~(size_t)(JT_ARENA_ALIGNMENT - 1);
    /* The test of `count` catches a product that has overflowed. */
    if (count > JT_MAX_CHUNKED_BYTES || bytes > JT_MAX_CHUNKED_BYTES ||
        bytes >= (size_t)(arena->chunk_end - arena->cursor))
        return jt_allocate_in_new_block(arena, count, item_size);
    void *items = arena->cursor;
    arena->cursor += bytes;
    return items;
}

static inline void *jt_allocate_filled(jt_arena *arena, size_t count, size_t item_size, int byte) {
    void *items = jt_allocate(arena, count, item_size);
    return memset(items, byte, count * item_size);
}

static inline void *jt_allocate_copy(jt_arena *arena, const void *source, size_t count, size_t item_size) {
    void *items = jt_allocate(arena, count, item_size);
    return count > 0 ? memcpy(items, source, count * item_size) : items;
}

#define JT_NEW(arena, type, count) ((type *)jt_allocate(arena, (size_t)(count), sizeof(type)))
#define JT_NEW_ZEROED(arena, type, count) ((type *)jt_allocate_filled(arena, (size_t)(count), sizeof(type), 0))
/* An array of int32_t, each JT_NONE. */
#define JT_NEW_INDICES(arena, count) ((int32_t *)jt_allocate_filled(arena, (size_t)(count), sizeof(int32_t), 0xff))
#define JT_COPY(arena, source, count) jt_allocate_copy(arena, source, (size_t)(count), sizeof *(source))
#define JT_DELETE(arena, items, count) jt_deallocate(arena, (void *)(items), (size_t)(count) * sizeof *(items))

#endif
