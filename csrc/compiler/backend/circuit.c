/* Builds a circuit with value numbering (hash consing): zeros vanish, constants fold, multiplications by 1 are
 * dropped, and no sum is computed twice.
 *
 * Input: sums of products of symbolic values. Output: a directed acyclic graph of gates. */
#include "compiler/backend/circuit.h"

#include "support/random.h"

#define INITIAL_BUCKET_COUNT 1024
#define TABLE_GROWTH_FACTOR 4
#define INITIAL_TERM_CAPACITY 256
#define MAX_FOLDED_COEFFICIENT 1e50

/* A lookup is slower once its table has outgrown the cache. */
#define MAX_CACHED_CONSTANTS 20000
#define NS_PER_CACHED_CONSTANT 15
#define NS_PER_UNCACHED_CONSTANT 80
#define MAX_CACHED_GATES 50000
#define NS_PER_CACHED_GATE 45
#define NS_PER_UNCACHED_GATE 100
#define NS_PER_TERM 14

static jt_value_table create_value_table(jt_arena *arena, size_t bucket_count) {
    return (jt_value_table){.buckets = JT_NEW_ZEROED(arena, jt_value_bucket, bucket_count),
                            .bucket_count = bucket_count};
}

static inline jt_value_bucket *get_first_bucket(const jt_value_table *table, uint32_t hash) {
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static inline jt_value_bucket *get_next_bucket(const jt_value_table *table, const jt_value_bucket *bucket) {
    return &table->buckets[(size_t)(bucket - table->buckets + 1) & (table->bucket_count - 1)];
}

static void grow_value_table(jt_arena *arena, jt_value_table *table) {
    const jt_value_table old_table = *table;
    *table = create_value_table(arena, TABLE_GROWTH_FACTOR * old_table.bucket_count);
    table->value_count = old_table.value_count;
    for (size_t i = 0; i < old_table.bucket_count; i++) {
        if (old_table.buckets[i].value == JT_ZERO_VALUE) continue;
        jt_value_bucket *bucket = get_first_bucket(table, old_table.buckets[i].hash);
        while (bucket->value != JT_ZERO_VALUE) bucket = get_next_bucket(table, bucket);
        *bucket = old_table.buckets[i];
    }
    JT_DELETE(arena, old_table.buckets, old_table.bucket_count);
}

/* `bucket` is the free one at which a lookup of `hash` ended. */
static inline void insert_value(jt_arena *arena, jt_value_table *table, jt_value_bucket *bucket, uint32_t hash,
                                jt_value value) {
    *bucket = (jt_value_bucket){hash, value};
    table->value_count++;
    if (2 * table->value_count >= table->bucket_count) grow_value_table(arena, table);
}

jt_value jt_add_constant(jt_circuit *circuit, double number) {
    if (number == 0) return JT_ZERO_VALUE;
    circuit->cost_ns +=
        circuit->constants.count < MAX_CACHED_CONSTANTS ? NS_PER_CACHED_CONSTANT : NS_PER_UNCACHED_CONSTANT;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    const uint32_t hash = (uint32_t)jt_hash_integer(bits);
    jt_value_table *table = &circuit->constant_table;
    jt_value_bucket *bucket = get_first_bucket(table, hash);
    for (; bucket->value != JT_ZERO_VALUE; bucket = get_next_bucket(table, bucket))
        if (bucket->hash == hash && jt_get_constant(circuit, bucket->value) == number) return bucket->value;
    const jt_value constant = (jt_value)(-1 - JT_APPEND(circuit->arena, circuit->constants, number));
    insert_value(circuit->arena, table, bucket, hash, constant);
    return constant;
}

jt_value jt_add_input(jt_circuit *circuit) {
    return (jt_value)JT_APPEND(circuit->arena, circuit->gates, (jt_gate){0, JT_INPUT_OPCODE, circuit->position});
}

jt_circuit jt_create_circuit(jt_arena *arena, bool maximizes) {
    jt_circuit circuit = {
        .arena = arena,
        .maximizes = maximizes,
        .gate_table = create_value_table(arena, INITIAL_BUCKET_COUNT),
        .constant_table = create_value_table(arena, INITIAL_BUCKET_COUNT),
    };
    JT_RESERVE(arena, circuit.terms, INITIAL_TERM_CAPACITY);
    jt_add_input(&circuit);       /* JT_ZERO_VALUE */
    jt_add_input(&circuit);       /* JT_ONE_GATE */
    jt_add_constant(&circuit, 1); /* JT_ONE_CONSTANT */
    return circuit;
}

static uint32_t hash_gate(int32_t opcode, const jt_term *terms, int32_t count) {
    uint64_t hash = (uint64_t)opcode;
    for (int32_t i = 0; i < count; i++) {
        const uint64_t rotated_hash = hash << 23 | hash >> 41;
        const uint64_t term_bits = (uint64_t)terms[i].left << 32 | (uint32_t)terms[i].right;
        hash = (rotated_hash ^ term_bits) * JT_GOLDEN_RATIO_BITS;
    }
    return (uint32_t)jt_hash_integer(hash);
}

/* Returns the existing gate with these terms, or a new one. */
static jt_value intern_gate(jt_circuit *circuit, jt_gate_kind kind, const jt_term *terms, int32_t count) {
    circuit->cost_ns +=
        (circuit->gates.count < MAX_CACHED_GATES ? NS_PER_CACHED_GATE : NS_PER_UNCACHED_GATE) + NS_PER_TERM * count;
    const int32_t opcode = count * JT_GATE_KIND_RADIX + (int32_t)kind;
    const size_t term_bytes = (size_t)count * sizeof *terms;
    const uint32_t hash = hash_gate(opcode, terms, count);
    jt_value_table *table = &circuit->gate_table;
    jt_value_bucket *bucket = get_first_bucket(table, hash);
    for (; bucket->value != JT_ZERO_VALUE; bucket = get_next_bucket(table, bucket)) {
        if (bucket->hash != hash || circuit->gates.items[bucket->value].opcode != opcode) continue;
        if (memcmp(jt_get_terms(circuit, bucket->value), terms, term_bytes) == 0) return bucket->value;
    }
    const int32_t first_term = (int32_t)circuit->terms.count;
    JT_RESERVE(circuit->arena, circuit->terms, count);
    memcpy(circuit->terms.items + first_term, terms, term_bytes);
    circuit->terms.count += count;
    const jt_value gate =
        (jt_value)JT_APPEND(circuit->arena, circuit->gates, (jt_gate){first_term, opcode, circuit->position});
    insert_value(circuit->arena, table, bucket, hash, gate);
    return gate;
}

jt_value jt_materialize_value(jt_circuit *circuit, jt_value value) {
    if (!jt_is_constant_value(value)) return value;
    if (value == JT_ONE_CONSTANT) return JT_ONE_GATE;
    return intern_gate(circuit, JT_LINEAR_GATE, &(jt_term){value, JT_ONE_GATE}, 1);
}

jt_value jt_add_scale_factor(jt_circuit *circuit, jt_value total) {
    if (total == JT_ZERO_VALUE) return JT_ONE_CONSTANT;
    return intern_gate(circuit, JT_SCALE_GATE, &(jt_term){JT_ONE_CONSTANT, jt_materialize_value(circuit, total)}, 1);
}

static inline bool is_term_after(jt_term x, jt_term y) {
    return x.right > y.right || (x.right == y.right && x.left > y.left);
}

/* The canonical order, so that equal sums have equal terms. */
static void sort_terms(jt_term *terms, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        const jt_term term = terms[i];
        int32_t j = i;
        for (; j > 0 && is_term_after(terms[j - 1], term); j--) terms[j] = terms[j - 1];
        terms[j] = term;
    }
}

