/* The table of task properties. */
#include "ir/task.h"

const jt_task_properties JT_TASK_PROPERTIES[JT_TASK_COUNT] = {
    [JT_MARGINALS] = {.outputs_marginals = true, .supports_circuit = true},
    [JT_JOINT] = {.outputs_joint = true, .supports_circuit = true},
    [JT_COUNTS] = {.outputs_table_entries = true,
                   .sums_over_rows = true,
                   .keeps_barren_variables = true,
                   .supports_circuit = true},
    [JT_GRADIENT] = {.outputs_table_entries = true, .differentiates = true},
    [JT_MAP] = {.outputs_states = true, .maximizes = true, .supports_circuit = true},
    [JT_TOP_K] = {.outputs_states = true, .maximizes = true, .enumerates = true},
    [JT_SAMPLE] = {.outputs_states = true, .samples = true},
};
