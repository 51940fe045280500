/* Memoizes loop nests by shape, since building a small one costs more than executing it, and a nest depends on no
 * model. The table only grows, up to a fixed size, so it needs no lock and survives a fork.
 *
 * Input: a contraction. Output: its loop nest. */
#include "compiler/backend/nest_cache.h"

#include "kernels/loop_nest.h"
#include "support/random.h"

#define MAX_CACHED_MULTIPLY_ADDS 2048
#define BUCKET_BITS 15
#define MAX_PROBES 4
#define PREFETCHED_LINES 3
#define STORAGE_BYTES (1 << 22) /* untouched pages take no memory */

typedef struct {
    uint64_t key;      /* from make_key */
    jt_loop_nest nest; /* its arrays follow */
} cached_nest;

static _Alignas(JT_CACHE_LINE_BYTES) char storage[STORAGE_BYTES];
static atomic_uint used_bytes = sizeof(uint64_t);
static atomic_uint buckets[1 << BUCKET_BITS]; /* offsets into `storage`; 0 marks a free bucket */

/* The shape, with all else that the nest depends on in its free bits. Returns JT_NO_SHAPE if it is not to be cached. */
static uint64_t make_key(const jt_node *contraction, bool vectorize_inner_loop) {
    if (contraction->shape == JT_NO_SHAPE || contraction->multiply_adds > MAX_CACHED_MULTIPLY_ADDS) return JT_NO_SHAPE;
    return contraction->shape << 3 |
           (uint64_t)(contraction->is_commuted << 2 | contraction->maximizes << 1 | vectorize_inner_loop);
}

static atomic_uint *get_bucket(uint64_t key, uint64_t probe) {
    return &buckets[(key * JT_GOLDEN_RATIO_BITS >> (64 - BUCKET_BITS)) ^ probe];
}

void jt_prefetch_loop_nest(const jt_node *node, bool vectorize_inner_loop) {
    const unsigned offset =
        atomic_load_explicit(get_bucket(make_key(node, vectorize_inner_loop), 0), memory_order_relaxed);
    for (int line = 0; line < PREFETCHED_LINES; line++)
        __builtin_prefetch((const void *)((uintptr_t)storage + offset + line * JT_CACHE_LINE_BYTES));
}

static void *append_bytes(char **cursor, const void *source, size_t bytes) {
    void *copy = bytes > 0 ? memcpy(*cursor, source, bytes) : *cursor;
    *cursor += bytes;
    return copy;
}

/* Does nothing if the storage is full. If another thread takes `bucket` first, the copy is wasted. */
static void insert_nest(atomic_uint *bucket, uint64_t key, const jt_loop_nest *nest) {
    const size_t loop_bytes = (size_t)nest->outer_loop_count * sizeof(jt_loop);
    const size_t reduction_bytes = (size_t)nest->reduction_offset_count * sizeof(jt_reduction_offset);
    const size_t output_bytes = (size_t)nest->output_offset_count * sizeof(jt_output_offset);
    const unsigned bytes = (unsigned)(sizeof(cached_nest) + loop_bytes + reduction_bytes + output_bytes + 7) & ~7u;
    if (atomic_load(&used_bytes) + bytes > STORAGE_BYTES) return;
    const unsigned offset = atomic_fetch_add(&used_bytes, bytes);
    if (offset + bytes > STORAGE_BYTES) return;
    cached_nest *entry = (cached_nest *)(storage + offset);
    char *cursor = (char *)(entry + 1);
    *entry = (cached_nest){key, *nest};
    entry->nest.outer_loops = append_bytes(&cursor, nest->outer_loops, loop_bytes);
    entry->nest.reduction_offsets = append_bytes(&cursor, nest->reduction_offsets, reduction_bytes);
    entry->nest.output_offsets = append_bytes(&cursor, nest->output_offsets, output_bytes);
    atomic_compare_exchange_strong(bucket, &(unsigned){0}, offset);
}

const jt_loop_nest *jt_get_loop_nest(jt_arena *arena, const jt_schedule *schedule, const jt_node *contraction,
                                     bool vectorize_inner_loop) {
    const uint64_t key = make_key(contraction, vectorize_inner_loop);
    atomic_uint *free_bucket = NULL;
    for (uint64_t probe = 0; key != JT_NO_SHAPE && probe < MAX_PROBES && !free_bucket; probe++) {
        atomic_uint *bucket = get_bucket(key, probe);
        const unsigned offset = atomic_load_explicit(bucket, memory_order_acquire);
        const cached_nest *entry = (const cached_nest *)(storage + offset);
        if (offset == 0) free_bucket = bucket;
        else if (entry->key == key) return &entry->nest;
    }
    jt_loop loops[JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES];
    const int32_t loop_count = jt_build_contraction_loops(schedule, contraction, loops, axes);
    const jt_loop_nest *nest =
        jt_build_loop_nest(arena, loops, loop_count, jt_get_contraction_kind(contraction), vectorize_inner_loop);
    if (free_bucket) insert_nest(free_bucket, key, nest);
    return nest;
}
