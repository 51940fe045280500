/* Just-in-time specialization: each row gets a plan in which its observed states are compile-time constants.
 *
 * Input: a model, a query and a batch of evidence. Output: the values and ln Z of each row, and the cost incurred. */
#include "driver/per_row.h"

#include "compiler/frontend/reduced_model.h"
#include "support/float_environment.h"
#include "support/thread_pool.h"

/* A thread keeps freed blocks for its next row only under a memory limit so high that they cannot matter. */
#define BLOCK_CACHE_BYTES (16 << 20)
#define MAX_BLOCK_CACHE_SHARE 0.02

typedef struct {
    const jt_model *model;             /* for every row */
    const jt_compile_request *request; /* without evidence */
    const jt_evidence_batch *evidence; /* all rows */
    const jt_outputs *outputs;         /* all rows */
    jt_execution_context context;      /* its `thread_count` is that of one row */
    jt_block_cache *block_caches;      /* by worker, or NULL */
    jt_plan_statistics *statistics;    /* the result */
    pthread_mutex_t statistics_mutex;  /* guards `statistics` */
    _Atomic jt_status status;          /* the last failure, which ends the job */
    atomic_bool has_too_large_row;     /* which does not end it */
} per_row_job;

typedef struct {
    per_row_job *job;       /* of which this is one item */
    int worker;             /* the thread that runs it */
    int64_t row;            /* its index */
    jt_arena scratch_arena; /* for the compiler */
} row_item;

static jt_evidence_batch select_evidence_row(const jt_evidence_batch *evidence, int64_t row) {
    jt_evidence_batch selected = *evidence;
    selected.row_count = 1;
    selected.codes = jt_get_row_codes(evidence, row);
    selected.likelihoods += row * evidence->likelihood_row_stride;
    if (selected.row_weights) selected.row_weights += row;
    return selected;
}

static jt_outputs select_output_row(const jt_outputs *outputs, const jt_task_properties *task, int worker,
                                    int64_t row) {
    const int64_t element_bytes = task->outputs_states ? sizeof(int32_t) : sizeof(double);
    const int64_t output_row = task->sums_over_rows ? worker : row;
    jt_outputs selected = *outputs;
    selected.values = (char *)outputs->values + output_row * outputs->row_stride * element_bytes;
    selected.log_evidence += row;
    return selected;
}

static void merge_statistics(per_row_job *job, const jt_plan_statistics *row_statistics) {
    pthread_mutex_lock(&job->statistics_mutex);
    const double total_row_cost_ns = job->statistics->row_cost_ns + row_statistics->row_cost_ns;
    const double total_compile_cost_ns = job->statistics->compile_cost_ns + row_statistics->compile_cost_ns;
    if (job->evidence->row_count == 1) *job->statistics = *row_statistics;
    job->statistics->row_cost_ns = total_row_cost_ns;
    job->statistics->compile_cost_ns = total_compile_cost_ns;
    pthread_mutex_unlock(&job->statistics_mutex);
}

static void run_row_item(void *context) {
    row_item *item = context;
    per_row_job *job = item->job;
    const jt_model *model = job->model;
    jt_compile_request request = *job->request;
    const int64_t row = item->row;
    const jt_evidence_batch evidence = select_evidence_row(job->evidence, row);
    const jt_outputs outputs = select_output_row(job->outputs, jt_get_task_properties(request.task), item->worker, row);
    jt_specialize_request(&item->scratch_arena, model, &evidence, &request);

    jt_plan plan;
    jt_plan_statistics statistics;
    jt_status status = jt_compile_plan(&plan, &item->scratch_arena, model, &request, &statistics);
    const bool has_plan = plan.max_lanes > 0;
    if (has_plan) status = jt_execute_plan(&plan, &evidence, &outputs, &job->context);
    jt_attach_arena(&plan.arena, item->scratch_arena.budget); /* whose cache gets its blocks */
    jt_free_plan(&plan);
    if (status != JT_OK && status != JT_TOO_LARGE) jt_throw(item->scratch_arena.budget, status);
    if (!has_plan || status == JT_TOO_LARGE) *outputs.log_evidence = NAN;
    merge_statistics(job, &statistics);
    if (status == JT_TOO_LARGE) job->has_too_large_row = true;
}

static void run_item(void *context, int worker, int64_t row) {
    per_row_job *job = context;
    if (job->status != JT_OK) return;
    jt_budget budget = jt_make_compile_budget(job->request, job->context.cancel);
    if (job->block_caches) budget.block_cache = &job->block_caches[worker];
    row_item state = {
        .job = job,
        .worker = worker,
        .row = row,
        .scratch_arena.budget = &budget,
    };
    const jt_status status = jt_try(&budget, run_row_item, &state);
    jt_free_arena(&state.scratch_arena);
    if (status != JT_OK) job->status = status;
}

jt_status jt_run_per_row(const jt_model *model, const jt_compile_request *request, const jt_evidence_batch *evidence,
                         const jt_outputs *outputs, const jt_execution_context *context,
                         jt_plan_statistics *statistics) {
    const int worker_count = (int)JT_MAX(1, JT_MIN(context->thread_count, evidence->row_count));
    const bool caches_blocks = JT_POOLS_MEMORY && evidence->row_count > worker_count &&
                               (double)BLOCK_CACHE_BYTES * worker_count < MAX_BLOCK_CACHE_SHARE * request->memory_limit;
    jt_block_cache block_caches[JT_MAX_THREADS];
    for (int worker = 0; worker < worker_count; worker++)
        block_caches[worker] = (jt_block_cache){.limit_bytes = BLOCK_CACHE_BYTES};
    per_row_job job = {
        .model = model,
        .request = request,
        .evidence = evidence,
        .outputs = outputs,
        .context = *context,
        .block_caches = caches_blocks ? block_caches : NULL,
        .statistics = statistics,
        .statistics_mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    job.context.thread_count = context->thread_count / worker_count;
    *statistics = (jt_plan_statistics){.cutset_variable = JT_NONE};
    const jt_float_mode host_mode = jt_enter_standard_float_mode();
    jt_parallel_for(worker_count, evidence->row_count, run_item, &job, context->cancel);
    for (int worker = 0; worker < worker_count; worker++) jt_clear_block_cache(&block_caches[worker]);
    jt_restore_float_mode(host_mode);
    if (jt_is_cancelled(context->cancel)) return JT_INTERRUPTED;
    return job.status == JT_OK && job.has_too_large_row ? JT_TOO_LARGE : job.status;
}
