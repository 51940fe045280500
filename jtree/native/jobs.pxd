from jtree.native.core cimport jt_arena, jt_cancel_token, jt_status


cdef void init_token(jt_cancel_token *token, double timeout, Py_ssize_t row_count) noexcept
cdef jt_status finish_token(const jt_cancel_token *token, jt_status status) noexcept
cdef jt_status run_with_arena(jt_arena *arena, void (*action)(void *) noexcept nogil, void *context) noexcept
