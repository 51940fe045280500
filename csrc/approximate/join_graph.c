/* Mini-bucket partitioning (Dechter and Rish, 2003), without any numbers.
 *
 * Input: a factor graph, an elimination order and a bound on table size. Output: clusters, and who sends to whom. */
#include "approximate/join_graph.h"

#include <stdlib.h>

#include "support/list.h"

#define MAX_OPEN_CLUSTERS 24 /* of one bucket; trying all would take quadratic time at a hub */
#define WORK_PER_ENTRY 2     /* besides one for each input */
#define BUCKETS_PER_POLL 256

typedef struct pending_input {
    jt_cluster_input input;     /* waits for its bucket */
    struct pending_input *next; /* in the same bucket */
} pending_input;

/* A cluster that can still grow. */
typedef struct {
    int32_t rank;                   /* the length of `positions` */
    int32_t positions[JT_MAX_AXES]; /* of its vertices in the order */
    double size;                    /* in entries */
    pending_input *inputs;          /* smallest first */
    int32_t input_count;            /* the length of that list */
} open_cluster;

typedef struct {
    jt_arena *arena;                      /* owns the result */
    const jt_join_graph_options *options; /* the caller's */
    const int32_t *cards;                 /* by vertex */
    int32_t *positions;                   /* by vertex: its index in the order */
    double size_limit;                    /* of this attempt */
    pending_input **pending;              /* by position: a list */
    bool *is_inexact;                     /* by position: a split affects one of its inputs */
    JT_LIST(pending_input *) sorted;      /* the inputs of the current bucket */
    JT_LIST(open_cluster) open;           /* its clusters */
    JT_LIST(jt_cluster) clusters;         /* of all earlier buckets */
    jt_join_graph graph;                  /* the result */
} builder;

/* Returns the position of the bucket that gets `input`. */
static int32_t queue_input(builder *state, jt_cluster_input input) {
    int32_t first = state->positions[input.vertices[0]];
    for (int32_t i = 1; i < input.rank; i++) first = JT_MIN(first, state->positions[input.vertices[i]]);
    pending_input *node = JT_NEW(state->arena, pending_input, 1);
    *node = (pending_input){input, state->pending[first]};
    state->pending[first] = node;
    return first;
}

static int compare_inputs(const void *left, const void *right) {
    const jt_cluster_input *x = &(*(pending_input *const *)left)->input, *y = &(*(pending_input *const *)right)->input;
    if (x->size != y->size) return x->size > y->size ? -1 : 1;
    return x->sender != y->sender ? x->sender - y->sender : x->factor - y->factor;
}

static bool has_position(const open_cluster *cluster, int32_t position) {
    for (int32_t i = 0; i < cluster->rank; i++)
        if (cluster->positions[i] == position) return true;
    return false;
}

/* Returns the cluster that `input` enlarges by the least ratio within the limit, or else a new one. */
static open_cluster *choose_cluster(builder *state, const jt_cluster_input *input) {
    open_cluster *best = NULL;
    double best_ratio = INFINITY;
    for (int64_t index = JT_MAX(0, state->open.count - MAX_OPEN_CLUSTERS); index < state->open.count; index++) {
        open_cluster *cluster = &state->open.items[index];
        double ratio = 1;
        for (int32_t i = 0; i < input->rank; i++)
            if (!has_position(cluster, state->positions[input->vertices[i]])) ratio *= state->cards[input->vertices[i]];
        if (ratio < best_ratio && (ratio == 1 || ratio * cluster->size <= state->size_limit)) {
            best = cluster;
            best_ratio = ratio;
        }
    }
    if (best) return best;
    JT_RESERVE(state->arena, state->open, 1);
    best = &state->open.items[state->open.count++];
    best->rank = best->input_count = 0;
    best->size = 1;
    best->inputs = NULL;
    return best;
}

static void add_input(builder *state, open_cluster *cluster, pending_input *node) {
    for (int32_t i = 0; i < node->input.rank; i++) {
        const int32_t vertex = node->input.vertices[i];
        if (has_position(cluster, state->positions[vertex])) continue;
        cluster->positions[cluster->rank++] = state->positions[vertex];
        cluster->size *= state->cards[vertex];
    }
    node->next = cluster->inputs;
    cluster->inputs = node;
    cluster->input_count++;
}

static jt_cluster close_cluster(builder *state, open_cluster *open) {
    jt_sort_indices(open->positions, open->rank);
    int32_t *vertices = JT_NEW(state->arena, int32_t, open->rank);
    for (int32_t i = 0; i < open->rank; i++) vertices[open->rank - 1 - i] = state->options->order[open->positions[i]];
    jt_cluster_input *inputs = JT_NEW(state->arena, jt_cluster_input, open->input_count);
    int32_t index = open->input_count;
    for (const pending_input *node = open->inputs; node; node = node->next) inputs[--index] = node->input;
    state->graph.work += open->size * (open->input_count + WORK_PER_ENTRY);
    state->graph.largest_size = JT_MAX(state->graph.largest_size, (int64_t)open->size);
    return (jt_cluster){open->rank, open->input_count, vertices,          (int64_t)open->size,
                        inputs,     JT_NONE,           open->positions[0]};
}

