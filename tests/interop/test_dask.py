"""Batch queries on Dask frames."""

from unittest.mock import Mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import jtree
from jtree.inference.exact.plan_search import PlanSearch
from jtree.inference.exact.tiering import TieringPolicy
from jtree.interop import dask as dask_interop
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC, EVIDENCE_VARIABLES, compute_expected_table, sample_columns
from tests.interop import mixed_cases
from tests.oracles.enumeration import EnumerationOracle

COLUMNS = sample_columns(240)
FRAME = pd.DataFrame(COLUMNS, pd.RangeIndex(1000, 1240, name="id"))
EXPECTED = compute_expected_table(COLUMNS, ["flu"])
ROW_WEIGHTS = pd.DataFrame({"yes": 0.2, "no": 0.7}, FRAME.index)


def check_fitting():
    """Counts add up over the partitions, with complete rows and in EM."""
    for frame in (FRAME[EVIDENCE_VARIABLES], CLINIC.compile().sample(300, seed=1).to_frame()):
        options = {"prior": 1, "tolerance": 0.03}
        expected, actual = (jtree.learn(CLINIC, data, **options) for data in (frame, dd.from_pandas(frame, 3)))
        assert_close(actual.network.flat_values, expected.network.flat_values)
        assert_close(actual.log_likelihoods, expected.log_likelihoods)
    from_data = jtree.BayesianNetwork.from_data
    assert from_data(dd.from_pandas(frame, 2)) == from_data(frame)
    mixed = mixed_cases.NETWORK
    expected, actual = (
        mixed.fit(data, tolerance=0.3) for data in (mixed_cases.FRAME, dd.from_pandas(mixed_cases.FRAME, 2))
    )
    np.testing.assert_allclose(actual.flat_parameters, expected.flat_parameters, rtol=1e-6, atol=1e-9)


def count_loaded_trees():
    return dask_interop._load_tree.cache_info().misses


def check_mixed_frame():
    tree, cases = mixed_cases.NETWORK.compile(), dd.from_pandas(mixed_cases.FRAME, 3)
    posteriors, explanations = tree.query_batch(cases, mixed_cases.TARGETS), tree.mpe_batch(cases)
    assert posteriors.divisions == explanations.divisions == cases.divisions
    mixed_cases.assert_posterior_frame(posteriors.compute())
    expected = [mixed_cases.find_best_labels(evidence) for evidence in mixed_cases.RECORDS]
    assert explanations.compute().drop(columns="log_joint").to_dict("records") == expected


def test_cluster_scores_parquet_and_loads_the_tree_once_per_worker(tree, tmp_path):
    dd.from_pandas(FRAME.assign(note="x"), 12).to_parquet(tmp_path / "cases")
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        cases = dd.read_parquet(tmp_path / "cases")
        tree.query_batch(cases, "flu", columns=EVIDENCE_VARIABLES).to_parquet(tmp_path / "scores")
        assert_close(tree.query_batch(cases, [], columns=EVIDENCE_VARIABLES).compute(), EXPECTED[:, 2:])
        load_counts = client.run(count_loaded_trees)
        check_mixed_frame()  # shares this cluster, which is slow to start
        check_fitting()
    assert len(load_counts) == 2
    assert max(load_counts.values()) == 1
    result = pd.read_parquet(tmp_path / "scores").sort_index()
    assert list(result.columns) == ["flu=yes", "flu=no", "log_evidence"]
    assert list(result.index) == list(FRAME.index)
    assert_close(result, EXPECTED)


def test_result_is_lazy_and_aligned_with_the_cases(tree):
    cases = dd.from_pandas(FRAME, 4)
    result = tree.query_batch(cases, "flu")
    assert isinstance(result, dd.DataFrame)
    assert result.divisions == cases.divisions
    assert_close(cases.assign(risk=result["flu=yes"])["risk"].compute(), EXPECTED[:, 0])
    assert_close(result.partitions[2].compute(), EXPECTED[120:180])
    assert_close(tree.query_batch(cases[cases.fever == "high"], "flu").compute(), EXPECTED[FRAME.fever == "high"])


