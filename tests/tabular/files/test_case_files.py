"""Every format of case file, through the command and through the Python calls."""

import csv
import gzip
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jtree
from jtree.tabular.files import arff, delimited, text
from jtree.tabular.options import ReadOptions
from jtree.tabular.reading import read_table
from tests.helpers.assertions import assert_close
from tests.tabular.files.pump import PUMP

NETICA = "// ~->[CASE-1]->~\n"
COUNTED = NETICA + "IDnum\tNumCases\twear\tleak\n1\t3\tno\tno\n2\t1\tyes\t*\n"
ARFF = "@relation pump\n@attribute wear {no, yes}\n@attribute leak {no, yes}\n@data\n"
NAMED_ARFF = ARFF.replace("@data", "@attribute 'full name' string\n@data")
BOTH_OBSERVED = [0.63, 0.24]
LEAK_MISSING = [0.63, 0.3]


def format_arguments(options):
    for keyword, value in options.items():
        flag = "--column" if keyword == "columns" else f"--{keyword.replace('_', '-')}"
        yield flag if value is True else f"{flag}={','.join(value) if isinstance(value, list) else value}"


def read_weights(path):
    return read_table(PUMP.layout.variables, path, ReadOptions()).read_weights()


WEAR_ONLY = {"columns": "wear"}
READABLE = {
    "spaces": ("wear leak\nno no\nyes yes\n", {}, BOTH_OBSERVED),
    "aligned": ("wear     leak\nno       no\nyes      yes\n", {}, BOTH_OBSERVED),
    "right-aligned": (" wear  leak \r\n   no    no\r\n    \r\n  yes\t yes", {}, BOTH_OBSERVED),
    "spaces-quoted": ('"wear"  "leak"\n"no"  "no"\n"yes" NA\n', {}, LEAK_MISSING),
    "spaces-empty-cells": ("wear leak\nyes \n no\n \n", {}, [0.3, 0.69, 1]),
    "spaces-named": ("wear leak\n \nno    no\n", {"separator": "space"}, [1, 0.63]),
    "spaces-title": ("Pumps with no wear and no leak\n\nwear leak\nno no\nyes yes\n", {}, BOTH_OBSERVED),
    "title-with-names": ("Data on wear and leak\nwear\nno\nyes\n", {}, [0.7, 0.3]),
    "notes": ("Target,wear\nAuthor,Kim\n2024\nwear,leak\nno,no\nyes,yes\n", {}, BOTH_OBSERVED),
    "padded-titles": (
        "My title,,\nReport,,\n2024-01-08,,\nAuthor,Kim,\n,,\nid,wear,leak\nP001,no,no\nP002,yes,no\n",
        WEAR_ONLY,
        [0.7, 0.3],
    ),
    "title-above-names": ("Pump survey,\nExport\nname,wear\nKim,no\nAnn Lee,yes\n", WEAR_ONLY, [0.7, 0.3]),
    "invalid-weights": (b"NumCases,wear\n-1,no\n,yes\n*,no\n", {}, [0.7, 0.3, 0.7]),
    "codes": ("wear,leak\n0,0\n1,1\n1,-1\n", {"codes": True}, [0.63, 0.24, 0.3]),
    "names": ('"no" "no"\n"yes" "?"\n', {"names": ["wear", "leak"], "missing": "?"}, LEAK_MISSING),
    "names-skip-a-column": ("no;7;no\nyes;8;\n", {"names": "wear,,leak"}, LEAK_MISSING),
    "names-one-column": ("no\n\nyes\n", {"names": ["wear"]}, [0.7, 1, 0.3]),
    "separator": ("wear:leak\nno:no\nyes:\n", {"separator": ":"}, LEAK_MISSING),
    "separator-non-ascii": ("wear§leak\nno§no\nyes§\n", {"separator": "§"}, LEAK_MISSING),
    "separator-tab": ("wear\tleak\nno\tno\nyes\t\n", {"separator": "\\t"}, LEAK_MISSING),
    "markers": ("wear,leak\nNo,No\nyes,NaN\nn/a,*\n", {}, [0.63, 0.3, 1]),
    "netica": (COUNTED, {}, LEAK_MISSING),
    "netica-gzip": (gzip.compress(COUNTED.encode()), {}, LEAK_MISSING),
    "netica-comments": (
        "// File created by Kim using Netica 6.09 on Jan 08, 2024 at 12:00:00.\r/* no no\ryes yes */\r"
        "IDnum  wear\t\tleak // names\r1 no /* or yes */ #0\r// 9 yes yes\r\r2\t#1\t?// last",
        {},
        LEAK_MISSING,
    ),
    "netica-tabs": (NETICA + "wear\tleak\nno\t\tno\nyes\t\n \n\t\nno   no\n", {}, [0.63, 0.3, 1, 0.63]),
    "netica-commas": (NETICA + "\nIDnum,wear,leak\n1,no,no\n2,yes,\n", {}, LEAK_MISSING),
    "netica-one-column": (NETICA + "wear\nno\n\n// note\n*\n", {}, [0.7, 1]),
    "arff": (ARFF + "no,no\nyes,?\n", {}, LEAK_MISSING),
    "arff-irregular": (
        "% note\n" * 150 + "@RELATION Kim's\n@ATTRIBUTE 'wear'\t{'no',\n 'yes'}\n@Attribute leak{no,yes} % x\n"
        "\n@DATA\n% no,no\n'no' , \"no\" % it's fine\n\nyes\t?, {2}\n",
        {},
        LEAK_MISSING,
    ),
    "arff-sparse": (ARFF + "{}\n{0 yes, 1 ?}\n{1 'yes'}, {3}\n", {}, [0.63, 0.3, 0.07]),
    "encoding": ("wear,leak\nno,no\nyes,\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, LEAK_MISSING),
    "undecodable-title": (b"Caf\xe9\nwear,leak\nno,no\nyes,\n", {}, LEAK_MISSING),
    "undecodable-ignored": (b'r\xe9f,wear\n\xe9,no\n"\xe9\n",yes\n', {"columns": "wear"}, [0.7, 0.3]),
    "undecodable-netica": (COUNTED.encode() + b"// caf\xe9\n", {}, LEAK_MISSING),
    "undecodable-arff": (b"% caf\xe9\n" + ARFF.encode() + b"no,no % \xe9\nyes,?\n", {}, LEAK_MISSING),
}


@pytest.mark.parametrize(("content", "options", "expected"), READABLE.values(), ids=READABLE)
def test_command_and_python_read_the_same_cases(write_cases, run_batch, content, options, expected):
    path = write_cases(content)
    assert_close(PUMP.compile().query_batch(path, **options).log_evidence, np.log(expected))
    assert_close(run_batch(path, *format_arguments(options)), np.log(expected)[:, None])


UNKNOWN_AS_MISSING = {"on_unknown": "missing"}
REJECTED = [
    ("id,wear\n1,no\n2,yes\n3,no\nid,wear,leak\n4,yes,yes\n", WEAR_ONLY, "line 5: .*second header"),
    ("id,wear\n1,\n2,NA\nid,wear,leak\n4,yes,yes\n", WEAR_ONLY, "line 4: .*second header"),
    ("id,wear\n1,new\nid,wear,leak\n4,yes,yes\n", WEAR_ONLY | UNKNOWN_AS_MISSING, "line 3: .*second header"),
    ("id,wear\n1,new\nid,wear,leak\n4,yes,yes\n", WEAR_ONLY, "line 3: .*second header|line 2, .*Unknown label 'new'"),
    ("wear\nno\nwear,leak\nyes,yes\n", {}, "line 3: .*second header"),
    ("wear\nno\n\nwear leak\nyes yes\n", UNKNOWN_AS_MISSING, "line 4: .*second header"),
    ("wear,leak\nno,no\nwear;leak\nyes;yes\n", {}, "line 3: .*second header"),
    ("wear,leak\nno,no\nwear,leak\nyes,yes\n", {}, "line 3, .*second header"),
    ("wear,leak\n" + "no,no\n" * 101 + "leak,wear\nyes,no\n", UNKNOWN_AS_MISSING, "line 103: .*second header"),
    ("no,no\nwear,leak\n", {}, "line 1: this looks like a case"),
    ("no\nwear,leak\n", {}, "line 1: this looks like a case"),
    ("no;yes\nwear,leak\n", {}, "line 1: this looks like a case"),
    ("A7,no\nid,wear,leak\n", WEAR_ONLY, "line 1: this looks like a case"),
    ("7,,\nid,wear,leak\n", WEAR_ONLY, "line 1: this looks like a case"),
    *[
        (f"{line}\nid,wear,leak\n{identifier},no,no\n", WEAR_ONLY, "line 1: this looks like a case")
        for line, identifier in [
            *((line, "P002") for line in ("P001,,", "P001,", "P001", "P001,mabye,", "7,?,?")),
            ("case-12,,", "1"),
            ("Ann Lee,,", "Kim Park"),
            ("2024-01-08,,", "2024-01-09"),
        ]
    ],
    (",,P1\nwear,leak,id\nno,no,P2\n", WEAR_ONLY, "line 1: this looks like a case"),
    ("P1  \nid wear leak\nP2 no no\n", WEAR_ONLY, "line 1: this looks like a case"),
    ("?,?\nwear,leak\nno,no\n", {}, "line 1: this looks like a case"),
    ("#,wear\n3,no\n", {}, "line 1: the column '#' is not a variable.*name it NumCases"),
    ('"wear" "leak"\n"1" "no" "no"\n', {}, "line 2: .*If the first cell numbers the row"),
    ("NA,NA\nwear,leak\n", {}, "line 1: this looks like a case"),
    ("0,1\nwear,leak\n", {"codes": True}, "line 1: this looks like a case"),
    ("wear,leak\nno,no\nTotal: 1\n", {}, "line 3: the row has 1 cell"),
    ("wear,leak\nno,no\n# yes,yes\n", {}, "line 3, column 'wear'"),
    ("no no\nyes yes\n", {}, "line 1: the column 'no' is not a variable.*no header, pass (--names|names=)"),
    ("wear,leak\nno,no\n", {"names": "wear,leak"}, "line 1, .*looks like a header"),
    ("no,no,no\n", {"names": "wear,leak"}, "line 1: the row has 3 cells, but (--names|names=) has 2"),
    ("wear  leak\nno    no\n      yes\n", {}, "line 3: the row has 1 cell"),
    ("wear leak id\nyes  no\n", WEAR_ONLY, "line 2: the row has 2 cells"),
    ("wear leak\nno no\n \n", {}, "line 3: the line has only spaces"),
    ("wear\xa0leak\nno no\n", {}, "line 1: the column .* is not a variable"),
    ('wear leak\n"no no\n', {}, "line 2: a quote opens here"),
    ("wear,leak\n0,2\n", {"codes": True}, "line 2, column 'leak': the code 2 is out of range"),
    ("wear,leak\n", {"separator": "ab"}, "must be 'tab', 'space' or one punctuation character"),
    (b"wear\nno\nn\xe9\n", UNKNOWN_AS_MISSING, r"line 3: 'n\\xe9' contains bytes that do not decode.*--encoding"),
    (b'id,wear\n"a\nb",n\xe9\n', WEAR_ONLY, "line 3: .* do not decode"),
    (b"wear,l\xe9ak\nno,no\n", {}, "line 1: .* do not decode"),
    (NETICA + "wear leak\n{no,yes} no\n", UNKNOWN_AS_MISSING, "line 3, column 'wear': .*uncertain values"),
    (NETICA + "wear leak\n{no 0.2, yes 0.8} no\n", {}, "line 3: .*uncertain values"),
    (NETICA + "wear leak\nno 3+-1\n", UNKNOWN_AS_MISSING, "line 3, column 'leak': .*uncertain values"),
    (NETICA + "wear leak\nno #2\n", UNKNOWN_AS_MISSING, "line 3, column 'leak': the code 2 is out of range"),
    (NETICA + "wear leak\nno no /*\nyes yes\n", {}, "line 3: a comment opens here"),
    (ARFF + "no,no\nyes\n", {}, "line 6: the row has 1 values"),
    (ARFF + "no,\n", {}, "line 5: the row has 1 values"),
    (ARFF + "no,'no\n", {}, "line 5: a quote opens here"),
    (ARFF + "{2 no}\n", {}, "line 5: the indices of a sparse row"),
    (ARFF + "{0 no\n", {}, "line 5: braces must enclose"),
    (ARFF + "no,no\n" + ARFF, UNKNOWN_AS_MISSING, "line 6: .*second header"),
    (ARFF.replace("{no, yes}", "string") + "{0 no}\n", {}, "line 5: the sparse row omits 'leak'"),
    (ARFF.replace("{no, yes}", "relational"), {}, "line 2: the attribute type must be"),
    (ARFF.replace("@data", "no,no"), {}, "line 4: expected @attribute"),
    (ARFF.replace("@data", ""), {}, "no @data line"),
    (NAMED_ARFF, {}, "line 4: the column 'full name' is not a variable"),
    (ARFF, {"names": "wear,leak"}, "does not apply to ARFF"),
]


@pytest.mark.parametrize(("content", "options", "pattern"), REJECTED, ids=range(len(REJECTED)))
def test_command_and_python_locate_the_same_error(write_cases, run_batch, content, options, pattern):
    path = write_cases(content)
    with pytest.raises(jtree.EvidenceError, match=pattern):
        PUMP.compile().query_batch(path, **options)
    assert re.search(pattern, run_batch(path, *format_arguments(options)))


def test_two_headers_with_a_kept_column(write_cases, run_batch):
    path = write_cases("id,wear\n1,no\n2,yes\n3,no\nid,wear,leak\n4,yes,yes\n")
    assert re.search("line 5: .*second header", run_batch(path, "--keep", "id"))


def test_errors_name_the_option_as_the_caller_spells_it(write_cases, run_batch):
    path = write_cases("id,wear\n1,no\n")
    with pytest.raises(jtree.EvidenceError, match=r"^cases, line 1: [^-]* columns=\.$"):
        PUMP.fit(path)
    assert run_batch(path).endswith("--keep, or select the columns to use with --column.\n")


def test_kept_cells_are_decoded_without_guessing(write_cases, run_batch):
    path = write_cases("name,wear\nWałęsa,no\nŁódź,yes\n".encode("cp1250"))
    assert re.search("line 2: .*--encoding", run_batch(path, "--keep", "name"))
    assert [row[0] for row in run_batch(path, "--keep", "name", "--encoding", "cp1250")] == ["Wałęsa", "Łódź"]
    assert "line 3: " in run_batch(write_cases(b"name,wear\nM\xc3\xbcller,no\nRen\xe9,yes\n"), "--keep", "name")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (NAMED_ARFF + "no,no,'O\\'Neil, 5%\\n'\nno,no,?\nno,no,'?'\n{2 \"a b\"}\n", ["O'Neil, 5%\n", "", "?", "a b"]),
        ('wear "full name"\nno "a  ""b"""\nno  c\xa0d\n', ['a  "b"', "c\xa0d"]),
        (NETICA + 'wear\tfull name\nno\t"a // b"\nno\thttp://c d // note\n', ["a // b", "http://c d"]),
    ],
    ids=["arff", "spaces", "netica"],
)
def test_quoted_cells_are_copied_unchanged(write_cases, run_batch, content, expected):
    assert [row[0] for row in run_batch(write_cases(content), "--keep", "full name")] == expected


