/* Partial evaluation of a whole plan: if the budget covers a run on every configuration of the evidence, a row only
 * looks up its result.
 *
 * Input: a model and a request. Output: a plan, with or without a table of results. */
#include "driver/cached_plan.h"

#include "compiler/backend/cost_model.h"

#define MAX_TABLE_BYTES 16e6
#define TABLE_MEMORY_SHARE 0.02 /* of the memory limit */
/* Rows with likelihoods still run the program, under the table's cost. That is harmless only if the program is quick.
 */
#define MAX_FALLBACK_ROW_NS 2e3

typedef struct {
    jt_plan *plan;                       /* gives the results, and gets their table */
    jt_arena *scratch_arena;             /* for the configurations */
    jt_arena table_arena;                /* for the table, until it is complete */
    const jt_compile_request *request;   /* gives the pattern */
    const jt_execution_context *context; /* in which the plan runs */
    double row_count;                    /* configurations of the evidence */
    double row_bytes;                    /* of the values of one */
    int64_t column_count;                /* likewise */
    int32_t index_count;                 /* variables that are not JT_UNOBSERVED */
    bool takes_likelihoods;              /* one of them is JT_GENERAL */
} table_builder;

/* A JT_GENERAL variable may also be missing. */
static int32_t get_first_code(const jt_compile_request *request, int32_t variable) {
    return request->evidence_pattern[variable] == JT_GENERAL ? JT_MISSING_CODE : 0;
}

/* Returns whether the table can exist and fits. */
static bool measure_table(table_builder *builder, const jt_model *model) {
    const jt_compile_request *request = builder->request;
    const jt_task_properties *task = jt_get_task_properties(request->task);
    if (request->backend != JT_ANY_BACKEND || task->outputs_table_entries || task->enumerates || task->samples)
        return false;
    const double max_bytes = JT_MIN(MAX_TABLE_BYTES, TABLE_MEMORY_SHARE * request->memory_limit);
    builder->row_count = 1;
    for (int32_t variable = 0; variable < model->variable_count && builder->row_count < max_bytes; variable++) {
        if (request->evidence_pattern[variable] == JT_UNOBSERVED) continue;
        builder->row_count *= model->cards[variable] - get_first_code(request, variable);
        builder->index_count++;
        builder->takes_likelihoods |= request->evidence_pattern[variable] == JT_GENERAL;
    }
    double column_count = task->outputs_joint;
    for (int32_t i = 0; i < request->target_count; i++) {
        const int32_t card = model->cards[request->targets[i]];
        if (task->outputs_joint) column_count = JT_MIN(column_count * card, max_bytes);
        else column_count += task->outputs_states ? 1 : card;
    }
    builder->column_count = (int64_t)column_count;
    builder->row_bytes = column_count * (task->outputs_states ? sizeof(int32_t) : sizeof(double));
    const double code_bytes = sizeof(int32_t) * (double)builder->index_count;
    if (builder->row_count * column_count > request->max_table_size) return false;
    return builder->row_count * (JT_MAX(builder->row_bytes, code_bytes) + sizeof(double)) <= max_bytes;
}

/* Returns one row for each configuration, and sets the indices of `table` to match. */
static jt_evidence_batch list_configurations(table_builder *builder, jt_result_table *table) {
    const jt_model *model = builder->plan->model;
    jt_arena *arena = builder->scratch_arena;
    const int32_t row_count = (int32_t)builder->row_count;
    int32_t *codes = JT_NEW(arena, int32_t, (int64_t)row_count * builder->index_count + 1);
    int64_t *code_offsets = JT_NEW_ZEROED(arena, int64_t, model->variable_count);
    int32_t stride = 1;
    for (int32_t variable = 0; variable < model->variable_count; variable++) {
        if (builder->request->evidence_pattern[variable] == JT_UNOBSERVED) continue;
        const int32_t first_code = get_first_code(builder->request, variable);
        const int32_t radix = model->cards[variable] - first_code;
        code_offsets[variable] = (int64_t)table->index_count * row_count;
        for (int32_t row = 0; row < row_count; row++)
            codes[code_offsets[variable] + row] = first_code + row / stride % radix;
        table->indices[table->index_count++] = (jt_gather_index){.variable = variable, .stride = stride};
        table->origin -= first_code * stride;
        stride *= radix;
    }
    return (jt_evidence_batch){
        .row_count = row_count,
        .codes = codes,
        .code_row_stride = 1,
        .code_offsets = code_offsets,
        .has_code = builder->request->evidence_pattern,
        .likelihoods = JT_NEW(arena, double, 1),
        .likelihood_offsets = JT_NEW_INDICES(arena, model->variable_count),
    };
}

