/* The SplitMix64 pseudorandom generator. Its finalizer also serves as an integer hash function. */
#ifndef JT_RANDOM_H
#define JT_RANDOM_H

#include <stdint.h>

#define JT_GOLDEN_RATIO_BITS 0x9e3779b97f4a7c15u

static inline uint64_t jt_hash_integer(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9u;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebu;
    return value ^ (value >> 31);
}

static inline uint64_t jt_draw_bits(uint64_t *random_state) {
    *random_state += JT_GOLDEN_RATIO_BITS;
    return jt_hash_integer(*random_state);
}

/* Uniform in [0, 1). */
static inline double jt_draw_uniform(uint64_t *random_state) {
    return (double)(int64_t)(jt_draw_bits(random_state) >> 11) * 0x1p-53;
}

/* Uniform in [0, count). */
static inline int32_t jt_draw_index(uint64_t *random_state, int32_t count) {
    return (int32_t)(((jt_draw_bits(random_state) >> 32) * (uint64_t)count) >> 32);
}

/* Inverse transform sampling without branches. It never returns an index of weight zero, even if rounding makes the
 * threshold equal to the total. */
static inline int32_t jt_draw_categorical(const double *weights, int32_t count, uint64_t *random_state) {
    double total = 0;
    for (int32_t i = 0; i < count; i++) total += weights[i];
    const double threshold = jt_draw_uniform(random_state) * total;
    double cumulative = 0;
    int32_t index = 0;
    for (int32_t i = 0; i < count - 1; i++) {
        cumulative += weights[i];
        index += (cumulative <= threshold) & (cumulative < total);
    }
    return index;
}

#endif
