"""The kernels of the junction tree algorithm on whole tables: product, marginalization and absorption.

A table is a pair `(values, axes)`: an array, and a hashable name for each of its axes. Every kernel returns a new array
over `output_axes`, and takes these options:

- `extended`: the arrays are in the extended range of `extend_range`, where nothing overflows or underflows.
- `thread_count`: the most threads that a large table may use. The result does not depend on it.
- `isa`: the instruction set, as an index into `plans.list_instruction_sets()`.
"""

import numpy as np

cimport numpy as cnp
from libc.string cimport memset

from jtree.native.core cimport (
    JT_DIVIDE, JT_MAX_AXES, JT_MAX_PRODUCT, JT_SUM_PRODUCT, JT_ZERO_EXPONENT, jt_arena, jt_contract_tables,
    jt_contraction_kind, jt_enter_standard_float_mode, jt_free_arena, jt_get_isa_kernels, jt_loop, jt_raise_for_status,
    jt_restore_float_mode, jt_table_contraction,
)
from jtree.native.jobs cimport run_with_arena

cnp.import_array()

cdef tuple PLAIN_ONE = (np.ones(()), ())
cdef tuple EXTENDED_ONE = (np.array([1.0, 0.0]), ())


cdef struct Options:
    bint extended
    int thread_count
    int isa


def multiply(left, right, output_axes, *, bint extended=False, int thread_count=1, int isa=0):
    """Return the factor product. `output_axes` orders the axes of both tables."""
    return contract(JT_SUM_PRODUCT, left, right, output_axes, False, Options(extended, thread_count, isa))


def marginalize(table, output_axes, *, times=None, bint maximize=False, bint extended=False, int thread_count=1,
                int isa=0):
    """Return the sum, or with `maximize` the maximum, over every axis that is not in `output_axes`.

    With a second table `times`, it marginalizes their product, which is never stored.
    """
    if times is None:
        times = EXTENDED_ONE if extended else PLAIN_ONE
    cdef jt_contraction_kind kind = JT_MAX_PRODUCT if maximize else JT_SUM_PRODUCT
    return contract(kind, table, times, output_axes, True, Options(extended, thread_count, isa))


def divide(numerator, denominator, output_axes, *, bint extended=False, int thread_count=1, int isa=0):
    """Return the ratio, with 0/0 = 0. A positive entry over 0 is inf, or in extended range 0."""
    return contract(JT_DIVIDE, numerator, denominator, output_axes, False, Options(extended, thread_count, isa))


def absorb(receiver, new_separator, old_separator, output_axes, *, bint extended=False, int thread_count=1, int isa=0):
    """Return Hugin's update of a clique: `receiver * new_separator / old_separator`, with 0/0 = 0.

    `old_separator` has some or all of the axes of `new_separator`.
    """
    cdef Options options = Options(extended, thread_count, isa)
    separator_axes = new_separator[1]
    ratio = contract(JT_DIVIDE, new_separator, old_separator, separator_axes, False, options)
    return contract(JT_SUM_PRODUCT, receiver, (ratio, separator_axes), output_axes, False, options)


def extend_range(values):
    """Return `values` in extended range: a new last axis holds a mantissa in [1, 2), or 0, and an exponent of two."""
    host_mode = jt_enter_standard_float_mode()
    try:
        mantissas, exponents = np.frexp(values)
        return np.stack([2 * mantissas, np.where(mantissas > 0, exponents - 1, JT_ZERO_EXPONENT)], axis=-1)
    finally:
        jt_restore_float_mode(host_mode)


cdef struct Job:
    jt_arena arena
    jt_table_contraction contraction
    jt_loop loops[JT_MAX_AXES]


cdef void run_job(void *context) noexcept nogil:
    cdef Job *job = <Job *>context
    jt_contract_tables(&job.arena, &job.contraction)


cdef dict index_strides(cnp.ndarray values, axes, bint extended, dict extents):
    """Return the stride of each axis, in entries. Add its extent to `extents`, or check it against the one there."""
    cdef Py_ssize_t rank = len(axes), entry_bytes = sizeof(double) * (2 if extended else 1), index
    cdef dict strides = {}
    if values.ndim != rank + extended or (extended and values.shape[rank] != 2):
        raise ValueError(f"shape {np.shape(values)} does not match axes={axes!r} with extended={extended}.")
    for index in range(rank):
        axis, extent = axes[index], values.shape[index]
        if axis in strides or extent == 0 or extents.setdefault(axis, extent) != extent:
            raise ValueError(f"axis {axis!r} of extent {extent} is repeated, is empty or has another extent elsewhere.")
        strides[axis] = values.strides[index] // entry_bytes
    return strides


cdef contract(jt_contraction_kind kind, left, right, output_axes, bint allows_reduction, Options options):
    """Combine two tables entry by entry, and reduce over every axis that is not in `output_axes`."""
    (left_values, left_axes), (right_values, right_axes) = left, right
    left_values = np.asarray(left_values, np.float64, order="C")
    right_values = np.asarray(right_values, np.float64, order="C")
    cdef dict extents = {}
    cdef dict left_strides = index_strides(left_values, left_axes, options.extended, extents)
    cdef dict right_strides = index_strides(right_values, right_axes, options.extended, extents)
    if not allows_reduction and len(output_axes) != len(extents):
        raise ValueError(f"output_axes must list all of {list(extents)}, got {output_axes!r}.")
    output = np.empty([extents[axis] for axis in output_axes] + [2] * options.extended)
    cdef dict output_strides = index_strides(output, output_axes, options.extended, extents)

    # The largest table sets the order of the loops, so that it is accessed sequentially.
    by_size = [(left_values.size, 0, left_axes), (right_values.size, 1, right_axes), (output.size, 2, output_axes)]
    by_size.sort(reverse=True)
    innermost_first = dict.fromkeys([axis for _, _, axes in by_size for axis in reversed(axes) if extents[axis] > 1])
    if len(innermost_first) > JT_MAX_AXES:
        raise MemoryError(f"A product over {len(innermost_first)} variables is too large.")

    cdef Job job
    memset(&job.arena, 0, sizeof(job.arena))
    for index, axis in enumerate(reversed(innermost_first)):
        job.loops[index] = jt_loop(
            extents[axis], left_strides.get(axis, 0), right_strides.get(axis, 0), output_strides.get(axis, 0)
        )
    job.contraction = jt_table_contraction(
        isa=jt_get_isa_kernels(options.isa),
        kind=kind,
        extended=options.extended,
        max_threads=options.thread_count,
        loop_count=len(innermost_first),
        loops=&job.loops[0],
        left=<double *>cnp.PyArray_DATA(left_values),
        right=<double *>cnp.PyArray_DATA(right_values),
        output=<double *>cnp.PyArray_DATA(output),
    )
    if not job.contraction.isa:
        raise ValueError(f"isa must be the index of a supported instruction set, got {options.isa}.")
    status = run_with_arena(&job.arena, run_job, &job)
    jt_free_arena(&job.arena)
    jt_raise_for_status(status)
    return output
