/* The interface of the SIMD kernels. One template is compiled for each instruction set (ISA) and, within it, for four
 * number types: a single row or a batch of rows, in plain or extended range. */
#ifndef JT_KERNELS_H
#define JT_KERNELS_H

#include "ir/program.h"

/* The exponent of zero in extended range: below any sum of exponents of nonzero numbers. */
#define JT_ZERO_EXPONENT (-1e18)

/* The machine state of one block of rows. Lanes beyond the last row repeat that row. */
typedef struct {
    void *slots;                             /* the workspace */
    int vector_count;                        /* vectors per slot: 1, 2 or 4 */
    const int32_t *codes;                    /* by input variable and lane */
    const double *likelihoods[JT_MAX_LANES]; /* by lane: the row's likelihoods */
    const int32_t *likelihood_offsets;       /* by variable: its offset in those, or JT_NONE */
    double z_mantissas[JT_MAX_LANES];        /* by lane: Z = mantissa * 2^exponent */
    double z_exponents[JT_MAX_LANES];        /* by lane */
    double log_z[JT_MAX_LANES];              /* by lane: ln Z, once the outputs are computed */
} jt_block_state;

/* The tables of one contraction. */
typedef struct {
    const void *left, *right; /* the operands */
    void *output;             /* overlaps neither operand */
    bool left_is_constant;    /* an entry of `left` is one plain double for all lanes, and not a slot */
    int vector_count;         /* vectors per slot */
} jt_contraction_tables;

/* The part of a loop nest that one thread executes. */
typedef struct {
    int64_t first_tile, end_tile;     /* a half-open range of tiles */
    int32_t first_output, end_output; /* a half-open range of each tile's output offsets */
} jt_work_range;

#define JT_CODE_TILE_ROWS 8
#define JT_CODE_TILE_COLUMNS 4

/* Adjacent columns of a row-major matrix of codes. */
typedef struct {
    int64_t column;                             /* the offset of the first in a row */
    int32_t lane_offsets[JT_CODE_TILE_COLUMNS]; /* by column: where its first lane goes */
} jt_code_tile;

/* The kernels for one number type. */
typedef struct {
    int vector_width; /* rows per vector */
    int vector_bytes; /* twice as many in extended range */
    /* Sets the slots of the constants 0 and 1, and Z to 1. */
    void (*init_state)(jt_block_state *state);
    void (*execute_instructions)(const jt_instruction *first, const jt_instruction *end, jt_block_state *state);
    void (*execute_loop_nest)(const jt_loop_nest *nest, const jt_work_range *range,
                              const jt_contraction_tables *tables);
    /* Sets `log_z`, and writes plain doubles to `columns`, by column and lane. */
    void (*compute_outputs)(const jt_column_group *groups, int32_t group_count, const int32_t *column_slots,
                            jt_block_state *state, double *columns);
} jt_number_kernels;

typedef struct {
    const char *name;                       /* as JTREE_VECTORS spells it */
    int vector_width;                       /* doubles per vector */
    const jt_number_kernels *single_row[2]; /* plain, then extended range */
    const jt_number_kernels *batched[2];    /* likewise */
    /* Copies the first `row_count` lanes of `columns` to the rows of `output`. */
    void (*transpose_columns)(const double *columns, int64_t column_count, int lane_count, int row_count,
                              double *output, int64_t row_stride);
    /* Copies the tiles of `lane_count` rows, which is a multiple of JT_CODE_TILE_ROWS, to `lanes`. */
    void (*transpose_codes)(const int32_t *codes, int64_t row_stride, int lane_count, const jt_code_tile *tiles,
                            int32_t tile_count, int32_t *lanes);
    /* Writes the minimum and the maximum code of each column. */
    void (*compute_column_ranges)(const int32_t *codes, int64_t row_count, int64_t column_count, int64_t row_stride,
                                  int64_t column_stride, int32_t *minima, int32_t *maxima);
} jt_isa_kernels;

/* The instruction sets that this processor supports, widest first. Returns NULL for an `index` beyond the last. */
const jt_isa_kernels *jt_get_isa_kernels(int index);

static inline jt_contraction_tables jt_locate_tables(const jt_instruction *instruction, char *slots, int64_t slot_bytes,
                                                     int vector_count) {
    const jt_contract_operands *operands = &instruction->contract;
    const bool left_is_constant = operands->left_constants != NULL;
    return (jt_contraction_tables){
        .left = left_is_constant ? (const void *)operands->left_constants : slots + operands->left_slot * slot_bytes,
        .right = slots + operands->right_slot * slot_bytes,
        .output = slots + instruction->output_slot * slot_bytes,
        .left_is_constant = left_is_constant,
        .vector_count = vector_count,
    };
}

#endif
