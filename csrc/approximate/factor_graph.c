/* Input: a model and one row of evidence. Output: the reduced model's leaves as dense tables. */
#include "approximate/factor_graph.h"

#include <float.h>

#include "compiler/frontend/reduced_model.h"
#include "support/heap.h"

/* `offsets` has room for the factor's entries. */
static void gather_table(const jt_reduced_model *reduced, int32_t factor, int64_t *offsets, double *table) {
    const jt_model *model = reduced->model;
    const int32_t source = reduced->leaves[factor].table;
    const int32_t *scope = jt_get_table_scope(model, source);
    const int32_t *vertices = jt_get_scope_vertices(&reduced->graph, factor);
    int64_t strides[JT_MAX_AXES], count = 1, origin = model->table_offsets[source];
    jt_compute_table_strides(model, source, strides);
    offsets[0] = 0;
    int32_t axis = jt_get_scope_rank(&reduced->graph, factor) - 1;
    for (int32_t i = jt_get_table_rank(model, source) - 1; i >= 0; i--) {
        origin += jt_get_domain(reduced, scope[i])[0] * strides[i];
        if (axis < 0 || reduced->vertex_to_variable[vertices[axis]] != scope[i]) continue;
        count = jt_expand_offsets(reduced, scope[i], strides[i], offsets, count);
        axis--;
    }
    for (int64_t i = 0; i < count; i++) table[i] = model->values[origin + offsets[i]];
}

static void gather_likelihood(const jt_reduced_model *reduced, const jt_evidence_batch *row, int32_t variable,
                              double *table) {
    const int32_t offset = row->likelihood_offsets[variable];
    for (int32_t i = 0; i < reduced->domains.sizes[variable]; i++)
        table[i] = offset == JT_NONE ? 1 : row->likelihoods[offset + jt_get_domain(reduced, variable)[i]];
}

static void temper_table(double *table, int64_t size, double exponent) {
    double largest = 0;
    for (int64_t i = 0; i < size; i++) largest = JT_MAX(largest, table[i]);
    for (int64_t i = 0; i < size; i++)
        if (table[i] > 0) table[i] = fmax(pow(table[i] / largest, exponent), DBL_MIN);
}

static void index_states(jt_arena *arena, const jt_reduced_model *reduced, jt_factor_graph *factors) {
    const jt_graph *graph = &factors->graph;
    factors->first_states = JT_NEW(arena, int32_t, reduced->model->variable_count);
    for (int32_t variable = 0; variable < reduced->model->variable_count; variable++)
        factors->first_states[variable] = jt_get_domain(reduced, variable)[0];
    int64_t *offsets = factors->state_offsets = JT_NEW_ZEROED(arena, int64_t, graph->vertex_count + 1);
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        offsets[vertex + 1] = offsets[vertex] + graph->cards[vertex];
    factors->model_states = JT_NEW(arena, int32_t, offsets[graph->vertex_count]);
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++)
        memcpy(factors->model_states + offsets[vertex], jt_get_domain(reduced, reduced->vertex_to_variable[vertex]),
               (size_t)graph->cards[vertex] * sizeof(int32_t));
}

static void index_factors(jt_arena *arena, jt_factor_graph *factors) {
    const jt_graph *graph = &factors->graph;
    const int32_t edge_count = graph->scope_offsets[graph->scope_count];
    int32_t *offsets = factors->factor_offsets = JT_NEW_ZEROED(arena, int32_t, graph->vertex_count + 1);
    factors->vertex_factors = JT_NEW(arena, int32_t, edge_count);
    for (int32_t i = 0; i < edge_count; i++) offsets[graph->scope_vertices[i]]++;
    for (int32_t vertex = 0; vertex < graph->vertex_count; vertex++) offsets[vertex + 1] += offsets[vertex];
    for (int32_t factor = 0; factor < graph->scope_count; factor++)
        for (int32_t i = graph->scope_offsets[factor]; i < graph->scope_offsets[factor + 1]; i++)
            factors->vertex_factors[--offsets[graph->scope_vertices[i]]] = factor;
}

