/* Greedy cutset selection: the axis that takes part in the most memory.
 *
 * Input: a schedule that is too large. Output: the variable on which to condition. */
#include "compiler/tree/cutset.h"

/* Within these ratios of the best entry count, the axis with fewer states wins. */
#define MIN_TIE_RATIO 0.99
#define MAX_TIE_RATIO 1.01

int32_t jt_choose_cutset_variable(const jt_schedule *schedule) {
    const jt_join_tree *tree = schedule->tree;
    if (tree->axis_count == 0) return JT_NONE;
    double *entry_counts = JT_NEW_ZEROED(schedule->arena, double, tree->axis_count);
    for (const jt_node *node = schedule->nodes.items; node < schedule->nodes.items + schedule->nodes.count; node++) {
        if (!node->is_live) continue;
        for (int32_t i = 0; i < node->scope.rank; i++) entry_counts[node->scope.axes[i]] += node->scope.size;
    }
    /* Sums and maxima do not commute, so maximized variables, which are the last axes, must be conditioned first. */
    int32_t best = tree->axis_count - 1;
    const bool maximizes = tree->roles[best] == JT_MAX_VARIABLE;
    for (int32_t axis = best - 1; axis >= 0 && (!maximizes || tree->roles[axis] == JT_MAX_VARIABLE); axis--) {
        const bool is_larger = entry_counts[axis] > entry_counts[best] * MAX_TIE_RATIO;
        const bool wins_tie =
            entry_counts[axis] > entry_counts[best] * MIN_TIE_RATIO && tree->cards[axis] < tree->cards[best];
        if (is_larger || wins_tie) best = axis;
    }
    return tree->axis_to_variable[best];
}
