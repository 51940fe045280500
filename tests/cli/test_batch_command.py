"""`jtree batch`, from files of cases to files of posteriors."""

import csv
import gzip
import io
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jtree
from jtree.cli import batch, main
from jtree.tabular.files import delimited, text, writing
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC, CLINIC_PATH, compute_expected_table, sample_columns

PLAIN_CSV = "id,smoker,fever\n007,yes,high\nZoë,,none\n,,\n-3,no,\n"
CASES = {"smoker": ["yes", None, None, "no"], "fever": ["high", "none", None, None]}
AMBIGUOUS_NETWORK = jtree.BayesianNetwork(
    {"a": ["None", "True", "NA"], "b": ["x", "X", "Na"], "n": ["0.5", "1", "1000"], "0": 2, "1": 2},
    {"1": ["0"]},
    {"a": [0.1, 0.2, 0.7], "b": [0.15, 0.25, 0.6], "n": [0.05, 0.3, 0.65], "0": [0.4, 0.6], "1": np.eye(2)},
)


@pytest.fixture(params=[1 << 16, 2], ids=["one-block", "many-blocks"])
def run_batch(request, tmp_path, capfdbinary, monkeypatch):
    """Return a function from a file's content to the rows of the output, or else the error message."""
    monkeypatch.setattr(text, "BLOCK_LINES", request.param)
    monkeypatch.setattr(text, "CHUNK_BYTES", request.param + 5)
    monkeypatch.setattr(writing, "CHUNK_NUMBERS", request.param)
    monkeypatch.chdir(tmp_path)

    def run_batch(content, *options, name="cases.csv", network=CLINIC):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.setattr(batch, "compile_model", lambda arguments: network.compile())
        status = main(["batch", str(CLINIC_PATH), name, *options])
        output, error = (stream.decode() for stream in capfdbinary.readouterr())
        assert status == (2 if error else 0)
        return error or list(csv.reader(io.StringIO(output, newline="")))

    return run_batch


def compute_probabilities(run_batch, content, *options):
    """Return P(e) of each case under AMBIGUOUS_NETWORK."""
    return np.exp(
        [float(score) for (score,) in run_batch(content, "--score-only", *options, network=AMBIGUOUS_NETWORK)[1:]]
    )


def serialize_parquet(table):
    pq.write_table(table, buffer := io.BytesIO(), row_group_size=3)
    return buffer.getvalue()


FILE_VARIANTS = {
    "clean": PLAIN_CSV,
    "semicolons": PLAIN_CSV.replace(",", ";"),
    "tabs": PLAIN_CSV.replace(",", "\t"),
    "crlf": PLAIN_CSV.replace("\n", "\r\n"),
    "cr": PLAIN_CSV.replace("\n", "\r"),
    "bom": PLAIN_CSV.encode("utf-8-sig"),
    "utf-16": PLAIN_CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + PLAIN_CSV).encode("utf-16-be"),
    "gzip": gzip.compress(PLAIN_CSV.encode()),
    "no-final-newline": PLAIN_CSV.rstrip(),
    "blank-lines": "\n" + PLAIN_CSV.replace("\n", "\n\n  \n"),
    "padding": PLAIN_CSV.replace("yes", " yes\xa0").replace("high", ' "high"').replace("fever", " fever "),
    "title": 'Cases, by "ward\nsmoker\n\n' + PLAIN_CSV,
    "padded-title": "Export of 2024,,\n,,\n" + PLAIN_CSV,
    "sep-line": "sep=;\n" + PLAIN_CSV.replace(",", ";"),
    "letter-case": PLAIN_CSV.replace("smoker", "SMOKER").replace("id", "Id").replace("high", "High"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN_CSV.splitlines()),
    "trailing-delimiter": PLAIN_CSV.replace("\n", ",\n"),
    "markers": PLAIN_CSV.replace("Zoë,,", "Zoë,NA,").replace("no,\n", "no,*\n"),
    "parquet": serialize_parquet(pa.table({"id": ["007", "Zoë", None, "-3"], **CASES})),
}


