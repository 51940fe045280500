/* Writes results by transposition, by scatter-add or by traceback, according to the task.
 *
 * Input: an evaluated block of rows. Output: their values and ln Z, in the caller's arrays. */
#include "runtime/outputs.h"

#include "runtime/traceback.h"

#define DOUBLES_PER_CACHE_LINE 8

void jt_write_impossible_row(const jt_plan *plan, const jt_outputs *outputs, int64_t row) {
    const jt_task_properties *task = jt_get_task_properties(plan->task);
    outputs->log_evidence[row] = -INFINITY;
    if (task->sums_over_rows || task->enumerates || task->samples) return; /* no output row belongs to this row */
    for (int64_t column = 0; column < outputs->column_count; column++) {
        const int64_t offset = row * outputs->row_stride + column * outputs->column_stride;
        if (task->outputs_states) ((int32_t *)outputs->values)[offset] = JT_MISSING_CODE;
        else ((double *)outputs->values)[offset] = NAN;
    }
}

double *jt_locate_output_row(const jt_plan *plan, const jt_outputs *outputs, const jt_row_block *block) {
    const jt_task_properties *task = jt_get_task_properties(plan->task);
    if (block->lane_count > 1 || outputs->column_stride != 1 || !(task->outputs_marginals || task->outputs_joint))
        return NULL;
    return (double *)outputs->values + block->first_row * outputs->row_stride;
}

static bool is_possible(const jt_row_block *block, int lane) { return block->state.log_z[lane] > -INFINITY; }

static void copy_columns(const jt_plan *plan, const jt_outputs *outputs, const jt_isa_kernels *isa,
                         const jt_row_block *block) {
    double *output = (double *)outputs->values + block->first_row * outputs->row_stride;
    if (outputs->column_stride != 1) {
        for (int64_t column = 0; column < plan->column_count; column++) {
            for (int lane = 0; lane < block->row_count; lane++)
                output[lane] = block->columns[column * block->lane_count + lane];
            /* There are too many streams for the hardware prefetcher, so the next block's lines are requested here. */
            const double *next_block = output + block->row_count;
            for (int lane = 0; lane < block->row_count; lane += DOUBLES_PER_CACHE_LINE)
                __builtin_prefetch(next_block + lane + DOUBLES_PER_CACHE_LINE - 1, 1, 2);
            output += outputs->column_stride;
        }
    } else if (!block->output_row) {
        isa->transpose_columns(block->columns, plan->column_count, block->lane_count, block->row_count, output,
                               outputs->row_stride);
    }
}

/* For an even `row_count`. Two accumulators let the compiler use a vector. */
static inline double sum_weighted_lanes(const double *lanes, const double *weights, int row_count) {
    double sums[2] = {0};
    for (int lane = 0; lane < row_count; lane += 2)
        for (int i = 0; i < 2; i++) sums[i] += weights[lane + i] * lanes[lane + i];
    return sums[0] + sums[1];
}

/* The offset of the slice of a table that the observed states of `row` select. */
static inline int64_t compute_slice_offset(const jt_scatter *scatter, const jt_evidence_batch *evidence, int64_t row) {
    const int32_t *codes = jt_get_row_codes(evidence, row);
    int64_t offset = 0;
    for (int32_t i = 0; i < scatter->observed_count; i++)
        offset += codes[evidence->code_offsets[scatter->observed_variables[i]]] * scatter->observed_strides[i];
    return offset;
}

static void scatter_table_entries(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                                  const jt_row_block *block) {
    const bool sums_over_rows = jt_get_task_properties(plan->task)->sums_over_rows;
    const int row_count = block->row_count, lane_count = block->lane_count;
    double weights[JT_MAX_LANES], *output_rows[JT_MAX_LANES];
    bool can_sum_lanes = sums_over_rows && row_count % 2 == 0;
    for (int lane = 0; lane < row_count; lane++) {
        const int64_t row = block->first_row + lane;
        weights[lane] = evidence->row_weights ? evidence->row_weights[row] : 1;
        output_rows[lane] = (double *)outputs->values + (sums_over_rows ? block->worker : row) * outputs->row_stride;
        can_sum_lanes &= is_possible(block, lane);
    }
    const double *columns = block->columns;
    for (int32_t group = 0; group < plan->group_count; group++) {
        const jt_scatter *scatter = &plan->scatters[group];
        const int64_t column_count = plan->groups[group].column_count;
        if (can_sum_lanes && scatter->observed_count == 0) {
            /* Every row adds to the same entries. */
            for (int64_t i = 0; i < column_count; i++)
                output_rows[0][scatter->entry_offsets[i]] +=
                    sum_weighted_lanes(columns + i * lane_count, weights, row_count);
        } else {
            for (int lane = 0; lane < row_count; lane++) {
                if (!is_possible(block, lane)) continue;
                double *slice = output_rows[lane] + compute_slice_offset(scatter, evidence, block->first_row + lane);
                for (int64_t i = 0; i < column_count; i++)
                    slice[scatter->entry_offsets[i]] += weights[lane] * columns[i * lane_count + lane];
            }
        }
        columns += column_count * lane_count;
    }
}

static jt_status trace_back_row(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                                const jt_execution_context *context, const jt_row_block *block, int lane) {
    const jt_task_properties *task = jt_get_task_properties(plan->task);
    const int64_t row = block->first_row + lane;
    jt_traceback traceback = {
        .plan = plan,
        .slots = (const double *)block->state.slots + lane,
        .lane_count = block->lane_count,
        .extended = block->extended,
        .codes = jt_get_row_codes(evidence, row),
        .code_offsets = evidence->code_offsets,
    };
    jt_set_traceback_buffer(&traceback, block->traceback_buffer);
    if (task->samples && evidence->row_count == 1) return jt_draw_samples(&traceback, outputs, context);
    if (task->enumerates) return jt_enumerate_top_k(&traceback, outputs, context);
    if (task->samples) jt_draw_sample(&traceback, outputs, row);
    else
        jt_trace_best_assignment(&traceback, (int32_t *)outputs->values + row * outputs->row_stride,
                                 outputs->column_stride);
    return JT_OK;
}

jt_status jt_write_block_outputs(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                                 const jt_execution_context *context, const jt_row_block *block) {
    const jt_task_properties *task = jt_get_task_properties(plan->task);
    if (task->outputs_table_entries) scatter_table_entries(plan, evidence, outputs, block);
    else if (plan->column_count > 0) copy_columns(plan, outputs, context->isa, block);
    double *log_evidence = outputs->log_evidence + block->first_row;
    int impossible_count = 0;
    for (int lane = 0; lane < block->row_count; lane++) {
        log_evidence[lane] = plan->log_z_constant + block->state.log_z[lane];
        impossible_count += !is_possible(block, lane);
    }
    if (impossible_count == 0 && !task->outputs_states) return JT_OK;
    for (int lane = 0; lane < block->row_count; lane++) {
        if (!is_possible(block, lane)) {
            jt_write_impossible_row(plan, outputs, block->first_row + lane);
            continue;
        }
        if (!task->outputs_states) continue;
        const jt_status status = trace_back_row(plan, evidence, outputs, context, block, lane);
        if (status != JT_OK) return status;
    }
    return JT_OK;
}
