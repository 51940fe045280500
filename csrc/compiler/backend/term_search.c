/* Simulated annealing over tree rotations, by the terms that value numbering would leave. Each entry of each message
 * has a fingerprint, which is a hash of its expression. A collision can only spoil an estimate.
 *
 * Input and output: a binary join tree without sliced tables. */
#include "compiler/backend/term_search.h"

#include "compiler/backend/table_slicing.h"
#include "compiler/tree/rotation.h"
#include "support/random.h"

#define NS_PER_CONTRACTION 150
#define NS_PER_MULTIPLY_ADD 2.0
#define NS_PER_ENTRY 5.0
#define CONTRACTIONS_PER_SWEEP 3 /* for each node */
#define MIN_SWEEPS 4
#define MAX_SWEEPS 100
#define MAX_TOTAL_MULTIPLY_ADDS 2e6
#define MAX_GROWTH 4 /* of the multiply-adds in one rotation */

/* With the derivative, a term with a constant factor appears twice, and any other three times. */
#define LINEAR_TERM_COST 1.0
#define BILINEAR_TERM_COST 2.5
#define GATE_COST 1.5
#define CONTRACTION_COST 4
#define DENSE_TERM_COST 0.01 /* which the compiler pays */

/* The bits of a constant, or a hash with the sign bit set. */
typedef uint64_t fingerprint;
#define SYMBOLIC_BIT ((fingerprint)1 << 63)

typedef struct {
    JT_LIST(fingerprint) entries; /* of a node's message */
    double cost;                  /* of computing them */
    double multiply_adds;         /* of the same on dense tables */
} fingerprint_table;

typedef struct {
    jt_join_tree *tree;                   /* that is being optimized */
    jt_arena *arena;                      /* owns the arrays */
    fingerprint_table *tables;            /* by node */
    fingerprint_table spare[2];           /* for a proposal */
    JT_LIST(fingerprint) seen;            /* a direct-mapped set of the gates of one contraction */
    JT_LIST(jt_reduction_offset) terms;   /* of one contraction: the offsets of an entry's terms */
    JT_LIST(jt_reduction_offset) origins; /* and of each entry's first term */
    double cost_ns;                       /* so far */
} term_searcher;

static const fingerprint_table UNIT_TABLE = {.entries.items = (fingerprint[]){JT_BITS_OF_ONE}};

