/* The layout of an IEEE 754 double. */
#ifndef JT_FLOAT_FORMAT_H
#define JT_FLOAT_FORMAT_H

#define JT_MANTISSA_BITS 52
#define JT_MANTISSA_MASK 0xfffffffffffff
#define JT_EXPONENT_MASK 0x7ff /* after shifting out the mantissa */
#define JT_EXPONENT_BIAS 1023
#define JT_MIN_EXPONENT (-1022) /* of a normal number */
#define JT_BITS_OF_ONE 0x3ff0000000000000
#define JT_BITS_OF_TWO_TO_THE_52 0x4330000000000000

#endif
