"""The text and HTML summaries of networks, trees, factors and results."""

import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import jtree
from tests.helpers.networks import build_chain, build_complete_graph, build_sprinkler


def get_repr_lines(value):
    return [" ".join(line.split()) for line in repr(value).splitlines()]


def parse_html(value):
    return ElementTree.fromstring(value._repr_html_())


def build_summarized_objects(network):
    """Return `network`, its tree, and each kind of result, empty ones included."""
    tree = network.compile()
    codes = np.full((9, len(network.variables)), -1)
    batches = [method(rows, codes=True) for method in (tree.query_batch, tree.mpe_batch) for rows in (codes, codes[:0])]
    return [network, tree, tree.query(), tree.query(targets=[]), tree.sample(9, seed=1), *batches]


def test_network_repr():
    assert repr(build_sprinkler()) == (
        "BayesianNetwork: 3 variables, 3 arcs, 14 table entries\n"
        "  variable   states   parents\n"
        "  rain       yes, no\n"
        "  sprinkler  on, off  rain\n"
        "  wet        yes, no  rain, sprinkler"
    )
    assert get_repr_lines(build_complete_graph(3))[0] == "MarkovNetwork: 3 variables, 3 factors, 12 table entries"


def test_tree_repr():
    title = "JunctionTree: 3 variables, 1 clique, width 2, total size 8"
    assert get_repr_lines(build_sprinkler().compile()) == [title, "size clique", "8 rain, sprinkler, wet"]


def test_repr_of_a_large_tree_does_not_triangulate():
    tree = build_chain(500).compile()
    assert get_repr_lines(tree)[0] == "JunctionTree: 500 variables"
    assert tree.width == 1
    assert get_repr_lines(tree)[0] == "JunctionTree: 500 variables, 499 cliques, width 1, total size 1,996"


def test_factor_repr():
    assert get_repr_lines(build_sprinkler().factors[1])[:3] == [
        "Factor over (rain, sprinkler)",
        "yes on 0.1",
        "yes off 0.9",
    ]
    assert get_repr_lines(jtree.Factor([], 2.5)) == ["Factor over ()", "2.5"]
    assert get_repr_lines(jtree.Factor(["a", "b"], np.arange(200).reshape(2, 100)))[-2:] == [
        "0 31 31",
        "... and 168 more entries",
    ]


def test_result_reprs():
    tree = build_sprinkler().compile()
    cases = {"wet": ["yes", None]}
    assert get_repr_lines(tree.query({"wet": "yes"}, ["rain"])) == [
        "Posterior: 1 variable, log_evidence -0.646264",
        "rain yes 0.312977 ######",
        "no 0.687023 ##############",
    ]
    assert get_repr_lines(tree.query_batch(cases, ["rain"]))[:3] == [
        "Posteriors: 2 rows, 1 variable",
        "rain=yes rain=no log_evidence",
        "0.312977 0.687023 -0.646264",
    ]
    assert get_repr_lines(tree.mpe_batch(cases))[1:3] == ["rain sprinkler wet log_joint", "no on yes -1.02165"]
    assert get_repr_lines(tree.sample(7, {"rain": "no", "sprinkler": "off"}))[-2:] == [
        "no off no",
        "... and 2 more rows",
    ]


def test_impossible_row_has_no_labels():
    cases = {"rain": ["no"], "sprinkler": ["off"], "wet": ["yes"]}
    assert get_repr_lines(build_sprinkler().compile().mpe_batch(cases, on_impossible="nan"))[-1] == "- - - -inf"


def test_least_probable_states_are_merged_into_one_line():
    weights = np.arange(1.0, 101)
    lines = get_repr_lines(jtree.MarkovNetwork({"a": 100}, [jtree.Factor("a", weights)]).compile().query())
    assert lines[-2] == f"99 {100 / 5050:.6f}"
    assert lines[-1].startswith(f"(89 others) {weights[:89].sum() / 5050:.6f}")


def test_summaries_of_large_objects_are_truncated():
    for value in build_summarized_objects(build_chain(2_000)):
        assert len(repr(value)) < 3_000
        assert len(value._repr_html_()) < 20_000


def test_markup_and_control_characters_are_escaped():
    name = "<img src=x>&"
    for value in build_summarized_objects(jtree.MarkovNetwork({name: ["<b>", "\x1b[0m"]})):
        assert not parse_html(value).findall(".//{*}img")
        assert "\x1b" not in repr(value)
    assert name in parse_html(jtree.MarkovNetwork({name: 2}).compile().query()).itertext()


def test_html_has_svg_only_if_pygraphviz_is_installed(monkeypatch):
    pytest.importorskip("pygraphviz")
    assert "20.0%" in parse_html(build_sprinkler()).itertext()
    assert parse_html(build_sprinkler().compile()).find(".//{*}svg") is not None
    assert parse_html(jtree.MarkovNetwork({"a": 2}, [jtree.Factor("a", [0, 0])])).find(".//{*}svg") is not None
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "rain, sprinkler" in parse_html(build_sprinkler()).itertext()
    assert "rain, sprinkler, wet" in parse_html(build_sprinkler().compile()).itertext()