static double add_numbers(const jt_circuit *circuit, double x, double y) {
    return circuit->maximizes ? JT_MAX(x, y) : x + y;
}

static bool is_moderate(double coefficient) {
    return coefficient > 1 / MAX_FOLDED_COEFFICIENT && coefficient < MAX_FOLDED_COEFFICIENT;
}

/* a * (b * x) = (a * b) * x, which often leaves the gate b * x dead. */
static jt_term fold_coefficients(jt_circuit *circuit, jt_term term) {
    if (circuit->gates.items[term.right].opcode != JT_GATE_KIND_RADIX + JT_LINEAR_GATE) return term;
    const jt_term inner = jt_get_terms(circuit, term.right)[0];
    const double a = jt_get_constant(circuit, term.left), b = jt_get_constant(circuit, inner.left);
    return is_moderate(a) && is_moderate(b) ? (jt_term){jt_add_constant(circuit, a * b), inner.right} : term;
}

/* A sum of at most JT_MAX_GATE_TERMS terms, in each of which `right` is a gate. */
static jt_value add_short_sum(jt_circuit *circuit, jt_term *terms, int32_t count) {
    sort_terms(terms, count);
    int32_t merged_count = 0;
    bool is_linear = true;
    for (int32_t i = 0; i < count; i++) {
        const bool has_coefficient = jt_is_constant_value(terms[i].left);
        is_linear &= has_coefficient;
        if (has_coefficient && merged_count > 0 && terms[i].right == terms[merged_count - 1].right) {
            /* a * x + b * x = (a + b) * x. Constants sort first, so the previous term has a coefficient too. */
            jt_term *previous = &terms[merged_count - 1];
            previous->left = jt_add_constant(circuit, add_numbers(circuit, jt_get_constant(circuit, previous->left),
                                                                  jt_get_constant(circuit, terms[i].left)));
        } else {
            terms[merged_count++] = terms[i];
        }
    }
    if (merged_count == 1 && terms[0].left == JT_ONE_CONSTANT) return terms[0].right;
    if (is_linear) return intern_gate(circuit, JT_LINEAR_GATE, terms, merged_count);
    for (int32_t i = 0; i < merged_count; i++) terms[i].left = jt_materialize_value(circuit, terms[i].left);
    return intern_gate(circuit, JT_BILINEAR_GATE, terms, merged_count);
}

