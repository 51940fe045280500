/* Template: the interpreter of circuit bytecode, whose format ir/program.h defines. */

typedef struct {
    const uint32_t *word;   /* the next word of bytecode */
    const double *constant; /* the next factor of a linear gate */
} NAME(cursor);

/* The parameters of a block. All but `term_count` are compile-time constants. */
typedef struct {
    bool is_linear;     /* otherwise bilinear */
    int group_size;     /* gates per group */
    int32_t term_count; /* terms per gate */
    int vector_count;   /* vectors per slot */
    bool maximizes;     /* the terms are reduced by maximum, and not by sum */
    int pass_length;    /* vectors that one pass over a group computes */
} NAME(block_shape);

INLINE int NAME(count_term_words)(NAME(block_shape) shape) { return shape.is_linear ? 1 : 1 + shape.group_size; }
INLINE int NAME(count_term_constants)(NAME(block_shape) shape) { return shape.is_linear ? shape.group_size : 0; }

/* Adds one term to the sum of each gate of a group, and returns the cursor after the term. */
INLINE NAME(cursor) NAME(add_term)(NAME(cursor) cursor, NAME(block_shape) shape, const number *slots, bool is_first,
                                   number sums[][JT_MAX_VECTORS_PER_SLOT]) {
    number shared[JT_MAX_VECTORS_PER_SLOT];
    for (int v = 0; v < shape.pass_length; v++) shared[v] = (slots + (size_t)cursor.word[0] * shape.vector_count)[v];
    for (int gate = 0; gate < shape.group_size; gate++)
        for (int v = 0; v < shape.pass_length; v++) {
            const number factor = shape.is_linear ? NAME(convert_constant)(cursor.constant[gate])
                                                  : (slots + (size_t)cursor.word[1 + gate] * shape.vector_count)[v];
            const number product = NAME(multiply)(factor, shared[v]);
            sums[gate][v] = is_first ? product : NAME(accumulate)(sums[gate][v], product, shape.maximizes);
        }
    cursor.word += NAME(count_term_words)(shape);
    cursor.constant += NAME(count_term_constants)(shape);
    return cursor;
}

/* Every operand is read before any result is stored, so a result may reuse the slot of an operand. */
INLINE void NAME(evaluate_group)(NAME(cursor) cursor, NAME(block_shape) shape, number *slots) {
    number sums[JT_MAX_GROUP_SIZE][JT_MAX_VECTORS_PER_SLOT];
    const uint32_t *output_slots = cursor.word;
    cursor.word += shape.group_size;
    cursor = NAME(add_term)(cursor, shape, slots, true, sums);
    for (int32_t k = 1; k < shape.term_count; k++) cursor = NAME(add_term)(cursor, shape, slots, false, sums);
    for (int gate = 0; gate < shape.group_size; gate++) {
        number *output = slots + (size_t)output_slots[gate] * shape.vector_count;
        for (int v = 0; v < shape.pass_length; v++) output[v] = NAME(renormalize)(sums[gate][v]);
    }
}

/* Returns the cursor after the block. */
INLINE NAME(cursor) NAME(evaluate_sum_block)(NAME(cursor) cursor, uint32_t group_count, bool is_linear, int group_size,
                                             int32_t term_count, number *slots, int vector_count, bool maximizes) {
    /* Below AVX-512 there are 16 vector registers, so a large group takes two passes to keep its sums in them. */
    const bool spills = LANE_COUNT < 8 && vector_count * group_size > 8;
    const NAME(block_shape) shape = {is_linear,    group_size, term_count,
                                     vector_count, maximizes,  spills ? 2 : vector_count};
    for (; group_count > 0; group_count--) {
        for (int first = 0; first < vector_count; first += shape.pass_length)
            NAME(evaluate_group)(cursor, shape, slots + first);
        cursor.word += group_size + term_count * NAME(count_term_words)(shape);
        cursor.constant += term_count * NAME(count_term_constants)(shape);
    }
    return cursor;
}

INLINE NAME(cursor)
    NAME(evaluate_scale_block)(NAME(cursor) cursor, uint32_t gate_count, number *slots, int vector_count) {
    for (uint32_t i = 0; i < gate_count; i++) {
        number *output = slots + (size_t)cursor.word[0] * vector_count;
        const number *input = slots + (size_t)cursor.word[1] * vector_count;
        for (int v = 0; v < vector_count; v++) output[v] = NAME(compute_scale_factor)(input[v]);
        cursor.word += 2;
    }
    return cursor;
}

#define BLOCK_CASE(kind, group_size)                                                                                  \
    case JT_BLOCK_OPCODE(kind, group_size, 0):                                                                        \
        cursor = NAME(evaluate_sum_block)(cursor, group_count, kind == JT_LINEAR_GATE, group_size, term_count, slots, \
                                          vector_count, maximizes);                                                   \
        break;
#define CASES_FOR_KIND(kind) \
    BLOCK_CASE(kind, 1)      \
    BLOCK_CASE(kind, 2)      \
    BLOCK_CASE(kind, 3)      \
    BLOCK_CASE(kind, 4)

INLINE void NAME(dispatch_blocks)(const jt_circuit_operands *circuit, number *slots, int vector_count, bool maximizes) {
    const uint32_t term_count_radix = JT_BLOCK_OPCODE(0, 1, 1);
    NAME(cursor) cursor = {circuit->words, circuit->constants};
    const uint32_t *end = circuit->words + circuit->word_count;
    while (cursor.word < end) {
        const uint32_t opcode = cursor.word[0], group_count = cursor.word[1];
        const int32_t term_count = (int32_t)(opcode / term_count_radix);
        cursor.word += 2;
        switch (opcode % term_count_radix) {
            CASES_FOR_KIND(JT_LINEAR_GATE)
            CASES_FOR_KIND(JT_BILINEAR_GATE)
        default: cursor = NAME(evaluate_scale_block)(cursor, group_count, slots, vector_count);
        }
    }
}

TARGET static void NAME(evaluate_circuit)(const jt_circuit_operands *circuit, number *slots, int vector_count) {
    if (circuit->maximizes)
        SPECIALIZE_VECTOR_COUNT(vector_count, NAME(dispatch_blocks)(circuit, slots, VECTOR_COUNT, true));
    else SPECIALIZE_VECTOR_COUNT(vector_count, NAME(dispatch_blocks)(circuit, slots, VECTOR_COUNT, false));
}

#undef BLOCK_CASE
#undef CASES_FOR_KIND
