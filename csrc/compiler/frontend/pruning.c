/* Barren variable elimination: in a Bayesian network, a variable that is no ancestor of evidence or of a target sums
 * to 1 and can be dropped.
 *
 * Input: a model and a request. Output: the ancestral sets of the evidence and of the whole query. */
#include "compiler/frontend/pruning.h"

/* Extends `is_marked` to all ancestors, by depth-first search. */
static void mark_ancestors(const jt_model *model, bool *is_marked, int32_t *stack) {
    if (!model->is_directed) {
        memset(is_marked, true, (size_t)model->variable_count);
        return;
    }
    int32_t height = 0;
    for (int32_t variable = 0; variable < model->variable_count; variable++)
        if (is_marked[variable]) stack[height++] = variable;
    while (height > 0) {
        const int32_t variable = stack[--height];
        const int32_t *family = jt_get_table_scope(model, variable);
        const int32_t parent_count = jt_get_table_rank(model, variable) - 1;
        for (int32_t i = 0; i < parent_count; i++) {
            if (is_marked[family[i]]) continue;
            is_marked[family[i]] = true;
            stack[height++] = family[i];
        }
    }
}

static void mark_targets(const jt_compile_request *request, bool *is_marked) {
    for (int32_t i = 0; i < request->target_count; i++) is_marked[request->targets[i]] = true;
}

jt_relevance jt_find_relevant_variables(jt_arena *arena, const jt_model *model, const jt_compile_request *request) {
    const jt_task_properties *task = jt_get_task_properties(request->task);
    const int32_t variable_count = model->variable_count;
    int32_t *stack = JT_NEW(arena, int32_t, variable_count);

    bool *affects_z = JT_NEW(arena, bool, variable_count);
    for (int32_t variable = 0; variable < variable_count; variable++)
        affects_z[variable] = request->evidence_pattern[variable] != JT_UNOBSERVED;
    if (task->maximizes) mark_targets(request, affects_z);
    mark_ancestors(model, affects_z, stack);

    bool *is_relevant = JT_COPY(arena, affects_z, variable_count);
    if (task->keeps_barren_variables) memset(is_relevant, true, (size_t)variable_count);
    if (task->outputs_marginals || task->outputs_joint) {
        mark_targets(request, is_relevant);
        mark_ancestors(model, is_relevant, stack);
    }
    return (jt_relevance){affects_z, is_relevant};
}