def test_weights(write_cases):
    assert read_weights(write_cases(COUNTED)).tolist() == [3, 1]
    assert read_weights(write_cases("NumCases,wear\n0.5,no\n0,yes\n")).tolist() == [0.5, 0]
    assert read_weights(write_cases(ARFF + "no,no\nyes,?,{2.5}\n{}, {4}\n")).tolist() == [1, 2.5, 4]
    assert read_weights(write_cases(ARFF + "no,no\n")) is None
    assert read_weights(write_cases("NumCases;wear\n1,5;no\n;\n2;\n")).tolist() == [1.5, 0, 2]
    for weight in ("-1", "*", "", "1e999", "1,000"):
        with pytest.raises(jtree.EvidenceError, match="line 4: the weight of a case"):
            read_weights(write_cases(COUNTED.replace("2\t1", f"2\t{weight}")))


@pytest.mark.parametrize(
    "content", ["#,wear,leak\n3,no,no\n1,yes,N/A\n", '% counts\n# wear leak\n3 "no" "no"\n1 "yes" ?\n']
)
def test_hugin_case_counts(write_cases, run_batch, content):
    path = write_cases(content, "cases.dat")
    assert_close(run_batch(path), np.log(LEAK_MISSING)[:, None])
    assert_close(PUMP.fit(path).tables["wear"], [0.75, 0.25])


