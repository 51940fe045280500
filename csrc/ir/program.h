/* The instruction set of a plan: straight-line code over the slots of a workspace.
 *
 * Rows of evidence are executed in blocks, one row per SIMD lane, and a slot holds one number for each lane. */
#ifndef JT_PROGRAM_H
#define JT_PROGRAM_H

#include "support/common.h"

/* The first two slots hold the constants 0 and 1. */
enum { JT_ZERO_SLOT, JT_ONE_SLOT, JT_FIRST_FREE_SLOT };

#define JT_MAX_VECTORS_PER_SLOT 4
#define JT_MAX_LANES 32

/* Loop nests: a binary tensor contraction, output[k] = reduction over (i, j) of left[i] * right[j]. */

typedef enum {
    JT_SUM_PRODUCT,
    JT_MAX_PRODUCT,
    JT_DIVIDE /* left / right with 0/0 = 0; only for a single row, and without reduction loops */
} jt_contraction_kind;

/* One axis of a contraction. Strides count entries, and are 0 in a table that lacks the axis. */
typedef struct {
    int64_t extent;        /* the number of iterations */
    int64_t left_stride;   /* in the left operand */
    int64_t right_stride;  /* in the right operand */
    int64_t output_stride; /* 0 makes this a reduction loop */
} jt_loop;

/* One iteration of unrolled reduction loops. */
typedef struct {
    int32_t left, right; /* offsets into the operands */
} jt_reduction_offset;

/* One iteration of unrolled output loops. */
typedef struct {
    int32_t left, right, output; /* offsets into the operands and the output */
} jt_output_offset;

/* From the outside in: outer loops, output offsets, reduction offsets, inner loop. A tile is one iteration of the
 * outer loops. */
typedef struct {
    jt_contraction_kind kind;                     /* the operation */
    int32_t outer_loop_count;                     /* may be 0 */
    int32_t output_offset_count;                  /* at least 1 */
    int32_t reduction_offset_count;               /* at least 1 */
    int64_t tile_count;                           /* the product of the outer loops' extents */
    int64_t tiles_per_reduction;                  /* consecutive tiles that accumulate into the same outputs */
    const jt_loop *outer_loops;                   /* outermost first; reduction loops come last */
    const jt_output_offset *output_offsets;       /* relative to the tile */
    const jt_reduction_offset *reduction_offsets; /* relative to an output offset; the first is zero */
    jt_loop inner_loop;                           /* contiguous: each stride is 0 or 1 */
} jt_loop_nest;

static inline double jt_count_multiply_adds(const jt_loop_nest *nest) {
    return (double)nest->tile_count * nest->output_offset_count * nest->reduction_offset_count *
           (double)nest->inner_loop.extent;
}

/* Unrolls `loop` around the first `count` offsets, and returns their new count. */
static inline int32_t jt_unroll_reduction_loop(jt_reduction_offset *offsets, int32_t count, const jt_loop *loop) {
    const int32_t new_count = count * (int32_t)loop->extent;
    for (int32_t i = count; i < new_count; i++) {
        const jt_reduction_offset previous = offsets[i - count];
        offsets[i] = (jt_reduction_offset){previous.left + (int32_t)loop->left_stride,
                                           previous.right + (int32_t)loop->right_stride};
    }
    return new_count;
}

/* Circuit bytecode: scalar gates, each a sum of terms with two factors.
 *
 * A group is up to JT_MAX_GROUP_SIZE gates whose k-th terms share one factor, which is loaded once. A block is a
 * sequence of groups with the same opcode, which is dispatched once.
 *
 *   block = opcode, group count, group...
 *   group = output slot of each gate, term...
 *   term  = slot of the shared factor, slot of each gate's own factor (bilinear gates only)
 *
 * A linear gate takes its own factors, in order, from the instruction's constants. */

typedef enum {
    JT_LINEAR_GATE,   /* sum of constant * slot */
    JT_BILINEAR_GATE, /* sum of slot * slot */
    JT_SCALE_GATE     /* the power of two that brings one slot near 1 */
} jt_gate_kind;

#define JT_GATE_KIND_RADIX 4
#define JT_MAX_GROUP_SIZE 4
#define JT_BLOCK_OPCODE(kind, group_size, term_count) \
    ((kind) + JT_GATE_KIND_RADIX * ((group_size) - 1 + JT_MAX_GROUP_SIZE * (term_count)))

/* Packed bytecode: the same gates for a single row, JT_PACK_WIDTH of them in each vector operation.
 *
 *   block     = opcode, operation count, operation...
 *   operation = first output slot, term...
 *   term      = left load, right load
 *
 * An operation writes every lane. A lane without a gate holds a product of valid numbers, which nothing depends on. */

#define JT_PACK_WIDTH 4

