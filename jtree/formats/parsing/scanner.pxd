cdef class Scanner:
    cdef bytes data  # UTF-8; its terminating NUL stops every loop
    cdef const unsigned char *cursor  # always at the start of a token, or at the end of `data`
    cdef unsigned char byte_classes[256]  # the lexical class of each byte
    cdef readonly Py_ssize_t line  # the line of `cursor`
    cdef public object variable_name  # the variable that errors name, or None

    cdef void advance(self, const unsigned char *target) noexcept
    cdef void skip_whitespace(self) noexcept
    cdef bint is_word_end(self, const unsigned char *pointer) noexcept
    cdef const unsigned char *find_token_end(self) except NULL
    cdef int accept_number(self, double *value) except -1
    cdef Py_ssize_t increment_depth(self, Py_ssize_t depth) except -1
    cpdef Py_ssize_t read_integer(self, str expected) except -1
    cpdef str read_name(self, str expected=*)


cdef inline str decode_range(const unsigned char *start, const unsigned char *end):
    return (<const char *>start)[:end - start].decode("utf-8", "surrogatepass")
