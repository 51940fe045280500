/* Constant folding, on the same kernels that execute a plan.
 *
 * Input: a schedule after liveness analysis. Output: the values of its constants; those that are read at run time are
 * in the plan's arena. */
#include "compiler/backend/constant_folding.h"

#include "compiler/backend/table_slicing.h"
#include "kernels/loop_nest.h"
#include "support/float_environment.h"

static const double ONE = 1;

static double compute_scale_factor(double total) {
    if (!(total > 0)) return 1;
    const int exponent = JT_MAX(JT_MIN(ilogb(total), -JT_MIN_EXPONENT), JT_MIN_EXPONENT);
    return ldexp(1, -exponent);
}

void jt_evaluate_node(jt_schedule *schedule, const jt_node *node, const jt_loop *outer_loops, int32_t outer_loop_count,
                      const double *left, const double *right, double *output) {
    jt_loop loops[2 * JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES];
    int64_t slice_count = 1;
    for (int32_t i = 0; i < outer_loop_count; i++) {
        loops[i] = outer_loops[i];
        slice_count *= loops[i].extent;
    }
    const jt_table_contraction contraction = {
        .isa = jt_get_isa_kernels(0),
        .kind = jt_get_contraction_kind(node),
        .max_threads = 1,
        .loop_count = outer_loop_count + jt_build_contraction_loops(schedule, node, loops + outer_loop_count, axes),
        .loops = loops,
        .left = left,
        .right = right,
        .output = output,
    };
    jt_contract_tables(schedule->arena, &contraction);
    /* The operands of a scale factor are its scalar and 1, so their product is that scalar. */
    if (node->kind == JT_SCALE_FACTOR)
        for (int64_t i = 0; i < slice_count; i++) output[i] = compute_scale_factor(output[i]);
}

static const double *fold_node(jt_arena *arena, jt_schedule *schedule, const jt_node *node) {
    if (!jt_has_operands(node)) return jt_slice_leaf(arena, schedule, node).values;
    const jt_node *nodes = schedule->nodes.items;
    double *values = JT_NEW(arena, double, node->scope.size);
    jt_evaluate_node(schedule, node, NULL, 0, nodes[node->left].values, nodes[node->right].values, values);
    return values;
}

bool jt_fold_constants(jt_plan *plan, jt_schedule *schedule) {
    jt_node *nodes = schedule->nodes.items;
    jt_test_and_clear_range_flags();
    nodes[JT_ONE_NODE].values = &ONE;
    for (int64_t index = JT_ONE_NODE + 1; index < schedule->nodes.count; index++) {
        jt_node *node = &nodes[index];
        if (!(node->is_live & node->is_constant)) continue;
        jt_arena *arena = node->last_reader > 0 || node->is_live_out ? &plan->arena : schedule->arena;
        node->values = fold_node(arena, schedule, node);
    }
    return !jt_test_and_clear_range_flags();
}
