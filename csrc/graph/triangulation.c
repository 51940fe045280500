/* Anytime triangulation: the better of a greedy and a breadth-first order, improved by simulated annealing with
 * restarts over the moves of region_move.c.
 *
 * Input: a hypergraph and a budget. Output: the best elimination tree found. */
#include "graph/triangulation.h"

#include "graph/ordering.h"
#include "graph/region_move.h"

#define MAX_STARTS 12
#define BUDGET_PER_START 150     /* in units of the cost of the initial orders */
#define RESTART_BUDGET_SHARE 0.7 /* the rest refines the best start */
#define INITIAL_TEMPERATURE 0.1
#define MAX_CANCELLATION_RATIO 1e-6 /* a running total that shrinks by more has lost its digits */
#define MOVES_PER_POLL 64

#define NS_PER_FINALIZED_VERTEX 20.0
#define NS_PER_BFS_VERTEX 150.0

typedef struct {
    jt_move_state moves;              /* holds the current tree */
    jt_arena *arena;                  /* owns the result */
    const jt_search_options *options; /* the caller's */
    int32_t order_length;             /* vertices to eliminate: all but the output variables */
    int32_t *candidate_order;         /* from a heuristic, or from the caller */
    int32_t *best_order;              /* so far */
    double best_size;                 /* the total size of `best_order` */
} search_state;

static jt_elimination_tree *get_tree(search_state *search) { return &search->moves.buckets.tree; }

static double get_budget_ns(search_state *search) {
    const double total_size = JT_MIN(search->best_size, get_tree(search)->total_size);
    return JT_MIN(search->options->budget_ns, search->options->budget_ns_per_entry * total_size);
}

static void build_tree(search_state *search, const int32_t *order, double size_bound) {
    jt_build_bucket_tree(&search->moves.buckets, order, search->order_length, size_bound);
}

static void update_best_order(search_state *search) {
    jt_elimination_tree *tree = get_tree(search);
    jt_finalize_bucket_tree(&search->moves.buckets);
    tree->search_cost_ns += NS_PER_FINALIZED_VERTEX * search->order_length;
    if (tree->total_size >= search->best_size) return;
    search->best_size = tree->total_size;
    memcpy(search->best_order, tree->order, (size_t)search->order_length * sizeof(int32_t));
}

/* Builds the tree of an order of all vertices, after a stable sort by role that drops the output variables. */
static void build_tree_by_role(search_state *search, const int32_t *order, double size_bound) {
    const jt_graph *graph = search->moves.buckets.graph;
    int32_t count = 0;
    for (uint8_t role = JT_SUM_VARIABLE; role < JT_OUTPUT_VARIABLE; role++)
        for (int32_t i = 0; i < graph->vertex_count; i++)
            if (graph->roles[order[i]] == role) search->candidate_order[count++] = order[i];
    build_tree(search, search->candidate_order, size_bound);
}

static void build_bfs_tree(search_state *search, double size_bound) {
    jt_elimination_tree *tree = get_tree(search);
    jt_compute_bfs_order(search->moves.scratch_arena, search->moves.buckets.graph, tree->order);
    tree->search_cost_ns += NS_PER_BFS_VERTEX * search->order_length;
    build_tree_by_role(search, tree->order, size_bound);
}

/* Returns false, and keeps the current tree, if the order exceeds the abort size. */
static bool try_build_greedy_tree(search_state *search, jt_greedy_score score) {
    jt_move_state *moves = &search->moves;
    int32_t *order = search->candidate_order;
    const double abort_size = search->options->abort_size;
    const jt_greedy_result greedy = jt_compute_greedy_order(moves->scratch_arena, moves->buckets.graph, score,
                                                            &moves->random_state, abort_size, order);
    get_tree(search)->search_cost_ns += greedy.cost_ns;
    if (greedy.total_size > abort_size) return false;
    build_tree(search, order, INFINITY);
    moves->movable_count = search->order_length - greedy.simplicial_count;
    memcpy(moves->movable_vertices, order + greedy.simplicial_count, (size_t)moves->movable_count * sizeof(int32_t));
    for (int32_t i = 0; i < search->order_length; i++) moves->is_fixed[order[i]] = i < greedy.simplicial_count;
    return true;
}

/* Applies moves until `budget_share` of the budget is spent. Cooling is linear, and the last fifth is greedy. */
static void anneal_tree(search_state *search, double initial_temperature, double budget_share) {
    jt_elimination_tree *tree = get_tree(search);
    const double start_ns = tree->search_cost_ns;
    double last_exact_size = tree->total_size;
    for (int move_count = 1;; move_count++) {
        const double end_ns = budget_share * get_budget_ns(search);
        if (!(tree->search_cost_ns < end_ns)) break;
        const double remaining_share = 1 - (tree->search_cost_ns - start_ns) / (end_ns - start_ns);
        jt_apply_region_move(&search->moves, initial_temperature * JT_MAX(0, 1.25 * remaining_share - 0.25));
        if (tree->total_size < MAX_CANCELLATION_RATIO * last_exact_size) {
            jt_finalize_bucket_tree(&search->moves.buckets);
            last_exact_size = tree->total_size;
        }
        if (move_count % MOVES_PER_POLL == 0) jt_check_cancelled(search->arena->budget);
    }
    update_best_order(search);
}

