/* Knowledge compilation to an arithmetic circuit: symbolic execution, allocation, cost estimation and emission.
 *
 * Input: a schedule with folded constants. Output: a program of loads and gathers followed by one circuit. */
#include "compiler/backend/circuit_backend.h"

#include "compiler/backend/circuit_allocation.h"
#include "compiler/backend/cost_model.h"
#include "compiler/backend/epilogue.h"
#include "compiler/backend/packing.h"
#include "compiler/backend/symbolic_execution.h"
#include "support/float_environment.h"

#define MAX_TERMS 3e7
#define MAX_MULTIPLY_ADDS 3e8
#define MAX_MEAN_MULTIPLY_ADDS_WITHOUT_ZEROS 2000 /* per node */
#define MAX_DEAD_CODE_RATIO 3                     /* by which dead code elimination is expected to shrink a circuit */
#define SINGLE_ROW_WINDOW 4096
#define BATCHED_WINDOW 512
#define NS_PER_ALLOCATED_GATE 50.0

typedef struct {
    jt_symbolic_tables tables;        /* the circuit, and the value of each entry */
    JT_LIST(jt_value) results;        /* the gates that are read after it */
    jt_circuit_allocation allocation; /* its encoding for rows in lanes */
    jt_packed_circuit packed;         /* its encoding for a single row */
    bool is_packed;                   /* the second is chosen */
    const int32_t *slots;             /* by gate, in the chosen one */
} circuit_program;

/* Without zeros a circuit mostly saves the overhead of each contraction, which is negligible for large ones. */
static bool is_circuit_promising(const jt_schedule *schedule, double multiply_adds) {
    const jt_model *model = schedule->tree->reduced->model;
    for (const jt_node *node = schedule->nodes.items; node < schedule->nodes.items + schedule->nodes.count; node++)
        if (node->kind == JT_TABLE_LEAF && model->support_masks[node->table]) return true;
    return multiply_adds < MAX_MEAN_MULTIPLY_ADDS_WITHOUT_ZEROS * (double)schedule->nodes.count;
}

/* A traceback reads constants from the constant pool. */
static bool is_result(const jt_schedule *schedule, const jt_node *node) {
    return node->is_live_out && !(node->is_constant && schedule->tree->reduced->task->outputs_states);
}

static void list_results(circuit_program *program) {
    jt_symbolic_tables *tables = &program->tables;
    const jt_schedule *schedule = tables->schedule;
    for (int32_t index = 0; index < schedule->nodes.count; index++) {
        const jt_node *node = &schedule->nodes.items[index];
        if (!is_result(schedule, node)) continue;
        for (int64_t i = 0; i < node->scope.size; i++)
            JT_APPEND(schedule->arena, program->results,
                      jt_materialize_value(&tables->circuit, tables->values[index][i]));
    }
}

static jt_circuit_levels sort_into_levels(circuit_program *program, int32_t window_size) {
    jt_circuit *circuit = &program->tables.circuit;
    const jt_circuit_levels levels =
        jt_sort_into_levels(circuit, program->results.items, program->results.count, window_size);
    circuit->cost_ns += NS_PER_ALLOCATED_GATE * levels.gate_count;
    return levels;
}

/* Sets the size and the cost of `plan` to those of the cheaper encoding. A batch too may run one row at a time. */
static void choose_encoding(jt_plan *plan, circuit_program *program) {
    const jt_schedule *schedule = program->tables.schedule;
    jt_circuit *circuit = &program->tables.circuit;
    plan->row_cost_ns = INFINITY;
    if (schedule->tree->reduced->request->vector_width > 1) {
        jt_circuit_levels levels = sort_into_levels(program, BATCHED_WINDOW);
        program->allocation = jt_allocate_circuit(circuit, &levels);
        program->slots = program->allocation.slots;
        jt_estimate_circuit_cost(plan, schedule, &program->allocation);
        if (plan->row_cost_ns < jt_predict_packed_cost(&program->allocation)) return;
    }
    const jt_circuit_levels levels = sort_into_levels(program, SINGLE_ROW_WINDOW);
    program->packed = jt_pack_circuit(circuit, &levels);
    jt_allocate_packs(&program->packed, program->results.items, program->results.count);
    jt_plan packed_plan = *plan;
    jt_estimate_packed_cost(&packed_plan, schedule, &program->packed);
    if (packed_plan.row_cost_ns >= plan->row_cost_ns) return;
    *plan = packed_plan;
    program->is_packed = true;
    program->slots = program->packed.slots;
}

