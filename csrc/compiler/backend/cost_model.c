/* A linear cost model with a cache factor, for single-row and for batched execution. Its coefficients were fitted on
 * one core, and need only rank the alternatives.
 *
 * Input: operation counts and the size of the workspace. Output: nanoseconds per row, and rows per block. */
#include "compiler/backend/cost_model.h"

#include "compiler/backend/table_slicing.h"
#include "kernels/loop_nest.h"

/* Any plan: per row and per output column. */
#define SINGLE_NS_PER_ROW 80
#define SINGLE_NS_PER_COLUMN 0.8
#define BATCHED_NS_PER_ROW 8
#define BATCHED_NS_PER_COLUMN 0.6
#define BATCHED_NS_PER_INPUT 0.5
#define NS_PER_TRACEBACK_STEP 10
#define NS_PER_TRACEBACK_CANDIDATE 2

/* A dense plan. A batch pays for an instruction once per block, and for arithmetic once per vector. */
#define SINGLE_NS_PER_INSTRUCTION 18
#define SINGLE_NS_PER_DENSE_INPUT 1
#define SINGLE_NS_PER_MULTIPLY_ADD 0.55
#define SINGLE_NS_PER_VECTORIZED_NEST 40
#define SINGLE_NS_PER_STORE 1.5
#define STORES_PER_LANE_REDUCTION 1.5
#define MIN_VECTORIZED_MULTIPLY_ADDS 128
#define NOMINAL_VECTOR_WIDTH 6 /* between AVX2 and AVX-512 */
#define NOMINAL_VECTORS_PER_ENTRY 0.4
#define BATCHED_NS_PER_INSTRUCTION 25
#define BATCHED_NS_PER_MULTIPLY_ADD 0.45
#define BATCHED_NS_PER_STORE 0.6

/* A load or a gather, beyond its entries. */
#define SINGLE_NS_PER_LOAD 4
#define BATCHED_NS_PER_LOAD 1.0
#define NS_PER_LOOKUP_MISS 1.5
#define CACHED_LOOKUP_BYTES 5e5 /* of all lookup tables together */

/* A circuit with rows in lanes. A block here is a block of bytecode. */
#define NS_PER_SLOT_LOAD 0.25
#define NS_PER_LANE_BLOCK 4
#define NS_PER_CONSTANT 0.15
#define NS_PER_GATE 0.35
#define NOMINAL_NS_PER_TERM 0.5
#define NOMINAL_PACKED_NS_PER_TERM 0.2

/* A packed circuit. */
#define PACKED_NS_PER_BLOCK 2.5
#define PACKED_NS_PER_OPERATION 0.4
#define PACKED_NS_PER_WORD 0.25
#define PACKED_NS_PER_CONSTANT 0.06
#define PACKED_NS_PER_INPUT 0.28

/* A table of results. */
#define SINGLE_NS_PER_RESULT 30
#define BATCHED_NS_PER_RESULT 2
#define NS_PER_RESULT_INDEX 0.5
#define NS_PER_RESULT_BYTE 0.02

#define MAX_BLOCK_BYTES 3e8              /* beyond this, memory bandwidth limits a batch and more lanes gain nothing */
#define MAX_BLOCK_MEMORY_SHARE 0.25      /* of the memory limit */
#define MAX_WIDE_CIRCUIT_BLOCK_BYTES 1e6 /* a larger circuit gets half as many vectors per slot */

/* How much slower an operation is once the working set has outgrown each level of cache. */
static double estimate_cache_slowdown(double bytes) {
    if (bytes < 4e4) return 1;
    if (bytes < 1e6) return 1.25;
    if (bytes < 4e6) return 1.8;
    if (bytes < 2e7) return 2.6;
    return 3.5;
}

/* The most lanes whose workspace fits, or 1 if not even one vector does. */
static int choose_lane_count(const jt_plan *plan, const jt_compile_request *request, int max_vector_count) {
    if (request->vector_width == 1) return 1;
    const double max_bytes = JT_MIN(MAX_BLOCK_MEMORY_SHARE * request->memory_limit, MAX_BLOCK_BYTES);
    for (int lane_count = request->vector_width * max_vector_count; lane_count >= request->vector_width;
         lane_count /= 2)
        if (jt_get_workspace_bytes(plan, lane_count, false) <= max_bytes) return lane_count;
    return 1;
}

