/* The kernels for 128-bit vectors: SSE2 or NEON, which every 64-bit processor has. */
#include <stdint.h>

#define ISA baseline
#define TARGET
#define VECTOR_WIDTH 2

typedef double baseline_vector __attribute__((vector_size(16)));

static inline void deinterleave_pairs(const double *const *sources, int64_t offset, double *firsts, double *seconds) {
    /* All loads precede the stores, which the compiler must assume to alias them. */
    const double first_0 = sources[0][offset], second_0 = sources[0][offset + 1];
    const double first_1 = sources[1][offset], second_1 = sources[1][offset + 1];
    firsts[0] = first_0;
    firsts[1] = first_1;
    seconds[0] = second_0;
    seconds[1] = second_1;
}

static inline baseline_vector load_partial(const double *source, int length) {
    (void)length; /* always 1 */
    return (baseline_vector){*source};
}

static inline void store_partial(double *destination, int length, baseline_vector vector) {
    (void)length; /* always 1 */
    *destination = vector[0];
}

#include "kernels/templates/isa.h"
