/* Template: the interpreter of packed bytecode, whose format ir/program.h defines. It runs a single row. */

#if EXTENDED
typedef struct {
    number lanes[JT_PACK_WIDTH];
} NAME(pack);
#define PACK_LANE(pack, lane) (pack).lanes[lane]
#else
typedef double NAME(pack) __attribute__((vector_size(8 * JT_PACK_WIDTH), aligned(8), may_alias));
#define PACK_LANE(pack, lane) (pack)[lane]
#endif

/* The parameters of a block. All but `term_count` are compile-time constants. */
typedef struct {
    jt_pack_load left_load, right_load; /* of every term */
    int32_t term_count;                 /* per operation */
    bool is_long;                       /* `term_count` is not a constant, and is above JT_MAX_UNROLLED_PACK_TERMS */
    bool maximizes;                     /* the terms are reduced by maximum, and not by sum */
} NAME(pack_shape);

/* Loads limit this interpreter, so it fetches words in pairs. `has_pair` is known at compile time wherever it is read.
 */
typedef struct {
    const uint32_t *word;   /* the next word of bytecode */
    const double *constant; /* the next constant */
    uint64_t pair;          /* the previous word and the next */
    bool has_pair;          /* `pair` is valid */
} NAME(pack_cursor);

INLINE uint64_t NAME(read_word)(NAME(pack_cursor) *cursor) {
    if (!cursor->has_pair) {
        cursor->pair = cursor->word[0] | (uint64_t)cursor->word[1] << 32;
        __asm__("" : "+r"(cursor->pair)); /* or the compiler loads each half by itself */
    }
    cursor->word++;
    cursor->has_pair = !cursor->has_pair;
    return cursor->has_pair ? (uint32_t)cursor->pair : cursor->pair >> 32;
}

INLINE NAME(pack) NAME(broadcast_pack)(number x) {
#if EXTENDED
    return (NAME(pack)){{x, x, x, x}};
#else
    return (NAME(pack)){x, x, x, x};
#endif
}

INLINE NAME(pack) NAME(load_pack)(NAME(pack_cursor) *cursor, jt_pack_load load, const number *slots) {
    uint64_t words[JT_PACK_WIDTH];
    const double *constants = cursor->constant;
    if (load == JT_CONSTANT_LOAD) cursor->constant += JT_PACK_WIDTH;
    else
        for (int i = 0; i < (load == JT_GATHER_LOAD ? JT_PACK_WIDTH : 1); i++) words[i] = NAME(read_word)(cursor);
    if (load == JT_VECTOR_LOAD) return *(const NAME(pack) *)(slots + words[0]);
    if (load == JT_BROADCAST_LOAD) return NAME(broadcast_pack)(slots[words[0]]);
#if EXTENDED
    NAME(pack) pack;
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
        pack.lanes[lane] = load == JT_CONSTANT_LOAD ? NAME(convert_constant)(constants[lane]) : slots[words[lane]];
    return pack;
#else
    if (load == JT_CONSTANT_LOAD) return *(const NAME(pack) *)constants;
    return (NAME(pack)){slots[words[0]], slots[words[1]], slots[words[2]], slots[words[3]]};
#endif
}

INLINE NAME(pack) NAME(accumulate_packs)(NAME(pack) x, NAME(pack) y, bool maximize) {
#if EXTENDED
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
        x.lanes[lane] = NAME(renormalize)(NAME(accumulate)(x.lanes[lane], y.lanes[lane], maximize));
    return x;
#else
    if (!maximize) return x + y;
    typedef int64_t pack_mask __attribute__((vector_size(8 * JT_PACK_WIDTH)));
    const pack_mask is_larger = y > x;
    return (NAME(pack))((is_larger & (pack_mask)y) | (~is_larger & (pack_mask)x));
#endif
}

/* Returns `sum` plus the next term, or with `is_first` that term alone. */
INLINE NAME(pack) NAME(add_pack_term)(NAME(pack_cursor) *cursor, NAME(pack_shape) shape, const number *slots,
                                      bool is_first, NAME(pack) sum) {
    NAME(pack) product = NAME(load_pack)(cursor, shape.left_load, slots);
    const NAME(pack) right = NAME(load_pack)(cursor, shape.right_load, slots);
#if EXTENDED
    for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
        product.lanes[lane] = NAME(renormalize)(NAME(multiply)(product.lanes[lane], right.lanes[lane]));
#else
    product *= right;
#endif
    return is_first ? product : NAME(accumulate_packs)(sum, product, shape.maximizes);
}

/* A single gate, whose result is the same in every lane. */
INLINE NAME(pack) NAME(evaluate_scalar_gate)(NAME(pack_cursor) *cursor, NAME(pack_shape) shape, const number *slots) {
    const uint32_t *word = cursor->word, *end = word + 2 * shape.term_count;
    number sums[2] = {NAME(multiply)(slots[word[0]], slots[word[1]]), NAME(make_zero)()};
    if (shape.term_count % 2 == 0) sums[1] = NAME(multiply)(slots[word[2]], slots[word[3]]);
    for (word += shape.term_count % 2 == 0 ? 4 : 2; word < end; word += 4)
        for (int i = 0; i < 2; i++)
            sums[i] =
                NAME(accumulate)(sums[i], NAME(multiply)(slots[word[2 * i]], slots[word[2 * i + 1]]), shape.maximizes);
    cursor->word = end;
    return NAME(broadcast_pack)(
        NAME(renormalize)(shape.term_count == 1 ? sums[0] : NAME(accumulate)(sums[0], sums[1], shape.maximizes)));
}

