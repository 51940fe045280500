/* Loop fusion, tiling and unrolling for one tensor contraction, and its partition among threads.
 *
 * Input: the strided loops of the contraction. Output: a jt_loop_nest whose tiles fit in the cache. */
#include "kernels/loop_nest.h"

#include "support/float_environment.h"

#define TARGET_INNER_EXTENT 128 /* fusion stops once the inner loop is this long */
#define MIN_INNER_OUTPUT_EXTENT 2
#define MIN_INNER_REDUCTION_EXTENT 4
#define MIN_VECTORIZED_MULTIPLY_ADDS 48

#define MAX_ENTRIES_PER_OUTPUT 1024 /* that are read before an output offset is written */
#define TARGET_TILE_ENTRIES 4096
#define TARGET_OUTPUT_OFFSETS 16
#define MAX_OUTPUT_OFFSETS 256
#define MAX_UNROLLED_EXTENT 65536

#define MULTIPLY_ADDS_PER_ITEM 5e4
#define MULTIPLY_ADDS_PER_POLL 5e5
#define MULTIPLY_ADDS_PER_TABLE_THREAD 1e5
#define MAX_ITEMS_PER_THREAD 8
#define MIN_BALANCED_REDUCTIONS_PER_THREAD 4

static bool is_reduction(const jt_loop *loop) { return loop->output_stride == 0; }

static bool can_fuse(const jt_loop *outer, const jt_loop *inner) {
    return outer->left_stride == inner->left_stride * inner->extent &&
           outer->right_stride == inner->right_stride * inner->extent &&
           outer->output_stride == inner->output_stride * inner->extent;
}

static int64_t get_max_stride(const jt_loop *loop) {
    return JT_MAX(JT_MAX(loop->left_stride, loop->right_stride), loop->output_stride);
}

/* Unrolled offsets are 32 bits wide. */
static bool can_unroll(const jt_loop *loop) {
    return loop->extent <= MAX_UNROLLED_EXTENT && get_max_stride(loop) * (loop->extent - 1) < INT32_MAX / 2;
}

int32_t jt_extract_inner_loop(jt_loop *inner_loop, const jt_loop *loops, int32_t loop_count) {
    jt_loop fused = loops[loop_count - 1];
    if (get_max_stride(&fused) > 1 || (fused.left_stride == 0 && fused.right_stride == 0)) return loop_count;
    int32_t remaining_count = loop_count - 1;
    while (remaining_count > 0 && fused.extent < TARGET_INNER_EXTENT && can_fuse(&loops[remaining_count - 1], &fused)) {
        remaining_count--;
        fused.extent *= loops[remaining_count].extent;
    }
    if (fused.extent < (is_reduction(&fused) ? MIN_INNER_REDUCTION_EXTENT : MIN_INNER_OUTPUT_EXTENT)) return loop_count;
    *inner_loop = fused;
    return remaining_count;
}

/* The choice of loops to unroll into a tile. */
typedef struct {
    bool is_unrolled[JT_MAX_AXES]; /* by loop */
    int64_t reduction_count;       /* iterations of the unrolled reduction loops */
    int64_t output_count;          /* iterations of the unrolled output loops */
} tile_shape;

static void try_unroll_output_loop(tile_shape *shape, const jt_loop *loops, int32_t index) {
    const jt_loop *loop = &loops[index];
    if (shape->is_unrolled[index] || is_reduction(loop) || !can_unroll(loop)) return;
    if (shape->output_count > 1 && shape->output_count * loop->extent > MAX_OUTPUT_OFFSETS) return;
    shape->is_unrolled[index] = true;
    shape->output_count *= loop->extent;
}

/* A tile takes the reduction loops, then loops that reuse entries of the larger operand, then the innermost loops. */
static tile_shape choose_tile_shape(const jt_loop *loops, int32_t loop_count, int64_t inner_extent,
                                    bool left_is_larger) {
    tile_shape shape = {.reduction_count = 1, .output_count = 1};
    for (int32_t i = loop_count - 1; i >= 0; i--) {
        if (!is_reduction(&loops[i]) || !can_unroll(&loops[i])) continue;
        if (shape.reduction_count > 1 &&
            inner_extent * shape.reduction_count * loops[i].extent > MAX_ENTRIES_PER_OUTPUT)
            continue;
        shape.is_unrolled[i] = true;
        shape.reduction_count *= loops[i].extent;
    }
    for (int32_t i = loop_count - 1; i >= 0 && shape.output_count < TARGET_OUTPUT_OFFSETS; i--) {
        const int64_t larger_stride = left_is_larger ? loops[i].left_stride : loops[i].right_stride;
        if (larger_stride == 0) try_unroll_output_loop(&shape, loops, i);
    }
    for (int32_t i = loop_count - 1; i >= 0; i--) {
        const int64_t tile_entries = shape.output_count * shape.reduction_count * inner_extent;
        if (shape.output_count >= TARGET_OUTPUT_OFFSETS && tile_entries >= TARGET_TILE_ENTRIES) break;
        try_unroll_output_loop(&shape, loops, i);
    }
    return shape;
}

