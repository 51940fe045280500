cimport cython
from libc.stdint cimport int32_t


@cython.final
cdef class IntervalSearch:
    cdef const double[::1] edges  # ascending and distinct
    cdef const int32_t[::1] codes  # below the first edge, at it, between it and the next, ..., above the last

    cdef int32_t search(self, double number) noexcept nogil