jt_value jt_add_sum(jt_circuit *circuit, jt_term *terms, int64_t count) {
    double constant_part = 0;
    int64_t symbolic_count = 0;
    bool is_linear = true;
    for (int64_t i = 0; i < count; i++) {
        const jt_term term = {JT_MIN(terms[i].left, terms[i].right), JT_MAX(terms[i].left, terms[i].right)};
        if (jt_is_constant_value(term.right))
            constant_part = add_numbers(circuit, constant_part,
                                        jt_get_constant(circuit, term.left) * jt_get_constant(circuit, term.right));
        else terms[symbolic_count++] = term;
        is_linear &= jt_is_constant_value(term.left);
    }
    if (is_linear)
        for (int64_t i = 0; i < symbolic_count; i++) terms[i] = fold_coefficients(circuit, terms[i]);
    if (symbolic_count == 0) return jt_add_constant(circuit, constant_part);
    if (constant_part != 0) terms[symbolic_count++] = (jt_term){jt_add_constant(circuit, constant_part), JT_ONE_GATE};
    /* A long sum becomes a tree of gates. */
    while (symbolic_count > JT_MAX_GATE_TERMS) {
        int64_t partial_count = 0;
        for (int64_t first = 0; first < symbolic_count; first += JT_MAX_GATE_TERMS) {
            const jt_value partial_sum =
                add_short_sum(circuit, terms + first, (int32_t)JT_MIN(JT_MAX_GATE_TERMS, symbolic_count - first));
            terms[partial_count++] = (jt_term){JT_ONE_CONSTANT, partial_sum};
        }
        symbolic_count = partial_count;
    }
    return add_short_sum(circuit, terms, (int32_t)symbolic_count);
}
