/* The kernels for 256-bit vectors: AVX2 with FMA. */
#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

#define ISA avx2
#define TARGET __attribute__((target("avx2,fma")))
#define VECTOR_WIDTH 4

TARGET static inline void deinterleave_pairs(const double *const *sources, int64_t offset, double *firsts,
                                             double *seconds) {
    const __m256d even_pairs = _mm256_loadu2_m128d(sources[2] + offset, sources[0] + offset);
    const __m256d odd_pairs = _mm256_loadu2_m128d(sources[3] + offset, sources[1] + offset);
    _mm256_storeu_pd(firsts, _mm256_unpacklo_pd(even_pairs, odd_pairs));
    _mm256_storeu_pd(seconds, _mm256_unpackhi_pd(even_pairs, odd_pairs));
}

TARGET static inline __m256d load_partial(const double *source, int length) {
    const __m256i mask = _mm256_cmpgt_epi64(_mm256_set1_epi64x(length), _mm256_set_epi64x(3, 2, 1, 0));
    return _mm256_maskload_pd(source, mask);
}

/* A masked store is slow on some processors. */
TARGET static inline void store_partial(double *destination, int length, __m256d vector) {
    if (length == 1) *destination = vector[0];
    else _mm_storeu_pd(destination, _mm256_castpd256_pd128(vector));
    if (length == 3) destination[2] = vector[2];
}

#include "kernels/templates/isa.h"
#endif
