/* Linear-scan allocation of workspace slots to tables. Small tables are recycled through one free list per size, and
 * large ones by best fit with coalescing.
 *
 * Input: a schedule after liveness analysis. Output: a storage class and a range of slots for each table. */
#include "compiler/backend/slot_allocation.h"

#define MIN_LARGE_RANGE 64
#define MIN_PER_ROW_RECYCLED_RANGE 256
#define SLOTS_PER_CACHE_LINE 8

/* Slots are counted in doubles, since a plan that is only estimated may exceed any integer type. */
typedef struct {
    double first; /* slot */
    double count; /* of slots */
} slot_range;

typedef struct {
    jt_arena *arena;                             /* owns the lists */
    double end;                                  /* the first slot that was never allocated */
    JT_LIST(double) free_small[MIN_LARGE_RANGE]; /* by size: the first slots of free ranges */
    JT_LIST(slot_range) free_large;              /* ascending and never adjacent; aligned to cache lines */
} slot_allocator;

static double round_up_to_cache_line(double slot_count) {
    return SLOTS_PER_CACHE_LINE * ceil(slot_count / SLOTS_PER_CACHE_LINE);
}

static double get_range_end(slot_range range) { return range.first + range.count; }

static void remove_free_range(slot_allocator *allocator, int64_t index) {
    slot_range *ranges = allocator->free_large.items;
    allocator->free_large.count--;
    memmove(ranges + index, ranges + index + 1, (size_t)(allocator->free_large.count - index) * sizeof *ranges);
}

static double allocate_large_range(slot_allocator *allocator, double count) {
    slot_range *ranges = allocator->free_large.items;
    const int64_t range_count = allocator->free_large.count;
    int64_t best = JT_NONE;
    for (int64_t i = 0; i < range_count; i++)
        if (ranges[i].count >= count && (best == JT_NONE || ranges[i].count < ranges[best].count)) best = i;
    if (best != JT_NONE) {
        const slot_range range = ranges[best];
        if (range.count == count) remove_free_range(allocator, best);
        else ranges[best] = (slot_range){range.first + count, range.count - count};
        return range.first;
    }
    /* The workspace grows, starting from a free range at its end if there is one. */
    if (range_count > 0 && get_range_end(ranges[range_count - 1]) == allocator->end)
        allocator->end = JT_POP(allocator->free_large).first;
    const double first = round_up_to_cache_line(allocator->end);
    allocator->end = first + count;
    return first;
}

/* Returns the first of `count` consecutive slots. */
static double allocate_range(slot_allocator *allocator, double count) {
    if (count >= MIN_LARGE_RANGE) return allocate_large_range(allocator, round_up_to_cache_line(count));
    if (allocator->free_small[(int)count].count > 0) return JT_POP(allocator->free_small[(int)count]);
    const double first = allocator->end;
    allocator->end += count;
    return first;
}

static void coalesce_with_next(slot_allocator *allocator, int64_t index) {
    slot_range *ranges = allocator->free_large.items;
    if (index + 1 == allocator->free_large.count || get_range_end(ranges[index]) != ranges[index + 1].first) return;
    ranges[index].count += ranges[index + 1].count;
    remove_free_range(allocator, index + 1);
}

static void free_range(slot_allocator *allocator, double first, double count) {
    if (count < MIN_LARGE_RANGE) {
        JT_APPEND(allocator->arena, allocator->free_small[(int)count], first);
        return;
    }
    int64_t index = JT_APPEND(allocator->arena, allocator->free_large, (slot_range){0});
    slot_range *ranges = allocator->free_large.items;
    for (; index > 0 && ranges[index - 1].first > first; index--) ranges[index] = ranges[index - 1];
    ranges[index] = (slot_range){first, round_up_to_cache_line(count)};
    coalesce_with_next(allocator, index);
    if (index > 0) coalesce_with_next(allocator, index - 1);
}

/* A kernel reads only its left operand from the constant pool, so of two constants the smaller is copied to slots. */
static void choose_storage_classes(jt_schedule *schedule) {
    jt_node *nodes = schedule->nodes.items;
    nodes[JT_ONE_NODE].is_in_workspace = true;
    nodes[JT_ONE_NODE].slot = JT_ONE_SLOT;
    for (jt_node *node = nodes + 1; node < nodes + schedule->nodes.count; node++) {
        if (!node->is_live | node->is_constant) continue;
        node->is_in_workspace = true;
        if (!jt_has_operands(node) || nodes[node->right].is_in_workspace) continue;
        const jt_node *left = &nodes[node->left], *right = &nodes[node->right];
        if (left->is_in_workspace || left->scope.size < right->scope.size) {
            JT_SWAP(node->left, node->right);
            node->is_commuted ^= true;
        }
        nodes[node->right].is_in_workspace = true;
    }
}

double jt_allocate_table_slots(jt_schedule *schedule) {
    choose_storage_classes(schedule);
    jt_node *nodes = schedule->nodes.items;
    double *first_slots = JT_NEW(schedule->arena, double, schedule->nodes.count);
    /* In a plan that runs once, recycling a small range costs more than the cache misses that it saves. */
    const double min_recycled_size = jt_is_per_row(schedule->tree->reduced->request) ? MIN_PER_ROW_RECYCLED_RANGE : 0;
    slot_allocator allocator = {.arena = schedule->arena, .end = JT_FIRST_FREE_SLOT};
    for (int32_t index = 1; index < schedule->nodes.count; index++) {
        jt_node *node = &nodes[index];
        if (!node->is_in_workspace) continue;
        if (node->scope.size < min_recycled_size) {
            first_slots[index] = allocator.end;
            allocator.end += node->scope.size;
        } else {
            first_slots[index] = allocate_range(&allocator, node->scope.size);
        }
        node->slot = (int32_t)JT_MIN(first_slots[index], INT32_MAX);
        if (node->multiply_adds < min_recycled_size || !jt_is_computed_per_row(node)) continue;
        const int32_t operands[2] = {node->left, node->right};
        for (int side = 0; side < 2; side++) {
            const jt_node *operand = &nodes[operands[side]];
            const bool is_dead = (operand->last_reader == index) & !operand->is_live_out;
            if (is_dead & operand->is_in_workspace & (operand->scope.size >= min_recycled_size) &
                (operands[side] != JT_ONE_NODE))
                free_range(&allocator, first_slots[operands[side]], operand->scope.size);
        }
    }
    return allocator.end;
}