@pytest.mark.parametrize("content", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_every_variant_of_a_file_gives_the_same_output(run_batch, content):
    header, *rows = run_batch(content, "-t", "flu", "--keep", "id")
    assert header == ["id", "flu=yes", "flu=no", "log_evidence"]
    assert [row[0] for row in rows] == ["007", "Zoë", "", "-3"]
    assert_close([row[1:] for row in rows], compute_expected_table(CASES, ["flu"]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("smoker,fevr\nyes,high\n", "line 1: the column 'fevr' is not a variable. Did you mean 'fever'?"),
        ("yes,high\nno,none\n", "line 1: the column 'yes' is not a variable"),
        ("yes,high\nsmoker,fever\n", "line 1: this looks like a case"),
        ("smoker,Smoker\nyes,no\n", "line 1: the variable 'smoker' is in both"),
        ("Title\n\nsmoker,fever\nyes,high\n\nno,none\nno,hihg\n", "line 7, column 'fever': Unknown label 'hihg'"),
        ("smoker,fever\nyes,high\nyes\n", "line 3: the row has 1 cell, but the header has 2"),
        ("smoker,fever\nyes,high,no\n", "line 2: the row has 3 cells"),
        ("smoker,fever,\nyes,high,\nyes,high,no\n", "line 3: column 3 holds 'no' but has no name"),
        ('smoker,fever\nyes,"high\nno,none\nno,none\n', "line 2: a quote opens here"),
        (b"PK\x03\x04", "is a workbook"),
        (b"PAR1 and no more", "cannot be read"),
        (gzip.compress(PLAIN_CSV.encode())[:-9], "cannot be read"),
        (serialize_parquet(pa.table({"fever": ["none"] * 4 + ["hot"]})), "row 5, column 'fever': Unknown label 'hot'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_an_error_is_located_and_leaves_the_old_output(run_batch, tmp_path, content, message):
    (tmp_path / "out.csv").write_text("old")
    assert message in run_batch(content, "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["cases.csv", "out.csv"]


@pytest.mark.parametrize("terminator", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_blank_line_is_a_case_in_a_file_of_one_column(run_batch, terminator):
    assert_close(
        compute_probabilities(run_batch, "a\n\nTrue\n\nNone\n\n".replace("\n", terminator)), [1, 0.2, 1, 0.1, 1]
    )


def test_labels_that_look_like_nulls_booleans_and_numbers(run_batch):
    assert_close(compute_probabilities(run_batch, "a\nNone\nTRUE\nNA\n*\n"), [0.1, 0.2, 0.7, 1])
    assert_close(
        compute_probabilities(run_batch, "n;a\n0,5;\n1.0;\n1E+03;\nNA;\n?;\n", "--missing", "?"),
        [0.05, 0.3, 0.65, 1, 1],
    )
    assert "'1,000' is ambiguous" in run_batch("n;a\n1,000;\n", network=AMBIGUOUS_NETWORK)


def test_letter_case_is_ignored_only_where_the_match_is_unique(run_batch):
    assert_close(compute_probabilities(run_batch, "b\nx\nX\nNa\nNA\n", "--missing", "NA"), [0.15, 0.25, 0.6, 1])
    assert "line 2, column 'b': 'NA' is ambiguous" in run_batch("b\nNA\n", network=AMBIGUOUS_NETWORK)
    network = jtree.BayesianNetwork({"ab": ["xy", "XY"], "AB": 1}, {}, {"ab": [0.5, 0.5], "AB": [1]})
    assert "it fits 'xy', 'XY'" in run_batch("ab\nXy\n", network=network)
    assert "it fits the variables 'ab', 'AB'" in run_batch("Ab\nxy\n", network=network)


def test_a_case_is_not_parsed_as_the_header_where_names_are_numbers(run_batch):
    assert_close(compute_probabilities(run_batch, "id,0\n1,0\n2,1\n", "--column", "0"), [0.4, 0.6])


def test_impossible_cases(run_batch):
    content = "0,1\n0,0\n0,1\n1,1\n"
    assert "line 3: the case has probability zero" in run_batch(content, network=AMBIGUOUS_NETWORK)
    assert run_batch(content, "-t", "1", "--on-impossible", "nan", network=AMBIGUOUS_NETWORK)[2] == [
        "nan",
        "nan",
        "-inf",
    ]
    assert_close(compute_probabilities(run_batch, content), [0.4, 0, 0.6])


def test_unknown_labels_as_missing(run_batch):
    assert_close(compute_probabilities(run_batch, "a,b\nTrue,y\n", "--on-unknown", "missing"), [0.2])


def test_the_two_parsers_agree_on_irregular_text(run_batch, monkeypatch):
    random = np.random.default_rng(3)
    pieces = ["x", "x", "", " ", '"', '""', '"x"', ",", "\n", "\ufeff"]
    terminators = ["\n", "\r\n", "\r", "\n\n"]
    rows = [
        f"{''.join(random.choice(pieces, 2))},{random.choice(['no', ''])}{random.choice(terminators)}"
        for _ in range(180)
    ]
    files = ["id,smoker\n" + "".join(rows[start::60]) for start in range(60)]
    results = [run_batch(content, "--keep", "id", "--score-only") for content in files]
    assert 15 < sum(isinstance(result, list) for result in results) < 60
    monkeypatch.setattr(delimited.DelimitedFile, "_parse_regular", lambda self, lines, first_line: None)
    assert [run_batch(content, "--keep", "id", "--score-only") for content in files] == results


def test_a_file_with_only_a_header(run_batch):
    assert run_batch("smoker\n", "-t", "flu") == [["flu=yes", "flu=no", "log_evidence"]]


def test_a_file_with_only_ids(run_batch):
    assert_close(run_batch("id\n1\n2\n", "--keep", "id", "--score-only")[1:], [[1, 0], [2, 0]])


def test_kept_text_stays_text(run_batch):
    literals = ["007", "-3", "+1.5e3", "-", " x ", 'say "a,b"', "two\nlines", "a;=1", "NA", "1e5", "\ufeffz"]
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    csv.writer(buffer := io.StringIO()).writerows(
        [["=note", "smoker"], *([cell, "no"] for cell in literals + formulas)]
    )
    options = [buffer.getvalue(), "--keep", "=note", "--keep", "smoker", "--score-only"]
    expected = [["'=note", "smoker"], *([cell, "no"] for cell in literals), *(["'" + cell, "no"] for cell in formulas)]
    assert [row[:2] for row in run_batch(*options)] == expected
    run_batch(*options, "-o", "out.tsv")
    with open("out.tsv", newline="", encoding="utf-8") as file:
        assert [row[:2] for row in csv.reader(file, delimiter="\t")] == expected
    run_batch(*options, "-o", "out.parquet")
    assert pq.read_table("out.parquet")["=note"].to_pylist() == literals + formulas


def test_parquet_keeps_types(run_batch, monkeypatch):
    monkeypatch.setattr(batch, "CHUNK_RESULT_CELLS", 1)
    cases = sample_columns(1100)
    frame = pd.DataFrame(cases, dtype="category").assign(day=pd.date_range("2024", periods=1100), n=np.arange(-9, 1091))
    frame.index = frame.index[::-1].astype(str)
    options = ["-t", "flu", "--keep", "day", "--keep", "n", "--keep", "fever"]
    run_batch(frame.to_parquet(), *options, "-o", "out.parquet", name="cases.parquet")
    result = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(result.iloc[:, :3], frame[["day", "n", "fever"]].reset_index(drop=True))
    assert_close(result.iloc[:, 3:], compute_expected_table(cases, ["flu"]))
    assert run_batch(frame.to_parquet(), *options)[1][1:3] == ["-9", cases["fever"][0] or ""]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "cases.csv"], "is an input too"),
        (["-o", "out.xlsx"], "got .xlsx"),
        (["--keep", "di"], "no column 'di'"),
        (["--keep", "id", "-t", "flue"], "Did you mean 'flu'"),
        (["--encoding", "klingon"], "Unknown encoding"),
        (["--keep", "id", "--encoding", "ascii"], "line 3: 'Zo\\xc3\\xab' contains bytes that do not decode"),
    ],
)
def test_invalid_options(run_batch, options, message):
    assert message in run_batch(PLAIN_CSV, *options)


@pytest.mark.parametrize(("filler", "encoding"), [("x", "utf-8"), ("語", "utf-8"), ("語", "utf-16"), ("🙂", "utf-16")])
def test_the_encoding_of_a_long_file(run_batch, filler, encoding):
    ids = [filler * 5001] * 40 + ["Zoë"]
    content = "".join(f"{cell}\r" for cell in ["id", *ids]).encode(encoding)
    assert [row[0] for row in run_batch(content, "--keep", "id", "--score-only")[1:]] == ids


def test_sigint_leaves_no_file(tmp_path, monkeypatch):
    def iter_until_interrupt(*arguments):
        yield next(iter_results(*arguments))
        signal.raise_signal(signal.SIGINT)

    iter_results = batch._BatchJob.iter_results
    monkeypatch.setattr(batch._BatchJob, "iter_results", iter_until_interrupt)
    (tmp_path / "cases.csv").write_text("smoker\nyes\n")
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    status = main(["batch", str(CLINIC_PATH), str(tmp_path / "cases.csv"), "-o", str(tmp_path / "out.parquet")])
    signal.signal(signal.SIGINT, previous_handler)
    assert (status, os.listdir(tmp_path)) == (130, ["cases.csv"])


def start_batch_process(*options, **streams):
    command = [sys.executable, "-m", "jtree", "batch", CLINIC_PATH, "-", *options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **streams)


def test_redirected_standard_input_is_not_overwritten(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("smoker\nyes\n")
    command = [sys.executable, "-m", "jtree", "batch", CLINIC_PATH, "-", "-o", path]
    with path.open() as file:
        process = subprocess.run(command, stdin=file, capture_output=True, text=True, check=False)
    assert process.returncode == 2
    assert "is an input too" in process.stderr
    assert path.read_text() == "smoker\nyes\n"


def test_a_closed_pipe_exits_without_a_message():
    with start_batch_process(stderr=subprocess.PIPE) as process:
        process.stdin.write(b"smoker\n" + b"yes\n" * 20_000)
        process.stdin.close()
        assert process.stdout.readline().startswith(b"season=winter,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