/* Every operand is read before the result is stored, so the result may reuse the slots of an operand. */
INLINE void NAME(evaluate_pack_block)(NAME(pack_cursor) *cursor, uint32_t operation_count, NAME(pack_shape) shape,
                                      number *slots) {
    do {
        cursor->has_pair = false;
        NAME(pack) *output = (NAME(pack) *)(slots + NAME(read_word)(cursor));
        if (shape.left_load == JT_BROADCAST_LOAD) {
            *output = NAME(evaluate_scalar_gate)(cursor, shape, slots);
            continue;
        }
        NAME(pack) sum = NAME(add_pack_term)(cursor, shape, slots, true, (NAME(pack)){0});
        if (shape.is_long) {
            /* A sum this long has a second accumulator, which halves its latency. */
            NAME(pack) second_sum = NAME(add_pack_term)(cursor, shape, slots, true, sum);
            int32_t remaining_count = shape.term_count - 2;
            do {
                cursor->has_pair = false;
                sum = NAME(add_pack_term)(cursor, shape, slots, false, sum);
                second_sum = NAME(add_pack_term)(cursor, shape, slots, false, second_sum);
            } while ((remaining_count -= 2) >= 2);
            cursor->has_pair = false;
            if (remaining_count) sum = NAME(add_pack_term)(cursor, shape, slots, false, sum);
            sum = NAME(accumulate_packs)(sum, second_sum, shape.maximizes);
        } else {
            for (int32_t k = 1; k < shape.term_count; k++) sum = NAME(add_pack_term)(cursor, shape, slots, false, sum);
        }
        *output = sum;
    } while (--operation_count > 0);
}

INLINE void NAME(evaluate_scale_packs)(NAME(pack_cursor) *cursor, uint32_t operation_count, number *slots) {
    for (; operation_count > 0; operation_count--) {
        cursor->has_pair = false;
        NAME(pack) *output = (NAME(pack) *)(slots + NAME(read_word)(cursor));
        NAME(load_pack)(cursor, JT_CONSTANT_LOAD, slots);
        NAME(pack) pack = NAME(load_pack)(cursor, JT_GATHER_LOAD, slots);
        for (int lane = 0; lane < JT_PACK_WIDTH; lane++)
            PACK_LANE(pack, lane) = NAME(compute_scale_factor)(PACK_LANE(pack, lane));
        *output = pack;
    }
}

/* Extended range has no unrolled loops, so its cases for all term counts are one. */
#define CASE_LABEL(left, right, unrolled_terms) \
    case JT_PACK_KERNEL(JT_##left##_LOAD, JT_##right##_LOAD, unrolled_terms):
#define BLOCK_CASE(left, right, unrolled_terms)                                                                    \
    CASE_LABEL(left, right, unrolled_terms)                                                                        \
    NAME(evaluate_pack_block)(&cursor, operation_count,                                                            \
                              (NAME(pack_shape)){JT_##left##_LOAD, JT_##right##_LOAD,                              \
                                                 unrolled_terms ? unrolled_terms : jt_get_pack_term_count(opcode), \
                                                 !EXTENDED && !unrolled_terms, maximizes},                         \
                              slots);                                                                              \
    break;
#if EXTENDED
#define UNROLLED_CASE CASE_LABEL
#else
#define UNROLLED_CASE BLOCK_CASE
#endif
#define CASES_FOR_LOADS(left, right) \
    UNROLLED_CASE(left, right, 1)    \
    UNROLLED_CASE(left, right, 2) UNROLLED_CASE(left, right, 3) UNROLLED_CASE(left, right, 4) BLOCK_CASE(left, right, 0)

INLINE void NAME(dispatch_pack_blocks)(const jt_circuit_operands *circuit, number *slots, bool maximizes) {
    NAME(pack_cursor) cursor = {.word = circuit->words, .constant = circuit->constants};
    const uint32_t *end = circuit->words + circuit->word_count;
    while (cursor.word < end) {
        const uint32_t opcode = cursor.word[0], operation_count = cursor.word[1];
        cursor.word += 2;
        switch (opcode % JT_PACK_KERNEL_RADIX) {
            CASES_FOR_LOADS(BROADCAST, BROADCAST)
            CASES_FOR_LOADS(VECTOR, BROADCAST)
            CASES_FOR_LOADS(VECTOR, VECTOR)
            CASES_FOR_LOADS(GATHER, BROADCAST)
            CASES_FOR_LOADS(GATHER, VECTOR)
            CASES_FOR_LOADS(GATHER, GATHER)
            CASES_FOR_LOADS(CONSTANT, BROADCAST)
            CASES_FOR_LOADS(CONSTANT, VECTOR)
            CASES_FOR_LOADS(CONSTANT, GATHER)
        case JT_SCALE_PACK_OPCODE: NAME(evaluate_scale_packs)(&cursor, operation_count, slots); break;
        default: __builtin_unreachable();
        }
    }
}

TARGET static void NAME(evaluate_packs)(const jt_circuit_operands *circuit, number *slots) {
    if (!EXTENDED && !circuit->maximizes) NAME(dispatch_pack_blocks)(circuit, slots, false);
    else NAME(dispatch_pack_blocks)(circuit, slots, !EXTENDED || circuit->maximizes);
}

#undef PACK_LANE
#undef BLOCK_CASE
#undef CASE_LABEL
#undef UNROLLED_CASE
#undef CASES_FOR_LOADS
