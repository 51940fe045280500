/* The Viterbi traceback, from the root to the leaves. Each step recomputes the terms of one reduction.
 *
 * Input: the workspace after a collect pass. Output: the most probable state of each target. */
#include "runtime/traceback.h"

#define MIN_RELATIVE_EXPONENT (-2000) /* anything smaller is zero as a double; this keeps it within an int */

/* A table in the workspace or in the constant pool, from a given entry on. */
typedef struct {
    const double *origin;    /* the number, or the mantissa, at offset 0 */
    const int32_t *offsets;  /* by entry; NULL if that is the entry's index */
    int64_t stride;          /* doubles between offsets */
    int64_t exponent_offset; /* doubles from a mantissa to its exponent; 0 in plain range */
} table_view;

static inline table_view view_operand(const jt_traceback *traceback, const jt_operand *operand, int64_t first_entry) {
    if (operand->constants) return (table_view){.origin = operand->constants + first_entry, .stride = 1};
    const int64_t exponent_offset = traceback->extended ? traceback->lane_count : 0;
    const int64_t stride = traceback->lane_count + exponent_offset;
    if (operand->slots) return (table_view){traceback->slots, operand->slots + first_entry, stride, exponent_offset};
    return (table_view){traceback->slots + (operand->slot + first_entry) * stride, NULL, stride, exponent_offset};
}

static inline const double *locate_entry(table_view view, int32_t index) {
    return view.origin + (view.offsets ? view.offsets[index] : index) * view.stride;
}

/* Returns the mantissa of an entry, and adds its exponent to `*exponent`. */
static double split_entry(table_view view, int32_t index, double *exponent) {
    const double *entry = locate_entry(view, index);
    int own_exponent;
    const double mantissa = frexp(*entry, &own_exponent);
    *exponent += own_exponent + (view.exponent_offset ? entry[view.exponent_offset] : 0);
    return mantissa;
}

/* Scales the products so that the largest is near 1. */
static void compute_scaled_weights(const jt_traceback *traceback, const jt_traceback_step *step, table_view left,
                                   table_view right, bool as_logarithms) {
    double *weights = traceback->weights, *exponents = traceback->exponents;
    double max_exponent = -INFINITY;
    for (int32_t i = 0; i < step->candidate_count; i++) {
        exponents[i] = 0;
        weights[i] = split_entry(left, step->candidate_offsets[i].left, &exponents[i]);
        weights[i] *= split_entry(right, step->candidate_offsets[i].right, &exponents[i]);
        if (weights[i] > 0) max_exponent = JT_MAX(max_exponent, exponents[i]);
    }
    for (int32_t i = 0; i < step->candidate_count; i++) {
        const double relative_exponent = weights[i] > 0 ? exponents[i] - max_exponent : 0;
        if (as_logarithms) weights[i] = log(weights[i]) + relative_exponent * M_LN2;
        else weights[i] = ldexp(weights[i], (int)JT_MAX(relative_exponent, MIN_RELATIVE_EXPONENT));
    }
}

/* The operands of `step` at the current assignment of its output axes. */
static inline void view_operands(const jt_traceback *traceback, const jt_traceback_step *step, table_view *left,
                                 table_view *right) {
    int64_t left_entry = 0, right_entry = 0;
    for (int32_t i = 0; i < step->output_axis_count; i++) {
        const jt_output_axis *axis = &step->output_axes[i];
        const int64_t value = traceback->assignment[axis->axis];
        left_entry += value * axis->left_stride;
        right_entry += value * axis->right_stride;
    }
    *left = view_operand(traceback, &step->left, left_entry);
    *right = view_operand(traceback, &step->right, right_entry);
}

static inline double multiply_entries(table_view left, table_view right, jt_reduction_offset offset) {
    return *locate_entry(left, offset.left) * *locate_entry(right, offset.right);
}

void jt_compute_candidate_weights(const jt_traceback *traceback, const jt_traceback_step *step, bool as_logarithms) {
    table_view left, right;
    view_operands(traceback, step, &left, &right);
    if (traceback->extended || as_logarithms) compute_scaled_weights(traceback, step, left, right, as_logarithms);
    else
        for (int32_t i = 0; i < step->candidate_count; i++)
            traceback->weights[i] = multiply_entries(left, right, step->candidate_offsets[i]);
}

/* The first of equal maxima. The index is selected by arithmetic, since a branch would be unpredictable. */
static inline int32_t find_best_candidate(const jt_traceback *traceback, const jt_traceback_step *step) {
    if (traceback->extended) {
        jt_compute_candidate_weights(traceback, step, false);
        return jt_find_argmax(traceback->weights, step->candidate_count);
    }
    table_view left, right;
    view_operands(traceback, step, &left, &right);
    int32_t best_index = 0;
    double best_weight = multiply_entries(left, right, (jt_reduction_offset){0, 0});
    for (int32_t i = 1; i < step->candidate_count; i++) {
        const double weight = multiply_entries(left, right, step->candidate_offsets[i]);
        best_index += (i - best_index) & -(weight > best_weight);
        best_weight = JT_MAX(weight, best_weight);
    }
    return best_index;
}

void jt_decode_assignment(const jt_traceback *traceback, int32_t *states, int64_t stride) {
    const jt_target_decoder *decoders = traceback->plan->target_decoders;
    const int32_t target_count = traceback->plan->target_count;
    for (int32_t i = 0; i < target_count; i++) {
        const jt_target_decoder *decoder = &decoders[i];
        if (!decoder->domain) states[i * stride] = traceback->codes[traceback->code_offsets[decoder->variable]];
        else states[i * stride] = decoder->domain[decoder->axis == JT_NONE ? 0 : traceback->assignment[decoder->axis]];
    }
}

void jt_trace_best_assignment(const jt_traceback *traceback, int32_t *states, int64_t stride) {
    const jt_traceback_step *end = traceback->plan->traceback_steps.items + traceback->plan->traceback_steps.count;
    for (const jt_traceback_step *step = traceback->plan->traceback_steps.items; step < end; step++)
        jt_assign_candidate(traceback, step, find_best_candidate(traceback, step));
    jt_decode_assignment(traceback, states, stride);
}
