/* The kernels for 512-bit vectors: AVX-512 F, DQ and VL. */
#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

#define ISA avx512
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl")))
#define VECTOR_WIDTH 8

/* The pairs of sources 0, 2, 4 and 6. */
TARGET static inline __m512d load_alternate_pairs(const double *const *sources, int64_t offset) {
    const __m256d low = _mm256_loadu2_m128d(sources[2] + offset, sources[0] + offset);
    const __m256d high = _mm256_loadu2_m128d(sources[6] + offset, sources[4] + offset);
    return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}

TARGET static inline void deinterleave_pairs(const double *const *sources, int64_t offset, double *firsts,
                                             double *seconds) {
    const __m512d even_pairs = load_alternate_pairs(sources, offset);
    const __m512d odd_pairs = load_alternate_pairs(sources + 1, offset);
    _mm512_storeu_pd(firsts, _mm512_unpacklo_pd(even_pairs, odd_pairs));
    _mm512_storeu_pd(seconds, _mm512_unpackhi_pd(even_pairs, odd_pairs));
}

TARGET static inline __m512d load_partial(const double *source, int length) {
    return _mm512_maskz_loadu_pd((__mmask8)((1 << length) - 1), source);
}

TARGET static inline void store_partial(double *destination, int length, __m512d vector) {
    _mm512_mask_storeu_pd(destination, (__mmask8)((1 << length) - 1), vector);
}

#include "kernels/templates/isa.h"
#endif
