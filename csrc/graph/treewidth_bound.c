/* The minor-min-width bound (Gogate and Dechter): the minimum degree of any minor is at most the treewidth. It
 * repeatedly contracts a vertex of minimum degree into its neighbour of minimum degree.
 *
 * Input: a hypergraph. Output: a lower bound on the treewidth of its primal graph. */
#include "graph/elimination_graph.h"
#include "support/heap.h"

int32_t jt_compute_treewidth_bound(jt_arena *arena, const jt_graph *hypergraph) {
    jt_elimination_graph graph = jt_build_elimination_graph(arena, hypergraph, JT_UNIT_WEIGHTS);
    const jt_vertex *vertices = graph.vertices;
    jt_heap heap = jt_create_heap(arena, hypergraph->vertex_count);
    int32_t bound = 0;
    for (int32_t scope = 0; scope < hypergraph->scope_count; scope++)
        bound = JT_MAX(bound, jt_get_scope_rank(hypergraph, scope) - 1);
    for (int32_t vertex = 0; vertex < hypergraph->vertex_count; vertex++)
        jt_set_heap_key(&heap, vertex, vertices[vertex].degree);
    while (heap.count > bound) {
        const int32_t vertex = jt_pop_heap(&heap);
        const int32_t degree = vertices[vertex].degree;
        const int32_t *neighbours = jt_compact_neighbours(&graph, vertex);
        bound = JT_MAX(bound, degree);

        int32_t partner_index = 0;
        for (int32_t i = 1; i < degree; i++)
            if (vertices[neighbours[i]].degree < vertices[neighbours[partner_index]].degree) partner_index = i;
        for (int32_t i = 0; i < degree; i++) jt_connect_vertices(&graph, neighbours[partner_index], neighbours[i]);
        jt_remove_vertex(&graph, vertex);
        for (int32_t i = 0; i < degree; i++) jt_set_heap_key(&heap, neighbours[i], vertices[neighbours[i]].degree);
        jt_check_cancelled(arena->budget);
    }
    return bound;
}