def test_explanations_equal_those_of_a_pandas_frame(tree):
    result = tree.mpe_batch(dd.from_pandas(FRAME, 3)).compute()
    pd.testing.assert_frame_equal(result, tree.mpe_batch(FRAME).to_frame(), check_categorical=False)


@pytest.mark.parametrize(("on_impossible", "dtype"), [("raise", "int64"), ("nan", "Int64")])
def test_meta_and_every_partition_have_the_same_dtypes(on_impossible, dtype):
    network = jtree.BayesianNetwork(
        {"count": [5, 7], "word": ["a", "b"]}, {"word": ["count"]}, {"count": [1, 0], "word": [[0.6, 0.4], [0.5, 0.5]]}
    )
    has_impossible_row = on_impossible == "nan"
    cases = dd.from_pandas(pd.DataFrame({"count": [5, 5, 5, 7 if has_impossible_row else 5]}), 2)
    result = network.compile().mpe_batch(cases, on_impossible=on_impossible)
    assert result.dtypes["count"] == dtype
    for partition in result.partitions:
        pd.testing.assert_series_equal(partition.compute().dtypes, result.dtypes)
    assert result["count"].compute().tolist() == [5, 5, 5, pd.NA if has_impossible_row else 5]


@pytest.mark.parametrize("missing", ["n.d.", {"n.d."}, iter(["n.d."]), {"n.d.": "no data"}.keys()], ids=type)
def test_every_partition_gets_the_missing_value_markers(tree, missing):
    cases = dd.from_pandas(FRAME.fillna("n.d."), 3)
    assert_close(tree.query_batch(cases, "flu", missing=missing).compute(), EXPECTED)


def test_label_that_read_csv_converted_to_nan_is_detected(tmp_path):
    tree = jtree.BayesianNetwork({"damage": ["None", "Some"]}, {}, {"damage": [0.4, 0.6]}).compile()
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for path in paths:
        path.write_text("damage\n" + "None\nSome\n" * 100)
    with pytest.raises(jtree.EvidenceError, match=r"In partition \d: Column 'damage'.*keep_default_na=False"):
        tree.query_batch(dd.read_csv(paths)).compute()
    as_labels = tree.query_batch(dd.read_csv(paths, keep_default_na=False))
    assert_close(as_labels["damage=None"].compute(), [1, 0] * 200)
    as_missing = tree.query_batch(dd.read_csv(paths), on_suspect_missing="missing")
    assert_close(as_missing["damage=None"].compute(), [0.4, 0] * 200)


@pytest.mark.parametrize("weights", [[0.2, 0.7], {"no": 0.7, "yes": 0.2}, pd.Series({"no": 0.7, "yes": 0.2})], ids=type)
def test_likelihood_vector_applies_to_every_row(tree, weights):
    cases = dd.from_pandas(pd.DataFrame({"fever": ["high"] * 4}), 2)  # as many rows in a partition as states
    result = tree.query_batch(cases, "flu", likelihood={"flu": weights, "xray": None})
    oracle = EnumerationOracle(CLINIC, {"fever": "high"}, {"flu": [0.2, 0.7]})
    assert_close(result.compute(), [[*oracle.compute_posterior("flu"), oracle.log_evidence]] * 4)


@pytest.mark.parametrize(
    "weights",
    [
        pytest.param(ROW_WEIGHTS.to_numpy(), id="array"),
        pytest.param(ROW_WEIGHTS, id="frame"),
        pytest.param(ROW_WEIGHTS.to_dict("list"), id="dict of lists"),
        pytest.param(ROW_WEIGHTS.to_dict("series"), id="dict of series"),
        pytest.param(ROW_WEIGHTS.to_dict("records"), id="list of dicts"),
        pytest.param(dd.from_pandas(ROW_WEIGHTS, 2), id="Dask frame"),
        pytest.param({label: dd.from_pandas(ROW_WEIGHTS[label], 2) for label in ROW_WEIGHTS}, id="dict of Dask series"),
    ],
)
def test_per_row_likelihood_is_rejected_before_computing(tree, weights):
    for method in (tree.query_batch, tree.mpe_batch):
        with pytest.raises(jtree.EvidenceError, match="'flu' must be one vector for all rows"):
            method(dd.from_pandas(FRAME, 2), likelihood={"flu": weights})


