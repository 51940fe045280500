/* Template: extended-range floating point, mantissa * 2^exponent, in which no product underflows or overflows.
 *
 * A normalized number has its mantissa in [1, 2), or has mantissa 0 and exponent JT_ZERO_EXPONENT. Products and sums
 * are left unnormalized until they are stored. */

typedef struct {
    real mantissa; /* not negative */
    real exponent; /* an integer */
} NAME(extended_float);

/* `mantissa` must be zero or a normal number. */
INLINE NAME(extended_float) NAME(make_normalized)(real mantissa, real exponent) {
    return (NAME(extended_float)){
        NAME(select)(mantissa > 0, NAME(extract_mantissa)(mantissa), NAME(broadcast)(0)),
        NAME(select)(mantissa > 0, exponent + NAME(extract_exponent)(mantissa), NAME(broadcast)(JT_ZERO_EXPONENT)),
    };
}

INLINE NAME(extended_float) NAME(extend_real)(real value) {
    /* The shift makes a subnormal number normal. */
    const real shift = NAME(select)(value < 0x1p-1000, NAME(broadcast)(64), NAME(broadcast)(0));
    return NAME(make_normalized)(value * NAME(compute_power_of_two)(shift), -shift);
}

/* The mantissa of `x` at the larger exponent `common_exponent`. The shift is clamped where `x` is negligible. */
INLINE real NAME(align_mantissa)(NAME(extended_float) x, real common_exponent) {
    return x.mantissa *
           NAME(compute_power_of_two)(NAME(select_larger)(x.exponent - common_exponent, NAME(broadcast)(-1000)));
}

/* Rounds a normalized number to a double, which may be subnormal, zero or infinite. */
INLINE real NAME(round_to_real)(NAME(extended_float) x) {
    const real limit = NAME(broadcast)(-1100);
    const real clamped_exponent = -NAME(select_larger)(-NAME(select_larger)(x.exponent, limit), limit);
    /* One power of two cannot span that range, so the exponent is applied in two steps. */
    const real first_step = NAME(select)(clamped_exponent < 0, NAME(broadcast)(-100), NAME(broadcast)(100));
    return x.mantissa * NAME(compute_power_of_two)(first_step) *
           NAME(compute_power_of_two)(clamped_exponent - first_step);
}
