import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import jtree
from jtree.display.pictures import draw_network, draw_tree
from jtree.display.svg import EVIDENCE_PALETTE
from tests.helpers.networks import build_chain, build_complete_graph, build_naive_bayes, build_sprinkler
from tests.helpers.random_models import iter_random_networks
from tests.helpers.shared_data import REPOSITORY_ROOT, read_shared_network

pytest.importorskip("pygraphviz")


class ParsedNode:
    def __init__(self, group):
        self.left, self.top = map(float, group.get("transform").removeprefix("translate(")[:-1].split(","))
        self.border = group.find("{*}rect[@stroke]")
        self.right = self.left + float(self.border.get("width"))
        self.bottom = self.top + float(self.border.get("height"))
        self.header, *self.texts = (text.text or "" for text in group.findall("{*}text"))
        self.bar_widths = [float(bar.get("width")) for bar in group.findall("{*}rect")[3:]]


class ParsedPicture:
    """The nodes and edges of an SVG document, as an XML parser reads them."""

    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg)
        self.nodes = [ParsedNode(group) for group in self.find_elements("g[@class='box']")]
        self.nodes_by_header = {node.header: node for node in self.nodes}
        self.edges = self.find_elements("path")
        first_vertices = [arrowhead.get("points").split()[0] for arrowhead in self.find_elements("polygon")]
        self.arrow_tips = [tuple(map(float, vertex.split(","))) for vertex in first_vertices]

    def find_elements(self, tag):
        return self.root.findall(f".//{{*}}{tag}")

    def list_highlighted_headers(self):
        return [node.header for node in self.nodes if node.border.get("stroke") == EVIDENCE_PALETTE.foreground]

    def list_node_texts(self):
        return [(node.header, node.texts) for node in self.nodes]

    def assert_valid_layout(self):
        """Assert that no node is clipped and that no two overlap."""
        for node in self.nodes:
            assert node.left >= -1 and node.right < float(self.root.get("width")) - 10
            assert node.top >= -1 and node.bottom < float(self.root.get("height")) - 10
        for first, second in combinations(self.nodes, 2):
            are_columns_disjoint = first.right < second.left or second.right < first.left
            are_rows_disjoint = first.bottom < second.top or second.bottom < first.top
            assert are_columns_disjoint or are_rows_disjoint


def test_network_shows_posteriors_and_evidence():
    picture = ParsedPicture(draw_network(build_sprinkler(), {"wet": "yes"}).svg)
    rain, wet = picture.nodes_by_header["rain"], picture.nodes_by_header["wet = yes"]
    assert rain.texts == ["yes", "31.3%", "no", "68.7%"]  # 0.164 and 0.36, of 0.524
    assert rain.bar_widths[1] / rain.bar_widths[0] == pytest.approx(0.164 / 0.524, abs=0.002)
    assert picture.list_highlighted_headers() == ["wet = yes"]
    assert len(picture.arrow_tips) == 3
    assert sum(wet.left <= x <= wet.right and abs(y - wet.top) < 3 for x, y in picture.arrow_tips) == 2


def test_soft_evidence_is_highlighted_and_percentages_are_not_rounded_to_certainty():
    picture = ParsedPicture(draw_network(build_sprinkler(), likelihood={"rain": [1e-6, 1]}).svg)
    assert picture.list_highlighted_headers() == ["rain (soft evidence)"]
    assert picture.nodes[0].texts == ["yes", "<0.1%", "no", ">99.9%"]


def test_tree_shows_cliques_separators_and_sizes():
    picture = ParsedPicture(draw_tree(build_chain(3), {"x0": 1}).svg)
    actual = sorted((*node.texts, node.header.split()[-1]) for node in picture.nodes)
    assert actual == [("x0, x1", "4"), ("x1", "2"), ("x1, x2", "4")]
    assert [picture.nodes_by_header[header].texts for header in picture.list_highlighted_headers()] == [["x0, x1"]]
    assert (len(picture.edges), picture.arrow_tips) == (2, [])


