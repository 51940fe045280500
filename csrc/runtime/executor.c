/* Data-parallel execution of a plan: threads take ranges of rows, and each range runs in SIMD blocks. A block that
 * leaves the range of a double runs again in extended range.
 *
 * Input: a plan and a batch of evidence. Output: the values and ln Z of each row. */
#include "runtime/executor.h"

#include "runtime/outputs.h"
#include "runtime/result_table.h"
#include "support/float_environment.h"
#include "support/thread_pool.h"

#define STACK_WORKSPACE_BYTES 32768
#define ITEMS_PER_THREAD 8
#define MAX_ITEM_NS 5e6
#define MAX_RETAINED_MEMORY_SHARE 0.25 /* of the pool's limit, for the workspaces that threads keep between items */

typedef struct {
    const jt_plan *plan;               /* the program */
    const jt_evidence_batch *evidence; /* its input */
    const jt_outputs *outputs;         /* its output */
    jt_execution_context context;      /* its `thread_count` is that of one block */
    int64_t rows_per_item;             /* of the parallel loop */
    int worker_count;                  /* threads that take items, the caller included */
    jt_workspace **workspaces;         /* by worker: retained from its last item, or NULL */
    _Atomic jt_status status;          /* the last failure */
} batch_job;

/* The state of one thread during one item. */
typedef struct {
    int id;               /* its worker number */
    char *memory;         /* the current workspace: on the stack, or that of `pooled` */
    double bytes;         /* of `memory` */
    jt_workspace *pooled; /* or NULL */
} worker_state;

static void use_workspace(worker_state *worker, jt_workspace *workspace) {
    worker->pooled = workspace;
    if (!workspace) return;
    worker->memory = workspace->memory;
    worker->bytes = (double)workspace->bytes;
}

static jt_status reserve_workspace(const batch_job *job, worker_state *worker, const jt_row_block *block) {
    const double bytes = jt_get_workspace_bytes(job->plan, block->lane_count, block->extended);
    if (bytes <= worker->bytes) return JT_OK;
    jt_release_workspace(job->context.workspace_pool, worker->pooled);
    jt_workspace *workspace;
    const jt_status status = jt_acquire_workspace(job->context.workspace_pool, bytes, job->context.cancel, &workspace);
    use_workspace(worker, workspace);
    return status;
}

/* The fewest lanes that hold `row_count` rows: 1, or a power of two of whole vectors. */
static int round_up_lane_count(int row_count, int vector_width) {
    if (row_count == 1) return 1;
    int lane_count = vector_width;
    while (lane_count < row_count) lane_count *= 2;
    return lane_count;
}

/* Extended numbers are twice as large, so their workspace fits only if it has at most half as many lanes. */
static int limit_extended_lanes(int lane_count, int vector_width) {
    return lane_count > vector_width ? vector_width : 1;
}

static jt_status execute_rows(const batch_job *job, worker_state *worker, int64_t first_row, int64_t end_row,
                              int max_lanes, bool extended) {
    const int vector_width = job->context.isa->vector_width;
    jt_row_block block; /* not zeroed, since its state is large */
    block.worker = worker->id;
    block.extended = extended;
    block.tiling = (jt_code_tiling){0};
    for (block.first_row = first_row; block.first_row < end_row; block.first_row += block.row_count) {
        block.row_count = (int)JT_MIN(end_row - block.first_row, max_lanes);
        block.lane_count = round_up_lane_count(block.row_count, vector_width);
        block.output_row = jt_locate_output_row(job->plan, job->outputs, &block);
        jt_status status = reserve_workspace(job, worker, &block);
        if (status != JT_OK) return status;
        const bool is_in_range = jt_evaluate_block(job->plan, job->evidence, &job->context, &block, worker->memory);
        if (jt_is_cancelled(job->context.cancel)) return JT_INTERRUPTED;
        if (is_in_range) {
            status = jt_write_block_outputs(job->plan, job->evidence, job->outputs, &job->context, &block);
        } else {
            const int extended_lanes = limit_extended_lanes(block.lane_count, vector_width);
            status =
                execute_rows(job, worker, block.first_row, block.first_row + block.row_count, extended_lanes, true);
            block.tiling = (jt_code_tiling){0}; /* that run overwrote the tiles */
        }
        if (status != JT_OK) return status;
    }
    return JT_OK;
}

