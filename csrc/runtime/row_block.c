/* Speculative execution of a program in plain doubles, validated by the processor's range flags.
 *
 * Input: a plan and a block of evidence rows. Output: their normalized columns and Z, and whether those are valid. */
#include "runtime/row_block.h"

#include "kernels/loop_nest.h"
#include "support/float_environment.h"

#define MIN_POLLED_BLOCK_NS 5e5 /* a shorter block runs in one call, without polls or threads */
#define MIN_PARALLEL_WORK 1e4   /* of a contraction that threads share */
#define WORK_PER_THREAD 5e5
#define WORK_PER_POLL 1e6
#define WORK_PER_DISPATCH 50

static bool is_parallel(const jt_instruction *instruction) {
    return instruction->opcode == JT_CONTRACT && instruction->work >= MIN_PARALLEL_WORK;
}

/* Returns the end of the serial instructions from `first` on that may run between two polls. */
static const jt_instruction *find_segment_end(const jt_instruction *first, const jt_instruction *end) {
    double work = 0;
    for (; first < end && work < WORK_PER_POLL && !is_parallel(first); first++) work += first->work + WORK_PER_DISPATCH;
    return first;
}

static double sum_work(const jt_instruction *first, const jt_instruction *end) {
    double work = 0;
    for (; first < end; first++) work += first->work + WORK_PER_DISPATCH;
    return work;
}

/* Returns false as soon as a plain double is out of range. */
static bool execute_segments(const jt_plan *plan, const jt_number_kernels *kernels, jt_row_block *block,
                             jt_thread_pool *pool) {
    const jt_instruction *next = plan->instructions.items, *end = next + plan->instructions.count;
    const int64_t slot_bytes = (int64_t)kernels->vector_bytes * block->state.vector_count;
    const double rows_per_work = pool->cancel->progress ? block->row_count / sum_work(next, end) : 0;
    while (next < end && !jt_poll_cancellation(pool->cancel)) {
        const jt_instruction *first = next;
        bool worker_is_out_of_range = false;
        if (is_parallel(next)) {
            const jt_contraction_tables tables =
                jt_locate_tables(next, block->state.slots, slot_bytes, block->state.vector_count);
            worker_is_out_of_range = jt_execute_loop_nest_on_pool(kernels, next->contract.nest, &tables, pool);
            next++;
        } else {
            const jt_instruction *segment_end = find_segment_end(next, end);
            kernels->execute_instructions(next, segment_end, &block->state);
            next = segment_end;
        }
        if (!block->extended && (worker_is_out_of_range || jt_test_and_clear_range_flags())) return false;
        if (pool->cancel->progress) jt_report_rows(pool->cancel, rows_per_work * sum_work(first, next));
    }
    return true;
}

static int choose_thread_count(const jt_plan *plan, const jt_row_block *block, int max_threads) {
    if (max_threads == 1) return 1;
    double parallel_work = 0;
    for (int64_t i = 0; i < plan->instructions.count; i++)
        if (is_parallel(&plan->instructions.items[i]))
            parallel_work += plan->instructions.items[i].work * block->state.vector_count;
    return (int)JT_MIN(max_threads, parallel_work / WORK_PER_THREAD);
}

/* Returns false if it stopped early because a plain double is out of range. */
static bool execute_program(const jt_plan *plan, const jt_execution_context *context, const jt_number_kernels *kernels,
                            jt_row_block *block) {
    if (plan->row_cost_ns * block->lane_count < MIN_POLLED_BLOCK_NS) {
        kernels->execute_instructions(plan->instructions.items, plan->instructions.items + plan->instructions.count,
                                      &block->state);
        jt_report_rows(context->cancel, block->row_count);
        return true;
    }
    jt_thread_pool pool;
    jt_start_thread_pool(&pool, choose_thread_count(plan, block, context->thread_count), context->cancel);
    const bool is_in_range = execute_segments(plan, kernels, block, &pool);
    jt_stop_thread_pool(&pool);
    return is_in_range;
}

bool jt_evaluate_block(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_execution_context *context,
                       jt_row_block *block, char *workspace) {
    const int lane_count = block->lane_count;
    const jt_number_kernels *kernels =
        lane_count == 1 ? context->isa->single_row[block->extended] : context->isa->batched[block->extended];
    /* This is the layout of jt_get_workspace_bytes, in which a code takes the space of a double. With
     * eight lanes or more, the other half holds a spare variable and the tiles. */
    block->columns = (double *)workspace + plan->slot_count * lane_count * (block->extended ? 2 : 1);
    int32_t *codes = (int32_t *)(block->columns + plan->column_count * lane_count);
    block->traceback_buffer = (double *)codes + (plan->input_variables.count + 1) * lane_count;

    jt_block_state *state = &block->state;
    state->slots = workspace;
    state->vector_count = lane_count == 1 ? 1 : lane_count / kernels->vector_width;
    state->codes = codes;
    state->likelihood_offsets = evidence->likelihood_offsets;
    for (int lane = 0; lane < lane_count; lane++) {
        const int64_t row = block->first_row + JT_MIN(lane, block->row_count - 1);
        state->likelihoods[lane] = evidence->likelihoods + row * evidence->likelihood_row_stride;
    }
    /* The tiles stay valid from one block to the next, while the workspace and its layout do. */
    jt_code_tile *tiles = (jt_code_tile *)(codes + (plan->input_variables.count + 1) * lane_count);
    if (block->tiling.tiles != tiles || block->tiling.lane_count != lane_count)
        block->tiling = (jt_code_tiling){.tiles = tiles};
    jt_stage_codes(plan, evidence, context->isa, &block->tiling, block->first_row, block->row_count, lane_count, codes);

    jt_test_and_clear_range_flags();
    kernels->init_state(state);
    if (!execute_program(plan, context, kernels, block)) return false;
    if (block->output_row) block->columns = block->output_row;
    kernels->compute_outputs(plan->groups, plan->group_count, plan->column_slots, state, block->columns);
    return block->extended || !jt_test_and_clear_range_flags();
}
