/* Template: the natural logarithm of a number in extended range, in every lane at once. */

/* ln(m) = 2 * artanh(s) with s = (m - 1) / (m + 1). With m centred on 1, |s| < 0.172, so eleven terms of the series
 * reach the precision of a double, and nothing cancels for a number just below 1. */
INLINE real NAME(compute_logarithm)(NAME(extended_float) x) {
    const real halving = NAME(select_or_zero)(x.mantissa > M_SQRT2, NAME(broadcast)(1));
    const real mantissa = x.mantissa * (1 - 0.5 * halving);
    const real s = (mantissa - 1) / (mantissa + 1), s2 = s * s, s4 = s2 * s2;
    const real odd = 2.0 / 3 + s4 * (2.0 / 7 + s4 * (2.0 / 11 + s4 * (2.0 / 15 + s4 * (2.0 / 19))));
    const real even = 2.0 / 5 + s4 * (2.0 / 9 + s4 * (2.0 / 13 + s4 * (2.0 / 17 + s4 * (2.0 / 21))));
    const real logarithm = (2 * s + s * s2 * (odd + s2 * even)) + (x.exponent + halving) * M_LN2;
    return NAME(select)(x.mantissa > 0, logarithm, NAME(broadcast)(-INFINITY));
}
