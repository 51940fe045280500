cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint64_t

from jtree.native.evidence_encoder cimport EncodedRow
from jtree.native.plans cimport Plan
from jtree.native.queries cimport QuerySpec


@cython.final
cdef class PlanCacheEntry:
    cdef readonly QuerySpec query
    cdef readonly bytes pattern
    cdef readonly bint is_batched  # whether its plans run several rows in vector lanes
    cdef Py_ssize_t observed_count  # of the variables that are OBSERVED in `pattern`
    cdef uint64_t key  # in the cache
    cdef uint64_t last_used  # the cache's clock
    cdef Plan current_plan  # None while each row is compiled on its own
    cdef double plan_cost_ns  # of one row on `current_plan`

    # The profile that the tiering policy reads. All costs are nanoseconds, estimated from counts.
    cdef public double execution_cost_ns  # of all its rows so far
    cdef public double recompile_threshold_ns  # the execution cost at which the next compilation is due
    cdef public double compile_cost_ns  # of all attempts so far
    cdef public double compile_budget_ns  # for the next attempt
    cdef public Py_ssize_t attempt_count
    cdef readonly Py_ssize_t per_row_count  # the rows that were compiled on their own
    cdef readonly double per_row_cost_ns  # their mean cost, compilation included
    cdef readonly double per_row_compile_ns  # their mean cost of compilation

    cpdef double get_row_cost(self) noexcept
    cpdef double get_specialization_threshold(self) noexcept


cdef enum:
    HOTNESS_SLOTS = 256


cdef class PlanCache:
    cdef list slots  # the entries in a hash table with linear probing, at most half full; None in an empty slot
    cdef Py_ssize_t entry_count
    cdef readonly double max_bytes
    cdef readonly Py_ssize_t max_entries
    cdef uint64_t clock
    # A direct-mapped table of the execution cost of patterns that have no entry.
    cdef uint64_t hotness_keys[HOTNESS_SLOTS]
    cdef double hotness_ns[HOTNESS_SLOTS]

    cdef PyObject *find_fixed_plan(self, QuerySpec query, const EncodedRow *row) noexcept
    cdef Plan find_ready_plan(self, QuerySpec query, const EncodedRow *row)
    cdef Plan find_ready_batch_plan(self, QuerySpec query, const uint8_t *pattern, uint64_t pattern_hash,
                                    Py_ssize_t partial_column_count, Py_ssize_t row_count)


@cython.final
cdef class FixedPlanCache(PlanCache):
    cdef QuerySpec query
    cdef bytes pattern
    cdef Py_ssize_t observed_count  # of the variables that are OBSERVED in `pattern`
    cdef Plan plan, partial_plan, batch_plan, partial_batch_plan

    cpdef Plan get_plan(self, bint is_partial, Py_ssize_t row_count)
    cpdef bint is_worth_splitting(self, Py_ssize_t row_count, Py_ssize_t complete_row_count) except -1


cpdef uint64_t make_key(QuerySpec query, bint is_batched, uint64_t pattern_hash=*) noexcept
