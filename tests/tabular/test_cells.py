"""Files and frames follow one rule for labels and missing values."""

import csv
import io
from itertools import compress, product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jtree
from jtree.cli import main
from jtree.tabular.cells import PANDAS_MISSING_MARKERS
from tests.helpers.assertions import assert_close

PANDAS_MARKERS = sorted(PANDAS_MISSING_MARKERS)
NO_YES = ["no", "yes"]


def build_network(labels):
    """Return a network of one variable, `v`, whose states have distinct probabilities."""
    weights = np.arange(1, len(labels) + 1)
    return jtree.BayesianNetwork({"v": labels}, tables={"v": weights / weights.sum()})


def find_labels(network, log_evidence):
    """Return the label that each row observed, or None, as identified by its probability."""
    probabilities = np.array([*network.tables["v"], 1.0])
    labels = [*network.states["v"], None]
    return [labels[np.abs(probabilities - probability).argmin()] for probability in np.exp(log_evidence)]


def decode_column(labels, column, **options):
    network = build_network(labels)
    return find_labels(network, network.compile().query_batch({"v": column}, **options).log_evidence)


@pytest.fixture(params=["list", "pandas", "polars", "file"])
def decode_cells(request, tmp_path, capsys):
    """Return a function from labels and text cells to the observed labels, for each type of source."""

    def decode_in_memory(labels, cells, **options):
        build = {"list": list, "pandas": pd.Series, "polars": pl.Series}[request.param]
        return decode_column(labels, build(cells), **options)

    def decode_file(labels, cells, **options):
        network = build_network(labels)
        model_path, input_path, output_path = (str(tmp_path / name) for name in ("m.json", "in.csv", "out.csv"))
        network.write(model_path)
        with open(input_path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "v"), *enumerate(cells)])
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        if main(["batch", model_path, input_path, "--keep", "id", "-o", output_path, *flags]):
            raise jtree.EvidenceError(capsys.readouterr().err)
        return find_labels(network, pd.read_csv(output_path)["log_evidence"])

    return decode_file if request.param == "file" else decode_in_memory


def test_fit_takes_labels_in_another_letter_case():
    pump = jtree.BayesianNetwork(
        {"wear": NO_YES, "leak": NO_YES}, {"leak": ["wear"]}, {"wear": [0.7, 0.3], "leak": [[0.9, 0.1], [0.2, 0.8]]}
    )
    fitted = pump.fit(pd.read_csv(io.StringIO("wear,leak\nNo,No\nYes,Yes\n")))
    assert_close(fitted.tables["wear"], [0.5, 0.5])
    assert_close(fitted.tables["leak"], np.eye(2))


def test_the_pandas_markers_are_those_that_read_csv_converts():
    documented = ["", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"]
    documented += ["<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"]
    cells = [*documented, "none", "Null", "na", "N/a", "NAN", "*", "?", "-", "#NULL!", "\\N"]
    column = pd.read_csv(io.StringIO("id,v\n" + "".join(f"0,{cell}\n" for cell in cells)))["v"]
    assert PANDAS_MARKERS == sorted(compress(cells, column.isna())) == sorted(documented)


def test_markers_are_missing_values(decode_cells):
    markers = [*PANDAS_MARKERS, "*", "#NULL!", "\\N", " NA ", "na", "NAN", "N/a"]
    assert decode_cells(NO_YES, ["yes", *markers]) == ["yes"] + [None] * len(markers)


def test_a_marker_that_is_a_label_is_that_label(decode_cells):
    labels = [*filter(None, PANDAS_MARKERS), "*"]
    assert decode_cells(labels, [*labels, " NA ", ""]) == [*labels, "NA", None]


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        (NO_YES, [" No", "YES "], NO_YES),
        (["None", "Mild"], ["none", "NONE", "NA"], ["None", "None", None]),
        (["none", "mild"], ["Mild", "None", "n/a"], ["mild", "none", None]),
        (["0.5", "1", "2.125"], ["0,5", "1.000", "2,125", "1e0"], ["0.5", "1", "2.125", "1"]),
        ([1000, 2500000], ["1,000", "1.000", "1 000", "1'000", "2.500.000"], [1000] * 4 + [2500000]),
        (["1.000", "1", "1000"], ["1.000", " 1.000", "1000"], ["1.000", "1.000", "1000"]),
        ([0, 1], ["TRUE", "false"], [1, 0]),
    ],
)
def test_other_spellings_of_a_label(decode_cells, labels, cells, expected):
    assert decode_cells(labels, cells) == expected


