from jtree.native.core cimport (
    jt_arena, jt_compile_request, jt_evidence_batch, jt_isa_kernels, jt_model, jt_outputs, jt_plan, jt_plan_statistics,
    jt_status, jt_workspace_pool,
)
from jtree.native.queries cimport QuerySpec


cdef class PlanStatistics:
    cdef jt_plan_statistics c
    cdef readonly bint too_large
    cdef readonly bint has_unsolved_rows  # after `run_per_row`
    cdef object order_array  # where `run_per_row` has the order of a single row written, or None


cdef class NativeModel:
    cdef jt_model c
    cdef jt_arena arena  # owns what `c` derives from the tables
    cdef jt_workspace_pool workspace_pool
    cdef jt_compile_request default_request
    cdef const jt_isa_kernels *isa_kernels
    cdef object layout, flat_values, order_array  # own the memory that `c` and `default_request` point into
    cdef double effort  # the multiplier of every search budget
    cdef public double timeout  # in seconds, or infinite
    cdef readonly int thread_count

    cdef jt_compile_request build_request(self, QuerySpec query)


cdef class Plan:
    cdef jt_plan c
    cdef NativeModel model

    cdef jt_status execute(self, const jt_evidence_batch *batch, const jt_outputs *outputs, int thread_count) noexcept


cdef enum:
    MIN_COST_PER_THREAD_NS = 150000


cdef inline int choose_thread_count(double cost_ns, int max_threads) noexcept:
    if cost_ns >= <double>MIN_COST_PER_THREAD_NS * max_threads:
        return max_threads
    return max(1, <int>(cost_ns / MIN_COST_PER_THREAD_NS))