/* Unrolls `loop` around the first `count` offsets, and returns their new count. */
static int32_t unroll_output_loop(jt_output_offset *offsets, int32_t count, const jt_loop *loop) {
    const int32_t new_count = count * (int32_t)loop->extent;
    for (int32_t i = count; i < new_count; i++) {
        const jt_output_offset previous = offsets[i - count];
        offsets[i] =
            (jt_output_offset){previous.left + (int32_t)loop->left_stride, previous.right + (int32_t)loop->right_stride,
                               previous.output + (int32_t)loop->output_stride};
    }
    return new_count;
}

static void unroll_tile(jt_arena *arena, jt_loop_nest *nest, const jt_loop *loops, int32_t loop_count,
                        const tile_shape *shape) {
    jt_reduction_offset *reduction_offsets = JT_NEW(arena, jt_reduction_offset, shape->reduction_count);
    jt_output_offset *output_offsets = JT_NEW(arena, jt_output_offset, shape->output_count);
    reduction_offsets[0] = (jt_reduction_offset){0};
    output_offsets[0] = (jt_output_offset){0};
    int32_t reduction_count = 1, output_count = 1;
    for (int32_t i = loop_count - 1; i >= 0; i--) {
        if (!shape->is_unrolled[i]) nest->outer_loop_count++;
        else if (is_reduction(&loops[i]))
            reduction_count = jt_unroll_reduction_loop(reduction_offsets, reduction_count, &loops[i]);
        else output_count = unroll_output_loop(output_offsets, output_count, &loops[i]);
    }
    nest->reduction_offsets = reduction_offsets;
    nest->reduction_offset_count = reduction_count;
    nest->output_offsets = output_offsets;
    nest->output_offset_count = output_count;
}

/* Reduction loops go innermost, so that threads can take disjoint parts of the output. */
static void order_outer_loops(jt_arena *arena, jt_loop_nest *nest, const jt_loop *loops, int32_t loop_count,
                              const tile_shape *shape) {
    jt_loop *next_loop = JT_NEW(arena, jt_loop, nest->outer_loop_count);
    nest->outer_loops = next_loop;
    for (int32_t i = 0; i < loop_count; i++) {
        if (shape->is_unrolled[i] || is_reduction(&loops[i])) continue;
        *next_loop++ = loops[i];
        nest->tile_count *= loops[i].extent;
    }
    for (int32_t i = 0; i < loop_count; i++) {
        if (shape->is_unrolled[i] || !is_reduction(&loops[i])) continue;
        *next_loop++ = loops[i];
        nest->tiles_per_reduction *= loops[i].extent;
    }
    nest->tile_count *= nest->tiles_per_reduction;
}

jt_loop_nest *jt_build_loop_nest(jt_arena *arena, const jt_loop *loops, int32_t loop_count, jt_contraction_kind kind,
                                 bool vectorize_inner_loop) {
    jt_loop_nest *nest = JT_NEW(arena, jt_loop_nest, 1);
    *nest = (jt_loop_nest){
        .kind = kind, .tile_count = 1, .tiles_per_reduction = 1, .inner_loop = {.extent = 1, .output_stride = 1}};
    double left_size = 1, right_size = 1, multiply_adds = 1;
    for (int32_t i = 0; i < loop_count; i++) {
        const double extent = (double)loops[i].extent;
        multiply_adds *= extent;
        left_size *= loops[i].left_stride ? extent : 1;
        right_size *= loops[i].right_stride ? extent : 1;
    }
    if (vectorize_inner_loop && multiply_adds >= MIN_VECTORIZED_MULTIPLY_ADDS)
        loop_count = jt_extract_inner_loop(&nest->inner_loop, loops, loop_count);

    const tile_shape shape = choose_tile_shape(loops, loop_count, nest->inner_loop.extent, left_size > right_size);
    unroll_tile(arena, nest, loops, loop_count, &shape);
    if (nest->outer_loop_count > 0) order_outer_loops(arena, nest, loops, loop_count, &shape);
    return nest;
}