static double decode_constant(fingerprint bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static fingerprint encode_constant(double value) {
    fingerprint bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & ~SYMBOLIC_BIT;
}

/* Returns the fingerprint of a sum of products, and sets the cost of its gate: 0 if it needs none. */
static inline fingerprint hash_sum(const fingerprint *left, const fingerprint *right, const jt_reduction_offset *terms,
                                   int32_t term_count, double *cost) {
    fingerprint hash = 0, last_factor = 0;
    double constant = 0;
    int32_t linear_count = 0, bilinear_count = 0;
    for (int32_t k = 0; k < term_count; k++) {
        const fingerprint x = left[terms[k].left], y = right[terms[k].right];
        const fingerprint low = JT_MIN(x, y), high = JT_MAX(x, y);
        if (low == 0) continue;
        if (high < SYMBOLIC_BIT) {
            constant += decode_constant(low) * decode_constant(high);
            continue;
        }
        hash += jt_hash_integer(low * JT_GOLDEN_RATIO_BITS + high);
        last_factor = low == JT_BITS_OF_ONE ? high : 0;
        linear_count += low < SYMBOLIC_BIT;
        bilinear_count += low >= SYMBOLIC_BIT;
    }
    *cost = 0;
    if (linear_count + bilinear_count == 0) return encode_constant(constant);
    if (linear_count + bilinear_count == 1 && last_factor && constant == 0) return last_factor;
    *cost = GATE_COST + (bilinear_count > 0 ? BILINEAR_TERM_COST : LINEAR_TERM_COST) * (linear_count + bilinear_count);
    return (hash + encode_constant(constant)) | SYMBOLIC_BIT;
}

/* One operand of a contraction. */
typedef struct {
    const jt_scope *scope;          /* its axes */
    const fingerprint_table *table; /* its entries */
} operand;

static operand get_operand(const term_searcher *state, int32_t node) {
    return (operand){jt_get_join_scope(state->tree, node), node == JT_NONE ? &UNIT_TABLE : &state->tables[node]};
}

static void contract(term_searcher *state, operand left, operand right, const jt_scope *scope,
                     fingerprint_table *output) {
    const int32_t size = (int32_t)scope->size;
    const int bucket_bits = (int)jt_approximate_log2(size) + 3;
    output->multiply_adds = jt_compute_union_size(left.scope, right.scope, state->tree->cards);
    JT_RESERVE(state->arena, output->entries, size);
    JT_RESERVE(state->arena, state->origins, size);
    JT_RESERVE(state->arena, state->terms, (int64_t)output->multiply_adds / size);
    JT_RESERVE(state->arena, state->seen, (int64_t)1 << bucket_bits);
    memset(state->seen.items, 0, sizeof(fingerprint) << bucket_bits);

    jt_loop loops[JT_MAX_AXES];
    int32_t axes[JT_MAX_AXES], term_count = 1, origin_count = 1;
    jt_reduction_offset *terms = state->terms.items, *origins = state->origins.items;
    terms[0] = origins[0] = (jt_reduction_offset){0};
    for (int32_t i = jt_build_scope_loops(state->tree->cards, left.scope, right.scope, scope, loops, axes) - 1; i >= 0;
         i--) {
        if (loops[i].output_stride == 0) term_count = jt_unroll_reduction_loop(terms, term_count, &loops[i]);
        else origin_count = jt_unroll_reduction_loop(origins, origin_count, &loops[i]);
    }
    double total_cost = 0;
    for (int32_t i = 0; i < size; i++) {
        double cost;
        const fingerprint entry = hash_sum(left.table->entries.items + origins[i].left,
                                           right.table->entries.items + origins[i].right, terms, term_count, &cost);
        output->entries.items[i] = entry;
        if (cost == 0) continue;
        fingerprint *bucket = &state->seen.items[entry & (((fingerprint)1 << bucket_bits) - 1)];
        total_cost += *bucket == entry ? 0 : cost;
        *bucket = entry;
    }
    output->cost = total_cost + (total_cost > 0) * CONTRACTION_COST + DENSE_TERM_COST * output->multiply_adds;
    state->cost_ns += NS_PER_CONTRACTION + NS_PER_MULTIPLY_ADD * output->multiply_adds + NS_PER_ENTRY * size;
}

static void init_leaf(term_searcher *state, int32_t index) {
    const jt_leaf *leaf = &state->tree->reduced->leaves[index];
    jt_schedule schedule = {.arena = state->arena, .tree = state->tree};
    const jt_node node = {
        .kind = leaf->kind, .table = leaf->table, .scope = state->tree->nodes.items[index].scope, .is_constant = true};
    const double *values = leaf->kind == JT_EVIDENCE_LEAF ? NULL : jt_slice_leaf(state->arena, &schedule, &node).values;
    fingerprint *entries = state->tables[index].entries.items = JT_NEW(state->arena, fingerprint, node.scope.size);
    for (int32_t i = 0; i < node.scope.size; i++)
        entries[i] =
            values ? encode_constant(values[i]) : jt_hash_integer((uint64_t)index << 32 | (uint32_t)i) | SYMBOLIC_BIT;
}

/* A rotation changes which entries of its top node are equal, so each sweep starts from new fingerprints. */
static void update_tables(term_searcher *state) {
    const jt_join_tree *tree = state->tree;
    const int32_t *postorder = jt_compute_postorder(state->arena, tree);
    for (int64_t i = 0; i < tree->nodes.count; i++) {
        const jt_join_node *node = &tree->nodes.items[postorder[i]];
        if (node->left == JT_NONE) continue;
        contract(state, get_operand(state, node->left), get_operand(state, node->right), &node->scope,
                 &state->tables[postorder[i]]);
    }
}

static void try_rotation(term_searcher *state, int32_t top_index, int sweep, int sweep_count, uint64_t random_bits) {
    jt_rotation rotation;
    if (!jt_propose_rotation(state->tree, top_index, random_bits, &rotation)) return;
    const operand u = get_operand(state, rotation.u), w = get_operand(state, rotation.w),
                  y = get_operand(state, rotation.y);
    fingerprint_table *middle = &state->tables[rotation.middle], *top = &state->tables[top_index];
    const double multiply_adds = jt_compute_union_size(w.scope, y.scope, state->tree->cards) +
                                 jt_compute_union_size(u.scope, &rotation.scope, state->tree->cards);
    if (multiply_adds > JT_MIN(MAX_GROWTH * (middle->multiply_adds + top->multiply_adds), MAX_TOTAL_MULTIPLY_ADDS))
        return;
    const double old_cost = middle->cost + top->cost;
    contract(state, w, y, &rotation.scope, &state->spare[0]);
    if (!jt_accept_rotation(old_cost, state->spare[0].cost, sweep, sweep_count, random_bits)) return;
    contract(state, u, (operand){&rotation.scope, &state->spare[0]}, jt_get_join_scope(state->tree, top_index),
             &state->spare[1]);
    if (!jt_accept_rotation(old_cost, state->spare[0].cost + state->spare[1].cost, sweep, sweep_count, random_bits))
        return;
    jt_apply_rotation(state->arena, state->tree, &rotation);
    JT_SWAP(*middle, state->spare[0]);
    JT_SWAP(*top, state->spare[1]);
}

/* Returns the cost of one sweep, or infinity if the search does not apply. */
static double estimate_sweep_ns(const jt_join_tree *tree) {
    double multiply_adds = 0, entry_count = 0;
    for (int32_t index = 0; index < tree->nodes.count; index++) {
        const jt_join_node *node = &tree->nodes.items[index];
        const jt_leaf *leaf = index < tree->leaf_count ? &tree->reduced->leaves[index] : NULL;
        if (leaf && leaf->kind == JT_TABLE_LEAF && leaf->varies_by_row) return INFINITY;
        entry_count += node->scope.size;
        if (!leaf)
            multiply_adds += jt_compute_union_size(jt_get_join_scope(tree, node->left),
                                                   jt_get_join_scope(tree, node->right), tree->cards);
    }
    const double max_entries = tree->reduced->request->memory_limit / (64 * sizeof(fingerprint));
    if (multiply_adds > JT_MIN(MAX_TOTAL_MULTIPLY_ADDS, max_entries)) return INFINITY;
    return CONTRACTIONS_PER_SWEEP * (NS_PER_CONTRACTION * (double)(tree->nodes.count - tree->leaf_count + 1) +
                                     NS_PER_MULTIPLY_ADD * multiply_adds + NS_PER_ENTRY * entry_count);
}

void jt_minimize_terms(jt_arena *arena, jt_join_tree *tree, jt_plan_statistics *statistics) {
    const jt_compile_request *request = tree->reduced->request;
    const double sweep_ns = estimate_sweep_ns(tree);
    if (sweep_ns == INFINITY) return;
    const int sweep_count = (int)JT_MIN(request->search.budget_ns / sweep_ns, MAX_SWEEPS);
    statistics->within_budget &= sweep_count == MAX_SWEEPS;
    if (sweep_count < MIN_SWEEPS) return;
    term_searcher state = {
        .tree = tree, .arena = arena, .tables = JT_NEW_ZEROED(arena, fingerprint_table, tree->nodes.count)};
    for (int32_t leaf = 0; leaf < tree->leaf_count; leaf++) init_leaf(&state, leaf);
    uint64_t random_state = request->search.seed;
    for (int sweep = 0; sweep < sweep_count && state.cost_ns < 2 * request->search.budget_ns; sweep++) {
        update_tables(&state);
        for (int32_t node = tree->leaf_count; node < tree->nodes.count; node++)
            try_rotation(&state, node, sweep, sweep_count, jt_draw_bits(&random_state));
        jt_check_cancelled(arena->budget);
    }
    statistics->compile_cost_ns += state.cost_ns;
}
