/* Status codes, limits and the small utilities that every layer uses. */
#ifndef JT_COMMON_H
#define JT_COMMON_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "support/float_format.h"

typedef enum {
    JT_OK,
    JT_OUT_OF_MEMORY, /* the system refused an allocation */
    JT_TOO_LARGE,     /* a memory limit or work limit would be exceeded */
    JT_INTERRUPTED    /* the cancel token was set */
} jt_status;

/* An absent index. */
#define JT_NONE (-1)

/* Every axis has at least two states, so a table that fits in memory has far fewer axes. */
#define JT_MAX_AXES 64

#define JT_CACHE_LINE_BYTES 64

#define JT_MIN(x, y) ((x) < (y) ? (x) : (y))
#define JT_MAX(x, y) ((x) > (y) ? (x) : (y))
#define JT_SWAP(x, y)                   \
    do {                                \
        __typeof__(x) temporary_ = (x); \
        (x) = (y);                      \
        (y) = temporary_;               \
    } while (0)

static inline int64_t jt_divide_rounding_up(int64_t dividend, int64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

/* Monotonic, exact at powers of two, and within 0.09 of log2(value): enough for a heuristic. */
static inline double jt_approximate_log2(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (double)bits * 0x1p-52 - JT_EXPONENT_BIAS;
}

/* Insertion sort into ascending order, for short arrays such as scopes. */
static inline void jt_sort_indices(int32_t *indices, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        const int32_t index = indices[i];
        int32_t j = i;
        for (; j > 0 && indices[j - 1] > index; j--) indices[j] = indices[j - 1];
        indices[j] = index;
    }
}

#endif
