"""The calling thread's job context: its deadline and its progress counter, which every cancel token inherits.

Contexts nest. An inner one keeps the earlier deadline, and covers a part of the outer one's progress.
"""

from contextvars import ContextVar
from functools import wraps

from jtree.errors import Timeout

cimport cython
from cpython.contextvars cimport get_value
from cpython.exc cimport PyErr_Occurred, PyErr_SetObject
from libc.math cimport INFINITY
from libc.string cimport memset

from jtree.native cimport core


cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


cdef object current_context = ContextVar("jtree.job_context", default=None)


@cython.final
cdef class Progress:
    """The completed fraction of a job. Any thread may read it while the job runs."""

    cdef core.jt_progress c

    @property
    def fraction(self):
        return min(core.jt_get_progress(&self.c), 1.0)  # rows that run again in extended range count twice


@cython.final
cdef class JobContext:
    """A context manager for one `with` block. `NO_CONTEXT` does nothing, and is shared."""

    cdef double deadline, timeout  # in seconds: on the monotonic clock, and as the caller gave it
    cdef Progress progress  # or None
    cdef double start_fraction, stop_fraction  # of `progress`, at the start and the end of the block
    cdef unsigned long thread_id
    cdef object reset_token

    def __enter__(self):
        if self is NO_CONTEXT:
            return
        self.check_deadline()
        self.set_progress(self.start_fraction)
        self.reset_token = current_context.set(self)

    def __exit__(self, error_type, error, traceback):
        if self is not NO_CONTEXT:
            current_context.reset(self.reset_token)
            self.reset_token = None
            self.set_progress(self.stop_fraction)

    cdef int check_deadline(self) except -1:
        if self.deadline < INFINITY and core.jt_read_clock_seconds() >= self.deadline:
            raise Timeout(format_timeout_message(self.timeout))
        return 0

    cdef void set_progress(self, double fraction) noexcept:
        if self.progress is not None:
            core.jt_set_progress(&self.progress.c, fraction)

    cdef JobContext create_child(self):
        cdef JobContext child = JobContext.__new__(JobContext)
        child.deadline, child.timeout, child.progress = self.deadline, self.timeout, self.progress
        child.start_fraction, child.stop_fraction = self.start_fraction, self.stop_fraction
        child.thread_id = PyThread_get_thread_ident()
        return child


cdef JobContext NO_CONTEXT = JobContext()
NO_CONTEXT.deadline = NO_CONTEXT.timeout = INFINITY


cdef JobContext get_context():
    cdef JobContext context = get_value(current_context)
    # A thread can inherit the context variables of the thread that started it, and outlive that one's job.
    return context if context is not None and context.thread_id == PyThread_get_thread_ident() else NO_CONTEXT


cdef str format_timeout_message(double timeout):
    return f"The job did not finish within timeout={timeout:g} seconds."


def limit_time(timeout):
    """Return a context in which this thread's work raises `Timeout` after `timeout` seconds. None sets no limit."""
    if timeout is None:
        return NO_CONTEXT
    cdef JobContext parent = get_context()
    cdef double deadline = core.jt_read_clock_seconds() + <double>timeout
    if deadline >= parent.deadline:
        return NO_CONTEXT
    cdef JobContext context = parent.create_child()
    context.deadline, context.timeout = deadline, timeout
    return context


def apply_tree_timeout(function):
    """Decorate `function`, whose first parameter is `tree`, to run as one call under that tree's timeout."""

    @wraps(function)
    def call_with_timeout(tree, *args, **kwargs):
        with limit_time(tree.settings.timeout):
            return function(tree, *args, **kwargs)

    return call_with_timeout


def check_deadline():
    """Raise `Timeout` if this thread's deadline has passed."""
    get_context().check_deadline()


def get_remaining_seconds():
    """Return the time until this thread's deadline, which is infinite without one."""
    return get_context().deadline - core.jt_read_clock_seconds()


def track_progress(Progress progress not None):
    """Return a context in which this thread's work advances `progress` from 0 to 1."""
    cdef JobContext context = get_context().create_child()
    context.progress, context.start_fraction, context.stop_fraction = progress, 0, 1
    return context


def enter_step(double start, double stop, double total):
    """Return a context for the part from `start` to `stop` of the enclosing work, which has the size `total`.

    It raises `Timeout` if the deadline has passed.
    """
    cdef JobContext parent = get_context()
    if parent.progress is None:
        parent.check_deadline()
        return NO_CONTEXT
    cdef JobContext context = parent.create_child()
    cdef double scale = (parent.stop_fraction - parent.start_fraction) / total
    context.start_fraction = parent.start_fraction + start * scale
    context.stop_fraction = parent.start_fraction + stop * scale
    return context


cdef void init_token(jt_cancel_token *token, double timeout, Py_ssize_t row_count) noexcept:
    """Prepare `token` for a native call that solves `row_count` rows, within the deadline and `timeout` seconds."""
    cdef JobContext context = get_context()
    core.jt_init_cancel_token(token, core.jt_check_python_signals)
    token.deadline_seconds, token.timeout_seconds = context.deadline, context.timeout
    cdef double deadline = core.jt_read_clock_seconds() + timeout if timeout < INFINITY else INFINITY
    if deadline < context.deadline:
        token.deadline_seconds, token.timeout_seconds = deadline, timeout
    if context.progress is not None and row_count:
        token.progress = &context.progress.c
        token.progress_per_row = (context.stop_fraction - context.start_fraction) / row_count


cdef jt_status finish_token(const jt_cancel_token *token, jt_status status) noexcept:
    """Return `status`, with `Timeout` set if the deadline interrupted the call. A signal has set its own exception."""
    if status == core.JT_INTERRUPTED and not PyErr_Occurred():
        PyErr_SetObject(Timeout, format_timeout_message(token.timeout_seconds))
    return status


cdef jt_status run_with_arena(jt_arena *arena, void (*action)(void *) noexcept nogil, void *context) noexcept:
    """Run `action`, which allocates from `arena`, in the standard float mode, without the GIL or a memory limit."""
    cdef jt_cancel_token token
    cdef core.jt_budget budget
    cdef jt_status status
    memset(&budget, 0, sizeof(budget))
    init_token(&token, INFINITY, 0)
    if token.deadline_seconds < INFINITY and core.jt_poll_cancellation(&token):  # a short action never polls
        return finish_token(&token, core.JT_INTERRUPTED)
    budget.used_bytes, budget.limit_bytes, budget.cancel = 0, <size_t>-1, &token
    arena.budget = &budget
    with nogil:
        host_mode = core.jt_enter_standard_float_mode()
        status = core.jt_try(&budget, action, context)
        core.jt_restore_float_mode(host_mode)
    arena.budget = NULL
    return finish_token(&token, status)
