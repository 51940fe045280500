/* Symbolic execution: runs the schedule on tables of symbolic values, which unrolls it into an arithmetic circuit that
 * has no gate for an entry that is zero, constant or a duplicate.
 *
 * Input: a schedule with folded constants. Output: a circuit, and the value of each entry of each table. */
#include "compiler/backend/symbolic_execution.h"

#include "support/random.h"

#define NS_PER_NODE 100
#define NS_PER_SLICED_ENTRY 2.0
#define DERIVATIVE_GROWTH 2.5         /* of a circuit, when it is differentiated */
#define MIN_EXTRAPOLATION_SHARE 0.125 /* of the budget must be spent before progress is extrapolated */
#define MIN_POLLED_MULTIPLY_ADDS 1e4

jt_symbolic_tables jt_create_symbolic_tables(jt_schedule *schedule) {
    return (jt_symbolic_tables){
        .schedule = schedule,
        .circuit = jt_create_circuit(schedule->arena, schedule->tree->reduced->task->maximizes),
        .values = JT_NEW_ZEROED(schedule->arena, jt_value *, schedule->nodes.count),
        .sliced_tables = JT_NEW_ZEROED(schedule->arena, jt_sliced_table, schedule->nodes.count),
    };
}

/* Numbers the entries of a table in chunks of up to JT_PACK_WIDTH, none of which spans two runs of its last axis. */
typedef struct {
    int64_t run_length; /* entries in a run */
    int64_t index;      /* of the next entry in its run */
} position_counter;

static position_counter start_table(const jt_symbolic_tables *tables, const jt_node *node) {
    const jt_scope *scope = &node->scope;
    const int32_t *cards = tables->schedule->tree->cards;
    int64_t run_length = scope->rank > 0 ? cards[scope->axes[scope->rank - 1]] : (int64_t)scope->size;
    if (run_length == 2 && scope->rank > 1 && cards[scope->axes[scope->rank - 2]] == 2) run_length = 4;
    return (position_counter){run_length};
}

static inline void advance_position(jt_circuit *circuit, position_counter *counter) {
    if (counter->index == 0) circuit->position |= JT_PACK_WIDTH - 1;
    circuit->position++;
    counter->index = counter->index + 1 == counter->run_length ? 0 : counter->index + 1;
}

static bool are_entries_equal(const jt_sliced_table *sliced, int64_t size, int64_t first, int64_t second) {
    for (const double *slice = sliced->values; slice < sliced->values + sliced->slice_count * size; slice += size)
        if (slice[first] != slice[second]) return false;
    return true;
}

/* An entry that is the same in every slice is a constant. Any other is an input, which equal entries share. */
static void evaluate_sliced_table(jt_symbolic_tables *tables, int32_t index) {
    jt_arena *arena = tables->schedule->arena;
    const jt_node *node = &tables->schedule->nodes.items[index];
    const uint32_t size = (uint32_t)node->scope.size;
    const jt_sliced_table sliced =
        node->kind == JT_LOOKUP_LEAF ? *node->lookup : jt_slice_leaf(arena, tables->schedule, node);
    tables->sliced_tables[index] = sliced;
    const int bucket_bits = (int)jt_approximate_log2((double)size) + 3;
    int32_t *buckets = JT_NEW_INDICES(arena, (int64_t)1 << bucket_bits); /* the latest input with each hash */
    uint64_t *hashes = JT_NEW_ZEROED(arena, uint64_t, size);
    bool *varies = JT_NEW_ZEROED(arena, bool, size);
    for (const double *slice = sliced.values; slice < sliced.values + sliced.slice_count * size; slice += size)
        for (int64_t i = 0; i < size; i++) {
            uint64_t bits;
            memcpy(&bits, &slice[i], sizeof bits);
            hashes[i] = (hashes[i] << 7 | hashes[i] >> 57) + bits;
            varies[i] |= slice[i] != sliced.values[i];
        }
    tables->circuit.cost_ns += NS_PER_SLICED_ENTRY * (double)(sliced.slice_count * size);

    jt_value *values = tables->values[index];
    position_counter counter = start_table(tables, node);
    for (int32_t i = 0; i < (int32_t)size; i++) {
        advance_position(&tables->circuit, &counter);
        int32_t *bucket = &buckets[jt_hash_integer(hashes[i]) >> (64 - bucket_bits)];
        if (!varies[i]) {
            values[i] = jt_add_constant(&tables->circuit, sliced.values[i]);
        } else if (*bucket != JT_NONE && hashes[*bucket] == hashes[i] && are_entries_equal(&sliced, size, *bucket, i)) {
            values[i] = values[*bucket];
        } else {
            values[i] = jt_add_input(&tables->circuit);
            *bucket = i;
        }
    }
    JT_DELETE(arena, varies, size);
    JT_DELETE(arena, hashes, size);
    JT_DELETE(arena, buckets, (int64_t)1 << bucket_bits);
}