static jt_evidence_operands select_states(jt_arena *arena, const jt_reduced_model *reduced, int32_t variable,
                                          const int32_t *entries, int32_t entry_count) {
    int32_t *states = JT_NEW(arena, int32_t, entry_count);
    for (int32_t i = 0; i < entry_count; i++) states[i] = jt_get_domain(reduced, variable)[entries[i]];
    return (jt_evidence_operands){.variable = variable, .state_count = entry_count, .states = states};
}

static jt_gather_operands select_entries(jt_arena *arena, const jt_sliced_table *sliced, int32_t slice_size,
                                         const int32_t *entries, int32_t entry_count) {
    double *slices = JT_NEW(arena, double, sliced->slice_count *entry_count);
    for (int64_t slice = 0; slice < sliced->slice_count; slice++)
        for (int32_t i = 0; i < entry_count; i++)
            slices[slice * entry_count + i] = sliced->values[slice * slice_size + entries[i]];
    jt_gather_index *indices = JT_COPY(arena, sliced->indices, sliced->index_count);
    for (int32_t i = 0; i < sliced->index_count; i++) indices[i].stride = indices[i].stride / slice_size * entry_count;
    return (jt_gather_operands){entry_count, sliced->index_count, indices, slices};
}

/* Loads only those entries of the leaf `index` that are live inputs of the circuit. Their slots ascend, and any entry
 * will do for a lane between them. */
static void emit_leaf_inputs(jt_plan *plan, const circuit_program *program, int32_t index) {
    const jt_schedule *schedule = program->tables.schedule;
    const jt_node *leaf = &schedule->nodes.items[index];
    const jt_value *values = program->tables.values[index];
    const int32_t size = (int32_t)leaf->scope.size;
    int32_t first_slot = INT32_MAX, end_slot = 0;
    for (int32_t i = 0; i < size; i++) {
        if (values[i] <= JT_ZERO_VALUE || program->slots[values[i]] == JT_NONE) continue;
        first_slot = JT_MIN(first_slot, program->slots[values[i]]);
        end_slot = JT_MAX(end_slot, program->slots[values[i]] + 1);
    }
    if (end_slot == 0) return;
    if (program->is_packed && end_slot - first_slot > 1) {
        first_slot -= first_slot % JT_PACK_WIDTH;
        end_slot = JT_PACK_WIDTH * (int32_t)jt_divide_rounding_up(end_slot, JT_PACK_WIDTH);
    }
    const int32_t entry_count = end_slot - first_slot;
    int32_t *entries = JT_NEW_ZEROED(schedule->arena, int32_t, entry_count);
    for (int32_t i = 0; i < size; i++)
        if (values[i] > JT_ZERO_VALUE && program->slots[values[i]] != JT_NONE)
            entries[program->slots[values[i]] - first_slot] = i;

    jt_instruction instruction = {.output_slot = first_slot, .work = entry_count};
    if (leaf->kind == JT_EVIDENCE_LEAF) {
        instruction.opcode = JT_LOAD_EVIDENCE;
        instruction.evidence =
            select_states(&plan->arena, schedule->tree->reduced, leaf->variable, entries, entry_count);
    } else {
        instruction.opcode = JT_GATHER;
        instruction.gather =
            select_entries(&plan->arena, &program->tables.sliced_tables[index], size, entries, entry_count);
    }
    JT_APPEND(&plan->arena, plan->instructions, instruction);
}

