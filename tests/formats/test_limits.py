"""Files that exceed a limit are rejected before a large allocation; large files within the limits load."""

import gzip
import tracemalloc
from itertools import pairwise

import pytest

import jtree
from tests.formats.farm import parametrize_by_key, read_content, read_sample, round_trip

NAMES = [f"v{index}" for index in range(40)]
EXCESSIVE_DEPTH = 100_000
BIF = "".join(f"variable {v} {{ type discrete [2] {{a, b}}; }}" for v in [*NAMES, "c"])
BIF += "".join(f"probability ({v}) {{ default 1 0; }}" for v in [*NAMES, f"c | {', '.join(NAMES)}"])
NET = "".join(f"node {v} {{ states = (a b); }}" for v in [*NAMES, "c"])
NET += "".join(f"potential ({v}) {{ }}" for v in [*NAMES, f"c | {' '.join(NAMES)}"])
STATES = '<state id="a"/><state id="b"/>'
XDSL = "".join(f'<cpt id="{v}">{STATES}<probabilities>1 0</probabilities></cpt>' for v in NAMES)
XDSL += (
    f'<noisymax id="c">{STATES}<parents>{" ".join(NAMES)}</parents><parameters>{"0 1 " * 81}</parameters></noisymax>'
)
EQUATION = '<equation id="x"><definition>x=1</definition></equation>'
CONTINUOUS_NET = NET.replace("node c { states = (a b); }", "continuous node c { }")


def build_equation_file(parent_count):
    """Return an XDSL file with a short equation over `parent_count` binary parents."""
    parents = NAMES[:parent_count]
    nodes = "".join(f'<cpt id="{v}">{STATES}<probabilities>1 0</probabilities></cpt>' for v in parents)
    equation = f"<parents>{' '.join(parents)}</parents><definition>c={'+'.join(parents)}</definition>"
    return f'<smile><nodes>{nodes}<equation id="c">{equation}</equation></nodes></smile>'


DTD = "".join(f'<!ATTLIST a {v}{w} CDATA "">' for v in NAMES for w in NAMES)

OVERSIZED_FILES = {
    "default row": ("a.bif", BIF, "'c' is too large"),
    "uniform potential": ("a.net", NET, "'c' is too large"),
    "noisy-MAX beside an equation": ("a.xdsl", f"<smile><nodes>{XDSL}{EQUATION}</nodes></smile>", "gate of 'c'"),
    "continuous potential": ("a.net", CONTINUOUS_NET, "'c' is too large"),
    "parameters of an equation": ("a.xdsl", build_equation_file(40), "'c' is too large, with"),
    "expansion of an equation": ("a.xdsl", build_equation_file(24), "'c' is too large to expand"),
    "numstates": ("a.dne", "bnet a { node c { numstates = 99999999999; }; };", "'c' exceeds the limit"),
    "level": ("a.dne", f"bnet a {{ node c {{ levels = ({'1' * 300}); }}; }};", "255 characters"),
    "states in no table": ("a.uai", "MARKOV 1 99999999999 0", "limit"),
    "table": ("a.uai", f"MARKOV 70 {'2 ' * 70} 1 70 {' '.join(map(str, range(70)))}", "more than the file holds"),
    "count of variables": ("a.uai", "MARKOV 99999999999 2", "truncated"),
    "sparse table": ("a.fg", f"1 40 {' '.join(map(str, range(40)))} {'2 ' * 40} 0", "limit of 67,108,864"),
    "sparse states": ("a.fg", "1 1 0 60000000 0", "limit of 1,048,576"),
    "count of sparse entries": ("a.fg", "1 2 0 1 8000 8000 64000000 0 1", "truncated"),
    "count of factors": ("a.fg", "99999999999 0 0", "truncated"),
    "scope": ("a.fg", "1 99999999999", "limit is 64"),
    "braces": ("a.bif", "probability (a) " + "{" * EXCESSIVE_DEPTH, "nested deeper"),
    "data": ("a.net", "potential (a) { data = " + "(" * EXCESSIVE_DEPTH, "nested deeper"),
    "attribute": ("a.net", "node a { label = " + "(" * EXCESSIVE_DEPTH, "nested deeper"),
    "list": ("a.dne", "bnet a { node a { probs = " + "(" * EXCESSIVE_DEPTH, "nested deeper"),
    "elements": ("a.xml", "<a>" * EXCESSIVE_DEPTH, "nested deeper"),
    "declared attributes": ("a.xml", f"<!DOCTYPE a [{DTD}]><a/>", "limit"),
    "JSON": ("a.json", "[" * 10 * EXCESSIVE_DEPTH, "nested too deeply"),
    "gzip": ("a.bif.gz", gzip.compress(b" " * 2**24, 1) * 17, "decompresses to more than"),
}


@parametrize_by_key("name, content, cause", OVERSIZED_FILES)
def test_rejected_with_bounded_memory(name, content, cause):
    tracemalloc.start()
    try:
        with pytest.raises(jtree.ModelError, match=cause):
            read_content(name, content)
        assert tracemalloc.get_traced_memory()[1] < 64e6
    finally:
        tracemalloc.stop()


def test_limit_on_elements(monkeypatch):
    monkeypatch.setattr("jtree.formats.parsing.xml_source.MAX_XML_ELEMENTS", 10)
    with pytest.raises(jtree.ModelError, match="limit of 10 elements"):
        read_sample("farm.xdsl")


def test_no_file_is_written_that_could_not_be_read(monkeypatch):
    monkeypatch.setattr("jtree.formats.writing.validation.MAX_ENTRIES", 10)
    with pytest.raises(jtree.ModelError, match="Save as JSON"):
        round_trip(read_sample("farm.bif"), "bif")


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl", "json"])
def test_long_chain_declared_backwards(format):
    names = [f"v{index}" for index in range(5000)]
    parents = {child: [parent] for child, parent in pairwise(names)}
    tables = {name: [[0.1, 0.9], [0.6, 0.4]] if name in parents else [0.5, 0.5] for name in names}
    network = jtree.BayesianNetwork(dict.fromkeys(names, ("a", "b")), parents, tables)
    assert round_trip(network, format) == network