/* One axis of the output of a contraction. */
typedef struct {
    jt_loop loop;         /* its extent and its strides in the operands */
    int64_t guard_stride; /* in the guard */
    int64_t index;        /* its current value */
} output_counter;

/* Sets the guard strides of `counters`, which are innermost first. Returns false if the guard has an axis that the
 * output lacks. */
static bool align_guard(const jt_scope *guard_scope, const jt_scope *output_scope, output_counter *counters) {
    int32_t remaining_rank = guard_scope->rank;
    int64_t stride = 1;
    for (int32_t i = 0; i < output_scope->rank && remaining_rank > 0; i++) {
        if (guard_scope->axes[remaining_rank - 1] != output_scope->axes[output_scope->rank - 1 - i]) continue;
        remaining_rank--;
        counters[i].guard_stride = stride;
        stride *= counters[i].loop.extent;
    }
    return remaining_rank == 0;
}

static void evaluate_contraction(jt_symbolic_tables *tables, int32_t index) {
    const jt_schedule *schedule = tables->schedule;
    const jt_node *node = &schedule->nodes.items[index];
    const int64_t reduction_size = (int64_t)jt_get_reduction_size(node);
    jt_reduction_offset *offsets = JT_NEW_ZEROED(schedule->arena, jt_reduction_offset, reduction_size);
    jt_term *terms = JT_NEW(schedule->arena, jt_term, reduction_size);

    jt_loop loops[JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES];
    output_counter counters[JT_MAX_AXES + 1];
    int32_t counter_count = 0, offset_count = 1;
    for (int32_t i = jt_build_contraction_loops(schedule, node, loops, axes) - 1; i >= 0; i--) {
        if (loops[i].output_stride == 0) offset_count = jt_unroll_reduction_loop(offsets, offset_count, &loops[i]);
        else counters[counter_count++] = (output_counter){.loop = loops[i]};
    }
    counters[counter_count] = (output_counter){.loop.extent = 2}; /* a sentinel that absorbs the last carry */

    const jt_value *left = tables->values[node->left], *right = tables->values[node->right];
    const jt_value *guard = tables->values[node->guard];
    if (guard && !align_guard(&schedule->nodes.items[node->guard].scope, &node->scope, counters)) guard = NULL;
    jt_value *output = tables->values[index];
    position_counter position = start_table(tables, node);
    for (const jt_value *end = output + (int64_t)node->scope.size; output < end; output++) {
        advance_position(&tables->circuit, &position);
        int64_t term_count = 0;
        if (!guard || *guard != JT_ZERO_VALUE)
            for (int64_t k = 0; k < reduction_size; k++) {
                const jt_term term = {left[offsets[k].left], right[offsets[k].right]};
                terms[term_count] = term;
                term_count += term.left != JT_ZERO_VALUE && term.right != JT_ZERO_VALUE;
            }
        *output = term_count > 0 ? jt_add_sum(&tables->circuit, terms, term_count) : JT_ZERO_VALUE;

        for (output_counter *counter = counters;; counter++) {
            const bool carries = counter->index + 1 == counter->loop.extent;
            const int64_t step = carries ? -counter->index : 1;
            counter->index += step;
            left += step * counter->loop.left_stride;
            right += step * counter->loop.right_stride;
            if (guard) guard += step * counter->guard_stride;
            if (!carries) break;
        }
    }
    JT_DELETE(schedule->arena, terms, reduction_size);
    JT_DELETE(schedule->arena, offsets, reduction_size);
}

static void evaluate_node(jt_symbolic_tables *tables, int32_t index) {
    const jt_node *node = &tables->schedule->nodes.items[index];
    const int64_t size = (int64_t)node->scope.size;
    jt_value *values = JT_NEW(tables->schedule->arena, jt_value, size);
    tables->values[index] = values;
    if (index == JT_ONE_NODE) {
        values[0] = JT_ONE_CONSTANT;
    } else if (node->is_constant) {
        for (int64_t i = 0; i < size; i++) values[i] = jt_add_constant(&tables->circuit, node->values[i]);
    } else if (node->kind == JT_TABLE_LEAF || node->kind == JT_LOOKUP_LEAF) {
        evaluate_sliced_table(tables, index);
    } else if (node->kind == JT_EVIDENCE_LEAF) {
        position_counter counter = start_table(tables, node);
        for (int64_t i = 0; i < size; i++) {
            advance_position(&tables->circuit, &counter);
            values[i] = jt_add_input(&tables->circuit);
        }
    } else if (node->kind == JT_SCALE_FACTOR) {
        values[0] = jt_add_scale_factor(&tables->circuit, tables->values[node->left][0]);
    } else {
        evaluate_contraction(tables, index);
    }
}

