"""Pickles of the scikit-learn estimators of release 0.1.0 predict the values that were stored with them."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone

from jtree.interop.sklearn import NetworkImputer
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC, compute_expected_table, sample_columns

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parent / "stored" / "estimators-0.1.0.pickle").read_bytes())


def test_fitted_classifiers_predict_the_stored_values(stored):
    assert stored["classifiers"]
    for classifier, probabilities, predictions in stored["classifiers"]:
        assert_close(classifier.predict_proba(stored["X"]), probabilities)
        assert classifier.predict(stored["X"]).tolist() == predictions


def test_fitted_imputer_returns_the_stored_values(stored):
    imputer, expected = stored["imputer"]
    assert imputer.transform(stored["X"]).to_dict("list") == expected


def test_unfitted_estimators_can_be_cloned_and_fitted(stored):
    classifier, imputer = stored["unfitted"]
    columns = sample_columns(200)
    X = pd.DataFrame(columns)
    y = sample_columns(200, ["flu"], missing_rate=0)["flu"]
    expected = compute_expected_table(columns, ["flu"])[:, 1::-1]  # "no" sorts before "yes"
    assert_close(clone(classifier).fit(X, y).predict_proba(X), expected)
    assert clone(imputer).fit_transform(X).equals(NetworkImputer(CLINIC).fit_transform(X))
