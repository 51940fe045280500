/* The schedule: a division-free collect and distribute pass on a binary join tree, as a list of tables in static
 * single assignment form. Each table is a leaf, or is computed from at most two earlier ones.
 *
 * Why this equals Hugin absorption. Let c be the collect message on a separator: the product of the tables below it,
 * marginalized to the separator. Let d be the same for all the other tables. Hugin stores c, later computes the
 * calibrated marginal c * d, and multiplies the receiving clique by the ratio new / old = c * d / c = d. This schedule
 * computes d directly, as the marginal of the parent's d times the sibling's c (the Shafer-Shenoy rule, which on a
 * binary tree is a single contraction). Where c = 0, Hugin's ratio is 0/0 = 0 while d may be positive; but the receiver
 * is zero there, so the beliefs are the same. Without the division, d is also the exact derivative of Z by c. */
#ifndef JT_SCHEDULE_H
#define JT_SCHEDULE_H

#include "compiler/tree/join_tree.h"
#include "compiler/tree/shape.h"
#include "ir/program.h"

/* Node 0 is the scalar 1. */
enum { JT_ONE_NODE = 0 };

/* A table for each configuration of some sliced variables. */
typedef struct {
    int32_t index_count;      /* those variables; 0 for a constant */
    jt_gather_index *indices; /* select a slice; their `code_index` is not yet set */
    int64_t slice_count;      /* one for each configuration */
    const double *values;     /* the slices, concatenated */
} jt_sliced_table;

/* One table of the schedule. */
typedef struct {
    jt_node_kind kind; /* selects the member of the union */
    int32_t guard;     /* an entry is unused where this node is zero; JT_ONE_NODE if all are used */
    union {
        int32_t table;                 /* JT_TABLE_LEAF: the model's table */
        int32_t variable;              /* JT_EVIDENCE_LEAF, JT_UNIT_LEAF */
        const jt_sliced_table *lookup; /* JT_LOOKUP_LEAF */
        struct {
            int32_t left, right; /* the operand nodes; a scale factor has its scalar and JT_ONE_NODE */
        };
    };
    jt_scope scope;       /* its axes */
    jt_shape shape;       /* of a contraction, with its operands in their first order; or JT_NO_SHAPE */
    double multiply_adds; /* of a contraction: the size of the union of its operands' scopes; else 0 */
    float exponent_range; /* about how many bits its largest entries may be away from 1 */
    bool maximizes;       /* the contraction eliminates by maximum, and not by sum */
    bool needs_traceback; /* the runtime chooses a state for each axis that it eliminates */
    bool is_constant;     /* it is computed at compile time */

    /* Set by jt_analyze_liveness. */
    bool is_live;        /* an output depends on it */
    bool is_live_out;    /* it is read after the program ends */
    int32_t last_reader; /* the last node that reads it for each row, or 0 */

    /* Set by the backend. */
    bool is_in_workspace;       /* it has slots; otherwise it is only in the constant pool */
    bool is_commuted;           /* its operands have been swapped */
    int32_t slot;               /* the first of those */
    const int32_t *entry_slots; /* by entry, in place of those if a circuit computes it */
    const double *values;       /* of a constant, after folding */
} jt_node;

/* The belief of a model table is the product of these two nodes. */
typedef struct {
    int32_t leaf;               /* the table */
    int32_t distribute_message; /* that it receives */
} jt_table_belief;

/* The form of a jt_column_group before slots are allocated. */
typedef struct {
    int32_t column_count; /* at least 1 */
    int32_t node;         /* whose entries they are */
    int32_t divisor_node; /* a scalar; JT_NONE divides the columns by their own sum */
} jt_output_group;

