"""`jtree info`, `jtree convert`, and the behaviour that all subcommands share."""

import io
import os
import subprocess
import sys

import pytest

import jtree
from jtree.cli import COMMANDS
from jtree.cli.options import parse_byte_count
from jtree.formats import WRITABLE_FORMATS
from tests.formats.farm import SAMPLES
from tests.helpers.networks import build_chain, build_complete_graph, build_sprinkler
from tests.helpers.shared_data import REPOSITORY_ROOT


def run_python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": REPOSITORY_ROOT} | options
    return subprocess.run([sys.executable, *map(str, arguments)], timeout=120, **options)


def test_info_describes_the_tree(run_expecting_success, save_network):
    output = run_expecting_success("info", save_network(build_chain(4)))
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[:5] == [
        "BayesianNetwork: 4 variables, 3 arcs, 14 table entries",
        "",
        "cliques 3",
        "width 1 (lower bound 1)",
        "total size 12 entries",
    ]
    assert "within the limit" in lines[6]
    assert sorted(lines[-3:]) == ["4 x0, x1", "4 x1, x2", "4 x2, x3"]


def test_info_describes_an_intractable_model(run_expecting_success, run_expecting_error, save_network):
    path = save_network(build_complete_graph(70))
    output = run_expecting_success("info", path)
    assert all(text in output for text in ("69 (lower bound 69)", "1.18e+21 entries", "at least", "over the limit"))
    assert "-limit" in run_expecting_error("query", path)


@pytest.mark.parametrize("suffix", [*(format for format in WRITABLE_FORMATS if format not in ("uai", "fg")), "bif.gz"])
def test_convert_keeps_the_network(run_expecting_success, clinic_path, clinic, suffix):
    assert run_expecting_success("convert", clinic_path, f"out.{suffix}") == ""
    assert jtree.read(f"out.{suffix}") == clinic


def test_format_options_override_the_suffix(run_expecting_success, clinic_path, clinic):
    run_expecting_success("convert", clinic_path, "first.txt", "--format", "net")
    run_expecting_success("convert", "first.txt", "second.bif", "--model-format", "net")
    assert jtree.read("second.bif") == clinic


def test_models_pass_through_pipes(clinic_path, clinic):
    formats = ["--model-format", "bif", "--format", "net"]
    process = run_python("-m", "jtree", "convert", "-", "-", *formats, input=clinic_path.read_text())
    assert jtree.read(io.StringIO(process.stdout), "net") == clinic


def test_failed_conversion_preserves_the_existing_file(run_expecting_error, save_network, tmp_path):
    (tmp_path / "out.bif").write_text("old")
    assert "Markov" in run_expecting_error("convert", save_network(build_complete_graph(3)), "out.bif")
    assert (tmp_path / "out.bif").read_text() == "old"


@pytest.mark.parametrize("create_link", [None, os.symlink, os.link])
@pytest.mark.parametrize("line", ["convert model {} --format bif", "plot model -o {}"])
def test_model_file_is_never_overwritten(run_expecting_error, clinic_path, tmp_path, line, create_link):
    (model := tmp_path / "model").write_bytes(clinic_path.read_bytes())
    if create_link:
        create_link(model, "link")
    arguments = line.format("link" if create_link else "./model").split()
    assert "is an input too" in run_expecting_error(*arguments, "--model-format", "bif")
    assert model.read_bytes() == clinic_path.read_bytes()


