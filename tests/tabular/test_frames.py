"""Frames of cases as input, and frames of results as output."""

import pickle

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import jtree
from jtree.cli import main
from jtree.inference import evidence as inference_evidence
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC, build_column_oracles, compute_expected_table, sample_columns
from tests.helpers.shared_data import read_shared_json, read_shared_network, require_shared_path

FRAME_BUILDERS = {
    "pandas": pd.DataFrame,
    "pandas-object": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas-category": lambda columns: pd.DataFrame(columns, dtype="category"),
    "polars": pl.DataFrame,
    "polars-category": lambda columns: pl.DataFrame(columns).cast(pl.Categorical),
    "arrow": pa.table,
}
parametrize_frames = pytest.mark.parametrize("build", FRAME_BUILDERS.values(), ids=FRAME_BUILDERS)
TYPED_NETWORK = jtree.BayesianNetwork(
    {"flag": ["TRUE", "FALSE"], "digit": ["2", "1"], "count": [5, 0], "word": ["a", "b"]},
    {"digit": ["flag"], "count": ["digit"], "word": ["count"]},
    {"flag": [0.3, 0.7], "digit": [[0.9, 0.1], [0.2, 0.8]], "count": np.eye(2), "word": [[0.6, 0.4], [0.1, 0.9]]},
)


@parametrize_frames
def test_posteriors_have_the_frame_type_of_the_input(tree, build, monkeypatch):
    monkeypatch.setattr(inference_evidence, "CHUNK_CELLS", 1)
    cases = sample_columns(150)
    frame = build(cases)
    result = tree.query_batch(frame, ["fever", "flu"]).to_frame()
    assert type(result) is type(frame)
    result = nw.from_native(result)
    assert result.columns == ["fever=none", "fever=mild", "fever=high", "flu=yes", "flu=no", "log_evidence"]
    assert_close(result.to_numpy(), compute_expected_table(cases, ["fever", "flu"]))


@parametrize_frames
def test_explanations_contain_labels(tree, build):
    cases = sample_columns(40)
    frame = build(cases)
    result = tree.mpe_batch(frame).to_frame()
    assert type(result) is type(frame)
    for row, oracle in zip(nw.from_native(result).rows(named=True), build_column_oracles(cases), strict=True):
        assert_close([row.pop("log_joint"), oracle.compute_log_weight(row)], [oracle.log_joint.max()] * 2)


@parametrize_frames
def test_fit_counts_the_rows_of_a_frame(build):
    cases = sample_columns(300, CLINIC.variables, missing_rate=0)
    counts = pd.crosstab(cases["smoker"], cases["bronchitis"], normalize="index")
    assert_close(CLINIC.fit(build(cases)).tables["bronchitis"], counts.loc[["yes", "no"], ["yes", "no"]])


@parametrize_frames
def test_no_rows(tree, build):
    frame = build(sample_columns(3))[:0]
    assert tree.query_batch(frame, "flu").to_frame().shape == (0, 3)
    assert tree.mpe_batch(frame).to_frame().shape == (0, 9)


@parametrize_frames
def test_no_columns_and_no_targets(tree, build):
    scores = tree.query_batch(build(sample_columns(3)), [], columns=[]).to_frame()
    assert_close(nw.from_native(scores).to_numpy(), np.zeros((3, 1)))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 7, 3], name="id"),
        pd.date_range("2024-01-01", periods=3),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["ward", "bed"]),
    ],
)
def test_the_pandas_index_is_kept(tree, index):
    cases = sample_columns(3)
    frame = pd.DataFrame(cases, index)
    result = tree.query_batch(frame, "flu").to_frame()
    pd.testing.assert_index_equal(result.index, index)
    pd.testing.assert_index_equal(tree.mpe_batch(frame).to_frame().index, index)
    pd.testing.assert_frame_equal(tree.query_batch(dict(frame), "flu").to_frame(), result)
    assert_close(result, compute_expected_table(cases, ["flu"]))


