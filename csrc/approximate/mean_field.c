/* Zeros are counted outside the logarithms. A state that meets more zeros than another gets no probability, so a
 * start that meets none keeps a finite bound, and no other start gives NaN.
 *
 * Input: a factor graph and initial marginals. Output: a local maximum of the evidence lower bound. */
#include "approximate/mean_field.h"

#define VERTICES_PER_POLL 64

typedef struct {
    double logarithm;  /* the expected ln of the positive entries */
    double zero_count; /* entries of weight zero that have positive probability */
} expectation;

typedef struct {
    const jt_factor_graph *factors; /* the model */
    double **log_tables;            /* by factor */
    double *marginals;              /* by state */
    expectation *scores;            /* by state of the vertex that is updated */
} mean_field;

/* Adds the entries of a table, from `axis` on, to the score of the state that `vertex` has in each. */
static void accumulate(const mean_field *state, int32_t factor, int32_t axis, int64_t offset, double probability,
                       int32_t vertex, expectation *score) {
    const jt_graph *graph = &state->factors->graph;
    const int32_t current = jt_get_scope_vertices(graph, factor)[axis], card = graph->cards[current];
    const double *marginal = state->marginals + state->factors->state_offsets[current];
    const bool is_last = axis + 1 == jt_get_scope_rank(graph, factor);
    for (int32_t x = 0; x < card; x++) {
        if (current != vertex && marginal[x] == 0) continue;
        expectation *target = current == vertex ? score + x : score;
        const double weight = current == vertex ? probability : probability * marginal[x];
        const int64_t entry = offset * card + x;
        if (!is_last) accumulate(state, factor, axis + 1, entry, weight, vertex, target);
        else if (state->log_tables[factor][entry] == -INFINITY) target->zero_count++;
        else target->logarithm += weight * state->log_tables[factor][entry];
    }
}

/* Returns the largest change of a probability. */
static double update_vertex(const mean_field *state, int32_t vertex) {
    const int32_t card = state->factors->graph.cards[vertex];
    expectation *scores = memset(state->scores, 0, (size_t)card * sizeof *scores);
    for (int32_t i = state->factors->factor_offsets[vertex]; i < state->factors->factor_offsets[vertex + 1]; i++)
        accumulate(state, state->factors->vertex_factors[i], 0, 0, 1, vertex, scores);
    expectation best = scores[0];
    for (int32_t x = 1; x < card; x++)
        if (scores[x].zero_count < best.zero_count ||
            (scores[x].zero_count == best.zero_count && scores[x].logarithm > best.logarithm))
            best = scores[x];
    double total = 0, change = 0, *marginal = state->marginals + state->factors->state_offsets[vertex];
    for (int32_t x = 0; x < card; x++) {
        scores[x].logarithm = scores[x].zero_count > best.zero_count ? 0 : exp(scores[x].logarithm - best.logarithm);
        total += scores[x].logarithm;
    }
    for (int32_t x = 0; x < card; x++) {
        change = fmax(change, fabs(scores[x].logarithm / total - marginal[x]));
        marginal[x] = scores[x].logarithm / total;
    }
    return change;
}

static double compute_lower_bound(const mean_field *state) {
    const jt_factor_graph *factors = state->factors;
    expectation energy = {factors->log_constant, 0};
    for (int32_t factor = 0; factor < factors->graph.scope_count; factor++)
        if (jt_get_scope_rank(&factors->graph, factor) > 0) accumulate(state, factor, 0, 0, 1, JT_NONE, &energy);
    for (int64_t i = 0; i < factors->state_offsets[factors->graph.vertex_count]; i++)
        if (state->marginals[i] > 0) energy.logarithm -= state->marginals[i] * log(state->marginals[i]);
    return energy.zero_count > 0 ? -INFINITY : energy.logarithm;
}

static mean_field create_mean_field(jt_arena *arena, const jt_factor_graph *factors, double *marginals) {
    const jt_graph *graph = &factors->graph;
    mean_field state = {
        .factors = factors,
        .log_tables = JT_NEW(arena, double *, graph->scope_count),
        .marginals = marginals,
        .scores = JT_NEW(arena, expectation, jt_find_largest_card(graph)),
    };
    for (int32_t factor = 0; factor < graph->scope_count; factor++) {
        const int64_t size = jt_count_factor_entries(factors, factor);
        state.log_tables[factor] = JT_NEW(arena, double, size);
        for (int64_t i = 0; i < size; i++) state.log_tables[factor][i] = log(factors->tables[factor][i]);
    }
    return state;
}

jt_mean_field_result jt_fit_mean_field(jt_arena *arena, const jt_factor_graph *factors, int32_t max_sweeps,
                                       double tolerance, double *marginals) {
    const mean_field state = create_mean_field(arena, factors, marginals);
    jt_mean_field_result result = {.residual = INFINITY};
    for (; result.sweep_count < max_sweeps && result.residual > tolerance; result.sweep_count++) {
        result.residual = 0;
        for (int32_t vertex = 0; vertex < factors->graph.vertex_count; vertex++) {
            result.residual = fmax(result.residual, update_vertex(&state, vertex));
            if (vertex % VERTICES_PER_POLL == 0) jt_check_cancelled(arena->budget);
        }
    }
    result.lower_bound = compute_lower_bound(&state);
    return result;
}
