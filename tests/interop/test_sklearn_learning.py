"""The scikit-learn estimators without a network."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import cross_val_score, train_test_split

import jtree
from jtree.interop.sklearn import NetworkClassifier, NetworkImputer


def test_breast_cancer_with_gaps():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    classifier = NetworkClassifier().fit(X_train, y_train)
    assert pickle.loads(pickle.dumps(classifier)).score(X_test, y_test) > 0.9


def test_arrays_and_text_classes():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(NetworkClassifier(structure="naive"), X, np.array(["c", "a", "b"])[y], cv=3).mean() > 0.85
    assert NetworkClassifier().fit(X, y == 0).predict(X[[0, -1]]).tolist() == [True, False]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns).to_numpy()])
def test_the_imputer_keeps_numbers_and_fills_in_means(convert):
    columns = {
        "kind": ["a"] * 3 + ["b"] * 3 + ["a", "b", None],
        "is_big": [False] * 3 + [True] * 3 + [False, None, True],
        "size": [1.0, 2.0, 6.0, 10.5, 11.5, None, None, None, 14.0],
    }
    result = NetworkImputer(bins=2, prior=0.01).fit_transform(convert(columns))
    kinds, flags, sizes = result.T if isinstance(result, np.ndarray) else (result[name] for name in columns)
    assert (list(kinds)[-1], list(flags)[-2:]) == ("b", [True, True])
    assert list(sizes) == pytest.approx([1, 2, 6, 10.5, 11.5, 12, 3, 12, 14])


def test_options_that_need_a_network():
    with pytest.raises(jtree.OptionError, match="requires a network"):
        NetworkImputer(codes=True).fit([[0]])
    with pytest.raises(jtree.OptionError, match="target must name"):
        NetworkClassifier(jtree.read("examples/clinic.bif")).fit([[0]], [0])
