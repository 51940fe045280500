/* Binding-time analysis: which tables of a join tree can be computed before the evidence is known.
 *
 * Input: the keys of the operands. Output: the key of the result. */
#include "compiler/tree/lookup_key.h"

/* A lookup touches at least a cache line, so the number of slices is limited more strictly than that of entries. */
#define MAX_SLICES 4096
#define MAX_MULTIPLY_ADDS_PER_ENTRY 16 /* of the limit on entries */

void jt_get_leaf_key(const jt_reduced_model *reduced, jt_node_kind kind, int32_t table, jt_lookup_key *key) {
    key->variable_count = 0;
    key->size = kind == JT_EVIDENCE_LEAF ? INFINITY : 1;
    if (kind != JT_TABLE_LEAF) return;
    const int32_t *scope = jt_get_table_scope(reduced->model, table);
    for (int32_t i = 0; i < jt_get_table_rank(reduced->model, table); i++) {
        if (!reduced->is_sliced[scope[i]]) continue;
        key->size *= reduced->model->cards[scope[i]];
        if (key->variable_count == JT_MAX_KEY_VARIABLES) key->size = INFINITY;
        else key->variables[key->variable_count++] = scope[i];
    }
    jt_sort_indices(key->variables, key->variable_count);
}

bool jt_merge_keys(const jt_reduced_model *reduced, const jt_lookup_key *left, const jt_lookup_key *right,
                   double output_size, double multiply_adds, jt_lookup_key *key) {
    key->variable_count = 0;
    key->size = INFINITY;
    if (!jt_is_lookup(left) || !jt_is_lookup(right)) return true;
    const jt_scope left_scope = {left->variable_count, (int32_t *)left->variables, left->size};
    const jt_scope right_scope = {right->variable_count, (int32_t *)right->variables, right->size};
    int32_t variables[2 * JT_MAX_KEY_VARIABLES];
    const int32_t count = jt_merge_scopes(&left_scope, &right_scope, variables);
    double size = 1;
    for (int32_t i = 0; i < count; i++) size *= reduced->model->cards[variables[i]];
    if (count > JT_MAX_KEY_VARIABLES || size > JT_MAX(MAX_SLICES, JT_MAX(left->size, right->size))) return true;
    const double entry_count = size * JT_MAX(output_size, multiply_adds / MAX_MULTIPLY_ADDS_PER_ENTRY);
    if (count > 0 && entry_count > reduced->max_lookup_entries) return entry_count > reduced->storable_lookup_entries;
    key->variable_count = count;
    key->size = size;
    memcpy(key->variables, variables, (size_t)count * sizeof *variables);
    return true;
}