/* A long search makes several starts, since annealing tends to keep the coarse structure of its initial tree. */
static void anneal_with_restarts(search_state *search) {
    search->moves.region_indices = JT_NEW_INDICES(search->arena, search->moves.buckets.graph->vertex_count);
    const double initial_cost_ns = get_tree(search)->search_cost_ns;
    const int start_count = (int)JT_MIN(get_budget_ns(search) / (BUDGET_PER_START * initial_cost_ns), MAX_STARTS);
    if (start_count < 2) {
        anneal_tree(search, 0, 1);
        return;
    }
    for (int start = 0; start < start_count; start++) {
        if (start > 0) try_build_greedy_tree(search, jt_draw_random_score(&search->moves.random_state));
        anneal_tree(search, INITIAL_TEMPERATURE, RESTART_BUDGET_SHARE * (start + 1) / start_count);
    }
    build_tree(search, search->best_order, INFINITY);
    anneal_tree(search, INITIAL_TEMPERATURE, 1);
}

static void improve_greedy_tree(search_state *search) {
    jt_elimination_tree *tree = get_tree(search);
    const bool is_optimal = search->moves.movable_count == 0;
    const bool can_afford_second_order =
        2 * tree->search_cost_ns < search->options->budget_ns_per_entry * tree->total_size;
    if (is_optimal || !can_afford_second_order) return;
    update_best_order(search);
    build_bfs_tree(search, search->best_size);
    if (!tree->aborted) update_best_order(search);
    build_tree(search, search->best_order, INFINITY);
    if (tree->search_cost_ns < get_budget_ns(search)) {
        anneal_with_restarts(search);
        build_tree(search, search->best_order, INFINITY);
    }
}

/* The greedy order is a second candidate, and tells which vertices need not move. */
static void refine_given_order(search_state *search) {
    jt_move_state *moves = &search->moves;
    const bool has_greedy_tree = try_build_greedy_tree(search, jt_get_heuristic_score(JT_LOCAL_SEARCH));
    if (has_greedy_tree && moves->movable_count == 0) return;
    if (has_greedy_tree) update_best_order(search);
    build_tree_by_role(search, search->options->order, search->best_size);
    if (!get_tree(search)->aborted) update_best_order(search);
    if (!has_greedy_tree) {
        moves->movable_count = search->order_length;
        memcpy(moves->movable_vertices, search->best_order, (size_t)search->order_length * sizeof(int32_t));
    }
    build_tree(search, search->best_order, INFINITY);
    anneal_with_restarts(search);
    build_tree(search, search->best_order, INFINITY);
}

static void run_search(void *context) {
    search_state *search = context;
    const jt_search_options *options = search->options;
    if (options->order && options->refines_order) {
        refine_given_order(search);
    } else if (options->order) {
        build_tree_by_role(search, options->order, options->abort_size);
    } else if (options->heuristic != JT_BFS_ORDER &&
               try_build_greedy_tree(search, jt_get_heuristic_score(options->heuristic))) {
        if (options->heuristic == JT_LOCAL_SEARCH) improve_greedy_tree(search);
    } else {
        build_bfs_tree(search, options->abort_size);
    }
    if (get_tree(search)->aborted) return;
    jt_finalize_bucket_tree(&search->moves.buckets);
    /* Finalizing reorders siblings, and a stored order must give the plan that it came from. */
    if (options->order && !options->refines_order)
        memcpy(get_tree(search)->order, search->candidate_order, (size_t)search->order_length * sizeof(int32_t));
}

jt_elimination_tree jt_triangulate(jt_arena *arena, const jt_graph *graph, const jt_search_options *options) {
    const int32_t vertex_count = graph->vertex_count;
    jt_arena scratch_arena = {.budget = arena->budget};
    search_state search = {
        .moves.buckets = jt_create_bucket_tree(arena, graph),
        .moves.scratch_arena = &scratch_arena,
        .moves.random_state = options->seed,
        .moves.movable_vertices = JT_NEW(arena, int32_t, vertex_count),
        .moves.is_fixed = JT_NEW_ZEROED(arena, bool, vertex_count),
        .arena = arena,
        .options = options,
        .candidate_order = JT_NEW(arena, int32_t, vertex_count),
        .best_order = JT_NEW(arena, int32_t, vertex_count),
        .best_size = INFINITY,
    };
    for (int32_t vertex = 0; vertex < vertex_count; vertex++)
        search.order_length += graph->roles[vertex] != JT_OUTPUT_VARIABLE;
    const jt_status status = jt_try(arena->budget, run_search, &search);
    jt_free_arena(&scratch_arena);
    if (status != JT_OK) jt_throw(arena->budget, status);
    return *get_tree(&search);
}
