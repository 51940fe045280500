"""Bindings of the graph algorithms: the triangulation search on a moral graph, and decision diagrams."""

from itertools import accumulate, chain

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from jtree.native.core cimport (
    JT_TOO_LARGE, jt_arena, jt_compute_treewidth_bound, jt_elimination_tree, jt_evaluate_formula, jt_formula,
    jt_free_arena, jt_graph, jt_heuristic, jt_raise_for_status, jt_search_options, jt_triangulate,
)
from jtree.native.jobs cimport run_with_arena

cnp.import_array()

cdef double MAX_SEARCH_NS = 5e8, SEARCH_NS_PER_ENTRY = 2000  # at effort 1


cdef struct GraphJob:
    jt_arena arena
    jt_graph graph
    jt_search_options search
    jt_elimination_tree elimination  # the result of `run_search`
    int32_t width_lower_bound  # the result of `run_bound`


cdef void run_search(void *context) noexcept nogil:
    cdef GraphJob *job = <GraphJob *>context
    job.elimination = jt_triangulate(&job.arena, &job.graph, &job.search)


cdef void run_bound(void *context) noexcept nogil:
    cdef GraphJob *job = <GraphJob *>context
    job.width_lower_bound = jt_compute_treewidth_bound(&job.arena, &job.graph)


cdef class MoralGraph:
    """The graph in which each scope is a clique, and the memory of one job on it. The caller keeps the arrays."""

    cdef GraphJob job
    cdef object roles

    def __init__(self, cards, scope_offsets, scope_variables):
        cdef jt_graph *graph = &self.job.graph
        self.roles = np.zeros(len(cards), np.uint8)
        graph.vertex_count = len(cards)
        graph.scope_count = len(scope_offsets) - 1
        graph.cards = <int32_t *>cnp.PyArray_DATA(cards)
        graph.scope_offsets = <int32_t *>cnp.PyArray_DATA(scope_offsets)
        graph.scope_vertices = <int32_t *>cnp.PyArray_DATA(scope_variables)
        graph.roles = <uint8_t *>cnp.PyArray_DATA(self.roles)

    def __dealloc__(self):
        jt_free_arena(&self.job.arena)


cdef tuple build_clique_tree(const jt_elimination_tree *elimination, int32_t variable_count):
    """Return the maximal cliques and their edges. An elimination clique inside a child's is merged into it."""
    # The representative of a variable is the one whose elimination created the maximal clique that it belongs to.
    cdef int32_t[::1] representatives = np.arange(variable_count, dtype=np.int32)
    cdef int32_t[::1] clique_indices = np.empty(variable_count, np.int32)  # by representative
    cdef int32_t index, variable, representative, parent
    cliques, parent_variables = [], []
    for index in range(variable_count):
        variable = elimination.order[index]
        representative = representatives[variable]
        parent = elimination.parents[variable]
        if (
            parent >= 0 and representatives[parent] == parent
            and elimination.separator_ranks[variable] > elimination.separator_ranks[parent]
        ):
            representatives[parent] = representative
            continue
        clique_indices[representative] = len(cliques)
        rank = elimination.separator_ranks[representative]
        separator = [member for member in elimination.separators[representative][:rank]]
        cliques.append(tuple(sorted([representative, *separator])))
        parent_variables.append(parent)
    root = len(cliques) - 1
    edges = [
        (index, root if parent < 0 else clique_indices[representatives[parent]])
        for index, parent in enumerate(parent_variables[:root])
    ]
    return tuple(cliques), tuple(edges)


def triangulate(layout, int heuristic, double effort, order):
    """Return an elimination order, the maximal cliques, and (child, parent) edges with children first."""
    cdef MoralGraph graph = MoralGraph(layout.variables.cards, layout.scope_offsets, layout.scope_variables)
    cdef GraphJob *job = &graph.job
    job.search.heuristic = <jt_heuristic>heuristic
    job.search.abort_size = INFINITY
    job.search.budget_ns = effort * MAX_SEARCH_NS
    job.search.budget_ns_per_entry = effort * SEARCH_NS_PER_ENTRY
    if order is not None:
        order_array = np.array(order, np.int32)
        job.search.order = <int32_t *>cnp.PyArray_DATA(order_array)
    jt_raise_for_status(run_with_arena(&job.arena, run_search, job))
    if order is None:
        order = tuple([variable for variable in job.elimination.order[:job.graph.vertex_count]])
    return (order, *build_clique_tree(&job.elimination, job.graph.vertex_count))


def find_greedy_order(cards, scopes, int heuristic):
    """Return an elimination order of all variables from one greedy pass. A scope may have any length."""
    card_array = np.array(cards, np.int32)
    scope_offsets = np.fromiter(accumulate(map(len, scopes), initial=0), np.int32)
    scope_variables = np.fromiter(chain.from_iterable(scopes), np.int32)
    cdef MoralGraph graph = MoralGraph(card_array, scope_offsets, scope_variables)
    cdef GraphJob *job = &graph.job
    job.search.heuristic = <jt_heuristic>heuristic
    job.search.abort_size = INFINITY
    jt_raise_for_status(run_with_arena(&job.arena, run_search, job))
    return [variable for variable in job.elimination.order[:job.graph.vertex_count]]


def compute_width_lower_bound(layout):
    """Return a lower bound on the treewidth of the moral graph."""
    cdef MoralGraph graph = MoralGraph(layout.variables.cards, layout.scope_offsets, layout.scope_variables)
    jt_raise_for_status(run_with_arena(&graph.job.arena, run_bound, &graph.job))
    return graph.job.width_lower_bound


cdef struct FormulaJob:
    jt_arena arena
    jt_formula formula
    double max_bytes, max_steps
    double result[2]


cdef void run_formula(void *context) noexcept nogil:
    cdef FormulaJob *job = <FormulaJob *>context
    jt_evaluate_formula(&job.arena, &job.formula, job.max_bytes, job.max_steps, job.result)


def evaluate_formula(cnp.ndarray probabilities, cnp.ndarray operands, double max_bytes, double max_steps):
    """Return the probabilities of true and false, or None past the limits. The C header describes the arrays."""
    cdef FormulaJob job
    memset(&job, 0, sizeof(job))
    job.formula = jt_formula(
        len(probabilities), len(operands), <double *>cnp.PyArray_DATA(probabilities),
        <int32_t *>cnp.PyArray_DATA(operands),
    )
    job.max_bytes, job.max_steps = max_bytes, max_steps
    status = run_with_arena(&job.arena, run_formula, &job)
    jt_free_arena(&job.arena)
    if status == JT_TOO_LARGE:
        return None
    jt_raise_for_status(status)
    return job.result[0], job.result[1]
