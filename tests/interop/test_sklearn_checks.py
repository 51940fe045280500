"""scikit-learn's estimator checks.

The checks generate real-valued data of any width, with any classes. Each subclass here builds a network for that data
and rounds it to labels. Malformed input reaches the estimator unchanged, so its own validation is what is checked.
scikit-learn skips its array API check unless SCIPY_ARRAY_API=1 is set.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.multiclass import type_of_target

import jtree
from jtree.interop.sklearn import NetworkClassifier, NetworkImputer
from tests.helpers.clinic import CLINIC

FEATURE_LABELS = range(-8, 9)


class ArrayLike:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def discretize(X):
    """Round real numbers to FEATURE_LABELS, in the same kind of container."""
    array = np.asarray(X)
    if array.dtype.kind not in "iufO" or not all(isinstance(cell, int | float) for cell in array.ravel().tolist()):
        return X
    rounded = np.clip(np.round(2 * array.astype(float)), -8, 8).astype(array.dtype)
    rounded.flags.writeable = False
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(rounded, X.index, X.columns)
    if isinstance(X, list):
        return rounded.tolist()
    return rounded if isinstance(X, np.ndarray) else ArrayLike(rounded)


def get_feature_names(X):
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return [str(name) for name in getattr(X, "columns", range(max(shape[1], 1) if len(shape) == 2 else 1))]


def build_uniform_network(states, parents):
    shapes = {name: [len(states[member]) for member in (*parents.get(name, ()), name)] for name in states}
    return jtree.BayesianNetwork(
        states, parents, {name: np.full(shape, 1 / shape[-1]) for name, shape in shapes.items()}
    )


class DiscretizingClassifier(NetworkClassifier):
    target = "y"
    network = property(lambda self: self._network)

    def __init__(self, *, columns=None, codes=False, refit=True, prior=1.0, on_unknown="raise", threads=1):
        self.columns, self.codes, self.refit = columns, codes, refit
        self.prior, self.on_unknown, self.threads = prior, on_unknown, threads

    def fit(self, X, y, sample_weight=None):
        labels, names = [0, 1], get_feature_names(X)
        with suppress(ValueError, TypeError), np.errstate(invalid="ignore"):
            values = np.asarray(y).ravel().tolist()
            if values and type_of_target(values) in ("binary", "multiclass"):
                labels = sorted({value if isinstance(value, str) else int(value) for value in values}, reverse=True)
        states = {**dict.fromkeys(names, FEATURE_LABELS), "y": labels}
        self._network = build_uniform_network(states, {name: ["y"] for name in names})
        return super().fit(discretize(X), y, sample_weight)

    def predict_proba(self, X):
        return super().predict_proba(discretize(X))


class DiscretizingImputer(NetworkImputer):
    network = property(lambda self: self._network)

    def __init__(
        self, *, strategy="mpe", columns=None, codes=False, refit=True, prior=1.0, on_unknown="raise", threads=1
    ):
        self.strategy, self.columns, self.codes, self.refit = strategy, columns, codes, refit
        self.prior, self.on_unknown, self.threads = prior, on_unknown, threads

    def fit(self, X, y=None, sample_weight=None):
        names = get_feature_names(X)
        parents = dict.fromkeys(names[1:], names[:1])
        self._network = build_uniform_network(dict.fromkeys(names, FEATURE_LABELS), parents)
        return super().fit(discretize(X), y, sample_weight)

    def transform(self, X):
        return super().transform(discretize(X))


def get_expected_failures(estimator):
    if isinstance(estimator, NetworkClassifier):
        return {"check_supervised_y_no_nan": "NaN in y is a missing label, and EM learns from such rows."}
    return {}


@estimator_checks.parametrize_with_checks(
    [DiscretizingClassifier(), DiscretizingImputer(), DiscretizingImputer(strategy="marginal")],
    expected_failed_checks=get_expected_failures,
    xfail_strict=True,
)
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [NetworkClassifier(CLINIC, "flu"), NetworkImputer(CLINIC)])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_constructor_check(estimator, check):
    """The subclasses replace the constructors, so the checks that need no data also run on the real ones."""
    check(type(estimator).__name__, estimator)
