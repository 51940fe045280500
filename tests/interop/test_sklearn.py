"""The classifier and the imputer, alone and inside scikit-learn's tools."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import jtree
from jtree.interop.sklearn import NetworkClassifier, NetworkImputer
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import (
    CLINIC,
    EVIDENCE_VARIABLES,
    build_column_oracles,
    compute_expected_table,
    sample_columns,
)

CASES = sample_columns(200)
X = pd.DataFrame(CASES)
Y = sample_columns(200, ["flu"], missing_rate=0)["flu"]
EXPECTED = compute_expected_table(CASES, ["flu"])[:, 1::-1]  # "no" sorts before "yes"


def build_naive_bayes(labels):
    uniform = np.full((len(labels), 3), 1 / 3)
    tables = {"y": np.full(len(labels), 1 / len(labels)), "a": uniform, "b": uniform}
    return jtree.BayesianNetwork({"a": 3, "y": labels, "b": 3}, {"a": ["y"], "b": ["y"]}, tables)


@pytest.mark.parametrize("build_frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_classifier_without_refit_predicts_the_posterior(build_frame):
    model = NetworkClassifier(CLINIC, "flu", refit=False).fit(build_frame(CASES), Y)
    expected = np.where(EXPECTED[:, 1] > 0.5, "yes", "no")
    assert model.classes_.tolist() == ["no", "yes"]
    assert_close(model.predict_proba(build_frame(CASES)), EXPECTED)
    assert model.predict(build_frame(CASES)).tolist() == expected.tolist()
    assert model.score(build_frame(CASES), Y) == np.mean(expected == Y)


def test_learning_agrees_with_scikit_learns_naive_bayes():
    rng = np.random.default_rng(0)
    cases = rng.integers(3, size=(90, 2))
    y = rng.choice(["p", "q", "r"], 90)
    weights = rng.random(90)
    actual = NetworkClassifier(build_naive_bayes(["r", "p", "q"]), "y", prior=2.0).fit(cases, y, weights)
    counts = np.array([weights[y == label].sum() + 2 for label in "pqr"])
    reference = CategoricalNB(alpha=2.0, class_prior=counts / counts.sum()).fit(cases, y, weights)
    assert_close(actual.predict_proba(cases), reference.predict_proba(cases))


@pytest.mark.parametrize(
    ("labels", "y", "classes"),
    [
        (["True", "False"], [True, False], [False, True]),
        (["10", "9", "8"], [10, 9], [9, 10]),
        ([2, 1, 3], [2, 1], [1, 2]),
        (["b", "c", "a"], ["c", "b"], ["b", "c"]),
        (["b", "a"], [1, 0], [0, 1]),
    ],
)
def test_classes_are_sorted_and_keep_the_type_of_y(labels, y, classes):
    cases = [[0, 0], [1, None]] * 5
    model = NetworkClassifier(build_naive_bayes(labels), "y").fit(cases, y * 5)
    assert repr(model.classes_.tolist()) == repr(classes)
    assert model.predict(cases).tolist() == y * 5
    assert_close(model.predict_proba(cases).sum(axis=1), np.ones(len(cases)))


def test_rows_with_missing_y_contribute_to_learning():
    model = NetworkClassifier(CLINIC, "flu", prior=0).fit({"smoker": ["yes", "no", "no", "no"]}, ["yes", *[None] * 3])
    assert_close(model.network_.tables["smoker"], [0.25, 0.75])


def test_columns_are_matched_by_name():
    model = NetworkClassifier(CLINIC, "flu", refit=False).fit(X, Y)
    assert model.feature_names_in_.tolist() == EVIDENCE_VARIABLES
    assert_close(model.predict_proba(X[EVIDENCE_VARIABLES[::-1]].assign(flu=Y)), EXPECTED)
    assert_close(model.predict_proba(X.to_numpy()), EXPECTED)
    with pytest.raises(jtree.EvidenceError, match="no column 'xray'"):
        model.predict(X.drop(columns="xray"))


def test_cross_validation_in_two_processes():
    model = NetworkClassifier(CLINIC, "flu", refit=False)
    folds = KFold(2)
    expected = [roc_auc_score(np.array(Y)[test], EXPECTED[test, 1].round(12)) for _, test in folds.split(X)]
    actual = cross_val_score(model, X, Y, cv=folds, scoring="roc_auc", n_jobs=2)
    np.testing.assert_allclose(actual, expected, atol=0.01)  # rounding may break ties


def test_cross_val_predict_with_encoded_y():
    model = NetworkClassifier(CLINIC, "flu")
    train, test = next(KFold(2).split(X))
    actual = cross_val_predict(model, X, Y, cv=KFold(2), method="predict_proba")
    assert_close(actual[test], clone(model).fit(X.iloc[train], np.array(Y)[train]).predict_proba(X.iloc[test]))


def test_pipeline_is_searched_cloned_and_pickled():
    pipeline = make_pipeline(NetworkImputer(CLINIC), NetworkClassifier(CLINIC, "flu"))
    search = GridSearchCV(pipeline, {"networkclassifier__prior": [0.5, 1e6]}, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_ == {"networkclassifier__prior": 0.5}
    assert_close(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_[-1]).predict(X)


@pytest.mark.parametrize("build_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_imputer_uses_the_most_probable_assignment(build_frame):
    imputed = NetworkImputer(CLINIC).fit_transform(build_frame(CASES))
    assert type(imputed) is type(build_frame(CASES))
    for before, after in zip(
        build_column_oracles(CASES), build_column_oracles(pa.table(imputed).to_pydict()), strict=True
    ):
        assert len(after.hard_evidence_variables) == len(EVIDENCE_VARIABLES)
        assert all(after.evidence[name] == before.evidence[name] for name in before.hard_evidence_variables)
        assert_close(after.log_joint.max(), before.log_joint.max())


def test_imputer_uses_the_most_probable_state_of_each_cell():
    imputed = NetworkImputer(CLINIC, strategy="marginal", columns=EVIDENCE_VARIABLES).fit_transform(X.to_numpy())
    for row, oracle in zip(imputed, build_column_oracles(CASES), strict=True):
        for name, label in zip(EVIDENCE_VARIABLES, row, strict=True):
            assert_close(
                oracle.compute_posterior(name)[CLINIC.states[name].index(label)], oracle.compute_posterior(name).max()
            )


def test_imputer_learns_and_keeps_codes():
    imputer = NetworkImputer(build_naive_bayes(["p", "q"]), codes=True, refit=True)
    assert imputer.fit_transform(np.array([[2, 1, 0]] * 3 + [[2, np.nan, np.nan]])).tolist() == [[2, 1, 0]] * 4


def test_imputer_output_is_valid_input_for_other_estimators():
    frame = X.set_axis(range(500, 700))
    imputed = NetworkImputer(CLINIC).set_output(transform="pandas").fit_transform(frame)
    assert (list(imputed.columns), list(imputed.index)) == (EVIDENCE_VARIABLES, list(frame.index))
    pipeline = make_pipeline(NetworkImputer(CLINIC), OneHotEncoder(), LogisticRegression()).fit(frame, Y)
    assert roc_auc_score(Y, pipeline.predict_proba(frame)[:, 1]) > 0.7


@pytest.mark.parametrize(
    ("model", "cases", "y", "message"),
    [
        (NetworkClassifier(CLINIC, "flu"), X.assign(flu=Y), Y, "hold the target"),
        (NetworkClassifier(CLINIC, "flue"), X, Y, "Did you mean 'flu'"),
        (NetworkClassifier(CLINIC, "flu"), X, Y[1:], "y has 199 rows"),
        (NetworkClassifier(CLINIC, "flu"), X, ["maybe"] * 200, "Unknown label 'maybe'"),
        (NetworkClassifier(CLINIC, "flu", refit=False), X, [0, 1] * 100, "Unknown label 0"),
        (NetworkClassifier(CLINIC, "flu"), X, np.linspace(0.1, 1, 200), "not continuous values"),
        (NetworkClassifier(CLINIC, "flu"), X[:0], [], "X has 0 rows"),
        (NetworkClassifier(CLINIC, "flu", class_labels=["no", "yes"]), X, [0, 2] * 100, "y holds 2"),
        (NetworkClassifier(CLINIC, "flu", class_labels=["no", "no"]), X, [0, 1] * 100, "distinct labels"),
        (NetworkClassifier(CLINIC, "flu", class_labels={"no", "yes"}), X, [0, 1] * 100, "list of labels"),
        (NetworkClassifier(CLINIC, "flu", prior={"flu": [1, 9]}), X, [0, 1] * 100, "class_labels"),
        (NetworkImputer(CLINIC, on_suspect_missing="drop"), X, None, "on_suspect_missing"),
        (NetworkClassifier("clinic.bif", "flu"), X, Y, "jtree.read"),
        (NetworkImputer(CLINIC, strategy="mean"), X, None, "strategy must be one of"),
        (NetworkImputer(jtree.MarkovNetwork({"a": 2}, []), refit=True), [[0]], None, "refit=False"),
    ],
)
def test_invalid_input_is_rejected(model, cases, y, message):
    with pytest.raises(jtree.Error, match=message):
        model.fit(cases, y)


def read_suspect_cases():
    """Return a network whose variables have the label `None`, and cases in which `read_csv` converted it to NaN."""
    states = {"y": ["None", "a", "b"], "x": ["None", "u", "v"]}
    network = jtree.BayesianNetwork(states, {"x": ["y"]}, {"y": [0.4, 0.3, 0.3], "x": np.eye(3) * 0.7 + 0.1})
    return network, pd.read_csv(io.StringIO("y,x\n" + "None,None\na,u\nb,v\n" * 100))


@pytest.mark.parametrize("suspect_column", ["x", "y"])
def test_classifier_rejects_suspect_missing_values(suspect_column):
    network, suspect = read_suspect_cases()
    cases = suspect.fillna("None").assign(**{suspect_column: suspect[suspect_column]})
    with pytest.raises(jtree.EvidenceError, match=f"'{suspect_column}'.*'None'.*on_suspect_missing"):
        NetworkClassifier(network, "y").fit(cases[["x"]], cases["y"])
    model = NetworkClassifier(network, "y", refit=False, on_suspect_missing="missing").fit(cases[["x"]], cases["y"])
    assert model.predict(cases[["x"]])[1:3].tolist() == ["a", "b"]


@pytest.mark.parametrize("strategy", ["mpe", "marginal"])
def test_imputer_rejects_suspect_missing_values(strategy):
    network, suspect = read_suspect_cases()
    imputer = NetworkImputer(network, strategy=strategy).fit(suspect.fillna("None"))
    with pytest.raises(jtree.EvidenceError, match="on_suspect_missing"):
        imputer.transform(suspect)
    assert imputer.set_params(on_suspect_missing="missing").transform(suspect)["x"][0] == "None"


def test_row_weights_of_a_file_are_not_ignored(tmp_path):
    (tmp_path / "cases.cas").write_text("NumCases smoker\n3 yes\n1 no\n")
    with pytest.raises(jtree.EvidenceError, match="sample_weight"):
        NetworkImputer(CLINIC, refit=True).fit(tmp_path / "cases.cas")


@pytest.mark.parametrize("classes", [["none", "mild", "high"], ["mild", "high"]])
def test_a_prepared_classifier_predicts_the_same_without_its_tree(classes):
    cases, y = X.drop(columns="fever"), np.resize(classes, len(X))
    model = NetworkClassifier(CLINIC, "fever", refit=False)
    expected = model.fit(cases, y).predict_proba(cases)
    copy = pickle.loads(pickle.dumps(model.set_params(prepare=True).fit(cases, y)))
    copy.tree_ = None
    assert_close(copy.predict_proba(cases), expected)
    assert model.set_params(prepare=False).fit(cases, y).prepared_ is None
