/* Bryant's apply operation with complemented edges (Brace, Rudell and Bryant, 1990). Nodes are never freed.
 *
 * Input: a formula. Output: its probability. */
#include "graph/decision_diagram.h"

#include "support/random.h"

#define INITIAL_CAPACITY 1024
#define MAX_CAPACITY (1 << 30)
#define STEPS_PER_POLL 65536

enum { TRUE_EDGE, FALSE_EDGE }; /* an edge is a literal of the diagram's nodes */

typedef struct {
    int32_t level;     /* the input that it tests */
    int32_t high, low; /* the edges for true and false; `high` is never complemented */
    int32_t next;      /* the next node with the same hash, or 0 */
} decision;

typedef struct {
    int32_t left, right, result; /* edges */
} cached_conjunction;

typedef struct {
    jt_arena *arena;           /* owns the arrays */
    double max_bytes;          /* of the arrays */
    int64_t remaining_steps;   /* calls of `conjoin` that miss the cache */
    int32_t count, capacity;   /* of nodes; the capacity is a power of two */
    decision *nodes;           /* children first */
    int32_t *heads;            /* by hash: the first node, or 0 */
    cached_conjunction *cache; /* by hash; a new entry replaces an old one */
} diagram;

static inline size_t hash_pair(const diagram *self, int32_t left, int32_t right, int32_t salt) {
    const uint64_t key = ((uint64_t)left << 32 | (uint32_t)right) + (uint64_t)salt * JT_GOLDEN_RATIO_BITS;
    return jt_hash_integer(key) & (size_t)(self->capacity - 1);
}

static void link_node(diagram *self, int32_t index) {
    decision *node = &self->nodes[index];
    int32_t *head = &self->heads[hash_pair(self, node->high, node->low, node->level)];
    node->next = *head;
    *head = index;
}

static void grow_diagram(diagram *self) {
    const int32_t old_capacity = self->capacity;
    const double node_bytes = sizeof(decision) + sizeof(int32_t) + 2 * sizeof(double);
    if (old_capacity == MAX_CAPACITY || 2.0 * old_capacity * node_bytes > self->max_bytes)
        jt_throw(self->arena->budget, JT_TOO_LARGE);
    self->capacity = JT_MAX(2 * old_capacity, INITIAL_CAPACITY);
    JT_DELETE(self->arena, self->heads, old_capacity);
    JT_DELETE(self->arena, self->cache, old_capacity);
    self->nodes =
        jt_reallocate(self->arena, self->nodes, (size_t)old_capacity, (size_t)self->capacity, sizeof(decision));
    self->heads = JT_NEW_ZEROED(self->arena, int32_t, self->capacity);
    self->cache = JT_NEW_ZEROED(self->arena, cached_conjunction, self->capacity);
    for (int32_t index = 1; index < self->count; index++) link_node(self, index);
}

static int32_t make_edge(diagram *self, int32_t level, int32_t high, int32_t low) {
    if (high == low) return high;
    if (high & 1) return make_edge(self, level, high ^ 1, low ^ 1) ^ 1;
    for (int32_t index = self->heads[hash_pair(self, high, low, level)]; index; index = self->nodes[index].next) {
        const decision *node = &self->nodes[index];
        if (node->high == high && node->low == low && node->level == level) return 2 * index;
    }
    if (self->count == self->capacity) grow_diagram(self);
    self->nodes[self->count] = (decision){level, high, low, 0};
    link_node(self, self->count);
    return 2 * self->count++;
}

/* The recursion is at most as deep as there are inputs. */
static int32_t conjoin(diagram *self, int32_t left, int32_t right) {
    if (left > right) JT_SWAP(left, right);
    if (left == TRUE_EDGE || left == right) return right;
    if (left == FALSE_EDGE || left == (right ^ 1)) return FALSE_EDGE;
    const cached_conjunction cached = self->cache[hash_pair(self, left, right, 0)];
    if (cached.left == left && cached.right == right) return cached.result;
    if (--self->remaining_steps < 0) jt_throw(self->arena->budget, JT_TOO_LARGE);
    if (self->remaining_steps % STEPS_PER_POLL == 0) jt_check_cancelled(self->arena->budget);

    const decision x = self->nodes[left / 2], y = self->nodes[right / 2];
    const int32_t level = JT_MIN(x.level, y.level);
    const int32_t high =
        conjoin(self, x.level == level ? x.high ^ (left & 1) : left, y.level == level ? y.high ^ (right & 1) : right);
    const int32_t low =
        conjoin(self, x.level == level ? x.low ^ (left & 1) : left, y.level == level ? y.low ^ (right & 1) : right);
    const int32_t result = make_edge(self, level, high, low);
    self->cache[hash_pair(self, left, right, 0)] = (cached_conjunction){left, right, result};
    return result;
}

void jt_evaluate_formula(jt_arena *arena, const jt_formula *formula, double max_bytes, double max_steps,
                         double *result) {
    diagram self = {arena, max_bytes, (int64_t)JT_MIN(max_steps, 0x1p62), .count = 1};
    grow_diagram(&self);
    self.nodes[0] = (decision){.level = INT32_MAX};
    int32_t *edges = JT_NEW_ZEROED(arena, int32_t, 1 + formula->input_count + formula->conjunction_count);
    int32_t last = 0;
    for (int32_t level = 0; level < formula->input_count; level++)
        edges[++last] = make_edge(&self, level, TRUE_EDGE, FALSE_EDGE);
    for (const int32_t *pair = formula->operands; pair < formula->operands + 2 * formula->conjunction_count; pair += 2)
        edges[++last] = conjoin(&self, edges[pair[0] / 2] ^ (pair[0] & 1), edges[pair[1] / 2] ^ (pair[1] & 1));

    JT_DELETE(arena, self.cache, self.capacity);
    double *chances = JT_NEW(arena, double, 2 * (int64_t)self.count); /* by edge */
    chances[TRUE_EDGE] = 1;
    chances[FALSE_EDGE] = 0;
    for (int32_t edge = 2; edge < 2 * self.count; edge++) {
        const decision *node = &self.nodes[edge / 2];
        const double *input = formula->probabilities + 2 * node->level;
        chances[edge] = input[0] * chances[node->high ^ (edge & 1)] + input[1] * chances[node->low ^ (edge & 1)];
    }
    result[0] = chances[edges[last]];
    result[1] = chances[edges[last] ^ 1];
}
