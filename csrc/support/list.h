/* A dynamic array in an arena. A list with every field zero is empty. */
#ifndef JT_LIST_H
#define JT_LIST_H

#include "support/arena.h"

#define JT_LIST(type)            \
    struct {                     \
        type *items;             \
        int64_t count, capacity; \
    }

/* Gives an empty list exactly this capacity. */
#define JT_PREALLOCATE(arena, list, initial_capacity)                                     \
    do {                                                                                  \
        (list).capacity = (initial_capacity);                                             \
        (list).items = jt_allocate(arena, (size_t)(list).capacity, sizeof *(list).items); \
    } while (0)

/* Ensures capacity for `extra_count` more items. It may move the items. */
#define JT_RESERVE(arena, list, extra_count)                                                                  \
    do {                                                                                                      \
        if ((list).count + (extra_count) > (list).capacity) {                                                 \
            const int64_t new_capacity_ = 2 * (list).count + (extra_count) + 3;                               \
            (list).items = jt_reallocate(arena, (list).items, (size_t)(list).capacity, (size_t)new_capacity_, \
                                         sizeof *(list).items);                                               \
            (list).capacity = new_capacity_;                                                                  \
        }                                                                                                     \
    } while (0)

/* Appends an item, and evaluates to its index. */
#define JT_APPEND(arena, list, ...)                 \
    ({                                              \
        JT_RESERVE(arena, list, 1);                 \
        (list).items[(list).count] = (__VA_ARGS__); \
        (list).count++;                             \
    })

#define JT_POP(list) ((list).items[--(list).count])

#endif
