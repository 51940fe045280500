/* Greedy triangulation: min-fill, weighted min-fill, min-weight, min-degree and their randomized blends.
 *
 * Input: a hypergraph and a score. Output: an elimination order and the total size of its maximal cliques. */
#include "graph/ordering.h"
#include "support/heap.h"
#include "support/random.h"

#define NS_PER_PASS 300
#define NS_PER_HEAP_UPDATE 25
#define NS_PER_POLL 1e6

/* A very small coefficient breaks ties. */
jt_greedy_score jt_get_heuristic_score(jt_heuristic heuristic) {
    switch (heuristic) {
    case JT_MIN_FILL: return (jt_greedy_score){JT_UNIT_WEIGHTS, .log_fill_in = 1, .log_clique_size = 1e-7};
    case JT_WEIGHTED_MIN_FILL: return (jt_greedy_score){JT_CARD_WEIGHTS, .log_fill_in = 1, .log_clique_size = 1e-7};
    case JT_MIN_WEIGHT: return (jt_greedy_score){JT_UNIT_WEIGHTS, .log_fill_in = 1e-4, .log_clique_size = 1};
    case JT_MIN_DEGREE: return (jt_greedy_score){JT_UNIT_WEIGHTS, .log_clique_size = 1e-4, .degree = 1};
    default: return (jt_greedy_score){JT_LOG_CARD_WEIGHTS, .log_fill_in = 1, .log_clique_size = 0.1, .log_card = -0.3};
    }
}

/* The distribution is empirical. It favours scores near pure min-fill, with little noise. */
jt_greedy_score jt_draw_random_score(uint64_t *random_state) {
    jt_greedy_score score = {.log_fill_in = 1};
    score.weighting = (jt_vertex_weighting)jt_draw_index(random_state, JT_LOG_CARD_WEIGHTS + 1);
    const double blend = jt_draw_uniform(random_state);
    const double noise = jt_draw_uniform(random_state);
    score.log_clique_size = blend < 0.3 ? 0 : 2 * blend * blend * blend;
    score.log_card = -jt_draw_uniform(random_state) * (score.log_clique_size + 0.5);
    score.noise = (0.05 + 2 * noise * noise) * (1 + score.log_clique_size);
    return score;
}

typedef struct {
    jt_elimination_graph graph; /* what is left to eliminate */
    int32_t vertex_count;       /* before any elimination */
    const uint8_t *roles;       /* by vertex */
    jt_greedy_score score;      /* the priority */
    uint64_t *random_state;     /* for the score's noise */
    jt_heap heap;               /* candidates by score; it may hold scheduled vertices, which are skipped */
    int32_t *simplicial_stack;  /* simplicial vertices that await elimination */
    int32_t simplicial_height;  /* of that stack */
    bool *is_scheduled;         /* by vertex: eliminated, or on the stack */
    bool uses_heap;             /* false for each role until its simplicial vertices first run out */
    uint8_t current_role;       /* only vertices of this role are candidates */
} greedy_state;

static void update_candidate(greedy_state *state, int32_t index) {
    if (state->is_scheduled[index] || state->roles[index] != state->current_role) return;
    const jt_vertex *vertex = &state->graph.vertices[index];
    if (vertex->fill_in == 0) {
        state->simplicial_stack[state->simplicial_height++] = index;
        state->is_scheduled[index] = true;
    } else if (state->uses_heap) {
        const jt_greedy_score *score = &state->score;
        double key = score->log_fill_in * jt_approximate_log2(vertex->fill_in) +
                     score->log_clique_size * vertex->log_clique_size + score->log_card * vertex->log_card +
                     score->degree * vertex->degree;
        if (score->noise != 0) key += score->noise * jt_draw_uniform(state->random_state);
        jt_set_heap_key(&state->heap, index, key);
        state->graph.cost_ns += NS_PER_HEAP_UPDATE;
    }
}

static void update_dirty_candidates(greedy_state *state) {
    jt_elimination_graph *graph = &state->graph;
    while (graph->dirty_count > 0) {
        const int32_t vertex = graph->dirty_vertices[--graph->dirty_count];
        graph->vertices[vertex].is_dirty = false;
        update_candidate(state, vertex);
    }
}

/* Returns JT_NONE when only output variables are left. */
static int32_t select_next_vertex(greedy_state *state) {
    for (;;) {
        if (state->simplicial_height > 0) return state->simplicial_stack[--state->simplicial_height];
        while (state->heap.count > 0) {
            const int32_t vertex = jt_pop_heap(&state->heap);
            if (!state->is_scheduled[vertex]) return vertex;
        }
        /* Each role has two phases: simplicial vertices only, then all vertices. */
        if (state->uses_heap) state->current_role++;
        state->uses_heap = !state->uses_heap;
        if (state->current_role == JT_OUTPUT_VARIABLE) return JT_NONE;
        for (int32_t vertex = 0; vertex < state->vertex_count; vertex++) update_candidate(state, vertex);
    }
}

jt_greedy_result jt_compute_greedy_order(jt_arena *arena, const jt_graph *graph, jt_greedy_score score,
                                         uint64_t *random_state, double size_bound, int32_t *order) {
    const jt_arena_mark mark = jt_mark_arena(arena);
    const int32_t vertex_count = graph->vertex_count;
    greedy_state state = {
        .graph = jt_build_elimination_graph(arena, graph, score.weighting),
        .vertex_count = vertex_count,
        .roles = graph->roles,
        .score = score,
        .random_state = random_state,
        .heap = jt_create_heap(arena, vertex_count),
        .simplicial_stack = JT_NEW(arena, int32_t, vertex_count),
        .is_scheduled = JT_NEW_ZEROED(arena, bool, vertex_count),
        .current_role = JT_SUM_VARIABLE,
    };
    jt_vertex *vertices = state.graph.vertices;
    bool *is_subsumed = JT_NEW_ZEROED(arena, bool, vertex_count); /* its clique is a subset of an earlier one */
    for (int32_t vertex = vertex_count - 1; vertex >= 0; vertex--) {
        vertices[vertex].is_dirty = false;
        update_candidate(&state, vertex);
    }
    state.graph.dirty_count = 0;

    jt_greedy_result result = {0};
    double next_poll_ns = NS_PER_POLL;
    for (int32_t eliminated_count = 0;; eliminated_count++) {
        const int32_t vertex = select_next_vertex(&state);
        if (vertex == JT_NONE) break;
        const int32_t *neighbours = jt_compact_neighbours(&state.graph, vertex);
        const int32_t degree = vertices[vertex].degree;
        if (!is_subsumed[vertex]) {
            double clique_size = graph->cards[vertex];
            for (int32_t i = 0; i < degree; i++) clique_size *= graph->cards[neighbours[i]];
            result.total_size += clique_size;
            if (result.total_size > size_bound) break;
        }
        if (result.simplicial_count == eliminated_count && vertices[vertex].fill_in == 0) result.simplicial_count++;
        order[eliminated_count] = vertex;
        state.is_scheduled[vertex] = true;
        jt_eliminate_vertex(&state.graph, vertex);
        for (int32_t i = 0; i < degree; i++) is_subsumed[neighbours[i]] |= vertices[neighbours[i]].degree == degree - 1;
        update_dirty_candidates(&state);
        if (state.graph.cost_ns > next_poll_ns) {
            jt_check_cancelled(arena->budget);
            next_poll_ns = state.graph.cost_ns + NS_PER_POLL;
        }
    }
    result.cost_ns = state.graph.cost_ns + NS_PER_PASS;
    jt_rewind_arena(arena, mark);
    return result;
}