/* Returns whether the bucket is skipped as barren. It then keeps only its vertex's own table, since any other is 1. */
static bool sort_inputs(builder *state, int32_t position) {
    state->sorted.count = 0;
    for (pending_input *node = state->pending[position]; node; node = node->next) {
        const int32_t factor = node->input.factor;
        const bool is_barren = state->options->skips_barren && factor != JT_NONE &&
                               state->graph.factors->barren_vertices[factor] == state->options->order[position];
        if (is_barren) state->sorted.count = 0;
        JT_APPEND(state->arena, state->sorted, node);
        if (is_barren) return true;
    }
    qsort(state->sorted.items, (size_t)state->sorted.count, sizeof *state->sorted.items, compare_inputs);
    return false;
}

static void partition_bucket(builder *state, int32_t position) {
    const bool is_barren = sort_inputs(state, position);
    state->open.count = 0;
    for (int64_t i = 0; i < state->sorted.count; i++)
        add_input(state, choose_cluster(state, &state->sorted.items[i]->input), state->sorted.items[i]);
    const int32_t vertex = state->options->order[position];
    const bool is_exact = state->open.count == 1 && !state->is_inexact[position];
    state->graph.split_count += state->open.count > 1;
    state->graph.buckets[position] =
        (jt_bucket){vertex, (int32_t)state->clusters.count, (int32_t)state->open.count, is_exact};
    for (int64_t i = 0; i < state->open.count; i++) {
        const jt_cluster cluster = close_cluster(state, &state->open.items[i]);
        const int32_t sender = (int32_t)JT_APPEND(state->arena, state->clusters, cluster);
        if (cluster.rank == 1 || is_barren) continue;
        const jt_cluster_input message = {JT_NONE, sender, cluster.rank - 1, cluster.vertices,
                                          cluster.size / state->cards[vertex]};
        const int32_t receiver = state->clusters.items[sender].receiver = queue_input(state, message);
        state->is_inexact[receiver] |= !is_exact;
    }
}

static void queue_factors(builder *state) {
    const jt_factor_graph *factors = state->graph.factors;
    for (int32_t factor = 0; factor < factors->graph.scope_count; factor++) {
        const int32_t rank = jt_get_scope_rank(&factors->graph, factor);
        if (rank == 0) continue;
        queue_input(state, (jt_cluster_input){factor, JT_NONE, rank, jt_get_scope_vertices(&factors->graph, factor),
                                              jt_count_factor_entries(factors, factor)});
    }
}

/* Returns the share of the buckets that fit in `max_work`. */
static double try_build(builder *state, double max_work) {
    const int32_t vertex_count = state->graph.factors->graph.vertex_count;
    state->pending = JT_NEW_ZEROED(state->arena, pending_input *, vertex_count);
    state->is_inexact = JT_NEW_ZEROED(state->arena, bool, vertex_count);
    state->graph.buckets = JT_NEW(state->arena, jt_bucket, vertex_count);
    queue_factors(state);
    for (int32_t position = 0; position < vertex_count; position++) {
        partition_bucket(state, position);
        if (state->graph.work > max_work) return (double)position / vertex_count;
        if (position % BUCKETS_PER_POLL == 0) jt_check_cancelled(state->arena->budget);
    }
    state->graph.clusters = state->clusters.items;
    state->graph.cluster_count = (int32_t)state->clusters.count;
    return 1;
}

jt_join_graph jt_build_join_graph(jt_arena *arena, const jt_factor_graph *factors,
                                  const jt_join_graph_options *options) {
    const jt_graph *graph = &factors->graph;
    int32_t *positions = JT_NEW(arena, int32_t, graph->vertex_count);
    for (int32_t position = 0; position < graph->vertex_count; position++)
        positions[options->order[position]] = position;
    for (double size_limit = JT_MIN(options->max_table_size, INT32_MAX);;) {
        const jt_arena_mark mark = jt_mark_arena(arena);
        builder state = {arena, options, graph->cards, positions, size_limit, .graph.factors = factors};
        const double share = try_build(&state, size_limit < 2 ? INFINITY : options->max_work);
        if (share == 1) return state.graph;
        size_limit = floor(JT_MIN(size_limit, (double)state.graph.largest_size) / (share < 1.0 / 64 ? 16 : 2));
        jt_rewind_arena(arena, mark);
    }
}
