"""`classes_`, and a `y` that holds class indices instead of labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score

import jtree
from jtree.interop.sklearn import NetworkClassifier
from tests.helpers.assertions import assert_close

DIGITS = [str(number) for number in range(12)]
LEVELS = ["low", "mid", "high"]


def build_channel(state_count, accuracy):
    """Return a table that copies its parent's state with probability `accuracy`."""
    return np.where(np.eye(state_count), accuracy, (1 - accuracy) / (state_count - 1))


def build_network(labels, accuracy=0.9):
    """Return y -> hidden -> x, where x has y's state index with about `accuracy`. No case observes `barren`."""
    count = len(labels)
    states = {"y": labels, "hidden": count, "x": count, "barren": 2}
    tables = {
        "y": np.full(count, 1 / count),
        "hidden": build_channel(count, 0.999),
        "x": build_channel(count, accuracy),
        "barren": [[probability, 1 - probability] for probability in np.linspace(0.1, 0.8, count)],
    }
    return jtree.BayesianNetwork(states, {"hidden": ["y"], "x": ["hidden"], "barren": ["y"]}, tables)


def generate_cases(labels, absent=()):
    """Return 20 shuffled rows for each label not in `absent`, in 18 of which x is the label's state index."""
    states = np.repeat([state for state, label in enumerate(labels) if label not in absent], 20)
    x = (states + (np.arange(len(states)) % 10 == 0)) % len(labels)
    order = np.random.default_rng(0).permutation(len(states))
    return pd.DataFrame({"x": x[order]}), np.array(labels)[states[order]]


def compute_cross_validated_accuracy(model, X, y):
    probabilities = cross_val_predict(model, X, y, cv=2, method="predict_proba")
    return np.mean(np.unique(y)[probabilities.argmax(axis=1)] == y)


MISLEADING_ENCODINGS = [
    (DIGITS, ()),
    (DIGITS, ("4",)),
    ([1, 2, 3], ()),
    ([3, 0, 1, 2], (1,)),
    ([0, 1, 2], (0,)),
    (LEVELS, ()),
    (LEVELS, ("low",)),
]


@pytest.mark.parametrize(("labels", "absent"), MISLEADING_ENCODINGS)
def test_encoded_y_without_refit_requires_class_labels(labels, absent):
    X, y = generate_cases(labels, absent)
    model = NetworkClassifier(build_network(labels), "y", refit=False)
    with pytest.raises(jtree.EvidenceError, match="class_labels"):
        compute_cross_validated_accuracy(model, X, y)
    assert compute_cross_validated_accuracy(model.set_params(class_labels=np.unique(y)), X, y) >= 0.9


@pytest.mark.parametrize(("labels", "absent"), MISLEADING_ENCODINGS)
def test_encoded_y_with_refit_starts_from_the_matching_tables(labels, absent):
    X, y = generate_cases(labels, absent)
    model = NetworkClassifier(build_network(labels), "y", prior=0.01)
    expected = model.fit(X, y).predict_proba(X)
    actual = model.fit(X, np.unique(y, return_inverse=True)[1]).predict_proba(X)
    np.testing.assert_allclose(actual, expected, atol=1e-4)  # EM stops within its tolerance
    assert np.mean(np.unique(y)[actual.argmax(axis=1)] == y) >= 0.9


@pytest.mark.parametrize("labels", [[2, 0, 1], list(range(12))[::-1], ["1", "2", "0"]])
def test_encoded_y_that_equals_the_labels_needs_no_option(labels):
    model = NetworkClassifier(build_network(labels), "y", refit=False)
    assert compute_cross_validated_accuracy(model, *generate_cases(labels)) == 0.9


def test_integer_y_for_numeric_text_labels_is_accepted_only_if_the_data_confirms_it():
    X, y = generate_cases(DIGITS)
    y = y.astype(int)
    assert NetworkClassifier(build_network(DIGITS), "y", refit=False).fit(X, y).score(X, y) == 0.9
    with pytest.raises(jtree.EvidenceError, match="2 is either the label '2' or the class index of '10'"):
        NetworkClassifier(build_network(DIGITS, accuracy=0.084), "y", refit=False).fit(X, y)


def test_training_fold_without_the_first_class_is_not_read_as_labels():
    X, y = generate_cases([1, 2, 3], absent=[1])
    with pytest.raises(jtree.EvidenceError, match="1 is either the label 1 or the class index of 2"):
        NetworkClassifier(build_network([1, 2, 3]), "y", refit=False).fit(X, y - 1)