jt_factor_graph jt_build_factor_graph(jt_arena *arena, const jt_model *model, jt_compile_request request,
                                      const jt_evidence_batch *row, double exponent) {
    jt_specialize_request(arena, model, row, &request);
    const jt_reduced_model reduced = jt_reduce_model(arena, model, &request);
    if (reduced.is_impossible || reduced.log_constant == -INFINITY) return (jt_factor_graph){.is_impossible = true};
    jt_factor_graph factors = {
        .graph = reduced.graph,
        .log_constant = reduced.log_constant,
        .tables = JT_NEW(arena, double *, reduced.graph.scope_count),
        .barren_vertices = JT_NEW_INDICES(arena, reduced.graph.scope_count),
        .vertex_variables = reduced.vertex_to_variable,
    };
    factors.graph.roles = JT_NEW_ZEROED(arena, uint8_t, reduced.graph.vertex_count);
    index_states(arena, &reduced, &factors);
    index_factors(arena, &factors);
    for (int32_t factor = 0; factor < factors.graph.scope_count; factor++) {
        const jt_leaf *leaf = &reduced.leaves[factor];
        const int64_t size = jt_count_factor_entries(&factors, factor);
        double *table = factors.tables[factor] = JT_NEW(arena, double, size);
        if (leaf->kind == JT_TABLE_LEAF) {
            const jt_arena_mark mark = jt_mark_arena(arena);
            gather_table(&reduced, factor, JT_NEW(arena, int64_t, size), table);
            jt_rewind_arena(arena, mark);
        } else {
            gather_likelihood(&reduced, row, leaf->variable, table);
        }
        if (jt_get_scope_rank(&factors.graph, factor) == 0) factors.log_constant += log(table[0]);
        if (exponent != 1) temper_table(table, size, exponent);
        else if (leaf->is_barren) factors.barren_vertices[factor] = reduced.variable_to_vertex[leaf->table];
    }
    return factors;
}

static jt_graph drop_barren_scopes(jt_arena *arena, const jt_factor_graph *factors) {
    jt_graph graph = factors->graph;
    int32_t *offsets = JT_NEW_ZEROED(arena, int32_t, graph.scope_count + 1);
    int32_t *vertices = JT_NEW(arena, int32_t, graph.scope_offsets[graph.scope_count]);
    for (int32_t factor = 0; factor < graph.scope_count; factor++) {
        const int32_t rank = factors->barren_vertices[factor] == JT_NONE ? jt_get_scope_rank(&graph, factor) : 0;
        memcpy(vertices + offsets[factor], jt_get_scope_vertices(&graph, factor), (size_t)rank * sizeof *vertices);
        offsets[factor + 1] = offsets[factor] + rank;
    }
    graph.scope_offsets = offsets;
    graph.scope_vertices = vertices;
    return graph;
}

/* Maximum cardinality search on the factors (Tarjan and Yannakakis, 1984). The order is perfect if they form a tree,
 * and ties go to the factor that was reached first, which sweeps across a lattice. */
static void order_by_cardinality(jt_arena *arena, const jt_factor_graph *factors, int32_t *order) {
    const jt_graph *graph = &factors->graph;
    jt_heap heap = jt_create_heap(arena, graph->scope_count);
    int32_t *visited_counts = JT_NEW_ZEROED(arena, int32_t, graph->scope_count);
    bool *is_visited = JT_NEW_ZEROED(arena, bool, graph->vertex_count);
    for (int32_t position = graph->vertex_count, next_root = 0; position > 0;) {
        const int32_t factor = heap.count > 0 ? jt_pop_heap(&heap) : next_root++;
        for (int32_t i = graph->scope_offsets[factor]; i < graph->scope_offsets[factor + 1]; i++) {
            const int32_t vertex = graph->scope_vertices[i];
            if (is_visited[vertex]) continue;
            is_visited[vertex] = true;
            order[--position] = vertex;
            for (int32_t j = factors->factor_offsets[vertex]; j < factors->factor_offsets[vertex + 1]; j++) {
                const int32_t other = factors->vertex_factors[j];
                if (++visited_counts[other] < jt_get_scope_rank(graph, other))
                    jt_set_heap_key(&heap, other, -visited_counts[other] - (double)position / graph->vertex_count);
            }
        }
    }
}

void jt_order_factor_graph(jt_arena *arena, const jt_factor_graph *factors, bool skips_barren,
                           const jt_search_options *search, int32_t *order) {
    if (search && factors->graph.vertex_count > 0) {
        const jt_graph graph = skips_barren ? drop_barren_scopes(arena, factors) : factors->graph;
        const jt_elimination_tree tree = jt_triangulate(arena, &graph, search);
        if (!tree.aborted) {
            memcpy(order, tree.order, (size_t)graph.vertex_count * sizeof *order);
            return;
        }
    }
    order_by_cardinality(arena, factors, order);
}