static void execute_item(void *context, int worker_id, int64_t item) {
    batch_job *job = context;
    if (job->status != JT_OK) return;
    _Alignas(JT_CACHE_LINE_BYTES) char stack_workspace[STACK_WORKSPACE_BYTES];
    worker_state worker = {
        .id = worker_id, .memory = stack_workspace, .bytes = JT_POOLS_MEMORY ? sizeof stack_workspace : 0};
    use_workspace(&worker, job->workspaces[worker_id]);

    const int64_t first_row = item * job->rows_per_item;
    const int64_t end_row = JT_MIN(first_row + job->rows_per_item, job->evidence->row_count);
    /* Without range flags an underflow would go unnoticed, so every block runs in extended range. */
    const bool extended = !jt_has_range_flags();
    const int max_lanes =
        extended ? limit_extended_lanes(job->plan->max_lanes, job->context.isa->vector_width) : job->plan->max_lanes;
    const jt_status status = execute_rows(job, &worker, first_row, end_row, max_lanes, extended);
    if (status != JT_OK) job->status = status;

    /* A thread keeps its workspace in its cache for the next item, unless others may be waiting for the memory. */
    jt_workspace_pool *pool = job->context.workspace_pool;
    const bool retains = end_row < job->evidence->row_count &&
                         worker.bytes * job->worker_count < MAX_RETAINED_MEMORY_SHARE * (double)pool->limit_bytes;
    if (!retains) jt_release_workspace(pool, worker.pooled);
    job->workspaces[worker_id] = retains ? worker.pooled : NULL;
}

static void look_up_item(void *context, int worker_id, int64_t item) {
    (void)worker_id;
    const batch_job *job = context;
    const int64_t first_row = item * job->rows_per_item;
    const int64_t end_row = JT_MIN(first_row + job->rows_per_item, job->evidence->row_count);
    jt_look_up_results(job->plan, job->evidence, job->outputs, first_row, end_row);
    jt_report_rows(job->context.cancel, (double)(end_row - first_row));
}

static void execute_in_parallel(batch_job *job, bool looks_up) {
    const jt_plan *plan = job->plan;
    jt_workspace_pool *pool = job->context.workspace_pool;
    const int64_t row_count = job->evidence->row_count;
    const int thread_count = job->context.thread_count;
    /* Long items keep threads from faulting in the same new pages of the output. */
    const double item_ns =
        JT_MIN(plan->row_cost_ns * (double)row_count / (ITEMS_PER_THREAD * thread_count), MAX_ITEM_NS);
    job->rows_per_item = plan->max_lanes * (int64_t)(item_ns / (plan->row_cost_ns * plan->max_lanes) + 1);
    const int64_t item_count = jt_divide_rounding_up(row_count, job->rows_per_item);
    const double fitting_workspaces =
        (double)pool->limit_bytes / (jt_get_workspace_bytes(plan, plan->max_lanes, false) + sizeof(jt_workspace));
    job->worker_count = (int)JT_MAX(1, JT_MIN(JT_MIN(thread_count, item_count), fitting_workspaces));
    /* Threads that get no rows of their own share the contractions of a block. */
    job->context.thread_count = thread_count / job->worker_count;
    jt_parallel_for(job->worker_count, item_count, looks_up ? look_up_item : execute_item, job, job->context.cancel);
    for (int worker = 0; worker < job->worker_count; worker++) jt_release_workspace(pool, job->workspaces[worker]);
}

jt_status jt_execute_plan(const jt_plan *plan, const jt_evidence_batch *evidence, const jt_outputs *outputs,
                          const jt_execution_context *context) {
    if (plan->log_z_constant == -INFINITY) {
        for (int64_t row = 0; row < evidence->row_count; row++) jt_write_impossible_row(plan, outputs, row);
        return JT_OK;
    }
    const bool looks_up = jt_can_look_up_results(plan, evidence);
    if (looks_up && evidence->row_count == 1) {
        jt_look_up_results(plan, evidence, outputs, 0, 1);
        return JT_OK;
    }
    const jt_float_mode host_mode = jt_enter_standard_float_mode();
    jt_workspace *workspaces[JT_MAX_THREADS];
    memset(workspaces, 0, (size_t)context->thread_count * sizeof *workspaces);
    batch_job job = {
        .plan = plan,
        .evidence = evidence,
        .outputs = outputs,
        .context = *context,
        .rows_per_item = 1,
        .worker_count = 1,
        .workspaces = workspaces,
    };
    if (evidence->row_count == 1) execute_item(&job, 0, 0);
    else execute_in_parallel(&job, looks_up);
    jt_restore_float_mode(host_mode);
    return jt_is_cancelled(context->cancel) ? JT_INTERRUPTED : job.status;
}
