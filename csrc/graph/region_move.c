/* One move of a large neighbourhood search. It picks a connected region of the elimination tree near a large clique,
 * and triangulates it again with a random greedy score. The separators around the region do not change, so a move
 * takes time in the region's size alone, and clique separators need no special treatment.
 *
 * Input and output: a bucket tree. */
#include "graph/region_move.h"

#include "graph/ordering.h"
#include "support/list.h"
#include "support/random.h"

#define MIN_REGION_VERTICES 5
#define MAX_REGION_VERTICES 512
#define REGION_OVERSHOOT 8       /* beyond the movable vertices, so that a region often takes them all */
#define SEED_TOURNAMENT_LEVELS 7 /* the seed is the best of 1, 2, 4, ..., 64 draws */
#define MAX_FRONTIER_TOURNAMENT 3

#define NS_PER_REGION 500
#define NS_PER_REGION_VERTEX 40
#define NS_PER_REGION_ITEM 25
#define NS_PER_LIST_LINK 2

typedef struct {
    int32_t *vertices;      /* a connected subtree */
    int32_t vertex_count;   /* the length of `vertices` */
    int32_t root;           /* the vertex whose parent is outside the region */
    JT_LIST(int32_t) items; /* that enter its buckets from outside */
    double total_size;      /* of its maximal cliques */
    double size_tolerance;  /* the most by which a greedy pass is expected to overestimate a total size */
} tree_region;

/* Tournament selection: returns the index of the vertex with the largest clique among `draw_count` random ones. */
static int32_t select_by_tournament(jt_move_state *state, const int32_t *vertices, int32_t count, int draw_count) {
    const double *clique_sizes = state->buckets.clique_sizes;
    int32_t best = jt_draw_index(&state->random_state, count);
    for (int draw = 1; draw < draw_count; draw++) {
        const int32_t other = jt_draw_index(&state->random_state, count);
        if (clique_sizes[vertices[other]] > clique_sizes[vertices[best]]) best = other;
    }
    return best;
}

static void collect_region_items(jt_move_state *state, tree_region *region) {
    const jt_bucket_tree *buckets = &state->buckets;
    for (int32_t i = 0; i < region->vertex_count; i++)
        for (int32_t item = buckets->first_item[region->vertices[i]]; item != JT_NONE;
             item = buckets->next_item[item]) {
            if (jt_is_separator_item(buckets, item)) {
                if (state->region_indices[item] != JT_NONE) continue;
                /* A new clique that equals this separator is not maximal, which the greedy pass cannot know. */
                const double separator_size = buckets->clique_sizes[item] / buckets->graph->cards[item];
                region->size_tolerance = JT_MAX(region->size_tolerance, separator_size);
            }
            JT_APPEND(state->scratch_arena, region->items, item);
        }
}

static tree_region grow_region(jt_move_state *state) {
    jt_bucket_tree *buckets = &state->buckets;
    const uint8_t *roles = buckets->graph->roles;
    /* The size is drawn on a logarithmic scale, with a bias toward small regions. */
    const double size_quantile = jt_draw_uniform(&state->random_state);
    const double max_count = JT_MIN(state->movable_count + REGION_OVERSHOOT, MAX_REGION_VERTICES);
    const int32_t target_count =
        (int32_t)(MIN_REGION_VERTICES * pow(max_count / MIN_REGION_VERTICES, size_quantile * size_quantile));
    const int seed_draw_count = 1 << jt_draw_index(&state->random_state, SEED_TOURNAMENT_LEVELS);
    const int32_t seed = state->movable_vertices[select_by_tournament(state, state->movable_vertices,
                                                                      state->movable_count, seed_draw_count)];
    const int frontier_draw_count = 1 + jt_draw_index(&state->random_state, MAX_FRONTIER_TOURNAMENT);

    tree_region region = {.vertices = JT_NEW(state->scratch_arena, int32_t, target_count), .root = seed};
    JT_LIST(int32_t) frontier = {0};
    JT_APPEND(state->scratch_arena, frontier, seed);
    while (frontier.count > 0 && region.vertex_count < target_count) {
        const int32_t index = select_by_tournament(state, frontier.items, (int32_t)frontier.count, frontier_draw_count);
        const int32_t vertex = frontier.items[index];
        frontier.items[index] = JT_POP(frontier);
        if (state->is_fixed[vertex] || roles[vertex] != roles[seed]) continue;

        state->region_indices[vertex] = region.vertex_count;
        region.vertices[region.vertex_count++] = vertex;
        region.total_size += buckets->maximal_sizes[vertex];
        if (vertex == seed || vertex == buckets->tree.parents[region.root]) {
            region.root = vertex;
            if (buckets->tree.parents[vertex] != JT_NONE)
                JT_APPEND(state->scratch_arena, frontier, buckets->tree.parents[vertex]);
        }
        for (int32_t item = buckets->first_item[vertex]; item != JT_NONE; item = buckets->next_item[item])
            if (jt_is_separator_item(buckets, item) && state->region_indices[item] == JT_NONE && !state->is_fixed[item])
                JT_APPEND(state->scratch_arena, frontier, item);
    }
    collect_region_items(state, &region);
    buckets->tree.search_cost_ns +=
        NS_PER_REGION + NS_PER_REGION_VERTEX * region.vertex_count + NS_PER_REGION_ITEM * (double)region.items.count;
    return region;
}

