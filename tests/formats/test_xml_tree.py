"""The XML parsing that XMLBIF and XDSL share."""

import pytest

import jtree
from tests.formats.farm import assert_farm, assert_rejected, edit_sample, parametrize_by_key, read_content, read_sample

ROOT = '<BIF VERSION="0.3">'
VARIANTS = {
    "undeclared namespace prefix": {"<BIF ": '<BIF xsi:schemaLocation="a.xsd" '},
    "invalid namespace URI": {"<BIF ": '<BIF xmlns="a b" '},
    "foreign element": {"</NETWORK>": '<x:VARIABLE xmlns:x="urn:x"/><y:VARIABLE/></NETWORK>'},
    "comment as the only separator": {"0.1 0.9": "0.1<!-- a -->0.9"},
    "processing instruction": {"0.1 0.9": "0.1 <?note <a> <!-- ?>0.9", "</BIF>": "</BIF><?end?><!-- <a> -->"},
    "default attribute in the DTD": {
        ROOT: f'<!DOCTYPE BIF [<!ATTLIST VARIABLE type CDATA "utility"><!-- <!ENTITY a "b"> -->]>{ROOT}'
    },
    "non-ASCII prolog": {ROOT: f"<!-- 干 é -->{ROOT}"},
    "table text above 10 MB": {"0.1 0.9": f"0.1{' ' * 11_000_000}0.9"},
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.xmlbif", edits))


def test_markup_in_a_cdata_section_is_text():
    assert_farm(read_sample("farm.xmlbif", {"dry": "<![CDATA[<a><!-- b -->]]>"}), {"dry": "<a><!-- b -->"})


@pytest.mark.parametrize(
    "padding", ["\n" * 70_000, "<!-- <a>\n\n -->", "<a><![CDATA[<b>\n<c>]]></a>", "<?a <b>\n?>"], ids=len
)
def test_lines_are_exact(padding):
    edits = {"<NETWORK>": f"<NETWORK>{padding}"}
    offset = padding.count("\n")
    assert_rejected("farm.xmlbif", edits | {'"nature"': '\n"decision"\n'}, 5 + offset, "decision")
    assert_rejected("farm.xmlbif", edits | {"0.4 0.6": "0.4<!--\n-->x"}, 13 + offset, "'x'")
    assert_rejected("farm.xmlbif", edits | {"</NETWORK>": ""}, 15 + offset, "tag mismatch")


def test_depth_limit_is_exact():
    def nest_elements(count):
        return {"</NETWORK>": f"{'<a>' * count}{'</a>' * count}</NETWORK>"}

    assert_farm(read_sample("farm.xmlbif", nest_elements(198)))
    assert_rejected("farm.xmlbif", nest_elements(199), 14, "limit of 200")


def test_external_dtd_is_not_opened(tmp_path):
    (dtd_path := tmp_path / "farm.dtd").write_text('<!ENTITY d "dry">')
    edits = {ROOT: f'<!DOCTYPE BIF SYSTEM "{dtd_path}">{ROOT}', "dry": "&d;"}
    assert_rejected("farm.xmlbif", edits, 5, "Entity 'd' not defined")


@pytest.mark.parametrize("text", ["&d;", "&", "&#1;", "\x01", "<", "]]>", "<!-- a -- b -->", "<!-- a -->\x02"])
def test_malformed_text_is_not_recovered(text):
    assert_rejected("farm.xmlbif", {"dry": f"d{text}ry"}, 5, "not valid")
    assert_rejected("farm.xmlbif", {"<NAME>farm": "<x:a/>" * 500 + f"<NAME>{text}"}, 4, "not valid")


@pytest.mark.parametrize("text", ["<", "<a", "<a b='", "</NETWORK", "<!-- a", "<![CDATA[a", "<?a ", "&am"])
def test_truncation_is_reported(text):
    with pytest.raises(jtree.ModelError, match=r"line 14: .*truncated"):
        read_content("a.xml", edit_sample("farm.xmlbif").partition("</NETWORK>")[0] + text)
