"""Numbers in the columns of variables with intervals."""

from math import inf

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jtree

BOUNDS = [-inf, -1, 0.25, 2, 50]
STATES = jtree.Intervals(BOUNDS)
TREE = jtree.BayesianNetwork({"x": STATES, "y": STATES}, tables={"x": [0.25] * 4, "y": [0.25] * 4}).compile()
NUMBERS = np.random.default_rng(0).integers(-12, 12, 1500) / 4
NUMBERS[::7] = np.nan
CELLS = [None if np.isnan(number) else number for number in NUMBERS.tolist()]
TEXTS = [cell and str(cell) if cell != 0 else "0" for cell in CELLS]
EXPECTED = pd.cut(NUMBERS, BOUNDS, right=False).codes
CONVERTERS = {
    "numpy": lambda rows: {"x": NUMBERS[rows]},
    "masked": lambda rows: {"x": np.ma.masked_invalid(NUMBERS[rows])},
    "records": lambda rows: [{"x": cell} for cell in CELLS[rows]],
    "texts": lambda rows: {"x": TEXTS[rows]},
    "float32": lambda rows: pd.DataFrame({"x": NUMBERS[rows].astype(np.float32)}),
    "nullable": lambda rows: pd.DataFrame({"x": pd.array(CELLS[rows], "Float64")}),
    "cut": lambda rows: pd.DataFrame({"x": pd.cut(NUMBERS[rows], BOUNDS, right=False)}),
    "polars": lambda rows: pl.DataFrame({"x": CELLS[rows]}),
    "polars texts": lambda rows: pl.DataFrame({"x": TEXTS[rows]}),
    "arrow": lambda rows: pa.table({"x": pa.chunked_array([CELLS[rows][:5], CELLS[rows][5:]])}),
    "labels": lambda rows: pa.table({"x": [None if code < 0 else STATES[code] for code in EXPECTED[rows]]}),
}


def read_codes(data, name="x", **options):
    posteriors = TREE.query_batch(data, name, **options)[name]
    return np.where(posteriors.max(axis=1) == 1, posteriors.argmax(axis=1), -1).tolist()


@pytest.mark.parametrize("row_count", [20, 1500])
@pytest.mark.parametrize("kind", CONVERTERS)
def test_every_container_finds_the_intervals(kind, row_count):
    assert read_codes(CONVERTERS[kind](slice(row_count))) == EXPECTED[:row_count].tolist()


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_files_hold_numbers_and_cut_columns(options, tmp_path):
    frame = pd.DataFrame({"x": NUMBERS, "y": pd.cut(NUMBERS, BOUNDS, right=False)})
    frame.to_csv(path := tmp_path / "cases.csv", index=False, **options)
    assert read_codes(path) == read_codes(path, "y") == EXPECTED.tolist()


def test_a_file_mixes_labels_numbers_and_markers(tmp_path):
    (path := tmp_path / "cases.csv").write_text("x,y\n2_to_50,1\n 1.5 ,1\nNA,1\n-999,1\n-inf,1\n")
    assert read_codes(path, missing="-999") == [3, 2, -1, -1, 0]
    path.write_text("x;y\n1,234;0,5\n")
    assert read_codes(path) == [2]
    path.write_text("x;y\n1,234;1\n")
    with pytest.raises(jtree.EvidenceError, match=r"line 2.*ambiguous"):
        read_codes(path)


@pytest.mark.parametrize("row_count", [3, 1500])
def test_numbers_outside_the_range_and_markers(row_count):
    numbers = np.zeros(row_count)
    numbers[1:3] = -999, 50
    with pytest.raises(jtree.EvidenceError, match=r"Row 2, column 'x': The number 50.0 is outside.*\[-inf, 50\)"):
        read_codes({"x": numbers})
    assert read_codes({"x": numbers}, missing=-999, on_unknown="missing")[:3] == [1, -1, -1]