def test_editing_a_frame_leaves_the_result_and_other_frames_unchanged(tree):
    cases = sample_columns(5)
    result = tree.query_batch(pd.DataFrame(cases), "flu")
    frame, other = result.to_frame(), result.to_frame()
    for edited in (frame, pickle.loads(pickle.dumps(other)), result.to_frame()[:3], result.to_frame().T.T):
        edited.iloc[0, :] = 9.0
        edited.loc[1, "flu=no"] = 9.0
        edited *= 2
        assert edited.iloc[0].tolist() == [18.0] * 3
    assert_close(other, compute_expected_table(cases, ["flu"]))
    assert_close(result.flat, compute_expected_table(cases, ["flu"])[:, :2])


def overwrite_frame(frame):
    """Copy row 1 over row 0 of every column, by the most direct write that the frame's library allows."""
    for name in nw.from_native(frame).columns:
        if isinstance(frame, pd.DataFrame):
            frame[name].array[0] = frame[name].array[1]
        elif isinstance(frame, pl.DataFrame):
            frame[name].scatter(0, frame[name][1])
            frame[0, name] = frame[1, name]
        else:
            for buffer in frame[name].chunk(0).buffers():
                if buffer is not None and buffer.is_mutable:
                    np.frombuffer(buffer, np.uint8)[:] = 0


@pytest.mark.parametrize("build", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("method", ["query_batch", "mpe_batch"])
@pytest.mark.parametrize("pickled", [False, True])
def test_writing_to_the_arrays_of_a_frame_leaves_the_result_unchanged(build, method, pickled):
    result = getattr(TYPED_NETWORK.compile(), method)(build({"flag": ["TRUE", "FALSE"], "word": ["a", "b"]}))
    if pickled:
        result = pickle.loads(pickle.dumps(result, protocol=4))
    expected = pa.table(result.to_frame()).to_pydict()
    overwrite_frame(result.to_frame())
    assert pa.table(result.to_frame()).to_pydict() == expected


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_labels_that_a_reader_converted_to_booleans_and_numbers(read, tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("flag,digit,count,word\nTRUE,,5,a\n,1,,\nFALSE,2,,b\n")
    cases = {
        "flag": ["TRUE", None, "FALSE"],
        "digit": [None, "1", "2"],
        "count": [5, None, None],
        "word": ["a", None, "b"],
    }
    result = TYPED_NETWORK.compile().query_batch(read(path)).to_frame()
    assert_close(
        nw.from_native(result).to_numpy(), compute_expected_table(cases, TYPED_NETWORK.variables, TYPED_NETWORK)
    )


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_an_impossible_row_gets_nulls(build):
    frame = build({"digit": ["2", "2"], "count": [5, 0]})
    result = pa.table(TYPED_NETWORK.compile().mpe_batch(frame, on_impossible="nan").to_frame()).to_pydict()
    assert (result["count"], result["word"], result["log_joint"][1]) == ([5, None], ["a", None], -np.inf)


@pytest.mark.parametrize("name", ["alarm", "insurance", "child"])
def test_real_networks_from_frames_and_from_files(name, tmp_path):
    cases = read_shared_json(f"networks/expected/{name}.json.gz")
    frame = pd.DataFrame([case["evidence"] for case in cases])
    frame.to_csv(tmp_path / "cases.csv", index=False)
    model = require_shared_path(f"networks/{name}.bif.gz")
    assert main(["batch", str(model), str(tmp_path / "cases.csv"), "-o", str(tmp_path / "out.csv")]) == 0
    network = read_shared_network(name)
    expected = [
        [*np.concatenate([case["marginals"][variable] for variable in network.variables]), case["log_evidence"]]
        for case in cases
    ]
    for result in (network.compile().query_batch(frame).to_frame(), pd.read_csv(tmp_path / "out.csv")):
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


def test_columns_of_the_result_never_share_a_name():
    network = jtree.MarkovNetwork({"a": ["b=c"], "a=b": ["c"]}, [])
    with pytest.raises(jtree.EvidenceError, match="named 'a=b=c'"):
        network.compile().query_batch(pd.DataFrame({"a": [None]})).to_frame()