def test_selecting_no_column_does_not_take_a_case_for_the_header(write_cases):
    assert len(PUMP.compile().query_batch(write_cases("wear\nno\nyes\n"), columns=[]).log_evidence) == 2
    with pytest.raises(jtree.EvidenceError, match=r"line 1: .* could be a case"):
        PUMP.compile().query_batch(write_cases("no,no\nyes,no\n"), columns=[])


def test_row_numbers_of_a_spreadsheet_are_not_weights(write_cases):
    path = write_cases("#,wear\n1,no\n2,yes\n", "cases.csv")
    assert_close(PUMP.fit(path, columns=["wear"]).tables["wear"], [0.5, 0.5])
    with pytest.raises(jtree.EvidenceError, match="case counts or row numbers"):
        PUMP.fit(write_cases("#,wear\n1,no\n2,yes\n", "cases.dat"))


def test_an_empty_label_needs_a_format_that_has_another_null(write_cases):
    tree = jtree.BayesianNetwork({"v": ["", "a"]}, {}, {"v": [0.2, 0.8]}).compile()
    pq.write_table(pa.table({"v": ["", None, "a"]}), "cases.parquet")
    for path, expected in [
        (write_cases('id,v\n1,\n2,""\n3,a\n', "cases.csv"), [1, 1, 0.8]),
        (write_cases("@attribute v string\n@data\n''\n?\na\n", "cases.arff"), [0.2, 1, 0.8]),
        ("cases.parquet", [0.2, 1, 0.8]),
    ]:
        assert_close(tree.query_batch(path, columns=["v"]).log_evidence, np.log(expected))


