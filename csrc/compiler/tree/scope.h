/* The scope of an intermediate table, as a sorted set of axes.
 *
 * Axes are numbered in elimination order. A table is stored in row-major order, with its lowest axis outermost. */
#ifndef JT_SCOPE_H
#define JT_SCOPE_H

#include "support/common.h"

typedef struct {
    int32_t rank;  /* the length of `axes` */
    int32_t *axes; /* ascending */
    double size;   /* the number of entries; an estimate may exceed any integer type */
} jt_scope;

static const jt_scope JT_EMPTY_SCOPE = {.size = 1};

/* Writes the union of two scopes to `axes`, and returns its rank. */
static inline int32_t jt_merge_scopes(const jt_scope *x, const jt_scope *y, int32_t *axes) {
    int32_t i = 0, j = 0, rank = 0;
    while (i < x->rank && j < y->rank) {
        const int32_t x_axis = x->axes[i], y_axis = y->axes[j];
        axes[rank++] = JT_MIN(x_axis, y_axis);
        i += x_axis <= y_axis;
        j += y_axis <= x_axis;
    }
    while (i < x->rank) axes[rank++] = x->axes[i++];
    while (j < y->rank) axes[rank++] = y->axes[j++];
    return rank;
}

/* The number of entries in the product of two tables. */
static inline double jt_compute_union_size(const jt_scope *x, const jt_scope *y, const int32_t *cards) {
    double intersection_size = 1;
    int32_t i = 0, j = 0;
    while (i < x->rank && j < y->rank) {
        const int32_t x_axis = x->axes[i], y_axis = y->axes[j];
        intersection_size *= x_axis == y_axis ? cards[x_axis] : 1;
        i += x_axis <= y_axis;
        j += y_axis <= x_axis;
    }
    return x->size * y->size / intersection_size;
}

/* A membership test for ascending values of `axis`. `cursor` starts at 0, and keeps the progress between calls. */
static inline bool jt_seek_axis(const jt_scope *scope, int32_t *cursor, int32_t axis) {
    while (*cursor < scope->rank && scope->axes[*cursor] < axis) ++*cursor;
    return *cursor < scope->rank && scope->axes[*cursor] == axis;
}

#endif
