"""The native path of a short table gives the results and the errors of the general path."""

import numpy as np
import pytest

import jtree
from jtree.native.queries import Task
from jtree.native.table_encoder import MAX_COLUMN_LENGTH
from tests.helpers.assertions import assert_close

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

STATES = {
    "text": ["a", "bb", "a label of more than twelve bytes", "größer", "", "None"],
    "number": [0, 1, 7, 300],
    "flag": ["TRUE", "FALSE"],
    "numeral": ["0.5", "1", "0.1", "0.50000001"],
    "wide": [f"s{state}" for state in range(80)],
}
VALID_CELLS = {**STATES, "flag": [True, False], "numeral": [0.5, 1.0, 0.1]}
UNUSUAL_CELLS = [
    *("A", " a", "NA", "unknown", "1", "true", "\ud800", b"a", {"a"}, [1], 2**32, 2**64 - 1, -1, -2, 1.5, True, 1.0),
    *(float("nan"), float("inf"), pd.NA, pd.NaT, np.str_("a"), np.int8(1), np.float32(0.1), np.timedelta64(1, "s")),
]


def list_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def split_arrow_table(columns):
    table = pa.table({name: [cells[0], *cells] for name, cells in columns.items()}).slice(1)
    return pa.concat_tables([table.slice(0, 1), table.slice(1)])


def cast_strings(columns, string_type):
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    return pa.table(
        {name: array.cast(string_type) if array.type == "string" else array for name, array in arrays.items()}
    )


TABLE_BUILDERS = {
    "records": list_records,
    "sparse records": lambda columns: tuple(
        {name: cell for name, cell in record.items() if cell is not None} for record in list_records(columns)
    ),
    "rows": lambda columns: list(zip(*columns.values(), strict=True)),
    "object array": lambda columns: np.array(list(columns.values()), object).T,
    "typed array": lambda columns: np.array(list(columns.values())).T,
    "lists": dict,
    "NumPy columns": lambda columns: {name: np.array(cells) for name, cells in columns.items()},
    "Arrow columns": lambda columns: {name: pa.array(cells) for name, cells in columns.items()},
    "Polars columns": lambda columns: {name: pl.Series(cells) for name, cells in columns.items()},
    "Arrow": split_arrow_table,
    "Arrow batch": pa.record_batch,
    "Arrow large strings": lambda columns: cast_strings(columns, pa.large_string()),
    "Arrow views": lambda columns: cast_strings(columns, pa.string_view()),
    "Arrow dictionaries": lambda columns: pa.table(
        {name: pa.array(cells).dictionary_encode() for name, cells in columns.items()}
    ),
    "Polars": pl.DataFrame,
    "Polars slice": lambda columns: pl.DataFrame({name: cells * 2 for name, cells in columns.items()})[1:],
    "Polars narrow types": lambda columns: pl.DataFrame(columns).cast(
        {pl.String: pl.Categorical, pl.Float64: pl.Float32}
    ),
    "Polars objects": lambda columns: pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.Object)),
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object).iloc[::-1],
    "pandas categories": lambda columns: pd.DataFrame(columns, dtype="category"),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on Arrow": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
}


@pytest.fixture(scope="module")
def tree():
    rng = np.random.default_rng(0)
    scopes = [("text", "number"), ("number", "flag"), ("flag", "numeral"), ("flag", "wide")]
    tables = [rng.random([len(STATES[name]) for name in scope]) for scope in scopes]
    tables[0][0, 0] = 0
    return jtree.MarkovNetwork(STATES, [jtree.Factor(*pair) for pair in zip(scopes, tables, strict=True)]).compile()


def draw_columns(rng, has_codes):
    row_count, missing_rate = rng.choice([1, 2, 3, 20, 70]), rng.choice([0, 0.5])
    columns = {}
    for name in rng.permutation(list(STATES))[: rng.integers(1, 6)].tolist():
        cells = list(range(-1, len(STATES[name]))) if has_codes else VALID_CELLS[name]
        indices = rng.integers(len(cells), size=row_count)
        columns[name] = [None if rng.random() < missing_rate else cells[index] for index in indices]
    if rng.random() < 0.3:
        cell = UNUSUAL_CELLS[rng.integers(len(UNUSUAL_CELLS))]
        columns[name] = [cell] * row_count if rng.integers(2) else [*columns[name][1:], cell]
    if rng.random() < 0.1:
        columns["id" if rng.integers(2) else 0] = [None] * row_count
    return columns


def capture_outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except jtree.Error as error:
        return error


def assert_same_outcome(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, Exception):
        assert str(actual) == str(expected)
        return
    assert vars(actual).keys() == vars(expected).keys()
    for field, array in vars(expected).items():
        if isinstance(array, np.ndarray):
            other = getattr(actual, field)
            np.testing.assert_allclose(other, array, 1e-12, strict=True)
            assert (other.flags.writeable, other.flags.f_contiguous) == (False, array.flags.f_contiguous)
    origin, expected_origin = actual._origin, expected._origin
    assert (origin.backend, repr(origin.index)) == (expected_origin.backend, repr(expected_origin.index))


