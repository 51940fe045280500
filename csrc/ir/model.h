/* A discrete graphical model as flat arrays, with the analysis results that all of its plans share. */
#ifndef JT_MODEL_H
#define JT_MODEL_H

#include "support/common.h"

/* The domain of a variable: its states that may have nonzero probability, in ascending order. */
typedef struct {
    int32_t *sizes;  /* by variable */
    int32_t *states; /* each variable's domain starts at its state offset */
} jt_domains;

typedef struct {
    int32_t variable_count;         /* variables are numbered from 0 */
    int32_t table_count;            /* likewise */
    bool is_directed;               /* if so, table v is the conditional table of v, which is last in its scope */
    const int32_t *cards;           /* by variable: its number of states */
    const int32_t *scope_offsets;   /* by table, and one more: CSR offsets into `scope_variables` */
    const int32_t *scope_variables; /* the variable of each axis, outermost first */
    const double *values;           /* the tables, concatenated, each in row-major order */

    /* Set by jt_analyze_model. A constraint is a table with zeros. */
    int64_t *table_offsets;      /* by table, and one more: into `values` */
    int64_t *state_offsets;      /* by variable, and one more: into any array by state */
    float *exponent_ranges;      /* by table: about how many bits it can move a product away from 1 */
    uint64_t **support_masks;    /* by constraint, else NULL: a bit per positive entry, each row padded to words */
    int32_t *constraint_offsets; /* by variable, and one more: CSR offsets into `constraints` */
    int32_t *constraints;        /* the constraints on each variable */
    jt_domains full_domains;     /* every state */
    jt_domains prior_domains;    /* arc consistent, without evidence */
    bool is_inconsistent;        /* a prior domain is empty, so every assignment has weight zero */
} jt_model;

static inline const int32_t *jt_get_table_scope(const jt_model *model, int32_t table) {
    return model->scope_variables + model->scope_offsets[table];
}

static inline int32_t jt_get_table_rank(const jt_model *model, int32_t table) {
    return model->scope_offsets[table + 1] - model->scope_offsets[table];
}

/* The number of states of all variables together. */
static inline int64_t jt_get_state_count(const jt_model *model) { return model->state_offsets[model->variable_count]; }

/* The 64-bit words in a row of a support mask. */
static inline int64_t jt_count_mask_words(int32_t bit_count) { return ((int64_t)bit_count + 63) / 64; }

/* Writes the stride of each axis of `table`, in entries. */
static inline void jt_compute_table_strides(const jt_model *model, int32_t table, int64_t *strides) {
    const int32_t *scope = jt_get_table_scope(model, table);
    int64_t stride = 1;
    for (int32_t i = jt_get_table_rank(model, table) - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= model->cards[scope[i]];
    }
}

#endif
