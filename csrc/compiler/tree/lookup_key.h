/* The sliced variables on which an intermediate table depends. If they have few configurations, the compiler computes
 * the table for each of those, and a row only looks up its own. */
#ifndef JT_LOOKUP_KEY_H
#define JT_LOOKUP_KEY_H

#include "compiler/frontend/reduced_model.h"
#include "compiler/tree/scope.h"

#define JT_MAX_KEY_VARIABLES 16

typedef struct {
    int32_t variable_count;                  /* 0 for a constant */
    int32_t variables[JT_MAX_KEY_VARIABLES]; /* ascending */
    double size;                             /* their configurations; infinite if each row must compute the table */
} jt_lookup_key;

static inline bool jt_is_lookup(const jt_lookup_key *key) { return key->size < INFINITY; }

void jt_get_leaf_key(const jt_reduced_model *reduced, jt_node_kind kind, int32_t table, jt_lookup_key *key);
/* The key of a contraction, which has `output_size` entries and takes `multiply_adds`. Returns false if only the
 * request's budget keeps it from being a lookup. */
bool jt_merge_keys(const jt_reduced_model *reduced, const jt_lookup_key *left, const jt_lookup_key *right,
                   double output_size, double multiply_adds, jt_lookup_key *key);

#endif
