/* Construction and parallel execution of loop nests. */
#ifndef JT_LOOP_NEST_H
#define JT_LOOP_NEST_H

#include "kernels/kernels.h"
#include "support/arena.h"
#include "support/thread_pool.h"

/* Fuses the innermost of `loop_count` >= 1 loops into `inner_loop`, if they are contiguous and long enough. Returns
 * the number of loops that remain. */
int32_t jt_extract_inner_loop(jt_loop *inner_loop, const jt_loop *loops, int32_t loop_count);

/* `loops` are given outermost first. With `vectorize_inner_loop`, the nest gets a contiguous inner loop if it can. */
jt_loop_nest *jt_build_loop_nest(jt_arena *arena, const jt_loop *loops, int32_t loop_count, jt_contraction_kind kind,
                                 bool vectorize_inner_loop);

/* Each output entry is reduced by one thread in a fixed order, so the result does not depend on the size of `pool`.
 * Returns whether a range flag was raised on a thread other than the caller's. */
bool jt_execute_loop_nest_on_pool(const jt_number_kernels *kernels, const jt_loop_nest *nest,
                                  const jt_contraction_tables *tables, jt_thread_pool *pool);

/* A contraction of whole tables, outside any plan. */
typedef struct {
    const jt_isa_kernels *isa; /* the instruction set */
    jt_contraction_kind kind;  /* the operation */
    bool extended;             /* an entry is a normalized (mantissa, exponent) pair, and not one double */
    int max_threads;           /* a small contraction uses fewer */
    int32_t loop_count;        /* at most JT_MAX_AXES */
    const jt_loop *loops;      /* outermost first */
    const double *left;        /* the left operand, or the numerator */
    const double *right;       /* the right operand, or the denominator */
    double *output;            /* overlaps neither operand */
} jt_table_contraction;

/* Leaves `scratch_arena` as it was, unless it throws. */
void jt_contract_tables(jt_arena *scratch_arena, const jt_table_contraction *contraction);

#endif
