/* Template: branch-free operations on LANE_COUNT doubles, as GNU C vectors or as a scalar. */

#if LANE_COUNT == 1
typedef double real;
typedef int64_t NAME(mask); /* the result of a comparison: 0 or 1 */
typedef uint64_t NAME(bits);
typedef int32_t NAME(codes);
#define LANE(vector, lane) (vector)
#define CONVERT_CODES(codes) (codes)

INLINE real NAME(broadcast)(double value) { return value; }
INLINE real NAME(select)(NAME(mask) condition, real if_true, real if_false) { return condition ? if_true : if_false; }
#else
typedef double real __attribute__((vector_size(8 * LANE_COUNT), aligned(8), may_alias));
typedef int64_t NAME(mask) __attribute__((vector_size(8 * LANE_COUNT))); /* the result of a comparison: 0 or -1 */
typedef uint64_t NAME(bits) __attribute__((vector_size(8 * LANE_COUNT)));
typedef int32_t NAME(codes) __attribute__((vector_size(4 * LANE_COUNT), aligned(4), may_alias));
#define LANE(vector, lane) (vector)[lane]
#define CONVERT_CODES(codes) __builtin_convertvector(codes, real)

INLINE real NAME(broadcast)(double value) { return value - (real){0}; }
INLINE real NAME(select)(NAME(mask) condition, real if_true, real if_false) {
    return (real)((condition & (NAME(mask))if_true) | (~condition & (NAME(mask))if_false));
}
#endif

typedef union {
    real value;      /* as doubles */
    NAME(bits) bits; /* as their IEEE 754 encodings */
} NAME(real_bits);

/* `value` where `condition` holds, else 0. It does not branch even for a scalar, since evidence is unpredictable. */
INLINE real NAME(select_or_zero)(NAME(mask) condition, real value) {
    NAME(real_bits) result = {value};
    result.bits &= (NAME(bits))(LANE_COUNT == 1 ? -condition : condition);
    return result.value;
}

INLINE real NAME(select_larger)(real x, real y) { return NAME(select)(x > y, x, y); }

/* Lane k is sources[k][offset]. */
INLINE real NAME(gather_lanes)(const double *const *sources, int64_t offset) {
    real result = NAME(broadcast)(0);
    for (int lane = 0; lane < LANE_COUNT; lane++) LANE(result, lane) = sources[lane][offset];
    return result;
}

/* 2^exponent, for an integer from -1022 to 1023. Adding 2^52 moves an integer into the low bits of the mantissa. */
INLINE real NAME(compute_power_of_two)(real exponent) {
    NAME(real_bits) result = {exponent + (0x1p52 + JT_EXPONENT_BIAS)};
    result.bits <<= JT_MANTISSA_BITS;
    return result.value;
}

/* floor(log2(value)), or -1023 for zero and subnormal numbers. */
INLINE real NAME(extract_exponent)(real value) {
    NAME(real_bits) result = {value};
    result.bits = (result.bits >> JT_MANTISSA_BITS & JT_EXPONENT_MASK) | JT_BITS_OF_TWO_TO_THE_52;
    return result.value - (0x1p52 + JT_EXPONENT_BIAS);
}

/* `value` scaled by a power of two into [1, 2), for a positive normal number. */
INLINE real NAME(extract_mantissa)(real value) {
    NAME(real_bits) result = {value};
    result.bits = (result.bits & JT_MANTISSA_MASK) | JT_BITS_OF_ONE;
    return result.value;
}
