/* Instruction selection for the dense backend: a contraction becomes a loop nest, and a leaf a load or a gather.
 *
 * Input: a schedule with slots and folded constants. Output: the plan's program. */
#include "compiler/backend/dense.h"

#include "compiler/backend/epilogue.h"
#include "compiler/backend/nest_cache.h"
#include "compiler/backend/table_slicing.h"

#define MAX_EPILOGUE_INSTRUCTIONS 2
#define PREFETCH_DISTANCE 12 /* nodes */

static jt_contract_operands lower_contraction(jt_plan *plan, const jt_schedule *schedule, const jt_node *node) {
    const jt_node *left = &schedule->nodes.items[node->left], *right = &schedule->nodes.items[node->right];
    /* A batched plan fills its vectors with rows instead. */
    const bool vectorize_inner_loop = plan->max_lanes == 1;
    return (jt_contract_operands){
        .left_slot = left->slot,
        .right_slot = right->slot,
        .left_constants = left->values,
        .nest = jt_get_loop_nest(&plan->arena, schedule, node, vectorize_inner_loop),
    };
}

/* A circuit of one scale gate. */
static jt_circuit_operands lower_scale_factor(jt_plan *plan, const jt_schedule *schedule, const jt_node *node) {
    enum { WORD_COUNT = 4 };
    const uint32_t input_slot = (uint32_t)schedule->nodes.items[node->left].slot;
    const uint32_t words[WORD_COUNT] = {JT_BLOCK_OPCODE(JT_SCALE_GATE, 1, 1), 1, (uint32_t)node->slot, input_slot};
    return (jt_circuit_operands){.word_count = WORD_COUNT, .words = JT_COPY(&plan->arena, words, WORD_COUNT)};
}

static jt_instruction lower_node(jt_plan *plan, const jt_schedule *schedule, const jt_node *node) {
    const int32_t size = (int32_t)node->scope.size;
    jt_instruction instruction = {.output_slot = node->slot, .work = node->scope.size};
    if (node->is_constant) {
        instruction.opcode = JT_GATHER;
        instruction.gather = (jt_gather_operands){.entry_count = size, .slices = node->values};
    } else if (node->kind == JT_TABLE_LEAF || node->kind == JT_LOOKUP_LEAF) {
        const jt_sliced_table sliced = jt_slice_leaf(&plan->arena, schedule, node);
        instruction.opcode = JT_GATHER;
        instruction.gather = (jt_gather_operands){size, sliced.index_count, sliced.indices, sliced.values};
    } else if (node->kind == JT_EVIDENCE_LEAF) {
        const int32_t *states = JT_COPY(&plan->arena, jt_get_domain(schedule->tree->reduced, node->variable), size);
        instruction.opcode = JT_LOAD_EVIDENCE;
        instruction.evidence =
            (jt_evidence_operands){.variable = node->variable, .state_count = size, .states = states};
    } else if (node->kind == JT_SCALE_FACTOR) {
        instruction.opcode = JT_EVALUATE_CIRCUIT;
        instruction.circuit = lower_scale_factor(plan, schedule, node);
    } else {
        instruction.opcode = JT_CONTRACT;
        instruction.contract = lower_contraction(plan, schedule, node);
        instruction.work = node->multiply_adds;
    }
    return instruction;
}

void jt_emit_dense_program(jt_plan *plan, jt_schedule *schedule) {
    const jt_node *first = schedule->nodes.items + JT_ONE_NODE + 1,
                  *end = schedule->nodes.items + schedule->nodes.count;
    JT_PREALLOCATE(&plan->arena, plan->instructions, schedule->totals.workspace_node_count + MAX_EPILOGUE_INSTRUCTIONS);
    for (const jt_node *node = first; node < end; node++) {
        if (end - node > PREFETCH_DISTANCE) jt_prefetch_loop_nest(node + PREFETCH_DISTANCE, plan->max_lanes == 1);
        if (node->is_in_workspace) JT_APPEND(&plan->arena, plan->instructions, lower_node(plan, schedule, node));
    }
    jt_emit_epilogue(plan, schedule);
    if (schedule->tree->reduced->task->outputs_states) jt_emit_traceback(plan, schedule);
}