@pytest.mark.parametrize(
    "build_ensemble",
    [
        lambda model: VotingClassifier([("network", model)], voting="soft"),
        lambda model: StackingClassifier([("network", model)], cv=2),
        lambda model: BaggingClassifier(model, n_estimators=2, random_state=0),
    ],
    ids=["voting", "stacking", "bagging"],
)
def test_ensembles_predict_the_right_labels(build_ensemble):
    X, y = generate_cases(DIGITS)
    model = NetworkClassifier(build_network(DIGITS), "y", columns=["x"], prior=0.01)
    assert build_ensemble(model).fit(X, y).score(X, y) == 0.9
    with pytest.raises(jtree.EvidenceError, match="class_labels"):
        build_ensemble(model.set_params(refit=False)).fit(X, y)
    assert build_ensemble(model.set_params(class_labels=sorted(DIGITS))).fit(X, y).score(X, y) == 0.9


@pytest.mark.parametrize("class_labels", [LEVELS, sorted(LEVELS), ["mid", "low", "high"]])
def test_class_indices_never_get_a_wrong_label(class_labels):
    X, y = generate_cases(LEVELS)
    indices = [class_labels.index(label) for label in y]
    model = NetworkClassifier(build_network(LEVELS), "y", prior=0.01).fit(X, indices)
    assert model.network_.states["y"] == (0, 1, 2)
    assert model.score(X, indices) == 0.9
    model.set_params(class_labels=class_labels).fit(X, indices)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.network_ == NetworkClassifier(build_network(LEVELS), "y", prior=0.01).fit(X, y).network_


@pytest.mark.parametrize("accuracy", [0.9, 1 / 3])
def test_table_without_data_is_averaged_over_class_indices(accuracy):
    X, y = generate_cases(LEVELS)
    model = NetworkClassifier(build_network(LEVELS, accuracy), "y", prior=0)
    model.fit(X, np.unique(y, return_inverse=True)[1])
    assert_close(model.network_.tables["barren"], [[0.45, 0.55]] * 3)


@pytest.mark.parametrize("seed", range(4))
def test_table_without_data_keeps_its_labels_under_random_starting_tables(seed):
    X, y = generate_cases(list(range(5)), absent=[1, 4])
    network = build_network(list(range(5))).with_tables({"x": np.random.default_rng(seed).dirichlet(np.ones(5), 5)})
    model = NetworkClassifier(network, "y", prior=0).fit(X, y)
    assert_close(model.network_.tables["barren"][[0, 2, 3]], network.tables["barren"][[0, 2, 3]])


@pytest.mark.parametrize("labels", [LEVELS, [0, 1, 2], [1, 2, 3], [2, 0, 1]])
@pytest.mark.parametrize("absent_state", range(3))
def test_classes_exclude_a_state_that_y_lacks(labels, absent_state):
    X, y = generate_cases(labels, absent=[labels[absent_state]])
    model = NetworkClassifier(build_network(labels), "y", refit=False).fit(X, y)
    assert model.classes_.tolist() == np.unique(y).tolist()
    likelihoods = (build_channel(3, 0.999) @ build_channel(3, 0.9))[[labels.index(label) for label in model.classes_]]
    expected = (likelihoods / likelihoods.sum(axis=0)).T[X["x"]]
    assert_close(model.predict_proba(X), expected)
    split = [(np.arange(len(y)),) * 2]
    assert_close(cross_val_score(model, X, y, cv=split, scoring="neg_log_loss"), [-log_loss(y, expected)])
    assert_close(cross_val_score(model, X, y, cv=split, scoring="roc_auc"), [roc_auc_score(y, expected[:, 1])])


@pytest.mark.parametrize("refit", [False, True])
def test_calibration_when_y_lacks_a_state(refit):
    X, y = generate_cases(LEVELS, absent=["mid"])
    model = NetworkClassifier(build_network(LEVELS), "y", refit=refit, prior=0.01)
    calibrated = CalibratedClassifierCV(model, cv=KFold(2)).fit(X, y)
    assert calibrated.classes_.tolist() == ["high", "low"]
    assert calibrated.score(X, y) >= 0.9


def test_classes_are_all_labels_if_y_is_entirely_missing():
    model = NetworkClassifier(build_network(LEVELS), "y", refit=False).fit({"x": [0]}, [None])
    assert model.classes_.tolist() == ["high", "low", "mid"]


def test_row_that_is_impossible_under_every_class():
    network = build_network(LEVELS, accuracy=1).with_tables({"hidden": np.eye(3)})
    model = NetworkClassifier(network, "y", refit=False).fit({"x": [0, 1]}, ["low", "mid"])
    with pytest.raises(jtree.ImpossibleEvidence, match="classes 'low', 'mid' at the row indices 1"):
        model.predict({"x": [0, 2]})
