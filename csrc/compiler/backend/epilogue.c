/* Epilogue generation and linking: the computation of Z, the slots of the outputs, and the table of input variables.
 *
 * Input: a schedule whose live-out nodes have slots. Output: a complete program. */
#include "compiler/backend/epilogue.h"

#include "compiler/backend/table_slicing.h"
#include "support/log_product.h"

#define MAX_RUN_EXPONENT_RANGE 400
#define MAX_RUN_LENGTH 8

/* Constant factors are folded into the plan's `log_z_constant`, and the others become one instruction. */
static void emit_z_update(jt_plan *plan, const jt_schedule *schedule, jt_opcode opcode, const int32_t *factors,
                          int64_t factor_count) {
    const double sign = opcode == JT_ACCUMULATE_Z ? 1 : -1;
    int32_t *slots = JT_NEW(&plan->arena, int32_t, factor_count);
    int32_t slot_count = 0;
    double max_exponent_range = 1;
    jt_log_product constant = JT_EMPTY_LOG_PRODUCT;
    for (int64_t i = 0; i < factor_count; i++) {
        const jt_node *factor = &schedule->nodes.items[factors[i]];
        if (!factor->is_constant) {
            slots[slot_count++] = jt_get_entry_slot(factor, 0);
            max_exponent_range = JT_MAX(max_exponent_range, factor->exponent_range);
        } else {
            jt_multiply_log_product(&constant, factor->values[0]);
        }
    }
    plan->log_z_constant += sign * jt_get_log_product(constant);
    /* A scale factor has no estimate of its range. */
    const int32_t run_length =
        opcode == JT_UNSCALE_Z ? 1 : (int32_t)JT_MAX(1, MAX_RUN_EXPONENT_RANGE / max_exponent_range);
    if (slot_count > 0)
        JT_APPEND(
            &plan->arena, plan->instructions,
            (jt_instruction){.opcode = opcode, .z_factors = {slot_count, JT_MIN(run_length, MAX_RUN_LENGTH), slots}});
}

static void emit_outputs(jt_plan *plan, const jt_schedule *schedule) {
    plan->column_slots = JT_NEW(&plan->arena, int32_t, schedule->columns.count);
    plan->group_count = (int32_t)schedule->groups.count;
    plan->groups = JT_NEW(&plan->arena, jt_column_group, plan->group_count);
    const int32_t *entries = schedule->columns.items;
    int32_t *slots = plan->column_slots;
    for (int32_t i = 0; i < plan->group_count; i++) {
        const jt_output_group group = schedule->groups.items[i];
        const jt_node *node = &schedule->nodes.items[group.node];
        for (int32_t k = 0; k < group.column_count; k++) {
            const int32_t is_nonzero = entries[k] != JT_NONE;
            slots[k] = jt_get_entry_slot(node, entries[k] & -is_nonzero) & -is_nonzero; /* JT_ZERO_SLOT is 0 */
        }
        entries += group.column_count;
        slots += group.column_count;
        const int32_t divisor_slot =
            group.divisor_node == JT_NONE ? JT_NONE : jt_get_entry_slot(&schedule->nodes.items[group.divisor_node], 0);
        plan->groups[i] = (jt_column_group){group.column_count, divisor_slot};
    }
    plan->scatters = JT_NEW(&plan->arena, jt_scatter, schedule->table_beliefs.count);
    for (int64_t i = 0; i < schedule->table_beliefs.count; i++) {
        const jt_node *leaf = &schedule->nodes.items[schedule->table_beliefs.items[i].leaf];
        plan->scatters[i] = jt_build_scatter(&plan->arena, schedule, leaf);
    }
}

/* Exchanges code indices between the instructions and `code_indices`: the first call marks the variables with 0, and
 * the second, with `links`, reads their indices. */
static void visit_code_indices(jt_plan *plan, int32_t *code_indices, bool links) {
    for (int64_t i = 0; i < plan->instructions.count; i++) {
        jt_instruction *instruction = &plan->instructions.items[i];
        if (instruction->opcode == JT_LOAD_EVIDENCE) {
            if (links) instruction->evidence.code_index = code_indices[instruction->evidence.variable];
            else code_indices[instruction->evidence.variable] = 0;
        } else if (instruction->opcode == JT_GATHER) {
            for (int32_t k = 0; k < instruction->gather.index_count; k++) {
                jt_gather_index *index = &instruction->gather.indices[k];
                if (links) index->code_index = code_indices[index->variable];
                else code_indices[index->variable] = 0;
            }
        }
    }
}

/* The input variables ascend, as the columns of most tables of cases do. */
static void link_input_variables(jt_plan *plan, jt_arena *scratch_arena) {
    int32_t *code_indices = JT_NEW_INDICES(scratch_arena, plan->model->variable_count);
    visit_code_indices(plan, code_indices, false);
    for (int32_t variable = 0; variable < plan->model->variable_count; variable++)
        if (code_indices[variable] != JT_NONE)
            code_indices[variable] = (int32_t)JT_APPEND(&plan->arena, plan->input_variables, variable);
    visit_code_indices(plan, code_indices, true);
}

void jt_emit_epilogue(jt_plan *plan, const jt_schedule *schedule) {
    emit_z_update(plan, schedule, JT_ACCUMULATE_Z, schedule->z_factors.items, schedule->z_factors.count);
    emit_z_update(plan, schedule, JT_UNSCALE_Z, schedule->scale_factors.items, schedule->scale_factors.count);
    emit_outputs(plan, schedule);
    if (schedule->totals.varying_leaf_count > 0) link_input_variables(plan, schedule->arena);
}
