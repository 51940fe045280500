/* The builder of an arithmetic circuit, whose gates are scalar sums of products. */
#ifndef JT_CIRCUIT_H
#define JT_CIRCUIT_H

#include "ir/program.h"
#include "support/list.h"

/* A symbolic scalar: zero, a gate (the positive index of it), or a constant (-1 minus its index). */
typedef int32_t jt_value;
enum { JT_ONE_CONSTANT = -1, JT_ZERO_VALUE = 0, JT_ONE_GATE = 1 };

#define JT_MAX_GATE_TERMS 16
#define JT_GATE_OPCODE_COUNT ((JT_MAX_GATE_TERMS + 1) * JT_GATE_KIND_RADIX)
#define JT_INPUT_OPCODE 0

/* A product. In a gate, `right` is a gate: the factor that a group shares. `left` is a constant in a linear gate. */
typedef struct {
    jt_value left, right; /* the factors */
} jt_term;

typedef struct {
    int32_t first_term; /* its index in the circuit's terms */
    int32_t opcode;     /* term count * JT_GATE_KIND_RADIX + kind, or JT_INPUT_OPCODE */
    uint32_t position;  /* JT_PACK_WIDTH * chunk + lane, where a chunk is adjacent entries of one table */
} jt_gate;

typedef struct {
    uint32_t hash;  /* of the value's definition */
    jt_value value; /* JT_ZERO_VALUE marks a free bucket */
} jt_value_bucket;

/* A hash set with linear probing. */
typedef struct {
    jt_value_bucket *buckets; /* at most half are used */
    size_t bucket_count;      /* a power of two */
    size_t value_count;       /* in use */
} jt_value_table;

typedef struct {
    jt_arena *arena;               /* owns the arrays */
    JT_LIST(jt_gate) gates;        /* operands precede their uses; the first two are inputs that hold 0 and 1 */
    JT_LIST(jt_term) terms;        /* of all gates */
    JT_LIST(double) constants;     /* distinct and nonzero */
    jt_value_table gate_table;     /* finds a gate by its terms */
    jt_value_table constant_table; /* finds a constant by its number */
    bool maximizes;                /* every sum is a maximum instead */
    uint32_t position;             /* of the gates that are added next */
    double cost_ns;                /* of building the circuit so far */
} jt_circuit;

jt_circuit jt_create_circuit(jt_arena *arena, bool maximizes);
/* A gate whose slot another instruction writes. */
jt_value jt_add_input(jt_circuit *circuit);
jt_value jt_add_constant(jt_circuit *circuit, double number);
/* No factor may be zero. It overwrites `terms`. */
jt_value jt_add_sum(jt_circuit *circuit, jt_term *terms, int64_t count);
/* The power of two that brings `total` near 1. */
jt_value jt_add_scale_factor(jt_circuit *circuit, jt_value total);
/* Turns a constant into a gate, so that it has a slot. */
jt_value jt_materialize_value(jt_circuit *circuit, jt_value value);

/* Adds the derivative of the sum of `roots` by each existing gate, and returns those values by gate. */
jt_value *jt_differentiate_circuit(jt_circuit *circuit, const jt_value *roots, int64_t root_count);

static inline bool jt_is_constant_value(jt_value value) { return value < 0; }
static inline double jt_get_constant(const jt_circuit *circuit, jt_value constant) {
    return circuit->constants.items[-1 - constant];
}

static inline jt_gate_kind jt_get_gate_kind(const jt_circuit *circuit, jt_value gate) {
    return (jt_gate_kind)((uint32_t)circuit->gates.items[gate].opcode % JT_GATE_KIND_RADIX);
}

static inline int32_t jt_get_term_count(const jt_circuit *circuit, jt_value gate) {
    return (int32_t)((uint32_t)circuit->gates.items[gate].opcode / JT_GATE_KIND_RADIX);
}

static inline jt_term *jt_get_terms(const jt_circuit *circuit, jt_value gate) {
    return circuit->terms.items + circuit->gates.items[gate].first_term;
}

/* The k-th term with its older factor on the left, whichever way it was commuted. */
static inline jt_term jt_get_ordered_term(const jt_circuit *circuit, jt_value gate, int32_t k) {
    const jt_term term = jt_get_terms(circuit, gate)[k];
    return (jt_term){JT_MIN(term.left, term.right), JT_MAX(term.left, term.right)};
}

#endif
