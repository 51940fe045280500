"""Each whole-table kernel against a NumPy reference, on each instruction set and in both ranges."""

import numpy as np
import pytest

from jtree.native import kernels, plans

# Around one vector and one chunk of four vectors, for each vector width.
LENGTHS = [1, 2, 3, 5, 7, 8, 9, 15, 17, 31, 33, 67, 131]
# The axis "x" takes each length. It is contiguous in both operands, in one, or strided.
OPERAND_AXES = [("ax", "ax"), ("ax", "x"), ("ax", "a"), ("a", "ax"), ("abx", "xa"), ("xa", "bx"), ("x", ""), ("", "x")]


@pytest.fixture(params=range(len(plans.list_instruction_sets())), ids=plans.list_instruction_sets())
def isa(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["plain", "extended"])
def extended(request):
    return request.param


def draw_table(rng, axes, extents, zero_share=0.2):
    shape = [extents[axis] for axis in axes]
    return np.asarray(rng.uniform(0.1, 9, shape) * (rng.random(shape) >= zero_share)), axes


def broadcast_table(table, output_axes):
    values, axes = table
    transposed = values.transpose([axes.index(axis) for axis in output_axes if axis in axes])
    return transposed[tuple(slice(None) if axis in axes else None for axis in output_axes)]


def divide_safely(numerator, denominator):
    return numerator / np.where(numerator > 0, denominator, 1)


def merge_axes(*tables):
    return "".join(dict.fromkeys("".join(axes for _, axes in tables)))


def run_kernel(kernel, tables, output_axes, *, extended, times=None, **options):
    """Call `kernel` on plain tables, converting to and from the extended range if `extended`."""

    def convert_table(table):
        return (kernels.extend_range(table[0]), table[1]) if extended else table

    if times is not None:
        options["times"] = convert_table(times)
    result = kernel(*map(convert_table, tables), output_axes, extended=extended, **options)
    if not extended:
        return result
    mantissas, exponents = result[..., 0], result[..., 1]
    assert ((mantissas == 0) | ((mantissas >= 1) & (mantissas < 2))).all()
    return np.ldexp(mantissas, np.maximum(exponents, -2000).astype(int))


def iter_operands(right_zero_share=0.2):
    rng = np.random.default_rng(0)
    for length in LENGTHS:
        extents = {"a": 5, "b": 3, "x": length}
        for left_axes, right_axes in OPERAND_AXES:
            yield draw_table(rng, left_axes, extents), draw_table(rng, right_axes, extents, right_zero_share)


def test_multiply(isa, extended):
    for left, right in iter_operands():
        for axes in (merge_axes(left, right), merge_axes(left, right)[::-1]):
            actual = run_kernel(kernels.multiply, [left, right], axes, extended=extended, isa=isa)
            np.testing.assert_array_equal(actual, broadcast_table(left, axes) * broadcast_table(right, axes))


def test_divide(isa, extended):
    for left, right in iter_operands(right_zero_share=0):
        for axes in (merge_axes(left, right), merge_axes(left, right)[::-1]):
            actual = run_kernel(kernels.divide, [left, right], axes, extended=extended, isa=isa)
            np.testing.assert_array_equal(actual, broadcast_table(left, axes) / broadcast_table(right, axes))


@pytest.mark.parametrize("repeat_count", [1, 11])
def test_divide_by_zero(isa, extended, repeat_count):
    tables = [(np.tile([0.0, 3.0, 0.0], repeat_count), "x"), (np.tile([0.0, 0.0, 2.0], repeat_count), "x")]
    actual = run_kernel(kernels.divide, tables, "x", extended=extended, isa=isa)
    np.testing.assert_array_equal(actual, np.tile([0, 0 if extended else np.inf, 0], repeat_count))


@pytest.mark.parametrize("maximize", [False, True], ids=["sum", "max"])
@pytest.mark.parametrize("fused", [False, True], ids=["table", "product"])
def test_marginalize(isa, extended, maximize, fused):
    for table, other in iter_operands():
        axes = merge_axes(table, other) if fused else table[1]
        product = broadcast_table(table, axes) * (broadcast_table(other, axes) if fused else 1)
        for output_axes in {"", axes[:1], axes[-1:], axes[1:], axes}:
            reduced_indices = tuple(index for index, axis in enumerate(axes) if axis not in output_axes)
            expected = (np.max if maximize else np.sum)(product, axis=reduced_indices)
            options = {"times": other if fused else None, "maximize": maximize, "extended": extended, "isa": isa}
            actual = run_kernel(kernels.marginalize, [table], output_axes, **options)
            np.testing.assert_allclose(actual, expected, rtol=1e-13, strict=True)


@pytest.mark.parametrize("separator_axes", ["x", "ax", "xa", "b", ""])
def test_absorb(isa, extended, separator_axes):
    rng = np.random.default_rng(1)
    for length in LENGTHS:
        extents = {"a": 5, "b": 3, "x": length}
        receiver, old = draw_table(rng, "abx", extents), draw_table(rng, separator_axes, extents)
        new = np.asarray(old[0] * draw_table(rng, separator_axes, extents)[0]), separator_axes  # zero where old is
        actual = run_kernel(kernels.absorb, [receiver, new, old], "abx", extended=extended, isa=isa)
        ratio = divide_safely(broadcast_table(new, "abx"), broadcast_table(old, "abx"))
        np.testing.assert_array_equal(actual, receiver[0] * ratio)


def test_extended_range_does_not_underflow(isa):
    tiny = kernels.extend_range(np.arange(1, 12) * 2.0**-1070), "x"
    square = kernels.multiply(tiny, tiny, "x", extended=True, isa=isa), "x"
    np.testing.assert_array_equal(square[0][0], [1, -2140])
    np.testing.assert_array_equal(kernels.divide(square, tiny, "x", extended=True, isa=isa), tiny[0])


def test_results_do_not_depend_on_the_thread_count(isa, extended):
    rng, extents = np.random.default_rng(2), {"a": 7, "b": 211, "c": 3, "x": 131}
    clique, new, old = (draw_table(rng, axes, extents, zero_share=0) for axes in ("abcx", "bx", "bx"))
    calls = [
        (kernels.multiply, [clique, new], "abcx"),
        (kernels.divide, [clique, new], "abcx"),
        (kernels.absorb, [clique, new, old], "abcx"),
        *[(kernels.marginalize, [clique], axes) for axes in ("", "a", "c", "x", "ab", "bx")],
    ]
    for call in calls:
        expected = run_kernel(*call, extended=extended, isa=isa)
        for thread_count in (2, 3, 5):
            actual = run_kernel(*call, extended=extended, isa=isa, thread_count=thread_count)
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("right", "output_axes", "options", "message"),
    [
        ((np.ones(3), "a"), "a", {}, "another extent"),
        ((np.ones((2, 2)), "b"), "ab", {}, "does not match"),
        ((np.ones((2, 2)), "bb"), "ab", {}, "repeated"),
        ((np.ones(0), "b"), "ab", {}, "empty"),
        ((np.ones(3), "b"), "a", {}, "output_axes must list"),
        ((np.ones(3), "b"), "aa", {}, "repeated"),
        ((np.ones(2), "a"), "a", {"extended": True}, "does not match"),
        ((np.ones(2), "a"), "a", {"isa": 9}, "isa must be"),
    ],
)
def test_invalid_arguments_raise(right, output_axes, options, message):
    with pytest.raises(ValueError, match=message):
        kernels.divide((np.ones(2), "a"), right, output_axes, **options)
