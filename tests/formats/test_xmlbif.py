from tests.formats.farm import assert_farm, assert_rejected, parametrize_by_key, read_sample

ROOT = '<BIF VERSION="0.3">'
VARIANTS = {
    "space before the prolog": {"<?xml": "\n  <?xml"},
    "comment before the prolog": {"<?xml": "<!-- notes -->\n<?xml"},
    "upper-case prolog": {"<?xml version": "<?XML VERSION"},
    "comment with single dashes": {"<OUTCOME>dry": "<!- kept for\n others-><OUTCOME>dry"},
    "inline DTD": {ROOT: f'<!DOCTYPE BIF [<!ATTLIST VARIABLE TYPE (nature|utility) "nature">]>{ROOT}'},
    "external DTD": {ROOT: f'<!DOCTYPE BIF SYSTEM "absent.dtd">{ROOT}'},
    "comments in a table": {"0.1 0.9 ": "0.1 0.9<!-- dry, sand -->"},
    "padding": {"<NAME>": "<NAME>\n\t", "</OUTCOME>": " </OUTCOME>", "<GIVEN>": "<GIVEN> "},
    "no root and no name": {ROOT: "", "</BIF>": "", "<NAME>farm</NAME>": ""},
    "namespace": {"<BIF ": '<BIF xmlns="urn:farm" '},
    "character data": {">dry<": "><![CDATA[dry]]><"},
}


@parametrize_by_key("edits", VARIANTS)
def test_variant_gives_the_same_network(edits):
    assert_farm(read_sample("farm.xmlbif", edits))


def test_character_references():
    assert_farm(read_sample("farm.xmlbif", {"dry": "&apos;&#233;&lt;&amp;"}), {"dry": "'é<&"})


def test_version_0_2_lets_the_child_change_slowest():
    assert_farm(read_sample("version_0_2.xml"))


def test_version_0_2_rows_by_key():
    rows = "<ENTRY><VALUE>wet</VALUE><VALUE>loam</VALUE><TABLE>1 0</TABLE></ENTRY><DEFAULT><TABLE>0 1</TABLE></DEFAULT>"
    edits = {"<TABLE>0.1 0.25 0.4 0.55 0.7 0.85 0.9 0.75 0.6 0.45 0.3 0.15</TABLE>": rows}
    assert read_sample("version_0_2.xml", edits).tables["crop"][..., 0].tolist() == [[0, 0, 0], [0, 1, 0]]


ERRORS = {
    "decision": ({'"nature"': '"decision"'}, 5, ["'season'", "decision"]),
    "internal entity": ({ROOT: f'<!DOCTYPE BIF [<!ENTITY d "dry">]>{ROOT}'}, 2, ["entity 'd'"]),
    "external entity": ({ROOT: f'<!DOCTYPE BIF [<!ENTITY d SYSTEM "absent.txt">]>{ROOT}'}, 2, ["entity 'd'"]),
    "parameter entity": ({ROOT: f'<!DOCTYPE BIF [<!ENTITY % d "x">]>{ROOT}'}, 2, ["entity 'd'"]),
    "unknown entity": (
        {ROOT: f'<!DOCTYPE BIF SYSTEM "a.dtd">{ROOT}', "dry": "&eacute;"},
        5,
        ["Entity 'eacute' not defined"],
    ),
    "two networks": ({"</BIF>": "<NETWORK/></BIF>"}, 15, ["second <network>"]),
    "no table": ({"<TABLE>0.3 0.7</TABLE>": ""}, 8, ["'season'", "no <table>"]),
    "word in a table": ({"0.4 0.6": "0.4\nx"}, 13, ["'crop'", "'x'"]),
    "count": ({" 0.15<": "<"}, 12, ["'crop'", "11 numbers"]),
    "element in a label": ({"dry": "d<b>r</b>y"}, 5, ["<outcome>", "<b>"]),
    "UnBBayes 0.6": ({"<BIF ": '<x:XMLBIF xmlns:x="urn:x" ', "</BIF": "</x:XMLBIF"}, 2, ["UnBBayes", "0.6", ".net"]),
    "UnBBayes 0.4": ({"<NAME>farm</NAME>": "<VARIABLES/>"}, 2, ["UnBBayes", ".net"]),
    "mismatched tag": ({"</NETWORK>": ""}, 15, ["tag mismatch"]),
}


@parametrize_by_key("edits, line, fragments", ERRORS)
def test_error_has_line_and_cause(edits, line, fragments):
    assert_rejected("farm.xmlbif", edits, line, *fragments)
