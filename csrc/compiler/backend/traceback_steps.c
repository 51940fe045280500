/* Generates the backward pass of the Viterbi algorithm, or of forward filtering and backward sampling. No argmax table
 * is stored: the runtime recomputes the candidates of each contraction from its operands.
 *
 * Input: a schedule with slots and folded constants. Output: the plan's traceback steps and target decoders. */
#include "compiler/backend/epilogue.h"

static jt_operand locate_operand(jt_arena *arena, const jt_node *node) {
    if (node->entry_slots) return (jt_operand){.slots = JT_COPY(arena, node->entry_slots, node->scope.size)};
    return node->is_in_workspace ? (jt_operand){.slot = node->slot} : (jt_operand){.constants = node->values};
}

/* Multiplies the candidates of `step` by the values of one more reduced axis, of `total_axis_count` in the end. */
static void add_reduced_axis(jt_traceback_step *step, int32_t total_axis_count, int32_t axis, const jt_loop *loop) {
    const int32_t old_count = step->candidate_count;
    step->candidate_count = jt_unroll_reduction_loop(step->candidate_offsets, old_count, loop);
    for (int32_t candidate = old_count; candidate < step->candidate_count; candidate++) {
        int32_t *values = step->candidate_values + candidate * total_axis_count;
        const int32_t *previous_values = values - old_count * total_axis_count;
        for (int32_t i = 0; i < total_axis_count; i++) values[i] = previous_values[i] + (i == step->reduced_axis_count);
    }
    step->reduced_axes[step->reduced_axis_count++] = axis;
}

static jt_traceback_step build_traceback_step(jt_arena *arena, const jt_schedule *schedule,
                                              const jt_node *contraction) {
    jt_loop loops[JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES];
    const int32_t loop_count = jt_build_contraction_loops(schedule, contraction, loops, axes);
    const int32_t reduced_axis_count = loop_count - contraction->scope.rank;
    const size_t candidate_count = (size_t)jt_get_reduction_size(contraction);
    jt_traceback_step step = {
        .left = locate_operand(arena, &schedule->nodes.items[contraction->left]),
        .right = locate_operand(arena, &schedule->nodes.items[contraction->right]),
        .candidate_count = 1,
        .output_axes = JT_NEW(arena, jt_output_axis, contraction->scope.rank),
        .reduced_axes = JT_NEW(arena, int32_t, reduced_axis_count),
        .candidate_values = JT_NEW_ZEROED(arena, int32_t, candidate_count *(size_t)reduced_axis_count),
        .candidate_offsets = JT_NEW_ZEROED(arena, jt_reduction_offset, candidate_count),
    };
    for (int32_t i = loop_count - 1; i >= 0; i--) {
        const jt_loop *loop = &loops[i];
        if (loop->output_stride == 0) add_reduced_axis(&step, reduced_axis_count, axes[i], loop);
        else
            step.output_axes[step.output_axis_count++] =
                (jt_output_axis){axes[i], (int32_t)loop->left_stride, (int32_t)loop->right_stride};
    }
    return step;
}

static void emit_target_decoders(jt_plan *plan, const jt_join_tree *tree) {
    const jt_reduced_model *reduced = tree->reduced;
    plan->target_count = reduced->request->target_count;
    plan->target_decoders = JT_NEW(&plan->arena, jt_target_decoder, plan->target_count);
    for (int32_t i = 0; i < plan->target_count; i++) {
        const int32_t variable = reduced->request->targets[i];
        jt_target_decoder *decoder = &plan->target_decoders[i];
        *decoder = (jt_target_decoder){.variable = variable, .axis = tree->variable_to_axis[variable]};
        if (!reduced->is_sliced[variable])
            decoder->domain = JT_COPY(&plan->arena, jt_get_domain(reduced, variable), reduced->domains.sizes[variable]);
    }
}

/* A topological sort of the pruned variables, by iterative depth-first search. */
static void list_barren_variables(jt_plan *plan, jt_arena *scratch_arena, const jt_reduced_model *reduced) {
    const jt_model *model = reduced->model;
    bool *is_visited = JT_COPY(scratch_arena, reduced->is_relevant, model->variable_count);
    int32_t *stack = JT_NEW(scratch_arena, int32_t, model->variable_count);
    int32_t *next_parent_offsets = JT_COPY(scratch_arena, model->scope_offsets, model->table_count);
    for (int32_t root = 0; root < model->variable_count; root++) {
        if (is_visited[root]) continue;
        int32_t height = 0;
        stack[height++] = root;
        is_visited[root] = true;
        while (height > 0) {
            const int32_t variable = stack[height - 1];
            const int32_t parent = model->scope_variables[next_parent_offsets[variable]++];
            if (parent == variable) { /* the end of its family */
                JT_APPEND(&plan->arena, plan->barren_variables, variable);
                height--;
            } else if (!is_visited[parent]) {
                is_visited[parent] = true;
                stack[height++] = parent;
            }
        }
    }
}

void jt_emit_traceback(jt_plan *plan, const jt_schedule *schedule) {
    for (int64_t index = schedule->nodes.count - 1; index > JT_ONE_NODE; index--) {
        const jt_node *node = &schedule->nodes.items[index];
        if (node->needs_traceback)
            JT_APPEND(&plan->arena, plan->traceback_steps, build_traceback_step(&plan->arena, schedule, node));
    }
    emit_target_decoders(plan, schedule->tree);
    if (schedule->tree->reduced->task->samples) list_barren_variables(plan, schedule->arena, schedule->tree->reduced);
}