@pytest.fixture
def general_calls(monkeypatch):
    calls, fallback = [], jtree.JunctionTree._batch_fallback
    monkeypatch.setattr(
        jtree.JunctionTree, "_batch_fallback", lambda *args, **options: calls.append(1) or fallback(*args, **options)
    )
    return calls


@pytest.mark.parametrize("kind", TABLE_BUILDERS)
def test_native_and_general_paths_agree(tree, kind, general_calls):
    rng = np.random.default_rng(list(TABLE_BUILDERS).index(kind))
    native_count = 0
    for _ in range(80):
        options = {"codes": bool(rng.random() < 0.25), "on_impossible": ["raise", "nan", "nan"][rng.integers(3)]}
        columns = draw_columns(rng, options["codes"])
        if kind in ("rows", "object array", "typed array"):
            options["columns"] = list(columns)
        elif rng.random() < 0.3:
            options["columns"] = rng.permutation(list(STATES))[: rng.integers(3)].tolist()
        try:
            table = TABLE_BUILDERS[kind](columns)
        except Exception:  # the library cannot hold these cells
            continue
        method, task = (tree.mpe_batch, Task.MAP) if rng.integers(2) else (tree.query_batch, Task.MARGINALS)
        general_calls.clear()
        actual = capture_outcome(method, table, **options)
        native_count += not general_calls
        expected = capture_outcome(tree._batch_fallback, tree.engine.queries.get_for_all(task), table, **options)
        assert_same_outcome(actual, expected)
    assert native_count >= 5


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", ">i4", "u4", "i8", "u8", "f8", "f4", "?"])
@pytest.mark.parametrize("code", [1, -1, -2, 4, 2**32 + 1, 2**64 - 1])
def test_arrays_of_codes(tree, dtype, code):
    codes = np.array([[1, 1, 0], [2, 0, 1], [code % 2**64, 3, 1]], np.uint64).astype(np.int64).astype(dtype)
    options = {"columns": ["number", "text", "flag"], "codes": True}
    for array in (codes, codes[::-1], np.asfortranarray(codes), codes[:, :2]):
        expected = capture_outcome(tree._batch_fallback, tree.engine.queries.get_marginals(None), array, **options)
        assert_same_outcome(capture_outcome(tree.query_batch, array, **options), expected)


def test_lists_of_names_are_read_again_on_each_call(tree):
    columns, targets, codes = ["text"], ["flag"], np.array([[1]], np.int32)
    for columns[0], targets[0] in [("text", "flag"), ("number", "flag"), ("number", "wide")] * 2:
        result = tree.query_batch(codes, targets, columns=columns, codes=True)
        assert list(result) == targets
        assert_close(result.flat[0], tree.query({columns[0]: STATES[columns[0]][1]}, targets[0]).flat)


@pytest.mark.parametrize("row_count", [1, 3, 60])
@pytest.mark.parametrize("build_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_to_frame_keeps_the_library_and_the_values(tree, build_frame, row_count):
    cases = build_frame({"text": (["bb", "a", None] * 20)[:row_count], "number": [0] * row_count})
    result = tree.query_batch(cases, on_impossible="nan")
    frame = result.to_frame()
    assert type(frame) is type(cases)
    names = [*(f"{name}={label}" for name, labels in STATES.items() for label in labels), "log_evidence"]
    assert list(getattr(frame, "column_names", frame.columns)) == names
    columns = [np.asarray(frame[name]) for name in names]
    np.testing.assert_array_equal(columns, [*result.flat.T, result.log_evidence])


def test_repeated_pandas_column_is_rejected(tree):
    with pytest.raises(jtree.EvidenceError, match="Two columns"):
        tree.query_batch(pd.DataFrame([["a", "bb"]], columns=["text", "text"]))


def test_iterator_of_column_names_is_read_once(tree):
    assert_close(tree.query_batch([["bb"]], columns=iter(["text"])).flat[0], tree.query({"text": "bb"}).flat)


def test_extension_array_is_not_read_as_its_storage(tree):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([7], pa.int8()))
    assert_close(tree.query_batch(pa.table({"number": flags})).flat[0], tree.query({"number": 1}).flat)


@pytest.mark.parametrize("row_count", [MAX_COLUMN_LENGTH, MAX_COLUMN_LENGTH + 1])
def test_results_at_the_length_limit(tree, row_count):
    result = tree.query_batch(pl.DataFrame({"text": ["bb"] * row_count}))
    assert_close(result.flat, np.tile(tree.query({"text": "bb"}).flat, (row_count, 1)))
