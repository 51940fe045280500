/* Template: the sum-product and max-product semirings on `number`, with the same interface in both ranges.
 *
 *   renormalize           must be applied to a result before it is stored
 *   accumulate            the sum or, with `maximize`, the maximum
 *   safe_divide           Hugin's ratio, with 0/0 = 0. A positive x/0 is inf in plain range, and 0 in extended range
 *   normalize_entry       x / total as a plain double, given the result of compute_reciprocal(total)
 *   compute_scale_factor  a power of two that brings x near 1, so that multiplying by it is exact
 */

#if EXTENDED
typedef NAME(extended_float) number;

INLINE number NAME(convert_real)(real x) { return NAME(extend_real)(x); }
INLINE NAME(extended_float) NAME(extend_number)(number x) { return x; }
INLINE number NAME(make_zero)(void) { return (number){NAME(broadcast)(0), NAME(broadcast)(JT_ZERO_EXPONENT)}; }
INLINE number NAME(renormalize)(number x) { return NAME(make_normalized)(x.mantissa, x.exponent); }
INLINE number NAME(multiply)(number x, number y) { return (number){x.mantissa * y.mantissa, x.exponent + y.exponent}; }

INLINE number NAME(accumulate)(number x, number y, bool maximize) {
    const real exponent = NAME(select_larger)(x.exponent, y.exponent);
    const real x_mantissa = NAME(align_mantissa)(x, exponent);
    const real y_mantissa = NAME(align_mantissa)(y, exponent);
    if (maximize) return (number){NAME(select_larger)(x_mantissa, y_mantissa), exponent};
    return (number){x_mantissa + y_mantissa, exponent};
}

INLINE number NAME(safe_divide)(number x, number y) {
    const real divisor = NAME(select)(y.mantissa > 0, y.mantissa, NAME(broadcast)(INFINITY));
    return NAME(make_normalized)(x.mantissa / divisor, x.exponent - y.exponent);
}

/* This range divides each entry, so the result is not used. */
INLINE number NAME(compute_reciprocal)(number x) { return x; }

INLINE real NAME(normalize_entry)(number x, number total, number reciprocal) {
    (void)reciprocal;
    return NAME(round_to_real)(NAME(safe_divide)(x, NAME(renormalize)(total)));
}

/* This range needs no scaling. */
INLINE number NAME(compute_scale_factor)(number x) {
    (void)x;
    return NAME(extend_real)(NAME(broadcast)(1));
}
#else
typedef real number;

INLINE number NAME(convert_real)(real x) { return x; }
INLINE NAME(extended_float) NAME(extend_number)(number x) { return NAME(extend_real)(x); }
INLINE number NAME(make_zero)(void) { return NAME(broadcast)(0); }
INLINE number NAME(renormalize)(number x) { return x; }
INLINE number NAME(multiply)(number x, number y) { return x * y; }

INLINE number NAME(accumulate)(number x, number y, bool maximize) {
    if (maximize) return NAME(select_larger)(x, y);
    return x + y;
}

INLINE number NAME(safe_divide)(number x, number y) { return x / NAME(select)(x > 0, y, NAME(broadcast)(1)); }
INLINE number NAME(compute_reciprocal)(number x) { return 1 / x; }

/* A certain state gets exactly 1, which the rounded reciprocal alone would not ensure. */
INLINE real NAME(normalize_entry)(number x, number total, number reciprocal) {
    return NAME(select)(x == total, NAME(broadcast)(1), x * reciprocal);
}

INLINE number NAME(compute_scale_factor)(number x) {
    return NAME(compute_power_of_two)(
        NAME(select_larger)(-NAME(extract_exponent)(x), NAME(broadcast)(JT_MIN_EXPONENT)));
}
#endif

INLINE number NAME(convert_constant)(double value) { return NAME(convert_real)(NAME(broadcast)(value)); }
