"""Networks from tables: states, graphs and priors."""

from itertools import combinations
from math import inf

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import mutual_info_score

import jtree
from jtree.learning.partitions import LocalPartition
from jtree.learning.structure import compute_mutual_information
from jtree.model.variables import Variables
from jtree.tabular.table import CodeArray
from tests.helpers.assertions import assert_close

from_data = jtree.BayesianNetwork.from_data
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "pain": RNG.choice(["None", "Mild", "Severe"], 200),
        "is_wet": RNG.random(200) < 0.3,
        "dose": RNG.choice([0.5, 2, np.nan], 200),
        "mass": np.where(RNG.random(200) < 0.1, np.nan, RNG.normal(70, 9, 200).round(4)),
    }
)


def sample_tree(seed, node_count, has_class=False):
    """Return cases from a random tree in which each node mostly copies its parent, and the tree's edges."""
    rng = np.random.default_rng(seed)
    shift = rng.integers(3, size=2000) * has_class
    columns, edges = {"v0": rng.integers(3, size=2000)}, set()
    for node in range(1, node_count):
        parent = f"v{rng.integers(node)}"
        columns[f"v{node}"] = np.where(
            rng.random(2000) < 0.7, (columns[parent] + shift) % 3, rng.integers(3, size=2000)
        )
        edges.add(frozenset([parent, f"v{node}"]))
    frame = pd.DataFrame(columns).sample(frac=1, axis=1, random_state=seed)
    return frame.assign(y=shift) if has_class else frame, edges


def list_edges(network):
    return {
        frozenset([name, parent]) for name, parents in network.parents.items() for parent in parents if parent != "y"
    }


@pytest.mark.parametrize("seed", range(3))
def test_known_trees_are_recovered(seed):
    frame, edges = sample_tree(seed, 14)
    assert list_edges(from_data(frame, structure="chow-liu")) == edges
    with_gaps = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.2)
    assert list_edges(from_data(with_gaps, tolerance=0.1)) == edges
    frame, edges = sample_tree(seed, 9, has_class=True)
    classifier = from_data(frame, structure="tan", target="y")
    assert list_edges(classifier) == edges
    assert all(parents[:1] == (() if name == "y" else ("y",)) for name, parents in classifier.parents.items())
    assert not list_edges(from_data(frame, structure="naive", target="y"))


def test_mutual_information_agrees_with_scikit_learn():
    cards = [2, 5, 3, 1, 4, 2, 3]
    codes = np.random.default_rng(1).integers(cards, size=(3000, 7))
    partition = LocalPartition((CodeArray(codes, tuple(range(7))), np.ones(3000)))
    variables = Variables({str(index): card for index, card in enumerate(cards)})
    plain, conditional = (
        compute_mutual_information(variables, partition, list(range(6)), index) for index in (None, 6)
    )
    groups = [codes[codes[:, 6] == state] for state in range(3)]
    for first, second in combinations(range(6), 2):
        assert plain[first, second] == pytest.approx(mutual_info_score(codes[:, first], codes[:, second]), abs=1e-12)
        expected = sum(len(rows) / 3000 * mutual_info_score(rows[:, first], rows[:, second]) for rows in groups)
        assert conditional[first, second] == pytest.approx(expected, abs=1e-12)


def write_file(path, **options):
    FRAME.to_parquet(path) if path.suffix == ".parquet" else FRAME.to_csv(path, **options)
    return path