/* Returns the schedule with the circuit's slots. It is a copy, since the dense backend takes over if memory runs out.
 */
static jt_schedule locate_results(jt_plan *plan, const circuit_program *program) {
    jt_schedule copy = *program->tables.schedule;
    jt_schedule *schedule = &copy;
    schedule->nodes.items = JT_COPY(schedule->arena, schedule->nodes.items, schedule->nodes.count);
    const jt_value *result = program->results.items;
    for (jt_node *node = schedule->nodes.items; node < schedule->nodes.items + schedule->nodes.count; node++) {
        node->is_in_workspace = false;
        if (is_result(schedule, node)) {
            int32_t *slots = JT_NEW(schedule->arena, int32_t, node->scope.size);
            for (int32_t i = 0; i < node->scope.size; i++) slots[i] = program->slots[*result++];
            node->entry_slots = slots;
        } else if (node->is_live_out) {
            node->values = JT_COPY(&plan->arena, node->values, node->scope.size); /* out of the dense plan's arena */
        }
    }
    return copy;
}

static void emit_program(jt_plan *plan, circuit_program *program) {
    const jt_schedule *schedule = program->tables.schedule;
    for (int32_t index = JT_ONE_NODE + 1; index < schedule->nodes.count; index++) {
        const jt_node *node = &schedule->nodes.items[index];
        if (program->tables.values[index] && !node->is_constant && !jt_has_operands(node))
            emit_leaf_inputs(plan, program, index);
    }
    JT_APPEND(&plan->arena, plan->instructions,
              program->is_packed ? jt_encode_packed_circuit(&plan->arena, &program->packed)
                                 : jt_encode_circuit(&plan->arena, &program->tables.circuit, &program->allocation));
    const jt_schedule located = locate_results(plan, program);
    jt_emit_epilogue(plan, &located);
    if (schedule->tree->reduced->task->outputs_states) jt_emit_traceback(plan, &located);
}

/* A circuit is one of sums or one of maxima. */
static bool mixes_sums_and_maxima(const jt_join_tree *tree) {
    return tree->reduced->task->maximizes && tree->axis_count > 0 && tree->roles[0] == JT_SUM_VARIABLE;
}

bool jt_try_emit_circuit_program(jt_plan *plan, jt_schedule *schedule, double cost_bound_ns,
                                 jt_plan_statistics *statistics) {
    const jt_compile_request *request = schedule->tree->reduced->request;
    const bool is_forced = request->backend == JT_CIRCUIT_BACKEND;
    const double budget_ns = is_forced ? INFINITY : request->circuit_budget_ns;
    if (statistics->multiply_adds > MAX_MULTIPLY_ADDS || mixes_sums_and_maxima(schedule->tree)) return false;
    if (!is_forced && !is_circuit_promising(schedule, statistics->multiply_adds)) return false;
    if (JT_NS_PER_SYMBOLIC_TERM * statistics->multiply_adds > budget_ns) {
        statistics->within_budget = false;
        return false;
    }

    circuit_program program = {.tables = jt_create_symbolic_tables(schedule)};
    const double max_term_count =
        JT_MIN(MAX_TERMS, MAX_DEAD_CODE_RATIO * jt_estimate_affordable_terms(request, cost_bound_ns));
    jt_test_and_clear_range_flags();
    const jt_circuit_outcome outcome = jt_execute_symbolically(&program.tables, max_term_count, budget_ns);
    if (outcome == JT_CIRCUIT_OVER_BUDGET) statistics->within_budget = false;
    const bool is_valid = outcome == JT_CIRCUIT_COMPLETE && !jt_test_and_clear_range_flags(); /* of folded constants */
    if (is_valid) {
        list_results(&program);
        choose_encoding(plan, &program);
    }
    statistics->compile_cost_ns += program.tables.circuit.cost_ns;
    if (!is_valid || plan->row_cost_ns >= cost_bound_ns) return false;
    emit_program(plan, &program);
    return true;
}