def test_random_networks_have_every_node_and_edge():
    for _, _, network in iter_random_networks(12, ["plain"]):
        tree = network.compile()
        network_picture = ParsedPicture(draw_network(tree).svg)
        tree_picture = ParsedPicture(draw_tree(tree).svg)
        assert list(network_picture.nodes_by_header) == list(network.variables)
        if isinstance(network, jtree.BayesianNetwork):
            assert len(network_picture.arrow_tips) == sum(map(len, network.parents.values()))
        else:
            assert (len(network_picture.edges), network_picture.arrow_tips) == (len(tree.structure.moral_edges), [])
        assert len(tree_picture.nodes) == 2 * len(tree.cliques) - 1
        network_picture.assert_valid_layout()
        tree_picture.assert_valid_layout()


@pytest.mark.parametrize("name", ["asia", "alarm", "hailfinder"])
@pytest.mark.parametrize("draw", [draw_network, draw_tree])
def test_nodes_neither_overlap_nor_are_clipped(name, draw):
    ParsedPicture(draw(read_shared_network(name)).svg).assert_valid_layout()


def test_names_and_labels_are_escaped():
    name = "<script>a&b</script>"
    labels = ["<=50K", '"\\N"', "]]>&amp;", "nul\0", "\ud800", "温度"]
    network = jtree.MarkovNetwork({name: labels})
    network_picture = ParsedPicture(draw_network(network).svg)
    tree_picture = ParsedPicture(draw_tree(network).svg)
    assert network_picture.nodes_by_header[name].texts[::2] == [
        "<=50K",
        '"\\N"',
        "]]>&amp;",
        "nul\\x00",
        "\\ud800",
        "温度",
    ]
    assert tree_picture.nodes[0].texts == [name]
    assert not network_picture.find_elements("script") and not tree_picture.find_elements("script")


def test_neighbourhood_has_the_posteriors_of_the_whole_network():
    picture = ParsedPicture(draw_network(build_chain(5_000), {"x0": 0}, around="x3", radius=1).svg)
    assert list(picture.nodes_by_header) == ["x2", "x3", "x4"]
    assert picture.nodes_by_header["x2"].texts[1] == "83.0%"  # 0.9 * 0.9 + 0.1 * 0.2
    assert [node.header for node in picture.nodes if node.border.get("stroke-dasharray")] == ["x2", "x4"]
    assert len(ParsedPicture(draw_tree(build_chain(5_000), around="x3", radius=0).svg).nodes) == 3


def test_graph_over_the_size_limit_is_rejected():
    for draw in (draw_network, draw_tree):
        with pytest.raises(jtree.TooLarge, match="around"):
            draw(build_naive_bayes(5_000))


def test_picture_without_bars_runs_no_inference():
    assert len(ParsedPicture(draw_network(build_complete_graph(8).compile(work_limit=1), bars=False).svg).edges) == 28


def test_missing_library_error_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(jtree.Error, match=r"pip install pygraphviz"):
        draw_network(build_sprinkler())


def test_plot_command_draws_the_picture_in_the_manual(run_expecting_success, clinic_path):
    arguments = ["plot", clinic_path, "-e", "fever=high", "-e", "cough=yes"]
    assert run_expecting_success(*arguments, "-o", "out.svg") == ""
    svg = Path("out.svg").read_text()
    assert run_expecting_success(*arguments) == svg
    expected = ParsedPicture((REPOSITORY_ROOT / "docs" / "clinic.svg").read_text())
    assert ParsedPicture(svg).list_node_texts() == expected.list_node_texts()


def test_plot_command_options_select_the_content(run_expecting_success, save_network):
    path = save_network(build_chain(9))
    picture = ParsedPicture(run_expecting_success("plot", path, "--no-bars", "--around", "x0", "--radius", 2))
    assert picture.list_node_texts() == [("x0", []), ("x1", []), ("x2", [])]
    assert len(ParsedPicture(run_expecting_success("plot", path, "--tree")).nodes) == 8 + 7