SOURCES = {
    "pandas": lambda _: FRAME,
    "polars": lambda _: pl.from_pandas(FRAME),
    "arrow": lambda _: pa.Table.from_pandas(FRAME),
    "records": lambda _: FRAME.to_dict("records"),
    "dask": lambda _: dd.from_pandas(FRAME, 3),
    "csv": lambda directory: write_file(directory / "a.csv"),
    "semicolons": lambda directory: write_file(directory / "a.csv", sep=";", decimal=",", index=False, na_rep="NA"),
    "parquet": lambda directory: write_file(directory / "a.parquet"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_states_and_tables_come_from_any_table(source, tmp_path):
    network = from_data(SOURCES[source](tmp_path), parents={"is_wet": ["pain"]}, bins=4)
    pain, is_wet, dose, mass = network.states.values()
    assert (pain, is_wet, dose) == (("Mild", "None", "Severe"), ("False", "True"), ("0.5", 2))
    assert (mass.bounds[0], mass.bounds[-1]) == (-inf, inf)
    groups = FRAME.mass.groupby(pd.cut(FRAME.mass, mass.bounds, right=False))
    assert np.ptp(groups.size()) <= 1
    assert_close(mass.means, groups.mean())
    counts = pd.crosstab(FRAME.pain, FRAME.is_wet).to_numpy() + 1
    assert_close(network.tables["is_wet"], counts / counts.sum(axis=1, keepdims=True))


def test_declared_categories_keep_their_order(tmp_path):
    order, cells = ["low", "mid", "high"], ["high", "low"]
    (path := tmp_path / "a.arff").write_text("@relation a\n@attribute x {low,mid,high}\n@data\nhigh\nlow\n")
    frame = pd.DataFrame({"x": pd.Categorical(cells, order)})
    for data in (frame, pa.Table.from_pandas(frame), pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(order))}), path):
        assert from_data(data).states["x"] == tuple(order)
    quartiles = pd.qcut(np.arange(9.0), 4)
    network = from_data({"x": quartiles}, prior=0)
    assert network.states["x"].closed == "right"
    assert_close(network.tables["x"], quartiles.value_counts() / 9)


def test_ties_and_targets():
    counts = np.r_[np.zeros(90), np.arange(1, 11)]
    assert from_data({"x": counts}, bins=3).states["x"].bounds == (-inf, 1, 6, inf)
    assert from_data({"x": counts}, target="x", bins=3).states["x"] == tuple(range(11))
    assert from_data({"x": counts}, missing=0, bins=2).states["x"].bounds == (-inf, 6, inf)


def test_weights_equal_repeated_rows():
    weights = np.random.default_rng(2).integers(1, 4, 200)
    frame = FRAME.fillna(0.5)
    weighted, repeated = from_data(frame, weights=weights), from_data(frame.loc[frame.index.repeat(weights)])
    assert (weighted.states, weighted.parents) == (repeated.states, repeated.parents)
    assert_close(weighted.flat_values, repeated.flat_values)


def test_a_file_may_have_a_title_or_one_column(tmp_path):
    (path := tmp_path / "a.csv").write_text("My survey,\n\ncity,rooms\nNew York,2\nOslo,3\n")
    assert dict(from_data(path).states) == {"city": ("New York", "Oslo"), "rooms": (2, 3)}
    path.write_text("city\nNew York\nSan Jose\nLos Angeles\n")
    assert len(from_data(path).states["city"]) == 3
    path.write_text("size\n1\n-inf\n")
    assert from_data(path).states["size"].bounds == (-inf, 1, inf)
    path.write_text("Place,Size,\ncity,rooms,floors\nOslo,3,1\n")
    with pytest.raises(jtree.EvidenceError, match="column 3 has values but no name"):
        from_data(path)
    path.write_text("1.5,2\n2.5,3\n")
    with pytest.raises(jtree.EvidenceError, match="names="):
        from_data(path)
    assert from_data(path, names=["a", "b"]).states["a"] == ("1.5", "2.5")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"code": [f"P{row}" for row in range(200)]}, {}, "'code' looks like an identifier"),
        ({"serial": np.arange(200)}, {}, "'serial' looks like an identifier"),
        ({"patient_id": np.arange(200.0) ** 3}, {}, "'patient_id' looks like an identifier"),
        ({"day": pd.date_range("2020", periods=200)}, {}, "'day' has values of type"),
        ({"empty": np.nan}, {}, "'empty' has no value"),
        ({"size": ["?", *map(str, range(199))]}, {}, "'size' has numbers.*missing="),
        ({}, {"target": "mass"}, "'mass'.*continuous"),
        ({}, {"target": "pian"}, "Did you mean 'pain'"),
        ({}, {"structure": "tan"}, "needs a target"),
        ({}, {"structure": "tan", "parents": {}}, "only one"),
        ({}, {"parents": {"pain": ["age"]}}, "'age', which is not"),
        ({}, {"bins": 1}, "bins"),
    ],
)
def test_invalid_input_is_named(columns, options, message):
    with pytest.raises(jtree.Error, match=message):
        from_data(FRAME.assign(**columns), **options)