/* The region as a hypergraph of its own. The separator of its root is one more scope, and is never eliminated. */
static jt_graph build_region_graph(jt_move_state *state, const tree_region *region) {
    const jt_bucket_tree *buckets = &state->buckets;
    jt_arena *arena = state->scratch_arena;
    const jt_vertex_span boundary = jt_get_item_vertices(buckets, region->root);
    const int32_t vertex_count = region->vertex_count + boundary.count;
    int32_t *cards = JT_NEW(arena, int32_t, vertex_count);
    int32_t *scope_offsets = JT_NEW_ZEROED(arena, int32_t, region->items.count + 2);
    uint8_t *roles = JT_NEW(arena, uint8_t, vertex_count);
    for (int32_t i = 0; i < vertex_count; i++) {
        const bool is_interior = i < region->vertex_count;
        const int32_t vertex = is_interior ? region->vertices[i] : boundary.vertices[i - region->vertex_count];
        state->region_indices[vertex] = i;
        cards[i] = buckets->graph->cards[vertex];
        roles[i] = is_interior ? JT_SUM_VARIABLE : JT_OUTPUT_VARIABLE;
    }
    JT_LIST(int32_t) scope_vertices = {0};
    int32_t scope_count = 0;
    for (int64_t i = 0; i <= region->items.count; i++) {
        const jt_vertex_span span = i == 0 ? boundary : jt_get_item_vertices(buckets, region->items.items[i - 1]);
        if (span.count < 2) continue; /* it has no edge */
        JT_RESERVE(arena, scope_vertices, span.count);
        for (int32_t j = 0; j < span.count; j++)
            scope_vertices.items[scope_vertices.count++] = state->region_indices[span.vertices[j]];
        scope_offsets[++scope_count] = (int32_t)scope_vertices.count;
    }
    for (int32_t i = 0; i < boundary.count; i++) state->region_indices[boundary.vertices[i]] = JT_NONE;
    return (jt_graph){vertex_count, scope_count, cards, scope_offsets, scope_vertices.items, roles};
}

/* Eliminates the region in `order`, and links its new root where the old one was. Returns its total size. */
static double reorder_region(jt_bucket_tree *buckets, tree_region *region, const int32_t *order) {
    const int32_t parent = buckets->tree.parents[region->root];
    int32_t *link = NULL;
    if (parent != JT_NONE) {
        link = &buckets->first_item[parent];
        while (*link != region->root) {
            link = &buckets->next_item[*link];
            buckets->tree.search_cost_ns += NS_PER_LIST_LINK;
        }
        *link = buckets->next_item[region->root];
    }
    const double total_size =
        jt_rebuild_buckets(buckets, order, region->vertex_count, region->items.items, (int32_t)region->items.count);
    region->root = order[region->vertex_count - 1];
    buckets->tree.parents[region->root] = parent;
    if (link) {
        buckets->next_item[region->root] = *link;
        *link = region->root;
    }
    return total_size;
}

/* An order that reproduces the region as it is: reverse breadth-first from its root. */
static int32_t *compute_current_order(jt_move_state *state, const tree_region *region) {
    const jt_bucket_tree *buckets = &state->buckets;
    int32_t *order = JT_NEW(state->scratch_arena, int32_t, region->vertex_count);
    int32_t first = region->vertex_count - 1;
    order[first] = region->root;
    for (int32_t i = region->vertex_count - 1; i >= 0; i--)
        for (int32_t item = buckets->first_item[order[i]]; item != JT_NONE; item = buckets->next_item[item])
            if (jt_is_separator_item(buckets, item) && state->region_indices[item] != JT_NONE) order[--first] = item;
    return order;
}

void jt_apply_region_move(jt_move_state *state, double temperature) {
    jt_bucket_tree *buckets = &state->buckets;
    const jt_arena_mark mark = jt_mark_arena(state->scratch_arena);
    tree_region region = grow_region(state);
    const jt_graph graph = build_region_graph(state, &region);
    int32_t *order = JT_NEW(state->scratch_arena, int32_t, region.vertex_count);
    const double max_size = region.total_size * (1 + temperature * jt_draw_uniform(&state->random_state));
    const double greedy_bound = max_size + region.size_tolerance;
    const jt_greedy_score score = jt_draw_random_score(&state->random_state);
    const jt_greedy_result greedy =
        jt_compute_greedy_order(state->scratch_arena, &graph, score, &state->random_state, greedy_bound, order);
    buckets->tree.search_cost_ns += greedy.cost_ns;

    if (greedy.total_size <= greedy_bound) {
        const int32_t *old_order = compute_current_order(state, &region);
        for (int32_t i = 0; i < region.vertex_count; i++) order[i] = region.vertices[order[i]];
        const double new_size = reorder_region(buckets, &region, order);
        if (new_size > max_size) reorder_region(buckets, &region, old_order);
        else buckets->tree.total_size += new_size - region.total_size;
    }
    for (int32_t i = 0; i < region.vertex_count; i++) state->region_indices[region.vertices[i]] = JT_NONE;
    jt_rewind_arena(state->scratch_arena, mark);
}
