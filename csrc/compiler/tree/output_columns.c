/* Output layout: maps each column of the result to an entry of a scheduled table. A state outside its variable's
 * domain has no entry, and maps to zero.
 *
 * Input: a schedule of messages. Output: its `columns` and `groups`. */
#include "compiler/tree/schedule.h"

/* Adds a group of `size` zero columns, and returns the first. */
static int32_t *add_group(jt_schedule *schedule, double size, int32_t node, int32_t divisor_node) {
    if ((double)schedule->columns.count + size > INT32_MAX) jt_throw(schedule->arena->budget, JT_TOO_LARGE);
    const int32_t column_count = (int32_t)size;
    JT_APPEND(schedule->arena, schedule->groups, (jt_output_group){column_count, node, divisor_node});
    JT_RESERVE(schedule->arena, schedule->columns, column_count);
    int32_t *columns = schedule->columns.items + schedule->columns.count;
    for (int32_t i = 0; i < column_count; i++) columns[i] = JT_NONE;
    schedule->columns.count += column_count;
    return columns;
}

static void add_marginal_columns(jt_schedule *schedule, int32_t variable) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const int32_t axis = schedule->tree->variable_to_axis[variable];
    int32_t node = JT_ONE_NODE; /* for a domain of one state */
    if (axis != JT_NONE) node = schedule->marginal_nodes[axis];
    else if (reduced->is_sliced[variable]) node = jt_add_evidence_vector(schedule, variable);
    int32_t *columns = add_group(schedule, reduced->model->cards[variable], node, JT_NONE);
    const int32_t *domain = jt_get_domain(reduced, variable);
    for (int32_t i = 0; i < reduced->domains.sizes[variable]; i++) columns[domain[i]] = i;
}

/* The result is in row-major order over the targets, and the joint node over its axes. */
static void add_joint_columns(jt_schedule *schedule) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    const jt_compile_request *request = reduced->request;
    int64_t *strides = JT_NEW_ZEROED(schedule->arena, int64_t, reduced->model->variable_count);
    int64_t first_column = 0;
    double size = 1;
    for (int32_t i = request->target_count - 1; i >= 0; i--) {
        const int32_t variable = request->targets[i];
        strides[variable] = (int64_t)JT_MIN(size, INT32_MAX);
        first_column += jt_get_domain(reduced, variable)[0] * strides[variable];
        size *= reduced->model->cards[variable];
    }
    int32_t *columns = add_group(schedule, size, schedule->joint_node, JT_NONE);

    const jt_scope *scope = &schedule->nodes.items[schedule->joint_node].scope;
    int64_t *entry_columns = JT_NEW(schedule->arena, int64_t, scope->size);
    int64_t entry_count = 1;
    entry_columns[0] = first_column;
    for (int32_t i = scope->rank - 1; i >= 0; i--) {
        const int32_t variable = schedule->tree->axis_to_variable[scope->axes[i]];
        entry_count = jt_expand_offsets(reduced, variable, strides[variable], entry_columns, entry_count);
    }
    for (int32_t index = 0; index < entry_count; index++) columns[entry_columns[index]] = index;
    JT_DELETE(schedule->arena, entry_columns, entry_count);
}

/* With d the distribute message, an entry's posterior is entry * d / Z and its derivative is d / Z, where Z is the sum
 * of entry * d. The message may lack some of the table's axes. */
static void add_table_entry_columns(jt_schedule *schedule, jt_table_belief belief) {
    const jt_scope scope = schedule->nodes.items[belief.leaf].scope;
    const bool differentiates = schedule->tree->reduced->task->differentiates;
    const int32_t product =
        jt_add_contraction(schedule, belief.leaf, belief.distribute_message, differentiates ? &JT_EMPTY_SCOPE : &scope);
    const int32_t source = differentiates ? belief.distribute_message : product;
    int32_t *columns = add_group(schedule, scope.size, source, differentiates ? product : JT_NONE);

    jt_loop loops[JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES];
    const jt_node operands = {.left = belief.leaf, .right = belief.distribute_message};
    int32_t column_count = 1;
    columns[0] = 0;
    for (int32_t i = jt_build_contraction_loops(schedule, &operands, loops, axes) - 1; i >= 0; i--) {
        const int32_t stride = (int32_t)(differentiates ? loops[i].right_stride : loops[i].left_stride);
        const int32_t new_count = column_count * (int32_t)loops[i].extent;
        for (int32_t k = column_count; k < new_count; k++) columns[k] = columns[k - column_count] + stride;
        column_count = new_count;
    }
}

void jt_add_output_columns(jt_schedule *schedule) {
    const jt_reduced_model *reduced = schedule->tree->reduced;
    if (reduced->task->outputs_marginals) {
        int64_t column_count = 0;
        for (int32_t i = 0; i < reduced->request->target_count; i++)
            column_count += reduced->model->cards[reduced->request->targets[i]];
        JT_PREALLOCATE(schedule->arena, schedule->columns, column_count);
        JT_PREALLOCATE(schedule->arena, schedule->groups, reduced->request->target_count);
        for (int32_t i = 0; i < reduced->request->target_count; i++)
            add_marginal_columns(schedule, reduced->request->targets[i]);
    }
    if (reduced->task->outputs_joint) add_joint_columns(schedule);
    for (int64_t i = 0; i < schedule->table_beliefs.count; i++)
        add_table_entry_columns(schedule, schedule->table_beliefs.items[i]);
}
