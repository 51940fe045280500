/* Liveness analysis: one backward pass over the straight-line schedule, for dead code elimination and slot reuse.
 *
 * Input: a schedule with its output columns. Output: `is_live`, `is_live_out` and `last_reader` of each node. */
#include "compiler/tree/schedule.h"

void jt_analyze_liveness(jt_schedule *schedule) {
    jt_node *nodes = schedule->nodes.items;
    for (int64_t i = 0; i < schedule->z_factors.count; i++) nodes[schedule->z_factors.items[i]].is_live_out = true;
    for (int64_t i = 0; i < schedule->scale_factors.count; i++)
        nodes[schedule->scale_factors.items[i]].is_live_out = true;
    /* Normalization reads only slots. */
    for (int64_t i = 0; i < schedule->groups.count; i++) {
        const jt_output_group group = schedule->groups.items[i];
        jt_node *source = &nodes[group.node];
        jt_node *divisor = group.divisor_node == JT_NONE ? source : &nodes[group.divisor_node];
        source->is_live_out = source->is_in_workspace = divisor->is_live_out = divisor->is_in_workspace = true;
    }
    for (int32_t index = (int32_t)schedule->nodes.count - 1; index > JT_ONE_NODE; index--) {
        jt_node *node = &nodes[index];
        node->is_live |= node->is_live_out;
        if (!(node->is_live & jt_has_operands(node))) continue;
        jt_node *left = &nodes[node->left], *right = &nodes[node->right];
        const int32_t reader = node->is_constant ? 0 : index;
        left->is_live = right->is_live = true;
        left->last_reader = JT_MAX(left->last_reader, reader);
        right->last_reader = JT_MAX(right->last_reader, reader);
        if (node->needs_traceback) left->is_live_out = right->is_live_out = true;
    }
}
