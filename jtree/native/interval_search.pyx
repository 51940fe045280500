"""Binary search for the interval that holds a number."""

cimport cython

cdef enum:
    MISSING = -1


@cython.final
cdef class IntervalSearch:
    """A step function from numbers to codes. NaN has the code of a missing value."""

    def __init__(self, const double[::1] edges, const int32_t[::1] codes):
        if not len(edges) or len(codes) != 2 * len(edges) + 1:
            raise ValueError("codes must have an entry for each edge, and for each range around the edges.")
        self.edges, self.codes = edges, codes

    cdef int32_t search(self, double number) noexcept nogil:
        cdef Py_ssize_t first = 0, half, count = self.edges.shape[0]
        if number != number:
            return MISSING
        while count > 1:  # without a branch on the data, which would be mispredicted
            half = count // 2
            first += half * (self.edges[first + half] <= number)
            count -= half
        return self.codes[2 * first + (self.edges[first] <= number) + (self.edges[first] < number)]

    def find_code(self, double number):
        return self.search(number)

    def find_codes(self, const double[::1] numbers, int32_t[::1] out):
        cdef Py_ssize_t row
        with nogil:
            for row in range(min(numbers.shape[0], out.shape[0])):
                out[row] = self.search(numbers[row])
