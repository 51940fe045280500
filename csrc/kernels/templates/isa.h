/* Template: the jt_isa_kernels of one instruction set. The including file defines:
 *
 *   ISA, TARGET, VECTOR_WIDTH                             its name, its function attribute, and doubles per vector
 *   deinterleave_pairs(sources, offset, firsts, seconds)  for each lane k, firsts[k] = sources[k][offset] and
 *                                                         seconds[k] = sources[k][offset + 1]
 *   load_partial(source, length)                          a vector of `length` < VECTOR_WIDTH doubles, then zeros
 *   store_partial(destination, length, vector)            stores the first `length` < VECTOR_WIDTH lanes
 */
#include "kernels/tile.h"

/* Arguments that are constant at the call site select a specialized loop only if the callee is inlined. */
#define INLINE TARGET static inline __attribute__((always_inline))

#define NAME(name) batched_##name
#define LANE_COUNT VECTOR_WIDTH
#define EXTENDED 0
#include "kernels/templates/number_kernels.h"

#define NAME(name) batched_extended_##name
#define LANE_COUNT VECTOR_WIDTH
#define EXTENDED 1
#include "kernels/templates/number_kernels.h"

/* A single row fills the vectors with table entries, using the arithmetic of the batched types. */
#include "kernels/templates/inner_loop.h"
#include "kernels/templates/elementwise.h"

#define NAME(name) single_##name
#define LANE_COUNT 1
#define EXTENDED 0
#include "kernels/templates/number_kernels.h"

#define NAME(name) single_extended_##name
#define LANE_COUNT 1
#define EXTENDED 1
#include "kernels/templates/number_kernels.h"

#include "kernels/templates/code_transpose.h"
#include "kernels/templates/column_ranges.h"
#include "kernels/templates/transpose.h"

#define STRINGIFY_TOKEN(token) #token
#define STRINGIFY(macro) STRINGIFY_TOKEN(macro)
#define PASTE_SYMBOL(token) jt_##token##_kernels
#define KERNELS_SYMBOL(macro) PASTE_SYMBOL(macro)

const jt_isa_kernels KERNELS_SYMBOL(ISA) = {
    .name = STRINGIFY(ISA),
    .vector_width = VECTOR_WIDTH,
    .single_row = {&single_kernels, &single_extended_kernels},
    .batched = {&batched_kernels, &batched_extended_kernels},
    .transpose_columns = transpose_columns,
    .transpose_codes = transpose_codes,
    .compute_column_ranges = compute_column_ranges,
};