/* Differentiation can replace the distribute pass if every target with an axis has an evidence vector. */
static bool can_differentiate(const jt_schedule *schedule) {
    const jt_join_tree *tree = schedule->tree;
    const jt_compile_request *request = tree->reduced->request;
    if (!tree->reduced->task->outputs_marginals || tree->output_node != JT_NONE) return false;
    if (schedule->nodes.count == schedule->collect_node_count) return false;
    for (int32_t i = 0; i < request->target_count; i++) {
        const int32_t variable = request->targets[i];
        if (tree->variable_to_axis[variable] != JT_NONE && request->evidence_pattern[variable] != JT_GENERAL)
            return false;
    }
    return true;
}

/* The marginal of a state is its evidence weight times the derivative of Z by that weight. */
static void evaluate_marginals_by_derivative(jt_symbolic_tables *tables) {
    const jt_schedule *schedule = tables->schedule;
    jt_value *roots = JT_NEW(schedule->arena, jt_value, schedule->z_factors.count);
    for (int64_t i = 0; i < schedule->z_factors.count; i++) roots[i] = tables->values[schedule->z_factors.items[i]][0];
    const jt_value *derivatives = jt_differentiate_circuit(&tables->circuit, roots, schedule->z_factors.count);
    for (int32_t index = 0; index < schedule->collect_node_count; index++) {
        const jt_node *leaf = &schedule->nodes.items[index];
        if (leaf->kind != JT_EVIDENCE_LEAF || leaf->scope.rank == 0) continue;
        const int32_t marginal = schedule->marginal_nodes[leaf->scope.axes[0]];
        if (marginal < schedule->collect_node_count) continue; /* not a target, or evaluated already */
        tables->values[marginal] = JT_NEW(schedule->arena, jt_value, leaf->scope.size);
        for (int32_t i = 0; i < leaf->scope.size; i++) {
            const jt_value weight = tables->values[index][i];
            jt_term term = {weight, derivatives[weight]};
            tables->circuit.position = tables->circuit.gates.items[weight].position;
            tables->values[marginal][i] =
                term.right == JT_ZERO_VALUE ? JT_ZERO_VALUE : jt_add_sum(&tables->circuit, &term, 1);
        }
    }
}

jt_circuit_outcome jt_execute_symbolically(jt_symbolic_tables *tables, double max_term_count, double budget_ns) {
    const jt_schedule *schedule = tables->schedule;
    jt_circuit *circuit = &tables->circuit;
    const bool differentiates = can_differentiate(schedule);
    const int64_t contraction_end = differentiates ? schedule->collect_node_count : schedule->nodes.count;

    bool *is_operand = JT_NEW_ZEROED(schedule->arena, bool, schedule->nodes.count);
    is_operand[JT_ONE_NODE] = true;
    double total_multiply_adds = 1, finished_multiply_adds = 1;
    for (const jt_node *node = schedule->nodes.items; node < schedule->nodes.items + contraction_end; node++) {
        if (!jt_is_computed_per_row(node)) continue;
        is_operand[node->left] = is_operand[node->right] = true;
        total_multiply_adds += node->multiply_adds;
    }

    for (int32_t index = 0; index < schedule->nodes.count; index++) {
        const jt_node *node = &schedule->nodes.items[index];
        if (!is_operand[index] && !node->is_live_out) continue;
        if (index >= contraction_end && jt_has_operands(node)) continue;
        evaluate_node(tables, index);
        circuit->cost_ns += NS_PER_NODE;
        if (!node->is_constant) {
            circuit->cost_ns += JT_NS_PER_SYMBOLIC_TERM * (node->multiply_adds + 2 * node->scope.size);
            finished_multiply_adds += node->multiply_adds;
        }
        /* Only half of the linear extrapolation is assumed, so that a promising attempt is not abandoned. */
        double expected_growth = differentiates ? DERIVATIVE_GROWTH : 1;
        if (circuit->cost_ns > MIN_EXTRAPOLATION_SHARE * budget_ns)
            expected_growth *= JT_MAX(1, total_multiply_adds / finished_multiply_adds / 2);
        if (expected_growth * circuit->cost_ns > budget_ns) return JT_CIRCUIT_OVER_BUDGET;
        if (expected_growth * (double)circuit->terms.count > max_term_count) return JT_CIRCUIT_TOO_LARGE;
        if (node->multiply_adds > MIN_POLLED_MULTIPLY_ADDS) jt_check_cancelled(schedule->arena->budget);
    }
    if (differentiates) evaluate_marginals_by_derivative(tables);
    return JT_CIRCUIT_COMPLETE;
}
