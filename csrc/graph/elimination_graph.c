/* The elimination game with incremental fill-in counts: adding an edge updates only its endpoints and their common
 * neighbours, and removing a simplicial vertex only its neighbours.
 *
 * Input: a hypergraph. Output: its primal graph, on which ordering heuristics eliminate vertices. */
#include "graph/elimination_graph.h"

#include "support/random.h"

#define MAX_BIT_MATRIX_VERTICES 2048
#define MAX_CARD_WEIGHT 1024
#define MIN_POLLED_CLIQUE_RANK 257
#define SCOPES_PER_POLL 4096

#define NS_PER_EDGE 25
#define NS_PER_MATRIX_LOOKUP 4
#define NS_PER_SET_LOOKUP 15
#define NS_PER_REMOVAL 60
#define NS_PER_REMOVED_EDGE 15

static inline uint64_t make_edge_key(int32_t u, int32_t v) {
    return (uint64_t)JT_MAX(u, v) << 32 | (uint64_t)JT_MIN(u, v);
}

/* Returns the bucket that holds `key`, or the free one in which it belongs. */
static inline uint64_t *find_bucket(const jt_elimination_graph *graph, uint64_t key) {
    const size_t mask = graph->bucket_count - 1;
    size_t index = jt_hash_integer(key) & mask;
    while (graph->edge_set[index] && graph->edge_set[index] != key) index = (index + 1) & mask;
    return &graph->edge_set[index];
}

static inline uint64_t *get_matrix_word(const jt_elimination_graph *graph, int32_t row, int32_t column) {
    return &graph->bit_matrix[(size_t)row * graph->words_per_row + (size_t)column / 64];
}

static inline bool are_adjacent(const jt_elimination_graph *graph, int32_t u, int32_t v) {
    if (graph->bit_matrix) return *get_matrix_word(graph, u, v) >> (v & 63) & 1;
    return *find_bucket(graph, make_edge_key(u, v)) != 0;
}

static void grow_edge_set(jt_elimination_graph *graph) {
    uint64_t *old_buckets = graph->edge_set;
    const size_t old_count = graph->bucket_count;
    graph->bucket_count = 2 * old_count;
    graph->edge_set = JT_NEW_ZEROED(graph->arena, uint64_t, graph->bucket_count);
    for (size_t i = 0; i < old_count; i++)
        if (old_buckets[i]) *find_bucket(graph, old_buckets[i]) = old_buckets[i];
    JT_DELETE(graph->arena, old_buckets, old_count);
}

static void record_edge(jt_elimination_graph *graph, int32_t u, int32_t v) {
    if (graph->bit_matrix) {
        *get_matrix_word(graph, u, v) |= (uint64_t)1 << (v & 63);
        *get_matrix_word(graph, v, u) |= (uint64_t)1 << (u & 63);
        return;
    }
    graph->edge_count++;
    if (2 * graph->edge_count > graph->bucket_count) grow_edge_set(graph);
    const uint64_t key = make_edge_key(u, v);
    *find_bucket(graph, key) = key;
}

/* Branch-free: the stack has one spare entry for the store that is not counted. */
static inline void mark_dirty(jt_elimination_graph *graph, int32_t vertex) {
    graph->dirty_vertices[graph->dirty_count] = vertex;
    graph->dirty_count += !graph->vertices[vertex].is_dirty;
    graph->vertices[vertex].is_dirty = true;
}

const int32_t *jt_compact_neighbours(jt_elimination_graph *graph, int32_t vertex) {
    jt_vertex *self = &graph->vertices[vertex];
    if (self->listed_count > self->degree) {
        int32_t kept_count = 0;
        for (int32_t i = 0; i < self->listed_count; i++) {
            const int32_t neighbour = self->neighbours[i];
            self->neighbours[kept_count] = neighbour;
            kept_count += !graph->vertices[neighbour].is_removed;
        }
        self->listed_count = kept_count;
    }
    return self->neighbours;
}

/* `common_weight` is the total weight of the vertices that are adjacent to both. */
static inline void add_neighbour(jt_elimination_graph *graph, int32_t vertex, int32_t neighbour, double common_weight) {
    jt_vertex *self = &graph->vertices[vertex];
    const jt_vertex *other = &graph->vertices[neighbour];
    if (self->listed_count == self->capacity) {
        const int32_t new_capacity = 2 * self->capacity + 8;
        self->neighbours = jt_reallocate(graph->arena, self->neighbours, (size_t)self->capacity, (size_t)new_capacity,
                                         sizeof(int32_t));
        self->capacity = new_capacity;
    }
    self->neighbours[self->listed_count++] = neighbour;
    self->degree++;
    self->fill_in += other->weight * (self->neighbour_weight - common_weight);
    self->neighbour_weight += other->weight;
    self->log_clique_size += other->log_card;
    mark_dirty(graph, vertex);
}