def test_a_variable_named_like_a_reserved_column_is_evidence(write_cases):
    network = jtree.BayesianNetwork({"NumCases": ["few", "many"]}, {}, {"NumCases": [0.2, 0.8]})
    assert_close(network.compile().query_batch(write_cases(NETICA + "NumCases\nmany\n")).log_evidence, np.log([0.8]))


def test_mpe_batch_and_fit_take_a_path(write_cases, tmp_path):
    path = tmp_path / write_cases("wear leak\nno no\nyes *\nno yes\nno no\n")
    assert_close(PUMP.compile().mpe_batch(path).log_joint, np.log([0.63, 0.24, 0.07, 0.63]))
    assert_close(PUMP.fit(path).tables["wear"], [0.75, 0.25])


def test_fit_uses_the_weights_of_a_file(write_cases):
    assert_close(PUMP.fit(write_cases(COUNTED, "counted.cas")).tables["wear"], [0.75, 0.25])
    assert_close(PUMP.fit(write_cases(ARFF + "no,no\nyes,yes,{4}\n")).tables["wear"], [0.2, 0.8])


def test_an_impossible_case_is_located(write_cases):
    tree = PUMP.with_tables({"wear": [1, 0]}).compile()
    with pytest.raises(jtree.ImpossibleEvidence, match="first at cases, line 5"):
        tree.query_batch(write_cases("Title\nwear,leak\nno,no\n\nyes,no\n"))


