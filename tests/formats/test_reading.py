"""Paths, open files, gzip, and files that contain no model."""

import gc
import gzip
import io
from itertools import permutations

import pytest

import jtree
from tests.formats.farm import LABELLED_SAMPLES, SAMPLES, assert_farm, edit_sample, read_content, read_sample

ALL_FORMATS = [*LABELLED_SAMPLES, "farm.uai", "sparse.fg"]


@pytest.mark.parametrize("sample", LABELLED_SAMPLES)
def test_paths_and_open_files(sample, tmp_path):
    gzip_path, suffix = tmp_path / f"{sample}.gz".upper(), sample.split(".")[1]
    gzip_path.write_bytes(gzip.compress(edit_sample(sample).encode()))
    assert_farm(jtree.read(gzip_path))
    assert_farm(jtree.read(str(gzip_path.rename(tmp_path / "model.txt")), format=suffix))
    assert_farm(jtree.read(io.StringIO(edit_sample(sample)), format=suffix.upper()))
    with (SAMPLES / sample).open(encoding="utf-8") as file:
        assert_farm(jtree.read(file))


@pytest.mark.parametrize("sample", ALL_FORMATS)
@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (bytes(range(256)), "binary"),
        (b"PK\3\4\0\0", "binary"),
        (gzip.compress(b"x" * 99)[:-9], "gzip data is truncated"),
    ],
)
def test_empty_or_binary_file_is_rejected(sample, content, cause):
    with pytest.raises(jtree.ModelError, match=f"{sample}: .*{cause}"):
        read_content(sample, content)


@pytest.mark.parametrize("sample", LABELLED_SAMPLES)
def test_every_truncation_is_rejected(sample):
    text = edit_sample(sample).rstrip(";\n")
    for end in range(len(text)):
        with pytest.raises(jtree.ModelError):
            read_content(sample, text[:end])
    with pytest.raises(jtree.ModelError, match="truncated"):
        read_content(sample, text[: text.index("0.85")])


@pytest.mark.parametrize("sample, name", list(permutations(ALL_FORMATS, 2)))
def test_wrong_suffix_names_the_right_one(sample, name):
    with pytest.raises(jtree.ModelError, match=f"use the suffix .{sample.split('.')[1]} "):
        read_content(name, edit_sample(sample))


@pytest.mark.parametrize("sample", [sample for sample in [*LABELLED_SAMPLES, "farm.uai"] if sample != "farm.json"])
def test_rounding_residue_is_zero_in_every_exchange_format(sample):
    network = read_sample(sample, {"0.85": "1.0", "0.15": "-1.1920929E-7"})
    assert network.tables[network.variables[2]][1, 2].tolist() == [1, 0]
    with pytest.raises(jtree.ModelError, match=r"-0\.0001"):
        read_sample(sample, {"0.85": "1.0", "0.15": "-1e-4"})


def test_unknown_format_and_missing_file(tmp_path):
    with pytest.raises(jtree.ModelError, match=r"farm\.txt: The suffix .* 'xdsl'"):
        read_content("farm.txt", edit_sample("farm.bif"))
    with pytest.raises(jtree.ModelError, match="no format 'dsl'"):
        jtree.read(SAMPLES / "farm.bif", format="dsl")
    with pytest.raises(FileNotFoundError):
        jtree.read(tmp_path / "absent.bif")


@pytest.mark.parametrize(
    "name, message",
    [
        ("a.neta", r"Netica.*\.dne"),
        ("A.HKB", r"Hugin.*\.net"),
        ("a.dsl.gz", r"GeNIe.*\.xdsl"),
        ("a.cmpx", r"AgenaRisk.*\.net"),
    ],
)
def test_unsupported_format_names_the_one_to_export(name, message):
    with pytest.raises(jtree.ModelError, match=f"{name}: .*{message}"):
        read_content(name, b"\0\1")


def test_garbage_collector_stays_enabled(monkeypatch):
    states = []
    monkeypatch.setattr("jtree.formats.bif.parse", lambda text: states.append(gc.isenabled()))
    read_sample("farm.bif")
    assert states == [True]