/* A work item is one range of whole reductions, restricted to one range of output offsets. */
typedef struct {
    const jt_number_kernels *kernels;    /* of the tables' number type */
    const jt_loop_nest *nest;            /* the loops to partition */
    const jt_contraction_tables *tables; /* the operands and the output */
    int64_t tile_range_count;            /* parts into which the tiles are split */
    int32_t output_range_count;          /* parts into which the output offsets are split */
    int64_t tiles_per_poll;              /* between polls for cancellation */
    jt_cancel_token *cancel;             /* of the job */
    atomic_bool is_out_of_range;         /* a worker's range flags were raised */
} nest_partition;

static void execute_work_item(void *context, int worker, int64_t item) {
    nest_partition *partition = context;
    const jt_loop_nest *nest = partition->nest;
    const int64_t tile_range = item / partition->output_range_count,
                  output_range = item % partition->output_range_count;
    const int64_t reduction_count = nest->tile_count / nest->tiles_per_reduction;
    const int64_t first_reduction = reduction_count * tile_range / partition->tile_range_count;
    const int64_t end_reduction = reduction_count * (tile_range + 1) / partition->tile_range_count;
    const int64_t end_tile = end_reduction * nest->tiles_per_reduction;
    jt_work_range range = {
        .first_tile = first_reduction * nest->tiles_per_reduction,
        .first_output = (int32_t)(nest->output_offset_count * output_range / partition->output_range_count),
        .end_output = (int32_t)(nest->output_offset_count * (output_range + 1) / partition->output_range_count),
    };
    const bool is_caller = worker == 0;
    if (!is_caller) jt_test_and_clear_range_flags(); /* a new thread inherits the flags of its creator */
    while (range.first_tile < end_tile && !jt_poll_cancellation(partition->cancel)) {
        range.end_tile = JT_MIN(end_tile, range.first_tile + partition->tiles_per_poll);
        partition->kernels->execute_loop_nest(nest, &range, partition->tables);
        range.first_tile = range.end_tile;
    }
    if (!is_caller && jt_test_and_clear_range_flags()) atomic_store(&partition->is_out_of_range, true);
}

bool jt_execute_loop_nest_on_pool(const jt_number_kernels *kernels, const jt_loop_nest *nest,
                                  const jt_contraction_tables *tables, jt_thread_pool *pool) {
    const double multiply_adds = jt_count_multiply_adds(nest);
    const int thread_count = pool->worker_count + 1;
    const int64_t reduction_count = nest->tile_count / nest->tiles_per_reduction;
    const int64_t items_per_thread =
        thread_count == 1
            ? 1
            : (int64_t)JT_MIN(multiply_adds / MULTIPLY_ADDS_PER_ITEM / thread_count + 1, MAX_ITEMS_PER_THREAD);
    const bool is_balanced =
        reduction_count >= MIN_BALANCED_REDUCTIONS_PER_THREAD * thread_count || reduction_count % thread_count == 0;
    nest_partition partition = {
        .kernels = kernels,
        .nest = nest,
        .tables = tables,
        .tile_range_count = JT_MIN(reduction_count, thread_count * items_per_thread),
        .output_range_count = is_balanced ? 1 : JT_MIN(nest->output_offset_count, thread_count),
        .tiles_per_poll = (int64_t)(MULTIPLY_ADDS_PER_POLL * (double)nest->tile_count / multiply_adds) + 1,
        .cancel = pool->cancel,
    };
    jt_run_on_thread_pool(pool, partition.tile_range_count * partition.output_range_count, execute_work_item,
                          &partition);
    return atomic_load(&partition.is_out_of_range);
}

void jt_contract_tables(jt_arena *scratch_arena, const jt_table_contraction *contraction) {
    const jt_arena_mark mark = jt_mark_arena(scratch_arena);
    const jt_loop_nest *nest = jt_build_loop_nest(scratch_arena, contraction->loops, contraction->loop_count,
                                                  contraction->kind, !contraction->extended);
    const jt_contraction_tables tables = {
        .left = contraction->left, .right = contraction->right, .output = contraction->output, .vector_count = 1};
    const double useful_threads = jt_count_multiply_adds(nest) / MULTIPLY_ADDS_PER_TABLE_THREAD;
    jt_thread_pool pool;
    jt_start_thread_pool(&pool, (int)JT_MIN(contraction->max_threads, useful_threads), scratch_arena->budget->cancel);
    jt_execute_loop_nest_on_pool(contraction->isa->single_row[contraction->extended], nest, &tables, &pool);
    jt_stop_thread_pool(&pool);
    jt_check_cancelled(scratch_arena->budget);
    jt_rewind_arena(scratch_arena, mark);
}