@pytest.mark.parametrize("options", [{"encoding": "cp1252"}, {"separator": ";"}, {"names": ["wear"]}])
def test_file_options_need_a_file(options):
    with pytest.raises(jtree.EvidenceError, match=f"{next(iter(options))}= applies only to the path of a file"):
        PUMP.compile().query_batch({"wear": ["no"]}, **options)


def test_long_cells_do_not_change_the_csv_field_size_limit(run_batch, tmp_path, monkeypatch):
    limit = csv.field_size_limit()
    (tmp_path / "cases").write_text(f'id,wear\n1,no\n"{"x" * 2 * limit}\n",yes\n')
    assert_close(run_batch("cases", "--column", "wear"), np.log([[0.7], [0.3]]))
    assert csv.field_size_limit() == limit
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", limit)
    assert "line 3: the limit on a line" in run_batch("cases", "--column", "wear")


@pytest.mark.parametrize(
    ("file_class", "header", "separators"),
    [
        (delimited.DelimitedFile, "wear id\nno a\n", [" ", " ", "  ", "\t"]),
        (delimited.DelimitedFile, NETICA + "wear\tid\nno\ta\n", ["\t", "\t", "\t\t", " "]),
        (arff.ArffFile, "@relation r\n@attribute wear string\n@attribute id string\n@data\n", [",", ",", ", "]),
    ],
    ids=["spaces", "netica", "arff"],
)
def test_both_parsers_agree(run_batch, tmp_path, monkeypatch, file_class, header, separators):
    random = np.random.default_rng(1)
    pieces = ["x", "x", "", "", " ", "?", "'", '"', "'x'", '"x"']
    terminators = ["\n", "\r", ""]
    contents = [
        f"{header}no{random.choice(separators)}{''.join(random.choice(pieces, 2))}{random.choice(terminators)}"
        for _ in range(70)
    ]

    def iter_outputs():
        for content in contents:
            (tmp_path / "cases").write_bytes(content.encode())
            yield run_batch("cases", "--keep", "id")

    expected = list(iter_outputs())
    assert sum(isinstance(result, list) for result in expected) > 20
    monkeypatch.setattr(file_class, "_parse_regular", lambda self, lines, first_line: None)
    assert list(iter_outputs()) == expected


