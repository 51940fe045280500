"""Formats rows of doubles as lines of text, with the shortest digits that round-trip.

Formatting a posterior costs far more than computing it, and Arrow's CSV writer is several times slower than this.
"""

import numpy as np

from libc.math cimport fabs, frexp, isinf, isnan
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    ctypedef unsigned long long uint128_t "unsigned __int128"

cdef enum:
    MIN_POWER = -292
    POWER_COUNT = 633  # enough powers of ten to scale any double to 17 digits
    TABLE_FRACTION_BITS = 1200  # enough for 128 significant bits of the smallest power
    MAX_DIGITS = 18
    MAX_FIELD_SIZE = 25  # a number and its delimiter
    COPY_SIZE = 24  # a copy of constant size is inlined, and later writes overwrite the excess
    TRUNCATION_MARGIN = 4096  # bounds the error of the truncated product, in units of its last bit


cdef struct PowerOfTen:
    uint64_t high, low  # its 128 most significant bits
    int binary_exponent  # of the first of those bits


cdef struct Decimal:
    uint64_t digits
    int exponent


cdef PowerOfTen POWERS_OF_TEN[POWER_COUNT]
cdef char DIGIT_PAIRS[200]  # "00" to "99"


cdef void fill_tables():
    cdef object ten = 10, one = 1  # Python integers, which do not overflow
    for index in range(POWER_COUNT):
        power = index + MIN_POWER
        scaled = (ten ** max(power, 0) << TABLE_FRACTION_BITS) // ten ** max(-power, 0)
        high, low = divmod(scaled >> (scaled.bit_length() - 128), one << 64)
        POWERS_OF_TEN[index] = PowerOfTen(high, low, scaled.bit_length() - 1 - TABLE_FRACTION_BITS)
    pairs = "".join([f"{pair:02}" for pair in range(100)]).encode()
    memcpy(DIGIT_PAIRS, <const char*>pairs, 200)


fill_tables()


def format_number_lines(const double[:, :] values, const double[:] last_column, char delimiter):
    """Return the bytes of one line for each row of `values` and `last_column`, and the offsets of the lines."""
    cdef Py_ssize_t row, column, row_count = values.shape[0], column_count = values.shape[1]
    if last_column.shape[0] != row_count:
        raise ValueError(f"last_column has {last_column.shape[0]} rows, but values has {row_count}.")
    text = np.empty(row_count * (column_count + 1) * MAX_FIELD_SIZE + 2 * COPY_SIZE, np.int8)
    offsets = np.zeros(row_count + 1, np.int64)
    cdef char[::1] text_view = text
    cdef int64_t[::1] offsets_view = offsets
    cdef char* out = &text_view[0]
    with nogil:
        for row in range(row_count):
            for column in range(column_count):
                out = write_number(out, values[row, column])
                out[0] = delimiter
                out += 1
            out = write_number(out, last_column[row])
            out[0] = c"\n"
            out += 1
            offsets_view[row + 1] = out - &text_view[0]
    return text[:offsets_view[row_count]], offsets


cdef inline char* write_number(char* out, double value) noexcept nogil:
    """Write `value` as `repr` does, and return the end of the text."""
    out[0] = c"-"
    out += value < 0
    value = fabs(value)
    if value == 0 or value == 1:
        memcpy(out, b"0.0", 4)
        out[0] += value == 1
    elif isnan(value):
        memcpy(out, b"nan", 4)
    elif isinf(value):
        memcpy(out, b"inf", 4)
    else:
        return write_decimal(out, find_shortest_decimal(value))
    return out + 3


cdef inline Decimal find_shortest_decimal(double value) noexcept nogil:
    """Return the decimal with the fewest digits strictly between the midpoints to the adjacent doubles."""
    cdef int binary_exponent
    cdef uint64_t mantissa = <int64_t>(frexp(value, &binary_exponent) * 9007199254740992.0)  # 2^53
    cdef int exponent = ((binary_exponent - 1) * 78913 >> 18) - 16  # 78913 / 2^18 approximates log10(2)
    cdef PowerOfTen power = POWERS_OF_TEN[-exponent - MIN_POWER]
    # Fixed point with 64 fraction bits, in which the scaled value has 17 or 18 integer digits.
    cdef int shift = binary_exponent + power.binary_exponent - 52
    cdef uint128_t scaled = (<uint128_t>mantissa * power.high + (<uint128_t>mantissa * power.low >> 64)) << shift
    cdef uint128_t upper_radius = (<uint128_t>power.high << shift >> 1) - TRUNCATION_MARGIN
    # The spacing of doubles halves below a power of two.
    cdef uint128_t lower_radius = upper_radius >> (mantissa == <uint64_t>1 << 52)
    cdef uint64_t lower_bound = (scaled - lower_radius) >> 64  # exclusive
    cdef uint64_t upper_bound = (scaled + upper_radius) >> 64  # inclusive
    cdef uint64_t digits = scaled >> 64
    cdef bint round_up = <uint64_t>scaled >> 63
    while lower_bound // 10 < upper_bound // 10:
        round_up = digits % 10 >= 5
        lower_bound //= 10
        upper_bound //= 10
        digits //= 10
        exponent += 1
    return Decimal(min(max(digits + round_up, lower_bound + 1), upper_bound), exponent)


cdef inline char* write_decimal(char* out, Decimal number) noexcept nogil:
    """Write positional notation from 1e-4 to below 1e16, and scientific notation otherwise."""
    cdef char padded[MAX_DIGITS + 2 * COPY_SIZE]
    cdef const char* digits = padded
    write_two_digits(padded, number.digits // 10000000000000000ULL)
    write_eight_digits(padded + 2, number.digits // 100000000 % 100000000)
    write_eight_digits(padded + 10, number.digits % 100000000)
    memcpy(padded + MAX_DIGITS, b"0000000000000000", 16)
    while digits[0] == c"0":
        digits += 1
    cdef int digit_count = padded + MAX_DIGITS - digits
    cdef int point_offset = digit_count + number.exponent  # of the decimal point, from the first digit
    if -4 < point_offset <= 0:
        memcpy(out, b"0.000000", 8)
        memcpy(out + 2 - point_offset, digits, COPY_SIZE)
        return out + 2 - point_offset + digit_count
    cdef int integer_digit_count = point_offset if 0 < point_offset <= 16 else 1
    memcpy(out, digits, COPY_SIZE)
    out[integer_digit_count] = c"."
    memcpy(out + integer_digit_count + 1, digits + integer_digit_count, COPY_SIZE)
    if integer_digit_count == point_offset:
        return out + max(digit_count, integer_digit_count + 1) + 1
    return write_exponent(out + digit_count + (digit_count > 1), point_offset - 1)


cdef inline char* write_exponent(char* out, int exponent) noexcept nogil:
    """Write `e`, the sign, and two or three digits."""
    cdef int magnitude = max(exponent, -exponent)
    out[0] = c"e"
    out[1] = c"-" if exponent < 0 else c"+"
    out[2] = c"0" + magnitude // 100
    out += 2 + (magnitude >= 100)
    write_two_digits(out, magnitude % 100)
    return out + 2


cdef inline void write_eight_digits(char* out, uint32_t digits) noexcept nogil:
    cdef uint32_t high = digits // 10000, low = digits % 10000
    write_two_digits(out, high // 100)
    write_two_digits(out + 2, high % 100)
    write_two_digits(out + 4, low // 100)
    write_two_digits(out + 6, low % 100)


cdef inline void write_two_digits(char* out, uint32_t digits) noexcept nogil:
    memcpy(out, &DIGIT_PAIRS[2 * digits], 2)