@pytest.mark.parametrize("cell", ["none", "Null", "?", "1,000", "1 000"])
def test_other_text_is_an_unknown_label(decode_cells, cell):
    with pytest.raises(jtree.EvidenceError, match="Unknown label"):
        decode_cells(["no", "1"], [cell])


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        *[(["1", "1000"], [cell]) for cell in ("1.000", "1,000", "1 000", "1\u00a0000", "1\u202f000", " +1.000")],
        ([1, 1000], ["1.000"]),
        ([-1, "-1000"], ["-1.000"]),
        *[(["2.5", 2500], [cell]) for cell in ("2.500", "2,500")],
        (["Na", "K"], ["NA"]),
        (["NA", "EU"], ["n/a"]),
        (["N_A", "low"], ["N/A"]),
        (["null", "one"], ["NULL"]),
        (["none", "mild"], ["mild", "None"]),
        (["none", "mild"], ["None", "none"]),
    ],
)
def test_an_ambiguous_cell_is_an_error(decode_cells, labels, cells):
    with pytest.raises(jtree.EvidenceError, match="is ambiguous for 'v'"):
        decode_cells(labels, cells, on_unknown="missing")


def test_a_thousands_separator_is_ambiguous_in_a_single_query():
    with pytest.raises(jtree.EvidenceError, match="ambiguous for 'v': it fits 1, 1000"):
        build_network([1, 1000]).compile().query({"v": "1.000"})


def test_an_unknown_punctuation_cell_suggests_a_marker(decode_cells):
    with pytest.raises(jtree.EvidenceError, match=r"pass missing='\?' \(--missing='\?'\)"):
        decode_cells(NO_YES, ["?"])


def test_user_markers(decode_cells):
    assert decode_cells(["none", "mild"], ["mild", "None", "none"], missing="None") == ["mild", None, "none"]
    assert decode_cells(["?", "x"], ["?", "x"], missing="?") == ["?", "x"]
    assert decode_cells([1, 2], ["-999", "-999.0", "2"], missing="-999") == [None, None, 2]


@pytest.mark.parametrize("missing", ["-999", ["?", "-999"], -999, [-999.0]])
@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
def test_a_user_marker_matches_numbers(missing, dtype):
    assert decode_column([1, 2], np.array([-999, 2], dtype), missing=missing) == [None, 2]


def test_codes_as_text():
    cells = ["1", " 0", "1.0", "-1", "", "NA", "?", None]
    assert decode_column(NO_YES, cells, codes=True, missing="?") == ["yes", "no", "yes"] + [None] * 5
    with pytest.raises(jtree.EvidenceError, match="'None' is not a code"):
        decode_column(["None", "Mild"], ["None"], codes=True)
    with pytest.raises(jtree.EvidenceError, match="code 1 or 1000"):
        decode_column(range(1001), ["1.000"], codes=True)


def round_trip_parquet(values):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"v": values}), buffer)
    return pq.read_table(buffer, use_threads=False)["v"]


FLOAT_COLUMNS = {
    "numpy": np.asarray,
    "big-endian": lambda values: values.astype(values.dtype.newbyteorder(">")),
    "masked": np.ma.array,
    "scalars": list,
    "pandas": pd.Series,
    "pandas-arrow": lambda values: pd.arrays.ArrowExtensionArray(pa.array(values)),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow-dictionary": lambda values: pa.DictionaryArray.from_arrays(range(len(values)), pa.array(values)),
    "parquet": round_trip_parquet,
}
FLOAT32_COLUMNS = {
    "widened": np.ndarray.tolist,
    "pandas-nullable": lambda values: pd.array(values, "Float32"),
    "pandas-categorical": pd.Categorical,
}


@pytest.mark.parametrize(
    ("column_type", "dtype"), [*product(FLOAT_COLUMNS, ["float32", "float16"]), *product(FLOAT32_COLUMNS, ["float32"])]
)
def test_a_low_precision_float_finds_its_label(column_type, dtype):
    labels = ["0.1", "0.123456789", "-2.7", "3", "1e60"]
    column = (FLOAT_COLUMNS | FLOAT32_COLUMNS)[column_type](np.array([0.1, 0.123456789, -2.7, 3, np.nan, 0.2], dtype))
    assert decode_column(labels, column, on_unknown="missing") == [*labels[:4], None, None]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_low_precision_float_in_a_single_query(dtype):
    tree, value = build_network(["0.1", "0.2"]).compile(), dtype(0.1)
    for evidence in ({"v": value}, {"v": {value}}, {"v": np.array(value)}, pd.Series([value], ["v"])):
        assert_close(tree.query(evidence).flat, [1, 0])
    assert_close(tree.query()["v"][value], 1 / 3)


def test_labels_that_round_to_the_same_float32_are_ambiguous():
    with pytest.raises(jtree.EvidenceError, match="ambiguous"):
        decode_column([2**24, 2**24 + 1], np.array([2**24 + 1], np.float32))


def test_a_float64_does_not_match_a_nearby_label():
    labels = ["0.50000001", "500.2", 2**24 + 1, "0.1"]
    assert decode_column(labels, [0.5, 500.25, 2.0**24, 0.1000000001], on_unknown="missing") == [None] * 4