/* Sums and maxima over the live nodes, for the cost model. */
typedef struct {
    double row_multiply_adds;     /* at run time */
    double folded_multiply_adds;  /* at compile time */
    double single_row_ns;         /* to execute the contractions for a single row */
    double traceback_ns;          /* to trace them back */
    double stored_entries;        /* that contractions write at run time */
    double loaded_entries;        /* that the other instructions write */
    double constant_entries;      /* in constant tables */
    double sliced_entries;        /* in all slices of the model's tables that vary by row */
    double lookup_entries;        /* in all slices of the tabulated nodes */
    double max_table_size;        /* in entries */
    int64_t workspace_node_count; /* the instructions of a dense program */
    int64_t varying_leaf_count;   /* the loads and gathers among them that depend on the row */
    int32_t max_candidate_count;  /* of a traceback step */
} jt_schedule_totals;

typedef struct {
    jt_arena *arena;                        /* owns the arrays */
    const jt_join_tree *tree;               /* gives the axes */
    bool folds_constants;                   /* a contraction of two constants is a constant */
    JT_LIST(jt_node) nodes;                 /* operands precede their uses */
    int64_t collect_node_count;             /* the nodes of the collect pass, which come first */
    JT_LIST(int32_t) z_factors;             /* scalars whose product is Z times the scale factors */
    JT_LIST(int32_t) scale_factors;         /* that the collect pass has multiplied into those */
    int32_t joint_node;                     /* the unnormalized joint of the output variables */
    int32_t *marginal_nodes;                /* by axis of a target: its unnormalized marginal */
    JT_LIST(jt_table_belief) table_beliefs; /* for a result by table entry */
    JT_LIST(int32_t) columns;               /* the entry of its group's node, or JT_NONE if it is always 0 */
    JT_LIST(jt_output_group) groups;        /* partition the columns */
    jt_schedule_totals totals;              /* set by jt_measure_schedule */
} jt_schedule;

/* Schedules the messages. jt_add_output_columns and jt_analyze_liveness complete the schedule, in that order. */
jt_schedule jt_schedule_messages(jt_arena *arena, const jt_join_tree *tree, bool folds_constants);
void jt_add_output_columns(jt_schedule *schedule);
void jt_analyze_liveness(jt_schedule *schedule);

/* Returns the node of left * right without the axes that `kept` lacks. That may be an operand, if the other is 1. */
int32_t jt_add_contraction(jt_schedule *schedule, int32_t left, int32_t right, const jt_scope *kept);
/* Adds the evidence vector of a sliced variable, which has no axis. */
int32_t jt_add_evidence_vector(jt_schedule *schedule, int32_t variable);

/* Writes one loop and its axis for each axis of either operand, outermost first. Returns their count. */
int32_t jt_build_scope_loops(const int32_t *cards, const jt_scope *left, const jt_scope *right, const jt_scope *output,
                             jt_loop *loops, int32_t *axes);

static inline int32_t jt_build_contraction_loops(const jt_schedule *schedule, const jt_node *contraction,
                                                 jt_loop *loops, int32_t *axes) {
    const jt_node *nodes = schedule->nodes.items;
    return jt_build_scope_loops(schedule->tree->cards, &nodes[contraction->left].scope,
                                &nodes[contraction->right].scope, &contraction->scope, loops, axes);
}

static inline int32_t jt_get_entry_slot(const jt_node *node, int32_t entry) {
    return node->entry_slots ? node->entry_slots[entry] : node->slot + entry;
}

static inline bool jt_has_operands(const jt_node *node) {
    return node->kind == JT_CONTRACTION || node->kind == JT_SCALE_FACTOR;
}

/* Whether the program computes `node` from its operands for each row. */
static inline bool jt_is_computed_per_row(const jt_node *node) {
    return node->is_live & !node->is_constant & jt_has_operands(node);
}

static inline jt_contraction_kind jt_get_contraction_kind(const jt_node *contraction) {
    return contraction->maximizes ? JT_MAX_PRODUCT : JT_SUM_PRODUCT;
}

/* The number of terms that a contraction reduces into each of its entries. */
static inline double jt_get_reduction_size(const jt_node *contraction) {
    return contraction->multiply_adds / contraction->scope.size;
}

#endif
