/* The shape of a small contraction as one integer, which determines its loop nest.
 *
 * After a leading 1, each axis has its extent and a bit for each of the three tables that has it. */
#ifndef JT_SHAPE_H
#define JT_SHAPE_H

#include "support/common.h"

typedef uint64_t jt_shape;

enum { JT_NO_SHAPE = 0, JT_EMPTY_SHAPE = 1 };

#define JT_SHAPE_EXTENT_BITS 7
#define JT_SHAPE_AXIS_BITS (JT_SHAPE_EXTENT_BITS + 3)
#define JT_MAX_SHAPE_RANK 6 /* which leaves the three highest bits free */
#define JT_MAX_SHAPE_EXTENT ((1 << JT_SHAPE_EXTENT_BITS) - 1)

static inline jt_shape jt_append_shape_axis(jt_shape shape, int32_t extent, int in_left, int in_right, int in_output) {
    return shape << JT_SHAPE_AXIS_BITS | (jt_shape)extent << 3 | (jt_shape)(in_left << 2 | in_right << 1 | in_output);
}

#endif