def test_model_on_standard_input_is_never_overwritten(clinic_path, tmp_path):
    (model := tmp_path / "m.bif").write_bytes(clinic_path.read_bytes())
    with model.open() as file:
        process = run_python("-m", "jtree", "convert", "-", model, "--model-format", "bif", stdin=file)
    assert process.returncode == 2 and "is an input too" in process.stderr
    assert model.read_bytes() == clinic_path.read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("qurey m.bif", "'query'"),
        ("query", "MODEL"),
        ("query absent.bif", "absent.bif"),
        ("query directory.bif", "directory.bif"),
        ("query m.docx", "--model-format"),
        ("query broken.bif", "broken.bif"),
        ("query m.bif --colour", "--colour"),
        ("query m.bif --format xml", "json"),
        ("query m.bif -e rain", "has no '='"),
        ("query m.bif -e rain=", "'yes', 'no'"),
        ("query m.bif -e rian=yes", "Did you mean 'rain'?"),
        ("query m.bif -e rain=0", "'yes', 'no'"),
        ("query m.bif -e rain=yes -e rain=no", "conflicting evidence"),
        ("query m.bif -e rain=no -e sprinkler=off -e wet=yes", "probability zero"),
        ("query m.bif -t Wet", "Did you mean 'wet'?"),
        ("query m.bif -t wet --mpe", "not allowed with"),
        ("query m.bif -l wet=high,low", "a number for each"),
        ("query m.bif -l wet=1,2,3", "('yes', 'no')"),
        ("query m.bif -l wet=1,nan", "finite"),
        ("query m.bif -l wet=1,2 -l wet=1,2", "two likelihoods"),
        ("query m.bif --threads 0", ">= 1"),
        ("query m.bif --effort nan", "effort"),
        ("query m.bif --memory-limit lots", "such as 256MB"),
        ("query m.bif --model-encoding klingon", "klingon"),
        ("convert m.bif out.docx", "--format"),
        ("convert m.bif absent/out.net", "absent/out.net"),
        ("plot m.bif -o out.png", ".svg"),
        ("plot m.bif -t rain --radius -1", "radius"),
    ],
)
def test_invalid_input_prints_one_error_and_writes_no_file(run_expecting_error, save_network, tmp_path, line, cause):
    save_network(build_sprinkler(), "m.bif")
    (tmp_path / "directory.bif").mkdir()
    (tmp_path / "broken.bif").write_text("variable rain {")
    assert cause in run_expecting_error(*line.split())
    assert sorted(os.listdir()) == ["broken.bif", "directory.bif", "m.bif"]


@pytest.mark.parametrize("line", ["query", "info", "convert out.json", "plot", "uai --task PR", "batch cases.csv"])
def test_encoding_option_in_the_error_works(run_expecting_success, run_expecting_error, tmp_path, line):
    name, *options = line.split()
    if name == "batch":
        pytest.importorskip("pyarrow")
    (tmp_path / "cases.csv").write_text("r\n" + "высокий", encoding="utf-8")
    arguments = [name, SAMPLES / "labels_cp1251.bif", *options]
    assert "line 1" in (message := run_expecting_error(*arguments)) and " --model-encoding cp1252" in message
    output = run_expecting_success(*arguments, "--model-encoding", "cp1251")
    if name in ("query", "plot", "batch"):
        assert "высокий" in output
    if name != "batch":
        assert run_expecting_success(*arguments, "--encoding", "cp1251") == output


def test_help_and_version(run_expecting_success):
    assert run_expecting_success("--version") == f"jtree {jtree.__version__}\n"
    for name in COMMANDS:
        assert name in run_expecting_success("--help")
        assert f"jtree {name}" in run_expecting_success(name, "--help")


def test_parse_byte_count():
    sizes = {"5000": 5000, "256MB": 256_000_000, "256m": 256_000_000, "1.5 GiB": 3 << 29, "2e9": 2_000_000_000}
    assert {text: parse_byte_count(text) for text in sizes} == sizes


def test_query_imports_no_heavy_library(clinic_path):
    code = "import sys, jtree.cli; jtree.cli.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    process = run_python("-c", code, "query", clinic_path, "-e", "cough=yes")
    imported_packages = {name.partition(".")[0] for name in process.stderr.split()}
    assert "ln P(evidence)" in process.stdout
    assert not imported_packages & {"narwhals", "pandas", "pyarrow", "pygraphviz", "scipy", "xml"}
    assert "jtree.inference.gaussian" not in process.stderr


def test_ascii_terminal_gets_ascii_bars(save_network):
    path = save_network(jtree.BayesianNetwork({"é": ["a", "b"]}, {}, {"é": [0.25, 0.75]}))
    process = run_python("-m", "jtree", "query", path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert process.stdout.split()[:4] == ["\\xe9", "a", "0.250000", "#####"]


def test_closed_pipe_exits_without_a_message(clinic_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with open(write_descriptor) as pipe:
        process = run_python("-m", "jtree", "query", clinic_path, stdout=pipe)
    assert (process.returncode, process.stderr) == (141, "")


def test_ctrl_c_exits_without_a_message(run_command, clinic_path, monkeypatch):
    def interrupt(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("jtree.cli.query.compile_for_method", interrupt)
    assert run_command("query", clinic_path) == (130, "", "")