SIGNAL_BEFORE_RENAME = """
import os, signal, sys
from jtree.cli import main
number = signal.Signals[sys.argv[1]]
signal.signal(number, signal.Handlers[sys.argv[2]])
replace = os.replace
os.replace = lambda *paths: (signal.raise_signal(number), replace(*paths))
sys.exit(main(sys.argv[3:]))
"""


@pytest.mark.parametrize(
    ("name", "handler", "arguments", "expected_status"),
    [
        ("SIGTERM", "SIG_DFL", ["batch", "pump.bif", "cases", "-o", "out.json", "--format", "csv"], -signal.SIGTERM),
        ("SIGHUP", "SIG_DFL", ["convert", "pump.bif", "out.json"], -signal.SIGHUP),
        ("SIGHUP", "SIG_IGN", ["convert", "pump.bif", "out.json"], 0),
    ],
)
def test_termination_leaves_no_partial_file(tmp_path, name, handler, arguments, expected_status):
    (tmp_path / "cases").write_text("wear\nno\n")
    (tmp_path / "out.json").write_text("old")
    process = subprocess.run([sys.executable, "-c", SIGNAL_BEFORE_RENAME, name, handler, *arguments], check=False)
    assert process.returncode == expected_status
    assert sorted(os.listdir()) == ["cases", "out.json", "pump.bif"]
    assert ((tmp_path / "out.json").read_text() == "old") == bool(expected_status)


def test_the_command_restores_signal_handlers(write_cases, run_batch):
    handler = signal.getsignal(signal.SIGTERM)
    run_batch(write_cases("wear\nno\n"))
    assert signal.getsignal(signal.SIGTERM) == handler
