"""Directories of Parquet files."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers.assertions import assert_close
from tests.tabular.files.pump import PUMP


def test_a_directory_from_dask(run_batch):
    dask_frames = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"id": range(24), "wear": ["no", "yes", None] * 8})
    dask_frames.from_pandas(frame, npartitions=12).to_parquet("cases.parquet", write_metadata_file=True)
    expected = np.log([0.7, 0.3, 1] * 8)
    assert_close(run_batch("cases.parquet", "--keep", "id"), np.column_stack([range(24), expected]))
    assert_close(PUMP.compile().query_batch("cases.parquet", columns=["wear"]).log_evidence, expected)


def test_hive_partitions_and_hidden_files(run_batch, tmp_path):
    table = pa.table({"wear": ["no", "yes", None], "leak": ["no", None, "no"], "site": ["a/b", "a/b", "a/b"]})
    pq.write_to_dataset(table, "cases", partition_cols=["site", "wear"])
    (tmp_path / "cases" / "_temporary").mkdir()
    for name in ("_SUCCESS", ".part-0.crc", "_temporary/part-0.parquet"):
        (tmp_path / "cases" / name).write_text("x")
    rows = run_batch("cases", "--keep", "site", "--keep", "wear")
    assert [row[:2] for row in rows] == [["a/b", ""], ["a/b", "no"], ["a/b", "yes"]]
    assert_close([row[2] for row in rows], np.log([0.69, 0.63, 0.3]))


def test_parts_may_differ_in_types_column_order_and_index(run_batch):
    os.mkdir("cases")
    index = pd.Index([7], name="serial")
    pd.DataFrame({"wear": ["no"], "leak": [None]}, index).to_parquet("cases/0.parquet")
    pd.DataFrame({"leak": ["yes"], "wear": ["yes"]}, index, dtype="category").to_parquet("cases/1.parquet")
    pd.DataFrame().to_parquet("cases/2.parquet")
    assert_close(run_batch("cases"), np.log([[0.7], [0.24]]))


def test_errors_in_a_directory(run_batch, tmp_path):
    os.mkdir("cases")
    assert "contains no Parquet file" in run_batch("cases")
    pq.write_table(pa.table({"wear": ["no"]}), "cases/0.parquet")
    assert "is inside cases" in run_batch("cases", "-o", "cases/scores.parquet")
    for columns, expected in [
        ({"wear": ["no", "new"]}, "1.parquet, row 2, column 'wear'"),
        ({"wear": ["no"], "leak": ["no"]}, "only one has 'leak'"),
        ({"wear": pa.array([b"n\xe9"]).view(pa.string())}, "1.parquet cannot be read as Parquet"),
        ({"wear": [1.5]}, "incompatible types"),
    ]:
        pq.write_table(pa.table(columns), "cases/1.parquet")
        assert expected in run_batch("cases")
    (tmp_path / "cases" / "1.parquet").write_text("wear\nno\nno\n")
    assert "1.parquet cannot be read as Parquet" in run_batch("cases")
    os.mkdir("cases/_delta_log")
    assert "Delta Lake" in run_batch("cases")