static void build_table(void *context) {
    table_builder *builder = context;
    jt_plan *plan = builder->plan;
    jt_arena *arena = builder->takes_likelihoods ? &plan->arena : &builder->table_arena;
    jt_result_table table = {.indices = JT_NEW(arena, jt_gather_index, builder->index_count)};
    const jt_evidence_batch evidence = list_configurations(builder, &table);
    const jt_outputs outputs = {
        .values = JT_NEW(arena, char, builder->row_count * builder->row_bytes + 1),
        .column_count = builder->column_count,
        .row_stride = builder->column_count,
        .column_stride = 1,
        .log_evidence = JT_NEW(arena, double, builder->row_count),
    };
    const jt_status status = jt_execute_plan(plan, &evidence, &outputs, builder->context);
    if (status != JT_OK) jt_throw(arena->budget, status);
    table.values = outputs.values;
    table.log_evidence = outputs.log_evidence;
    if (!builder->takes_likelihoods) {
        /* No row needs the program any more. */
        jt_plan replacement = {.model = plan->model, .task = plan->task, .max_lanes = 1};
        replacement.elimination_order = JT_COPY(arena, plan->elimination_order, plan->model->variable_count);
        replacement.arena = *arena;
        *arena = plan->arena;
        *plan = replacement;
    }
    plan->results = table;
}

/* Running out of memory here is no error, since the plan still has its program. */
static jt_status try_build_table(table_builder *builder) {
    jt_budget *budget = builder->scratch_arena->budget;
    jt_plan *plan = builder->plan;
    const jt_arena_mark mark = jt_mark_arena(builder->scratch_arena);
    jt_attach_arena(&plan->arena, budget);
    jt_attach_arena(&builder->table_arena, budget);
    const jt_status status = jt_try(budget, build_table, builder);
    jt_free_arena(&builder->table_arena);
    jt_detach_arena(&plan->arena);
    jt_rewind_arena(builder->scratch_arena, mark);
    return status == JT_INTERRUPTED ? status : JT_OK;
}

jt_status jt_compile_cached_plan(jt_plan *plan, jt_arena *scratch_arena, const jt_model *model,
                                 const jt_compile_request *request, const jt_execution_context *context,
                                 jt_plan_statistics *statistics) {
    table_builder builder = {.plan = plan, .scratch_arena = scratch_arena, .request = request, .context = context};
    if (!measure_table(&builder, model)) return jt_compile_plan(plan, scratch_arena, model, request, statistics);
    const double lookup_ns =
        jt_estimate_result_lookup(request, builder.index_count, builder.row_count, builder.row_bytes);
    if (lookup_ns == request->cost_bound_ns) { /* the caller has the table already */
        *plan = (jt_plan){0};
        *statistics = (jt_plan_statistics){.within_budget = true, .cutset_variable = JT_NONE};
        return JT_OK;
    }
    double affordable_row_ns = request->circuit_budget_ns / builder.row_count;
    jt_compile_request relaxed = *request;
    if (builder.takes_likelihoods) affordable_row_ns = JT_MIN(affordable_row_ns, MAX_FALLBACK_ROW_NS);
    else if (builder.row_count * request->cost_bound_ns < request->circuit_budget_ns &&
             builder.row_count > JT_MAX_LANES)
        relaxed.vector_width = context->isa->vector_width;
    relaxed.cost_bound_ns = JT_MAX(request->cost_bound_ns, affordable_row_ns);
    jt_status status = jt_compile_plan(plan, scratch_arena, model, &relaxed, statistics);
    if (status != JT_OK) return status;

    const double best_ns = plan->max_lanes ? JT_MIN(plan->row_cost_ns, request->cost_bound_ns) : request->cost_bound_ns;
    const bool is_batched_for_table = relaxed.vector_width != request->vector_width;
    if (lookup_ns < (is_batched_for_table ? request->cost_bound_ns : best_ns)) {
        if (plan->elimination_order && plan->row_cost_ns <= affordable_row_ns) {
            statistics->compile_cost_ns += builder.row_count * plan->row_cost_ns;
            status = try_build_table(&builder);
        } else if (!builder.takes_likelihoods || best_ns <= MAX_FALLBACK_ROW_NS) {
            statistics->within_budget = false;
        }
    }
    if (plan->results.values) {
        plan->row_cost_ns = statistics->row_cost_ns = lookup_ns;
        statistics->within_budget = true;
    } else if (status != JT_OK || is_batched_for_table || plan->row_cost_ns >= request->cost_bound_ns) {
        jt_free_plan(plan);
    }
    return status;
}
