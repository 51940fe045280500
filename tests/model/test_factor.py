"""Arithmetic, labels and validation of `Factor`."""

import pickle

import numpy as np
import pytest

import jtree
from jtree import Factor
from tests.helpers.assertions import assert_close
from tests.helpers.random_models import choose_subset, generate_weights

STATE_COUNTS = {"a": 2, "b": 3, "c": 1, "d": 5, "e": 7, "f": 17}


def generate_factor(rng):
    names = choose_subset(rng, STATE_COUNTS, max_size=4)
    return Factor(names, generate_weights(rng, [STATE_COUNTS[name] for name in names], "zeros"))


def test_products_match_einsum():
    rng = np.random.default_rng(0)
    for _ in range(200):
        left = generate_factor(rng)
        right = generate_factor(rng)
        product = left * right
        assert product.variables == tuple(dict.fromkeys(left.variables + right.variables))
        subscripts = "{},{}->{}".format(*("".join(factor.variables) for factor in (left, right, product)))
        assert_close(product.values, np.einsum(subscripts, left.values, right.values))


@pytest.mark.parametrize(("method", "numpy_function"), [(Factor.sum_out, np.sum), (Factor.max_out, np.max)])
def test_elimination_matches_numpy(method, numpy_function):
    rng = np.random.default_rng(1)
    for _ in range(200):
        factor = generate_factor(rng)
        eliminated_names = choose_subset(rng, factor.variables)
        result = method(factor, eliminated_names)
        assert result.variables == tuple(name for name in factor.variables if name not in eliminated_names)
        axes = tuple(map(factor.variables.index, eliminated_names))
        assert_close(result.values, numpy_function(factor.values, axis=axes))


def test_division_inverts_multiplication():
    rng = np.random.default_rng(2)
    for _ in range(100):
        left = generate_factor(rng)
        right = generate_factor(rng)
        assert_close((left * right / right).values, (left * Factor(right.variables, right.values > 0)).values)


def test_division_by_zero_raises_unless_the_numerator_is_zero():
    assert (Factor("a", [0, 6]) / Factor("a", [0, 2])).values.tolist() == [0, 3]
    with pytest.raises(jtree.ModelError, match="zero"):
        Factor("a", [1, 6]) / Factor("a", [0, 2])


def test_normalize_handles_huge_subnormal_and_zero_totals():
    assert_close(Factor("a", [1.5e308, 0.5e308, 0]).normalize().values, [0.75, 0.25, 0])
    assert_close(Factor("a", [5e-324, 15e-324]).normalize().values, [0.25, 0.75])
    with pytest.raises(jtree.ModelError, match="all zero"):
        Factor("a", [0, 0]).normalize()


def test_overflowing_product_raises():
    with pytest.raises(jtree.ModelError, match="overflows"):
        Factor("a", [1e300, 1]) * Factor("b", [1e300, 1])


def test_labels_are_preserved_by_arithmetic_and_pickling():
    factor = Factor(["a", "b"], [[1, 2], [3, 4]], {"a": ["x", "y"], "b": [1, 0]})
    result = pickle.loads(pickle.dumps((2 * factor * Factor("b", [10, 100])).sum_out("a")))
    assert (factor["y", 0], result[1], result[0]) == (4, 80, 1200)


@pytest.mark.parametrize(
    "other", [Factor("a", [1, 2, 3]), Factor("a", [1, 2], {"a": ["y", "x"]})], ids=["size", "labels"]
)
def test_product_with_mismatched_states_raises(other):
    with pytest.raises(jtree.ModelError, match="'a'"):
        Factor("a", [1, 2], {"a": ["x", "y"]}) * other


@pytest.mark.parametrize(
    ("names", "values"),
    [("a", [1, -1]), ("a", [1, np.nan]), ("a", [np.inf]), ("a", [[1]]), ("a", []), ("a", ["x"]), (["a", "a"], [[1]])],
)
def test_invalid_factor_error_names_the_variables(names, values):
    with pytest.raises(jtree.ModelError, match="'a'"):
        Factor(names, values)


def test_factor_is_immutable():
    values = np.array([1.0, 2.0])
    factor = Factor("a", values)
    values[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(factor)[1] = 9
    assert factor.values.tolist() == [1, 2]
