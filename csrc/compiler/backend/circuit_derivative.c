/* Reverse-mode automatic differentiation, which is the distribute pass on a circuit (Darwiche). Entries that value
 * numbering merged in the collect pass share one derivative.
 *
 * Input: a circuit and its roots. Output: new gates for the derivative of the sum of the roots by each gate. */
#include "compiler/backend/circuit.h"

#define NS_PER_TERM 10.0
#define GATES_PER_POLL 65536

/* The def-use chains in CSR form. A use of a gate is a term: `left` is the gate that reads it, and `right` is the
 * factor by which that multiplies it. */
typedef struct {
    int64_t *offsets; /* by gate, and one more; filling advances each to the end of its gate's uses */
    jt_term *uses;    /* grouped by the gate that is used */
} use_lists;

static inline void record_use(use_lists *lists, bool fills, jt_value used, jt_value user, jt_value cofactor) {
    if (used <= JT_ONE_GATE) return; /* a constant */
    if (fills) lists->uses[lists->offsets[used]++] = (jt_term){user, cofactor};
    else lists->offsets[used + 1]++;
}

/* Counts the uses or, with `fills`, stores them. */
static inline void scan_uses(const jt_circuit *circuit, const jt_value *roots, int64_t root_count, use_lists *lists,
                             bool fills) {
    /* JT_ONE_GATE stands for the sum of the roots. */
    for (int64_t i = 0; i < root_count; i++) record_use(lists, fills, roots[i], JT_ONE_GATE, JT_ONE_CONSTANT);
    for (jt_value gate = 0; gate < circuit->gates.count; gate++) {
        if (jt_get_gate_kind(circuit, gate) == JT_SCALE_GATE) continue; /* it is piecewise constant */
        const jt_term *terms = jt_get_terms(circuit, gate);
        const int32_t term_count = jt_get_term_count(circuit, gate);
        for (int32_t i = 0; i < term_count; i++) {
            record_use(lists, fills, terms[i].left, gate, terms[i].right);
            record_use(lists, fills, terms[i].right, gate, terms[i].left);
        }
    }
}

jt_value *jt_differentiate_circuit(jt_circuit *circuit, const jt_value *roots, int64_t root_count) {
    const int32_t gate_count = (int32_t)circuit->gates.count;
    use_lists lists = {
        .offsets = JT_NEW_ZEROED(circuit->arena, int64_t, gate_count + 1),
        .uses = JT_NEW(circuit->arena, jt_term, 2 * circuit->terms.count + root_count),
    };
    scan_uses(circuit, roots, root_count, &lists, false);
    for (jt_value gate = 0; gate < gate_count; gate++) lists.offsets[gate + 1] += lists.offsets[gate];
    scan_uses(circuit, roots, root_count, &lists, true);
    circuit->cost_ns += NS_PER_TERM * (double)circuit->terms.count;

    jt_value *derivatives = JT_NEW_ZEROED(circuit->arena, jt_value, gate_count);
    derivatives[JT_ONE_GATE] = JT_ONE_CONSTANT;
    for (jt_value gate = gate_count - 1; gate > JT_ONE_GATE; gate--) {
        /* The chain rule turns each use into the term derivative(user) * cofactor, in place. */
        jt_term *terms = lists.uses + lists.offsets[gate - 1];
        const int64_t use_count = lists.offsets[gate] - lists.offsets[gate - 1];
        int64_t term_count = 0;
        for (int64_t i = 0; i < use_count; i++) {
            const jt_term use = terms[i];
            terms[term_count] =
                (jt_term){derivatives[use.left], use.right == JT_ONE_GATE ? JT_ONE_CONSTANT : use.right};
            term_count += derivatives[use.left] != JT_ZERO_VALUE;
        }
        circuit->position = circuit->gates.items[gate].position;
        derivatives[gate] = jt_add_sum(circuit, terms, term_count);
        if (gate % GATES_PER_POLL == 0) jt_check_cancelled(circuit->arena->budget);
    }
    return derivatives;
}
