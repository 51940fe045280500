/* An indexed binary min-heap over the items 0 to item_count - 1, whose keys can increase or decrease. */
#ifndef JT_HEAP_H
#define JT_HEAP_H

#include "support/arena.h"

typedef struct {
    double key;   /* the smallest key is popped first */
    int32_t item; /* the caller's identifier */
} jt_heap_entry;

typedef struct {
    jt_heap_entry *entries; /* in heap order */
    int32_t *entry_indices; /* by item; JT_NONE if it is not in the heap */
    int32_t count;          /* of entries */
} jt_heap;

static inline jt_heap jt_create_heap(jt_arena *arena, int32_t item_count) {
    return (jt_heap){.entries = JT_NEW(arena, jt_heap_entry, item_count),
                     .entry_indices = JT_NEW_INDICES(arena, item_count)};
}

static inline void jt_store_heap_entry(jt_heap *heap, int32_t index, jt_heap_entry entry) {
    heap->entries[index] = entry;
    heap->entry_indices[entry.item] = index;
}

/* Overwrites the entry at `index`, and sifts the new one up or down. */
static inline void jt_sift_heap_entry(jt_heap *heap, int32_t index, jt_heap_entry entry) {
    const jt_heap_entry *entries = heap->entries;
    while (index > 0 && entries[(index - 1) / 2].key > entry.key) {
        const int32_t parent = (index - 1) / 2;
        jt_store_heap_entry(heap, index, entries[parent]);
        index = parent;
    }
    while (2 * index + 1 < heap->count) {
        int32_t child = 2 * index + 1;
        child += child + 1 < heap->count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= entry.key) break;
        jt_store_heap_entry(heap, index, entries[child]);
        index = child;
    }
    jt_store_heap_entry(heap, index, entry);
}

/* Inserts `item`, or changes its key. */
static inline void jt_set_heap_key(jt_heap *heap, int32_t item, double key) {
    int32_t index = heap->entry_indices[item];
    if (index == JT_NONE) index = heap->count++;
    jt_sift_heap_entry(heap, index, (jt_heap_entry){key, item});
}

static inline int32_t jt_pop_heap(jt_heap *heap) {
    const int32_t item = heap->entries[0].item;
    heap->count--;
    if (heap->count > 0) jt_sift_heap_entry(heap, 0, heap->entries[heap->count]);
    heap->entry_indices[item] = JT_NONE;
    return item;
}

#endif