/* What any plan adds to the cost of its program. */
static double estimate_overhead(const jt_plan *plan, const jt_schedule *schedule, bool is_batched) {
    const double traceback_ns = schedule->totals.traceback_ns, load_count = (double)schedule->totals.varying_leaf_count;
    const double lookup_bytes = sizeof(double) * schedule->totals.lookup_entries;
    const double miss_ns = NS_PER_LOOKUP_MISS * lookup_bytes / (lookup_bytes + CACHED_LOOKUP_BYTES);
    const double column_count = (double)plan->column_count;
    if (is_batched)
        return BATCHED_NS_PER_ROW + BATCHED_NS_PER_COLUMN * column_count + traceback_ns +
               (BATCHED_NS_PER_LOAD + miss_ns) * load_count;
    return SINGLE_NS_PER_ROW + SINGLE_NS_PER_COLUMN * column_count + traceback_ns +
           (SINGLE_NS_PER_LOAD + miss_ns) * load_count;
}

/* For a single row, whose vectors run along the inner loop. */
static double estimate_single_row_contraction(const jt_schedule *schedule, const jt_node *contraction) {
    const double scalar_ns = SINGLE_NS_PER_MULTIPLY_ADD * contraction->multiply_adds;
    if (contraction->multiply_adds < MIN_VECTORIZED_MULTIPLY_ADDS) return scalar_ns;
    /* No other backend competes for a per-row plan, so a rough estimate will do. */
    if (jt_is_per_row(schedule->tree->reduced->request))
        return SINGLE_NS_PER_VECTORIZED_NEST + NOMINAL_VECTORS_PER_ENTRY * scalar_ns;
    jt_loop loops[JT_MAX_AXES], inner_loop = {.extent = 1, .output_stride = 1};
    int32_t axes[JT_MAX_AXES];
    jt_extract_inner_loop(&inner_loop, loops, jt_build_contraction_loops(schedule, contraction, loops, axes));
    const double vectors_per_entry =
        (double)jt_divide_rounding_up(inner_loop.extent, NOMINAL_VECTOR_WIDTH) / (double)inner_loop.extent;
    const double stores_per_entry = inner_loop.output_stride == 0 ? STORES_PER_LANE_REDUCTION : vectors_per_entry;
    return SINGLE_NS_PER_VECTORIZED_NEST + scalar_ns * vectors_per_entry +
           SINGLE_NS_PER_STORE * contraction->scope.size * stores_per_entry;
}

void jt_measure_schedule(jt_schedule *schedule) {
    jt_schedule_totals totals = {0};
    for (const jt_node *node = schedule->nodes.items + 1; node < schedule->nodes.items + schedule->nodes.count;
         node++) {
        if (!node->is_live) continue;
        const double size = node->scope.size;
        totals.max_table_size = JT_MAX(totals.max_table_size, size);
        totals.workspace_node_count += node->is_in_workspace;
        if (node->is_constant) {
            totals.folded_multiply_adds += node->multiply_adds;
            totals.constant_entries += size;
            totals.loaded_entries += node->is_in_workspace * size;
        } else if (jt_has_operands(node)) {
            totals.row_multiply_adds += node->multiply_adds;
            totals.stored_entries += size;
            totals.single_row_ns += estimate_single_row_contraction(schedule, node);
        } else {
            totals.varying_leaf_count++;
            totals.loaded_entries += size;
            if (node->kind == JT_TABLE_LEAF) totals.sliced_entries += jt_count_sliced_entries(schedule, node);
            if (node->kind == JT_LOOKUP_LEAF) totals.lookup_entries += (double)node->lookup->slice_count * size;
        }
        if (!node->needs_traceback) continue;
        totals.traceback_ns += NS_PER_TRACEBACK_STEP + NS_PER_TRACEBACK_CANDIDATE * jt_get_reduction_size(node);
        totals.max_candidate_count = JT_MAX(totals.max_candidate_count, (int32_t)jt_get_reduction_size(node));
    }
    schedule->totals = totals;
}

