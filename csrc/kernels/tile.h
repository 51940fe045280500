/* Iteration over the tiles of a loop nest, shared by all instances of the kernel templates. */
#ifndef JT_TILE_H
#define JT_TILE_H

#include "kernels/kernels.h"

/* One tile. The kernels pass it to inlined functions, so that a field set to a constant selects a specialized loop. */
typedef struct {
    const jt_loop_nest *nest;                          /* gives the reduction offsets and the inner loop */
    const jt_output_offset *first_output, *end_output; /* the output offsets to compute */
    const char *left, *right;                          /* the operands at the tile's origin */
    char *output;                                      /* the output at the tile's origin */
    int64_t left_entry_bytes;                          /* the size of an entry of `left` */
    int64_t entry_bytes;                               /* the size of an entry of `right` and `output` */
    bool broadcasts_left, broadcasts_right;            /* whether one double of the operand fills every lane */
    bool maximizes;                                    /* the reduction is a maximum, and not a sum */
    bool accumulates;                                  /* the outputs hold a partial reduction already */
} jt_tile;

static inline __attribute__((always_inline)) void jt_advance_inner_loop(jt_tile *tile, int64_t iteration_count) {
    const jt_loop *loop = &tile->nest->inner_loop;
    tile->left += iteration_count * loop->left_stride * tile->left_entry_bytes;
    tile->right += iteration_count * loop->right_stride * tile->entry_bytes;
    tile->output += iteration_count * loop->output_stride * tile->entry_bytes;
    tile->accumulates |= loop->output_stride == 0;
}

/* A multi-index over the outer loops of a nest. */
typedef struct {
    int64_t indices[JT_MAX_AXES];                     /* by outer loop */
    int64_t left_offset, right_offset, output_offset; /* of the tile's origin, in entries */
    int64_t reduction_index;                          /* earlier tiles with the same outputs */
} jt_tile_iterator;

static inline void jt_move_tile_origin(jt_tile_iterator *iterator, const jt_loop *loop, int64_t iteration_count) {
    iterator->left_offset += iteration_count * loop->left_stride;
    iterator->right_offset += iteration_count * loop->right_stride;
    iterator->output_offset += iteration_count * loop->output_stride;
}

static inline void jt_seek_tile(jt_tile_iterator *iterator, const jt_loop_nest *nest, int64_t tile_index) {
    iterator->left_offset = iterator->right_offset = iterator->output_offset = 0;
    iterator->reduction_index = tile_index ? tile_index % nest->tiles_per_reduction : 0; /* skips a division */
    for (int32_t i = nest->outer_loop_count - 1; i >= 0; i--) {
        const jt_loop *loop = &nest->outer_loops[i];
        iterator->indices[i] = tile_index % loop->extent;
        tile_index /= loop->extent;
        jt_move_tile_origin(iterator, loop, iterator->indices[i]);
    }
}

static inline void jt_advance_tile(jt_tile_iterator *iterator, const jt_loop_nest *nest) {
    iterator->reduction_index++;
    if (iterator->reduction_index == nest->tiles_per_reduction) iterator->reduction_index = 0;
    for (int32_t i = nest->outer_loop_count - 1; i >= 0; i--) {
        const jt_loop *loop = &nest->outer_loops[i];
        iterator->indices[i]++;
        if (iterator->indices[i] < loop->extent) {
            jt_move_tile_origin(iterator, loop, 1);
            return;
        }
        iterator->indices[i] = 0;
        jt_move_tile_origin(iterator, loop, 1 - loop->extent);
    }
}

#endif