static void add_edge(jt_elimination_graph *graph, int32_t u, int32_t v) {
    if (graph->vertices[u].degree > graph->vertices[v].degree) JT_SWAP(u, v); /* to scan the shorter list */
    const int32_t *neighbours = jt_compact_neighbours(graph, u);
    const int32_t degree = graph->vertices[u].degree;
    const double edge_weight = graph->vertices[u].weight * graph->vertices[v].weight;
    double common_weight = 0;
    for (int32_t i = 0; i < degree; i++) {
        const int32_t neighbour = neighbours[i];
        if (!are_adjacent(graph, v, neighbour)) continue;
        graph->vertices[neighbour].fill_in -= edge_weight;
        common_weight += graph->vertices[neighbour].weight;
        mark_dirty(graph, neighbour);
    }
    add_neighbour(graph, u, v, common_weight);
    add_neighbour(graph, v, u, common_weight);
    record_edge(graph, u, v);
    graph->cost_ns += NS_PER_EDGE + (graph->bit_matrix ? NS_PER_MATRIX_LOOKUP : NS_PER_SET_LOOKUP) * degree;
}

void jt_connect_vertices(jt_elimination_graph *graph, int32_t u, int32_t v) {
    if (u != v && !are_adjacent(graph, u, v)) add_edge(graph, u, v);
}

static void make_clique(jt_elimination_graph *graph, const int32_t *vertices, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        for (int32_t j = 0; j < i; j++)
            if (!are_adjacent(graph, vertices[i], vertices[j])) add_edge(graph, vertices[i], vertices[j]);
        if (i >= MIN_POLLED_CLIQUE_RANK) jt_check_cancelled(graph->arena->budget);
    }
    graph->cost_ns += (double)count * count;
}

void jt_remove_vertex(jt_elimination_graph *graph, int32_t vertex) {
    const int32_t *neighbours = jt_compact_neighbours(graph, vertex);
    jt_vertex *self = &graph->vertices[vertex];
    self->is_removed = true;
    for (int32_t i = 0; i < self->degree; i++) {
        jt_vertex *other = &graph->vertices[neighbours[i]];
        other->neighbour_weight -= self->weight;
        /* `other` loses the pairs of `vertex` with its neighbours outside the clique of `vertex`. */
        other->fill_in -= self->weight * (other->neighbour_weight - (self->neighbour_weight - other->weight));
        other->log_clique_size -= self->log_card;
        other->degree--;
        mark_dirty(graph, neighbours[i]);
    }
    graph->cost_ns += NS_PER_REMOVAL + NS_PER_REMOVED_EDGE * self->degree;
}

void jt_eliminate_vertex(jt_elimination_graph *graph, int32_t vertex) {
    if (graph->vertices[vertex].fill_in != 0)
        make_clique(graph, jt_compact_neighbours(graph, vertex), graph->vertices[vertex].degree);
    jt_remove_vertex(graph, vertex);
}

/* Integer weights keep the fill-in exact, so that it is zero for exactly the simplicial vertices. */
static double compute_weight(jt_vertex_weighting weighting, double card, double log_card) {
    switch (weighting) {
    case JT_UNIT_WEIGHTS: return 1;
    case JT_CARD_WEIGHTS: return JT_MIN(card, MAX_CARD_WEIGHT);
    default: return (int)(4 * log_card + 1);
    }
}

jt_elimination_graph jt_build_elimination_graph(jt_arena *arena, const jt_graph *hypergraph,
                                                jt_vertex_weighting weighting) {
    const int32_t vertex_count = hypergraph->vertex_count;
    jt_elimination_graph graph = {
        .arena = arena,
        .vertices = JT_NEW(arena, jt_vertex, vertex_count),
        .dirty_vertices = JT_NEW(arena, int32_t, vertex_count + 1),
    };
    if (vertex_count <= MAX_BIT_MATRIX_VERTICES) {
        graph.words_per_row = (size_t)vertex_count / 64 + 1;
        graph.bit_matrix = JT_NEW_ZEROED(arena, uint64_t, graph.words_per_row *(size_t)vertex_count);
    } else {
        graph.bucket_count = (size_t)4 << (int)jt_approximate_log2(vertex_count);
        graph.edge_set = JT_NEW_ZEROED(arena, uint64_t, graph.bucket_count);
    }
    for (int32_t vertex = 0; vertex < vertex_count; vertex++) {
        const double card = hypergraph->cards[vertex];
        const double log_card = card > 2 ? log2f((float)card) : card - 1; /* skips the call for 1 and 2 */
        graph.vertices[vertex] = (jt_vertex){
            .weight = compute_weight(weighting, card, log_card), .log_card = log_card, .log_clique_size = log_card};
    }
    for (int32_t scope = 0; scope < hypergraph->scope_count; scope++) {
        make_clique(&graph, jt_get_scope_vertices(hypergraph, scope), jt_get_scope_rank(hypergraph, scope));
        if ((scope + 1) % SCOPES_PER_POLL == 0) jt_check_cancelled(arena->budget);
    }
    return graph;
}
