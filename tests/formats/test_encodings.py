"""Text is UTF-8, or what a byte-order mark, an XML prolog or the caller says. Only names and labels must decode."""

import io

import pytest

import jtree
from tests.formats.farm import (
    LABELLED_SAMPLES,
    SAMPLES,
    assert_farm,
    edit_sample,
    parametrize_by_key,
    read_content,
    read_sample,
    round_trip,
)

ACCENTED = {"dry": "Não", "soil": "Bodenqualität", "poor": "médiocre_œ"}
RUSSIAN = {"dry": "сухой"}
UTF_8_PROLOG = {"farm.xdsl": {"ISO-8859-1": "UTF-8"}}


def read_with_bytes(sample, edits):
    """Load the edited sample, in which each lone surrogate is written as one undecodable byte."""
    return read_content(
        sample, edit_sample(sample, UTF_8_PROLOG.get(sample, {}) | edits).encode("utf-8", "surrogateescape")
    )


def read_xml(declared, encoding, edits):
    return read_content(
        "farm.xdsl", edit_sample("farm.xdsl", {"ISO-8859-1": declared} | edits).encode(encoding, "surrogateescape")
    )


@pytest.mark.parametrize("sample", LABELLED_SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unicode_needs_no_option(sample, encoding, newline):
    assert_farm(read_content(sample, edit_sample(sample, ACCENTED).replace("\n", newline).encode(encoding)), ACCENTED)


@pytest.mark.parametrize("sample", LABELLED_SAMPLES)
@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r", "utf-16-be", "utf-32", "utf-32-be"])
def test_named_encoding(sample, encoding):
    file = io.BytesIO(edit_sample(sample, RUSSIAN).encode(encoding))
    assert_farm(jtree.read(file, sample.split(".")[1], encoding), RUSSIAN)


@pytest.mark.parametrize(
    "actual, named, prefix",
    [("utf-8", "cp1252", "\ufeff"), ("utf-32-le", "utf-32-le", "\ufeff"), ("utf-16-le", "utf-16", "")],
)
def test_named_encoding_with_and_without_a_byte_order_mark(actual, named, prefix):
    file = io.BytesIO((prefix + edit_sample("farm.bif", RUSSIAN)).encode(actual))
    assert_farm(jtree.read(file, "bif", named), RUSSIAN)


def test_cp1251_labels():
    with pytest.raises(jtree.ModelError, match=r'line 1: .*--model-encoding cp1252.*encoding="cp1252"'):
        jtree.read(SAMPLES / "labels_cp1251.bif")
    assert jtree.read(SAMPLES / "labels_cp1251.bif", encoding="cp1251").states["r"] == ("высокий", "низкий")


@pytest.mark.parametrize("sample", LABELLED_SAMPLES)
@pytest.mark.parametrize("name", ["soil", "clay"])
def test_undecodable_name_or_label_gives_its_line(sample, name):
    line = edit_sample(sample).partition(name)[0].count("\n") + 1
    with pytest.raises(jtree.ModelError, match=rf"{sample}, line {line}: '{name}\\xe9' .*encoding="):
        read_with_bytes(sample, {name: f"{name}\udce9"})


IGNORED_BYTES = {
    "BIF comment": ("farm.bif", "variable soil", "// \udce9\n/* \udcff\udc81 */ variable soil"),
    "BIF property": ("farm.bif", "farm {", 'f\udce9 { property a = \udce9; property b = "\udc8f";'),
    "DSC attribute": ("farm.dsc", "type", 'name: "\udce9"; type'),
    "NET title": ("farm.net", '"Season"', '"\udce9"; % \udcc2\n'),
    "Netica title": ("farm.dne", "kind =", 'title = "\udce9"; statetitles = ("\udce9", "b"); kind ='),
    "XMLBIF comment": ("farm.xmlbif", "<NETWORK>", "<NETWORK><!-- \udce9 --><PROPERTY a='\udc81'>\udce9</PROPERTY>"),
    "XDSL title": ("farm.xdsl", "Ground", "\udce9"),
}


@parametrize_by_key("sample, old, new", IGNORED_BYTES)
def test_undecodable_bytes_are_ignored_outside_names(sample, old, new):
    assert_farm(read_with_bytes(sample, {old: new} | RUSSIAN), RUSSIAN)


@pytest.mark.parametrize("sample", ["farm.uai", "sparse.fg"])
def test_undecodable_bytes_are_ignored_in_numeric_formats(sample):
    assert read_content(sample, b"# \xe9\n" + edit_sample(sample).encode()) == read_sample(sample)


@pytest.mark.parametrize(
    "sample, old, new",
    [
        ("farm.bif", "(dry, loam)", "(dry, l\udcf6am)"),
        ("farm.bif", "0.3, 0.7", "0.3,\udca00.7"),
        ("farm.net", '"Season"', '"\udc95\\"'),  # one character in Shift JIS
    ],
)
def test_syntax_error_names_the_undecodable_bytes_that_cause_it(sample, old, new):
    with pytest.raises(jtree.ModelError, match=r"do not decode.*encoding="):
        read_with_bytes(sample, {old: new})


def test_unrelated_error_does_not_mention_the_encoding():
    with pytest.raises(jtree.ModelError, match=r"not to 1\.$"):
        read_with_bytes("farm.bif", {"farm {": "f\udce9 {", "0.3, 0.7": "3, 7"})


def test_text_file_with_lone_surrogates():
    with pytest.raises(jtree.ModelError, match="do not decode"):
        jtree.read(io.StringIO(edit_sample("farm.bif", {"dry": "\udce9"})), "bif")
    assert_farm(jtree.read(io.StringIO(edit_sample("farm.bif", {"dry": "\ud800"})), "bif"), {"dry": "\ud800"})


def test_json_escape_is_not_an_undecodable_byte():
    network = jtree.MarkovNetwork({"\udce9": 2})
    assert round_trip(network, "json") == network


@pytest.mark.parametrize(
    "declared, actual, edits",
    [
        ("GB2312", "gb2312", {"dry": "干"}),
        ("windows-1251", "cp1251", RUSSIAN),
        ("ISO-8859-1", "cp1252", ACCENTED | {"Ground": "\udc8f"}),
        ("ISO-8859-1", "utf-8", ACCENTED | {"Ground": "\udce9"}),
        ("US-ASCII", "utf-8", RUSSIAN),
        ("UTF-16", "utf-8", RUSSIAN),
        ("ANSI", "utf-8", RUSSIAN),
        ("windows-1251", "utf-8-sig", RUSSIAN),
        ("windows-1251", "utf-8", {"Ground": "Почва"}),
    ],
)
def test_xml_declaration(declared, actual, edits):
    assert_farm(read_xml(declared, actual, edits), edits)


@pytest.mark.parametrize("declared, actual", [("UTF-8", "cp1251"), ("windows-1251", "utf-8"), ("ANSI", "cp1251")])
def test_xml_declaration_that_conflicts_with_a_label(declared, actual):
    with pytest.raises(jtree.ModelError, match=rf"line \d+: .*encoding=.*declares the encoding {declared}"):
        read_xml(declared, actual, RUSSIAN)


@pytest.mark.parametrize("sample", ["farm.bif", "farm.xdsl"])
@pytest.mark.parametrize("encoding", [1252, 0, b"cp1252", ["utf-8"]], ids=repr)
def test_encoding_must_be_a_string(sample, encoding):
    with pytest.raises(jtree.Error, match=r"encoding must be a codec name.*got"):
        jtree.read(SAMPLES / sample, encoding=encoding)


@pytest.mark.parametrize("encoding", ["ansi-1", "base64", "utf\0", "undefined"], ids=repr)
def test_unknown_encoding(encoding):
    with pytest.raises(jtree.ModelError, match="Unknown encoding"):
        jtree.read(SAMPLES / "farm.bif", encoding=encoding)