void jt_estimate_dense_cost(jt_plan *plan, const jt_schedule *schedule) {
    const jt_compile_request *request = schedule->tree->reduced->request;
    const double instruction_count = (double)schedule->totals.workspace_node_count;
    const double input_count = schedule->totals.loaded_entries, store_count = schedule->totals.stored_entries;
    const double multiply_adds = schedule->totals.row_multiply_adds;
    const int lane_count = choose_lane_count(plan, request, JT_MAX_VECTORS_PER_SLOT);
    const double lane_bytes = sizeof(double) * (double)plan->slot_count;
    /* Loop nests stream through memory, so they suffer only the square root of the slowdown. */
    const double single_ns = SINGLE_NS_PER_INSTRUCTION * instruction_count + SINGLE_NS_PER_DENSE_INPUT * input_count +
                             schedule->totals.single_row_ns * sqrt(estimate_cache_slowdown(lane_bytes));
    const double slowdown = estimate_cache_slowdown(lane_bytes * lane_count);
    const double vector_ns =
        (BATCHED_NS_PER_MULTIPLY_ADD * multiply_adds + BATCHED_NS_PER_STORE * store_count * slowdown) * sqrt(slowdown);
    const double batched_ns = BATCHED_NS_PER_INSTRUCTION * instruction_count / lane_count +
                              BATCHED_NS_PER_INPUT * input_count + vector_ns / request->vector_width;
    plan->max_lanes = 1;
    plan->row_cost_ns = single_ns + estimate_overhead(plan, schedule, false);
    const double total_batched_ns = lane_count > 1 ? batched_ns + estimate_overhead(plan, schedule, true) : INFINITY;
    if (total_batched_ns >= plan->row_cost_ns) return;
    plan->max_lanes = lane_count;
    plan->row_cost_ns = total_batched_ns;
}

void jt_estimate_circuit_cost(jt_plan *plan, const jt_schedule *schedule, const jt_circuit_allocation *allocation) {
    const jt_compile_request *request = schedule->tree->reduced->request;
    plan->slot_count = allocation->slot_count;
    const double lane_bytes = sizeof(double) * (double)plan->slot_count;
    const bool fits_wide_block =
        lane_bytes * request->vector_width * JT_MAX_VECTORS_PER_SLOT < MAX_WIDE_CIRCUIT_BLOCK_BYTES;
    const int lane_count =
        choose_lane_count(plan, request, fits_wide_block ? JT_MAX_VECTORS_PER_SLOT : JT_MAX_VECTORS_PER_SLOT / 2);
    const double load_count = (double)(allocation->shared_load_count + allocation->bilinear_term_count);
    const double vector_ns = NS_PER_SLOT_LOAD * load_count + NS_PER_CONSTANT * (double)allocation->linear_term_count +
                             NS_PER_GATE * (double)allocation->gate_count;
    plan->max_lanes = lane_count;
    plan->row_cost_ns =
        estimate_overhead(plan, schedule, true) + BATCHED_NS_PER_INPUT * (double)allocation->input_count +
        NS_PER_LANE_BLOCK * (double)allocation->block_count / lane_count +
        vector_ns * estimate_cache_slowdown(lane_bytes * lane_count) / JT_MIN(lane_count, request->vector_width);
}

double jt_predict_packed_cost(const jt_circuit_allocation *allocation) {
    return SINGLE_NS_PER_ROW + PACKED_NS_PER_INPUT * (double)allocation->input_count +
           PACKED_NS_PER_BLOCK * (double)allocation->block_count +
           NOMINAL_PACKED_NS_PER_TERM * (double)(allocation->linear_term_count + allocation->bilinear_term_count);
}

void jt_estimate_packed_cost(jt_plan *plan, const jt_schedule *schedule, const jt_packed_circuit *packed) {
    plan->slot_count = packed->slot_count;
    const double word_count = (double)packed->words.count, constant_count = (double)packed->constants.count;
    const double bytes = sizeof(double) * ((double)plan->slot_count + constant_count) + sizeof(uint32_t) * word_count;
    const double operation_ns = PACKED_NS_PER_OPERATION * jt_count_pack_operations(packed) +
                                PACKED_NS_PER_WORD * word_count + PACKED_NS_PER_CONSTANT * constant_count;
    plan->max_lanes = 1;
    plan->row_cost_ns = estimate_overhead(plan, schedule, false) + PACKED_NS_PER_BLOCK * (double)packed->block_count +
                        PACKED_NS_PER_INPUT * JT_PACK_WIDTH * packed->input_pack_count +
                        operation_ns * sqrt(estimate_cache_slowdown(bytes));
}

double jt_estimate_result_lookup(const jt_compile_request *request, int32_t index_count, double row_count,
                                 double row_bytes) {
    return (request->vector_width > 1 ? BATCHED_NS_PER_RESULT : SINGLE_NS_PER_RESULT) +
           NS_PER_RESULT_INDEX * index_count +
           NS_PER_RESULT_BYTE * (row_bytes + JT_CACHE_LINE_BYTES) * estimate_cache_slowdown(row_count * row_bytes);
}

double jt_estimate_affordable_terms(const jt_compile_request *request, double row_cost_ns) {
    return row_cost_ns * JT_MAX(request->vector_width / NOMINAL_NS_PER_TERM, 1 / NOMINAL_PACKED_NS_PER_TERM);
}