def test_two_networks_in_one_task_graph_are_independent(tree):
    other_network = CLINIC.with_tables({"smoker": [0.9, 0.1]})
    cases = dd.from_pandas(FRAME, 2)
    difference = other_network.compile().query_batch(cases, "flu") - tree.query_batch(cases, "flu")
    assert_close(difference.compute(), compute_expected_table(COLUMNS, ["flu"], other_network) - EXPECTED)


@pytest.mark.parametrize(("threads", "expected_threads"), [(None, 1), (2, 2)])
def test_tasks_share_one_tree_that_defaults_to_one_thread(threads, expected_threads, monkeypatch):
    load_tree = dask_interop._load_tree
    trees = []

    def record_tree(serialized_model):
        trees.append(load_tree(serialized_model))
        return trees[-1]

    monkeypatch.setattr(dask_interop, "_load_tree", record_tree)
    CLINIC.compile(threads).query_batch(dd.from_pandas(FRAME, 3)).compute()
    assert [(tree is trees[0], tree.settings.threads) for tree in trees] == [(True, expected_threads)] * 3


def test_invalid_arguments_raise_eagerly_and_invalid_cells_on_compute(tree):
    cases = dd.from_pandas(FRAME.assign(fever=["none"] * 239 + ["hot"]), 2)
    with pytest.raises(jtree.EvidenceError, match="Did you mean 'flu'"):
        tree.query_batch(cases, "flue")
    with pytest.raises(jtree.EvidenceError, match="must be a DataFrame, got Series"):
        tree.query_batch(cases["fever"])
    result = tree.query_batch(cases)
    with pytest.raises(jtree.EvidenceError, match=r"partition 1: Row 119, column 'fever'.*'hot'"):
        result.compute()


def test_workers_load_a_prepared_query_without_a_search(tree, monkeypatch):
    prepared = tree.prepare(EVIDENCE_VARIABLES, "flu")
    monkeypatch.setattr(PlanSearch, "search_plan", Mock(side_effect=AssertionError("searched")))
    monkeypatch.setattr(TieringPolicy, "select_entry", Mock(side_effect=AssertionError("planned")))
    result = prepared.query_batch(dd.from_pandas(FRAME, 4))
    assert isinstance(result, dd.DataFrame)
    assert_close(result.compute(), EXPECTED)
    with pytest.raises(jtree.EvidenceError, match=r"In partition \d: There is evidence on 'pneumonia'"):
        prepared.query_batch(dd.from_pandas(FRAME.assign(pneumonia="no"), 2)).compute()


def test_mixed_columns_match_the_oracle():
    check_mixed_frame()


def test_continuous_network_with_an_empty_partition_and_an_invalid_number():
    tree = jtree.ConditionalGaussianNetwork(gaussians={"x": jtree.LinearGaussian(2.0, variance=3.0)}).compile()
    cases = dd.from_pandas(pd.DataFrame({"x": [1.0, np.nan, np.inf, np.inf]}), 2)
    finite_cases = cases[cases.x != np.inf]
    assert_close(tree.query_batch(finite_cases)[["x.mean", "x.variance"]].compute(), [[1, 0], [2, 3]])
    assert_close(tree.mpe_batch(finite_cases).compute(), [[-np.log(6 * np.pi) / 2 - 1 / 6], [0]])
    with pytest.raises(jtree.EvidenceError, match=r"partition 1: Row 0.*'x'"):
        tree.query_batch(cases).compute()
