/* Evidence: the pattern for which a plan is compiled, and the rows on which it is executed. */
#ifndef JT_EVIDENCE_H
#define JT_EVIDENCE_H

#include "support/common.h"

/* The code of a variable that a row does not observe. Any other code is a state. */
#define JT_MISSING_CODE (-1)

/* An evidence pattern holds one of these for each variable. */
enum {
    JT_UNOBSERVED, /* no evidence in any row */
    JT_GENERAL,    /* a row may have a state, a likelihood, both or neither */
    JT_OBSERVED    /* a state in every row, and no likelihood */
};

typedef struct {
    int64_t row_count;                 /* at least 0 */
    const int32_t *codes;              /* of the first row */
    int64_t code_row_stride;           /* in codes */
    const int64_t *code_offsets;       /* by variable: its offset in a row of codes, if `has_code` */
    const uint8_t *has_code;           /* by variable: whether the rows have a column for it */
    const double *likelihoods;         /* of the first row */
    int64_t likelihood_row_stride;     /* in doubles; 0 if all rows share their likelihoods */
    const int32_t *likelihood_offsets; /* by variable: its offset in a row of likelihoods, or JT_NONE */
    const double *row_weights;         /* by row: its multiplier in a result by table entry; NULL for all 1 */
} jt_evidence_batch;

static inline const int32_t *jt_get_row_codes(const jt_evidence_batch *evidence, int64_t row) {
    return evidence->codes + row * evidence->code_row_stride;
}

static inline int32_t jt_get_code(const jt_evidence_batch *evidence, int64_t row, int32_t variable) {
    if (!evidence->has_code[variable]) return JT_MISSING_CODE;
    return jt_get_row_codes(evidence, row)[evidence->code_offsets[variable]];
}

#endif
