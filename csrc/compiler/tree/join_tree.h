/* The binary join tree: each clique's product, split into contractions of two tables. */
#ifndef JT_JOIN_TREE_H
#define JT_JOIN_TREE_H

#include "compiler/frontend/reduced_model.h"
#include "compiler/tree/scope.h"
#include "support/list.h"

/* An internal node multiplies its children and eliminates every axis that is not in its scope. */
typedef struct {
    int32_t left, right;    /* the children; JT_NONE for both in a leaf, and for `right` in a pure marginalization */
    jt_scope scope;         /* of the message to its parent: the separator */
    int32_t scope_capacity; /* of its axis array, once a rotation has replaced that; else 0 */
} jt_join_node;

typedef struct {
    const jt_reduced_model *reduced; /* gives the leaves */
    int32_t axis_count;              /* one axis per vertex of the reduced model */
    int32_t *axis_to_variable;       /* in elimination order */
    int32_t *variable_to_axis;       /* JT_NONE for a variable without a vertex */
    int32_t *cards;                  /* by axis */
    uint8_t *roles;                  /* by axis */
    int32_t leaf_count;              /* node i < leaf_count is leaf i of the reduced model */
    JT_LIST(jt_join_node) nodes;     /* the leaves, then the internal nodes */
    JT_LIST(int32_t) roots;          /* the nodes without a parent; each has an empty scope */
    int32_t output_node;             /* the node whose scope is the output variables, or JT_NONE if there are none */
} jt_join_tree;

/* `order` lists the vertices of the reduced model. */
jt_join_tree jt_build_join_tree(jt_arena *arena, const jt_reduced_model *reduced, const int32_t *order);
/* Lowers the cost of `tree` by rotations, within `budget_ns`. Returns the nanoseconds spent. */
double jt_optimize_join_tree(jt_arena *arena, jt_join_tree *tree, double budget_ns, uint64_t seed,
                             bool favours_lookups);
/* Every node, children before parents, and each subtree contiguous. */
int32_t *jt_compute_postorder(jt_arena *arena, const jt_join_tree *tree);

/* Whether outputs are read below the roots, which takes a distribute pass. */
static inline bool jt_needs_distribute_pass(const jt_join_tree *tree) {
    return tree->output_node == JT_NONE &&
           (tree->reduced->request->target_count > 0 || tree->reduced->task->outputs_table_entries);
}

/* JT_NONE has the empty scope. */
static inline const jt_scope *jt_get_join_scope(const jt_join_tree *tree, int32_t node) {
    return node == JT_NONE ? &JT_EMPTY_SCOPE : &tree->nodes.items[node].scope;
}

#endif
