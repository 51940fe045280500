/* A plan: the compiled form of one query for one evidence pattern. The compiler writes it and the runtime reads it. */
#ifndef JT_PLAN_H
#define JT_PLAN_H

#include "ir/model.h"
#include "ir/program.h"
#include "ir/task.h"
#include "support/list.h"

/* Maps the columns of one group to the entries of a model table, in a result by table entry. */
typedef struct {
    int32_t observed_count;      /* the table's variables that are observed in every row */
    int32_t *observed_variables; /* their states select a slice of the table */
    int64_t *observed_strides;   /* the stride of each in the table */
    int64_t *entry_offsets;      /* by column: its offset in the model's values, within the first slice */
} jt_scatter;

/* Where a table is found after the program has run. */
typedef struct {
    const double *constants; /* its entries, or NULL if it is in the workspace */
    const int32_t *slots;    /* by entry, if a circuit computes it; else NULL */
    int32_t slot;            /* otherwise the first of its consecutive slots */
} jt_operand;

typedef struct {
    int32_t axis;                      /* index into the assignment */
    int32_t left_stride, right_stride; /* in the operands of the contraction */
} jt_output_axis;

/* Traceback record of one contraction: maps an assignment of its output axes to the candidates for its reduced axes.
 * A candidate is one term left[i] * right[j] of the reduction. */
typedef struct {
    jt_operand left, right;                 /* the operands of the contraction */
    int32_t output_axis_count;              /* the length of `output_axes` */
    int32_t reduced_axis_count;             /* the length of `reduced_axes` */
    int32_t candidate_count;                /* the product of the reduced axes' extents */
    jt_output_axis *output_axes;            /* assigned by earlier steps */
    int32_t *reduced_axes;                  /* assigned by this step */
    int32_t *candidate_values;              /* by candidate and reduced axis: the value of the axis */
    jt_reduction_offset *candidate_offsets; /* by candidate */
} jt_traceback_step;

/* Translates the assignment of the axes into the state of one target. */
typedef struct {
    int32_t variable;      /* the target */
    int32_t axis;          /* JT_NONE if it has no axis; the first state of its domain is then taken */
    const int32_t *domain; /* the state for each value of the axis; NULL if the row's evidence gives the state */
} jt_target_decoder;

/* The outputs for every configuration of the evidence, computed with the plan. */
typedef struct {
    int32_t index_count;        /* the variables that are not JT_UNOBSERVED */
    int32_t origin;             /* the row in which all their codes are 0 */
    jt_gather_index *indices;   /* their strides count rows */
    const void *values;         /* by row and column; NULL if the plan has no such table */
    const double *log_evidence; /* by row */
} jt_result_table;

typedef struct {
    jt_arena arena;             /* owns every array below */
    const jt_model *model;      /* must outlive the plan */
    jt_task task;               /* what the outputs mean */
    double row_cost_ns;         /* estimated execution time per row */
    double log_z_constant;      /* the part of ln Z that no row changes; -inf if every row is impossible */
    int32_t *elimination_order; /* of all variables; NULL in a per-row plan and if every row is impossible */

    jt_result_table results; /* replaces the program for rows without likelihoods */

    JT_LIST(jt_instruction) instructions; /* the program */
    JT_LIST(int32_t) input_variables;     /* the variables whose codes the program reads */
    int64_t slot_count;                   /* in the workspace */
    int max_lanes;                        /* rows per block; 0 marks an empty plan */

    int32_t group_count;     /* the length of `groups` */
    int64_t column_count;    /* of all groups together */
    jt_column_group *groups; /* partition the columns */
    int32_t *column_slots;   /* by column: the slot of its unnormalized value */
    jt_scatter *scatters;    /* by group, for a result by table entry */

    JT_LIST(jt_traceback_step) traceback_steps; /* from the root to the leaves */
    int32_t axis_count;                         /* the length of an assignment */
    int32_t max_candidate_count;                /* over all traceback steps */
    int32_t target_count;                       /* the length of `target_decoders` */
    jt_target_decoder *target_decoders;         /* by output column */
    JT_LIST(int32_t) barren_variables;          /* sampled from their own tables, in topological order */
} jt_plan;

static inline void jt_free_plan(jt_plan *plan) {
    jt_free_arena(&plan->arena);
    *plan = (jt_plan){0};
}

/* A traceback needs a weight and an exponent for each candidate, and an assignment. */
static inline size_t jt_get_traceback_bytes(const jt_plan *plan) {
    return 2 * sizeof(double) * (size_t)plan->max_candidate_count + sizeof(int32_t) * (size_t)plan->axis_count;
}

/* A workspace holds, in order: the slots, the normalized columns, the input codes, and the traceback buffer. */
static inline double jt_get_workspace_bytes(const jt_plan *plan, int lane_count, bool extended) {
    const double doubles_per_lane = (double)plan->slot_count * (extended ? 2 : 1) + (double)plan->column_count +
                                    (double)plan->input_variables.count + 1;
    return sizeof(double) * doubles_per_lane * lane_count + (double)jt_get_traceback_bytes(plan) + JT_CACHE_LINE_BYTES;
}

#endif
