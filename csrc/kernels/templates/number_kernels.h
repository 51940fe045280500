/* Template: the jt_number_kernels of one number type. The including file defines these, and this file undefines them:
 *
 *   NAME(name)  prefixes an identifier with the type
 *   LANE_COUNT  rows per vector: 1 or VECTOR_WIDTH
 *   EXTENDED    1 for extended range, 0 for plain doubles
 */
#define real NAME(real)     /* LANE_COUNT doubles */
#define number NAME(number) /* a `real`, or in extended range a pair of them */

#define IS_SINGLE_PLAIN (LANE_COUNT == 1 && !EXTENDED)
#define IS_BATCHED_PLAIN (LANE_COUNT > 1 && !EXTENDED)

/* Runs `statement` with VECTOR_COUNT as a compile-time constant. Only plain batches have several vectors per slot. */
#define SPECIALIZE_VECTOR_COUNT(vector_count, statement)      \
    do {                                                      \
        if (IS_BATCHED_PLAIN && (vector_count) == 4) {        \
            enum { VECTOR_COUNT = 4 };                        \
            statement;                                        \
        } else if (IS_BATCHED_PLAIN && (vector_count) == 2) { \
            enum { VECTOR_COUNT = 2 };                        \
            statement;                                        \
        } else {                                              \
            enum { VECTOR_COUNT = 1 };                        \
            statement;                                        \
        }                                                     \
    } while (0)

#include "kernels/templates/vector.h"
#include "kernels/templates/extended_float.h"
#include "kernels/templates/number.h"
#include "kernels/templates/contraction.h"
#include "kernels/templates/circuit.h"
#if LANE_COUNT == 1
#include "kernels/templates/packed_circuit.h"
#endif
#include "kernels/templates/loads.h"
#include "kernels/templates/interpreter.h"
#include "kernels/templates/logarithm.h"
#include "kernels/templates/normalization.h"

static const jt_number_kernels NAME(kernels) = {
    .vector_width = LANE_COUNT,
    .vector_bytes = sizeof(number),
    .init_state = NAME(init_state),
    .execute_instructions = NAME(execute_instructions),
    .execute_loop_nest = NAME(execute_loop_nest),
    .compute_outputs = NAME(compute_outputs),
};

#undef NAME
#undef LANE_COUNT
#undef EXTENDED
#undef real
#undef number
#undef IS_SINGLE_PLAIN
#undef IS_BATCHED_PLAIN
#undef SPECIALIZE_VECTOR_COUNT
#undef LANE
#undef CONVERT_CODES