/* The left load is never one that precedes the right in this list. */
typedef enum {
    JT_BROADCAST_LOAD, /* one word: a slot for all lanes */
    JT_VECTOR_LOAD,    /* one word: the first of consecutive slots */
    JT_GATHER_LOAD,    /* a word for each lane */
    JT_CONSTANT_LOAD   /* no word: the instruction's next constants; only on the left */
} jt_pack_load;

/* An opcode holds the number of a kernel and a term count. Each pair of loads has a kernel for each small term count,
 * and for 0 one that takes any other. */
#define JT_MAX_UNROLLED_PACK_TERMS 4
#define JT_PACK_KERNEL_RADIX 128
#define JT_PACK_KERNEL(left_load, right_load, unrolled_terms) ((left_load) + 4 * ((right_load) + 4 * (unrolled_terms)))
/* Scale gates. Their one term is a constant load, which is ignored, and a gather. */
#define JT_SCALE_PACK_OPCODE JT_PACK_KERNEL(JT_CONSTANT_LOAD, JT_CONSTANT_LOAD, 0)

static inline uint32_t jt_make_pack_opcode(jt_pack_load left_load, jt_pack_load right_load, uint32_t term_count) {
    const uint32_t unrolled_terms = term_count <= JT_MAX_UNROLLED_PACK_TERMS ? term_count : 0;
    return JT_PACK_KERNEL(left_load, right_load, unrolled_terms) + JT_PACK_KERNEL_RADIX * term_count;
}

static inline int32_t jt_get_pack_term_count(uint32_t opcode) { return (int32_t)(opcode / JT_PACK_KERNEL_RADIX); }

/* Instructions. Z is a row's weight of evidence, P(e) in a Bayesian network. */

typedef enum {
    JT_LOAD_EVIDENCE,    /* the indicator vector of a variable, times its likelihood */
    JT_GATHER,           /* the slice of a table that the row's observed states select */
    JT_CONTRACT,         /* a loop nest */
    JT_EVALUATE_CIRCUIT, /* circuit bytecode */
    JT_EVALUATE_PACKS,   /* packed bytecode */
    JT_ACCUMULATE_Z,     /* multiplies Z by slots */
    JT_UNSCALE_Z         /* divides Z by slots that hold powers of two */
} jt_opcode;

typedef struct {
    int32_t variable;      /* whose evidence is loaded */
    int32_t code_index;    /* of the variable, in the plan's `input_variables` */
    int32_t state_count;   /* also the number of output slots */
    const int32_t *states; /* the state of each output slot */
} jt_evidence_operands;

/* An observed variable whose state selects a slice. */
typedef struct {
    int32_t variable;   /* observed in every row */
    int32_t code_index; /* of the variable, in the plan's `input_variables` */
    int32_t stride;     /* entries between the slices of consecutive states */
} jt_gather_index;

typedef struct {
    int32_t entry_count;      /* of one slice; also the number of output slots */
    int32_t index_count;      /* 0 copies a constant table into slots */
    jt_gather_index *indices; /* their strides add up to the offset of the slice */
    const double *slices;     /* all slices, concatenated */
} jt_gather_operands;

typedef struct {
    int32_t left_slot;            /* the first slot of the left operand, unless it is constant */
    int32_t right_slot;           /* the first slot of the right operand */
    const double *left_constants; /* the left operand if all rows share it, else NULL */
    const jt_loop_nest *nest;     /* the loops */
} jt_contract_operands;

typedef struct {
    int32_t word_count;      /* the length of `words` */
    bool maximizes;          /* each gate is the maximum of its terms, and not their sum */
    const uint32_t *words;   /* bytecode, which names its own output slots */
    const double *constants; /* the factors of linear gates */
} jt_circuit_operands;

typedef struct {
    int32_t slot_count;   /* the length of `slots` */
    int32_t run_length;   /* this many factors are expected to have a product in plain range */
    const int32_t *slots; /* each holds one factor */
} jt_z_operands;

typedef struct {
    jt_opcode opcode;    /* selects the member of the union */
    int32_t output_slot; /* the first of the consecutive slots that a load, gather or contraction writes */
    double work;         /* approximate multiply-adds per row; it paces cancellation polls and threading */
    union {
        jt_evidence_operands evidence; /* JT_LOAD_EVIDENCE */
        jt_gather_operands gather;     /* JT_GATHER */
        jt_contract_operands contract; /* JT_CONTRACT */
        jt_circuit_operands circuit;   /* JT_EVALUATE_CIRCUIT, JT_EVALUATE_PACKS */
        jt_z_operands z_factors;       /* JT_ACCUMULATE_Z, JT_UNSCALE_Z */
    };
} jt_instruction;

/* Consecutive output columns that are normalized by the same number. */
typedef struct {
    int32_t column_count; /* at least 1 */
    int32_t divisor_slot; /* JT_NONE divides the columns by their own sum */
} jt_column_group;

#endif
