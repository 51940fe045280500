/* Breadth-first ordering from a pseudo-peripheral vertex, as in Cuthill-McKee: the separator is a front that crosses
 * the graph from one end to the other.
 *
 * Input: a hypergraph. Output: an elimination order. */
#include "graph/ordering.h"

/* Writes the vertices that `source` reaches to `order` from index `start` on, nearest first, and sets their `stamps`.
 * Returns the index after the last. */
static int32_t run_bfs(const jt_elimination_graph *graph, int32_t source, int32_t *stamps, int32_t stamp,
                       int32_t *order, int32_t start) {
    int32_t end = start;
    order[end++] = source;
    stamps[source] = stamp;
    for (int32_t head = start; head < end; head++) {
        const jt_vertex *vertex = &graph->vertices[order[head]];
        for (int32_t i = 0; i < vertex->degree; i++) {
            const int32_t neighbour = vertex->neighbours[i];
            if (stamps[neighbour] == stamp) continue;
            stamps[neighbour] = stamp;
            order[end++] = neighbour;
        }
    }
    return end;
}

void jt_compute_bfs_order(jt_arena *arena, const jt_graph *hypergraph, int32_t *order) {
    const jt_arena_mark mark = jt_mark_arena(arena);
    jt_elimination_graph graph = jt_build_elimination_graph(arena, hypergraph, JT_UNIT_WEIGHTS);
    int32_t *stamps = JT_NEW_ZEROED(arena, int32_t, hypergraph->vertex_count);
    int32_t *core_vertices = JT_NEW(arena, int32_t, hypergraph->vertex_count);
    int32_t core_count = 0, ordered_count = 0;
    /* Simplicial vertices, such as a grid's observations, go first: they would only widen the front. */
    for (int32_t vertex = 0; vertex < hypergraph->vertex_count; vertex++) {
        if (graph.vertices[vertex].fill_in != 0) {
            core_vertices[core_count++] = vertex;
        } else {
            order[ordered_count++] = vertex;
            jt_remove_vertex(&graph, vertex);
        }
    }
    for (int32_t i = 0; i < core_count; i++) jt_compact_neighbours(&graph, core_vertices[i]);
    for (int32_t i = 0; i < core_count; i++) {
        if (stamps[core_vertices[i]] != 0) continue;
        /* Each search starts at the last vertex of the one before, so the third starts at an end of the component. */
        const int32_t end = run_bfs(&graph, core_vertices[i], stamps, 1, order, ordered_count);
        run_bfs(&graph, order[end - 1], stamps, 2, order, ordered_count);
        run_bfs(&graph, order[end - 1], stamps, 3, order, ordered_count);
        ordered_count = end;
    }
    jt_rewind_arena(arena, mark);
}
