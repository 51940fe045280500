"""Every kind of table decodes to the codes of its cells."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jtree import EvidenceError
from jtree.model.variables import Variables
from jtree.tabular.options import ReadOptions
from jtree.tabular.reading import read_table

VARIABLES = Variables(
    {"word": ["yes", "no", "maybe"], "count": [2, 0, 1], "digit": ["1", "0"], "flag": ["True", "False"]}
)
WORDS = ["no", None, "maybe", "yes", "no"]
COUNTS = [0, None, 1, 2, 0]
FLAGS = [False, None, True, True, False]
CODES = {"word": [1, -1, 2, 0, 1], "count": [1, -1, 2, 0, 1], "digit": [1, -1, 0, 0, 1], "flag": [1, -1, 0, 0, 1]}


def read_codes(data, columns=None, codes=False, on_unknown="raise", variables=VARIABLES, chunk_rows=2):
    table = read_table(variables, data, ReadOptions(columns=columns, codes=codes, on_unknown=on_unknown))
    starts = range(0, table.row_count, chunk_rows)
    chunks = [table.read_codes(start, min(start + chunk_rows, table.row_count)) for start in starts]
    assert all(chunk.dtype == np.int32 for chunk in chunks)
    return [row for chunk in chunks for row in chunk.tolist()]


def read_column_codes(name, values, **options):
    return [code for (code,) in read_codes({name: values}, **options)]


COLUMNS = [
    ("word", WORDS),
    ("word", tuple(WORDS)),
    ("word", np.array(["no", "", "maybe", "yes", "no"])),
    ("word", np.array(WORDS[::-1])[::-1]),
    *[
        ("word", np.array(["no", null, "maybe", "yes", "no"], object))
        for null in (np.nan, pd.NA, pd.NaT, np.float32("nan"))
    ],
    ("word", np.array(WORDS, np.dtypes.StringDType(na_object=None))),
    ("word", np.ma.array(["no", "masked", "maybe", "yes", "no"], mask=[0, 1, 0, 0, 0])),
    *[("word", pd.Series(WORDS, dtype=dtype)) for dtype in (object, "str", "string[python]", "string[pyarrow]")],
    ("word", pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string()))),
    ("word", pd.Series(pd.Categorical(WORDS, ["unused", "maybe", "no", "yes"]))),
    *[("word", pl.Series(WORDS, dtype=dtype)) for dtype in (pl.String, pl.Categorical, pl.Object)],
    ("word", pl.Series(WORDS, dtype=pl.Enum(["no", "unused", "yes", "maybe"]))),
    *[
        ("word", pa.array(["masked", *WORDS], dtype)[1:])
        for dtype in (pa.string(), pa.large_string(), pa.string_view())
    ],
    ("word", pa.chunked_array([WORDS[:1], [], WORDS[1:]], pa.string())),
    ("word", pa.chunked_array([pa.array(chunk).dictionary_encode() for chunk in (WORDS[:3], WORDS[3:])])),
    ("word", pa.array(WORDS).dictionary_encode(null_encoding="encode")),
    ("count", COUNTS),
    ("count", ["0", None, "1", "2", "0"]),
    *[("count", np.array(COUNTS, float).astype(dtype)) for dtype in ("f2", "f4", ">f8", np.longdouble)],
    *[("count", pd.Series(COUNTS, dtype=dtype)) for dtype in (float, "Int8", "UInt64", "Float32", "category")],
    ("count", pd.Series(COUNTS, dtype="Sparse[float]")),
    *[("count", pl.Series(COUNTS, dtype=dtype)) for dtype in (pl.Int16, pl.UInt32, pl.Int128, pl.Float64)],
    ("count", pl.Series([0, np.nan, 1, 2, -0.0], dtype=pl.Float64)),
    *[("count", pa.array([7, *COUNTS], dtype)[1:]) for dtype in (pa.int8(), pa.uint16(), pa.int64(), pa.float32())],
    ("digit", pd.Series([0, None, 1, 1, 0])),
    ("digit", FLAGS),
    *[("flag", pd.Series(FLAGS, dtype=dtype)) for dtype in (object, "boolean", "category", "bool[pyarrow]")],
    ("flag", pl.Series(FLAGS)),
    ("flag", pa.array([True, *FLAGS])[1:]),
]


@pytest.mark.parametrize(("name", "values"), COLUMNS)
@pytest.mark.parametrize("chunk_rows", [1, 2, 5])
def test_every_column_type(name, values, chunk_rows):
    assert read_column_codes(name, values, chunk_rows=chunk_rows) == CODES[name]


@pytest.mark.parametrize("values", [[None] * 3, np.full(3, np.nan), pl.Series([None] * 3), pa.nulls(3)])
def test_a_column_of_nulls(values):
    assert read_column_codes("word", values) == [-1] * 3


@pytest.mark.parametrize("build", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_frames_and_selected_columns(build):
    frame = build({"id": [7, 8], "flag": [True, False], "word": ["maybe", None]})
    assert read_codes(frame, ["word", "flag"]) == [[2, 0], [-1, 1]]
    assert read_codes(frame, []) == [[], []]
    with pytest.raises(EvidenceError, match=r"not a variable.*'id'.*columns="):
        read_codes(frame)
    with pytest.raises(EvidenceError, match="no column 'count'"):
        read_codes(frame, ["count"])


@pytest.mark.parametrize("seed", range(4))
def test_many_similar_labels_of_every_length(seed):
    random = np.random.default_rng(seed)
    texts = {"".join(random.choice(list("aaaaaabé"), random.integers(0, 45))) for _ in range(700)}
    labels = sorted(texts)[::2]
    cells = [*sorted(texts), None]
    cells = [cells[index] for index in random.integers(len(cells), size=4000)]
    expected = [labels.index(cell) if cell in labels else -1 for cell in cells]
    options = {"variables": Variables({"v": labels}), "on_unknown": "missing", "chunk_rows": 777}
    fixed_width = np.array(["?" if cell is None else cell for cell in cells])
    for values in (cells, fixed_width, pa.array(cells), pl.Series(cells), pd.Categorical(cells)):
        assert read_column_codes("v", values, **options) == expected


@pytest.mark.parametrize("null_rate", [0.0, 0.1, 0.9, 1.0])
def test_nulls_at_every_offset(null_rate):
    random = np.random.default_rng(5)
    codes = np.where(random.random(300) < null_rate, -1, random.integers(3, size=300))
    words, counts = (np.array([*VARIABLES.states[name], None])[codes].tolist() for name in ("word", "count"))
    arrays = [pa.array(words, dtype) for dtype in (pa.string(), pa.large_string(), pa.string_view())]
    for offset in range(9):
        for name, array in [*(("word", array) for array in arrays), ("count", pa.array(counts, pa.int16()))]:
            assert read_column_codes(name, array[offset:], chunk_rows=113) == codes[offset:].tolist()


def test_more_distinct_values_than_the_cache_holds():
    values = np.arange(-20_000, 20_000)
    expected = [{2: 0, 0: 1, 1: 2}.get(value, -1) for value in values.tolist()]
    assert read_column_codes("count", values, on_unknown="missing", chunk_rows=9999) == expected
    assert read_column_codes("count", values.tolist(), on_unknown="missing", chunk_rows=9999) == expected


def test_equal_values_of_different_types_are_distinguished():
    variables = Variables({"v": ["1", "True", "2"]})
    assert read_column_codes("v", [1, 1.0, "True"], variables=variables) == [0, 0, 1]
    for on_unknown in ("raise", "missing"):
        with pytest.raises(EvidenceError, match="Row 1, column 'v': True is ambiguous"):
            read_column_codes("v", [1, True], variables=variables, on_unknown=on_unknown)


@pytest.mark.parametrize("build", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_an_unknown_label_is_located(build):
    values = build(["yes", "no", "no", "mabye", "yes"])
    with pytest.raises(EvidenceError, match=r"Row 3, column 'word'.*'mabye'.*Did you mean 'maybe'.*'yes', 'no'"):
        read_column_codes("word", values)
    assert read_column_codes("word", values, on_unknown="missing") == [0, 1, 1, -1, 0]


def test_arrays_of_labels():
    assert read_codes(np.array([["no", "False"], ["yes", "True"]]), ["word", "flag"]) == [[1, 1], [0, 0]]
    assert read_codes([["no", None, 1, True]]) == [[1, -1, 0, 0]]
    assert read_codes(np.array([[2, 1], [1, 0]])[::-1], ["count", "digit"]) == [[2, 1], [0, 0]]
    assert read_codes(np.array([("no", 2)], [("word", "U3"), ("count", "i2")])) == [[1, 0]]


def test_a_list_of_records():
    records = [{"word": "no"}, {}, {"flag": True, "word": "yes"}]
    assert read_codes(records) == [[1, -1], [-1, -1], [0, 0]]
    assert read_codes(records, ["count", "flag"]) == [[-1, -1], [-1, -1], [-1, 0]]
    assert read_codes(records, []) == [[], [], []]
    assert read_codes([{}, {}]) == [[-1], [-1]]
    assert read_codes([]) == []


def test_numbered_columns_name_numbered_variables():
    assert read_codes(pd.DataFrame([[1, 0]]), variables=Variables({"0": 2, "1": 2})) == [[1, 0]]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">i4", "u4", "i8", "u8", "f8", object])
@pytest.mark.parametrize("order", "CF")
def test_codes_of_any_type(dtype, order):
    rows = [[2, 0], [0, 1], [1, 2]]
    assert read_codes(np.array(rows, dtype, order=order), ["word", "count"], codes=True) == rows


@pytest.mark.parametrize("order", "CF")
def test_int32_codes_are_not_copied(order):
    array = np.zeros((5, 4), np.int32, order=order)
    assert np.shares_memory(read_table(VARIABLES, array, ReadOptions(codes=True)).read_codes(1, 4), array)


@pytest.mark.parametrize(("dtype", "code"), [("i8", 2**32), ("i8", -(2**32)), ("u4", 2**32 - 1), ("u8", 2**64 - 1)])
def test_narrowing_does_not_wrap(dtype, code):
    table = read_table(VARIABLES, np.array([[1], [code]], dtype), ReadOptions(columns=["word"], codes=True))
    assert table.read_codes(0, 2).tolist() == [[1], [2**31 - 1]]
    assert table.get_cell(1, 0) == code


def test_codes_with_missing_values():
    assert read_column_codes("count", [2, None, -1, 0.0], codes=True) == [2, -1, -1, 0]
    assert read_codes(np.ma.array([[1], [2]], mask=[[0], [1]]), ["count"], codes=True) == [[1], [-1]]


@pytest.mark.parametrize("code", [3, -2, 0.5, np.inf, 2**70, "yes", True])
def test_an_invalid_code_is_located(code):
    with pytest.raises(EvidenceError, match=f"Row 2, column 'word'.*{code}"):
        read_column_codes("word", [0, 1, code], codes=True, on_unknown="missing")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"word": ["yes"], "flag": [True, False]}, "'flag' has 2 rows, but 'word' has 1"),
        ({"word": pd.Series(["yes", "no"], [1, 0]), "flag": pd.Series([True, False])}, "different indexes"),
        ({"word": "yes"}, "value for each row"),
        ({"word": {0: "yes"}}, "value for each row"),
        ({"word": np.zeros((2, 2))}, "value for each row"),
        ({"word": [{"yes", "no"}]}, "Row 0, column 'word'"),
        ({"wrod": ["yes"]}, "Did you mean 'word'"),
        (np.zeros((2, 3)), r"needs \(rows, 4\)"),
        (np.zeros(4), "rows of equal length"),
        ([["yes"], ["no", 1]], "rows of equal length"),
        (1.5, "got float"),
        (pl.LazyFrame({"word": ["yes"]}), r"lazy LazyFrame.*collect\(\)"),
        (pd.DataFrame([["yes", "no"]], columns=["word", "word"]), "Two columns"),
        (pa.table([["yes"], ["no"]], names=["word", "word"]), "Two columns"),
    ],
)
def test_invalid_tables(data, message):
    with pytest.raises(EvidenceError, match=message):
        read_codes(data, on_unknown="missing")


@pytest.mark.parametrize("dtype", [object, "str", "category", "Int64"])
def test_working_memory_is_independent_of_the_row_count(dtype):
    frame = pd.DataFrame({"digit": pd.Series(np.zeros(300_000, int)).astype(dtype)})
    read_codes(frame[:10])
    tracemalloc.start()
    codes = read_table(VARIABLES, frame, ReadOptions()).read_codes(1000, 1100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (codes == 1).all()
    assert peak < 100_000


def test_arrays_and_dicts_import_only_numpy():
    script = """
import sys, numpy
from jtree.model.variables import Variables
from jtree.tabular.options import ReadOptions
from jtree.tabular.reading import read_table
for data in ({"a": ["x"]}, numpy.array([["x"]])):
    assert read_table(Variables({"a": ["y", "x"]}), data, ReadOptions()).read_codes(0, 1).tolist() == [[1]]
assert not {"pandas", "polars", "pyarrow", "narwhals"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
