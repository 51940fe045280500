"""Labelled numbers are aligned by their labels, not by position."""

from collections import namedtuple
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_pump
from tests.helpers.random_models import generate_table

STATES = {"rain": ["yes", "no"], "sky": ["grey", "blue", "red"]}
SKY_TABLE = [[0.7, 0.1, 0.2], [0.3, 0.6, 0.1]]
NETWORK = jtree.BayesianNetwork(STATES, {"sky": ["rain"]}, {"rain": [0.5, 0.5], "sky": SKY_TABLE})
SORTED_SKY_FRAME = pd.DataFrame(SKY_TABLE, STATES["rain"], STATES["sky"]).sort_index().sort_index(axis=1)


@pytest.mark.parametrize("container_type", [dict, pd.Series])
def test_vector_is_aligned_by_label(container_type):
    weights = container_type({"no": 0.9, "yes": 0.1})
    assert_close(NETWORK.with_tables({"rain": weights}).tables["rain"], [0.1, 0.9])
    assert_close(NETWORK.compile().query(targets="rain", likelihood={"rain": weights}).flat, [0.1, 0.9])
    result = NETWORK.compile().query_batch({"sky": [None]}, "rain", likelihood={"rain": weights})
    assert_close(result.flat, [[0.1, 0.9]])
    assert_close(NETWORK.fit({"rain": ["yes"], "sky": ["red"]}, {"rain": weights}).tables["rain"], [0.55, 0.45])
    assert_close(jtree.Factor("rain", weights, STATES).values, [0.1, 0.9])
    assert jtree.Factor("rain", weights)["yes"] == 0.1


def test_frame_is_aligned_by_index_and_columns():
    assert_close(NETWORK.with_tables({"sky": SORTED_SKY_FRAME}).tables["sky"], SKY_TABLE)
    assert_close(jtree.Factor(["rain", "sky"], SORTED_SKY_FRAME, STATES).values, SKY_TABLE)
    markov_network = jtree.MarkovNetwork(STATES, [jtree.Factor(["rain", "sky"], SORTED_SKY_FRAME)])
    assert_close(markov_network.factors[0].values, SKY_TABLE)


def test_named_axes_are_aligned_by_name():
    network = jtree.BayesianNetwork({"a": 2, "b": 2}, {"b": ["a"]}, {"a": [0.5, 0.5], "b": np.eye(2)})
    frequencies = pd.crosstab(pd.Series([0, 0, 1], name="b"), pd.Series([0, 1, 1], name="a"), normalize="columns")
    assert_close(network.with_tables({"b": frequencies}).tables["b"], [[1, 0], [0.5, 0.5]])


def test_outer_keys_address_the_first_axis():
    rows = {"yes": [0.2, 0.8], "no": [0.9, 0.1]}
    assert build_pump().with_tables({"leak": rows}) == build_pump()
    assert build_pump().with_tables({"leak": jtree.Factor(["wear", "leak"], rows)}) == build_pump()


@pytest.mark.parametrize("container_type", [pl.Series, pa.array])
def test_structs_are_aligned_by_their_fields(container_type):
    rows = container_type([{"yes": 0.1, "no": 0.9}, {"yes": 0.8, "no": 0.2}])
    assert build_pump().with_tables({"leak": rows}) == build_pump()


def shuffle_items(rng, mapping):
    items = list(mapping.items())
    return dict(items[index] for index in rng.permutation(len(items)))


def iter_representations(rng, table, states):
    """Yield `table`, whose axes are the variables of `states`, in each kind of container with its keys shuffled."""
    names = list(states)
    labels = list(states.values())

    def nest_values(values, containers):
        if not containers:
            return values.tolist()
        rows = [nest_values(row, containers[1:]) for row in values]
        items = dict(zip(labels[table.ndim - values.ndim], rows, strict=True))
        return rows if containers[0] is list else containers[0](shuffle_items(rng, items))

    for outer_containers in product([list, dict], repeat=table.ndim - 1):
        for inner_container in (list, dict, pd.Series):
            yield nest_values(table, [*outer_containers, inner_container])
    for depth in range(1, table.ndim + 1):
        keys = product(*labels[:depth])
        yield shuffle_items(rng, dict(zip(keys, table.reshape(-1, *table.shape[depth:]).tolist(), strict=True)))
    series = pd.Series(table.ravel(), pd.MultiIndex.from_product(labels, names=names)).sample(frac=1, random_state=rng)
    permuted = series.reorder_levels(rng.permutation(table.ndim)) if table.ndim > 1 else series
    yield from (series, permuted, series.rename_axis([None] * table.ndim), series.to_dict(), permuted.to_frame())
    yield permuted.rename("p").reset_index()
    yield pl.DataFrame(permuted.rename("p").reset_index().to_dict("list"))
    yield jtree.Factor(names, series)
    yield xr.DataArray.from_series(permuted)
    if table.ndim > 1:
        frame = series.unstack().sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        yield from (frame, frame.T, frame.rename_axis(index=[None] * (table.ndim - 1), columns=None))
        yield from (permuted.unstack(0), frame.to_dict("index"), frame.reset_index())
    if table.ndim == 2:
        yield [row for _, row in frame.iterrows()]


@pytest.mark.parametrize("seed", range(24))
def test_every_representation_of_a_table_gives_the_same_network(seed):
    rng = np.random.default_rng(seed)
    available_labels = [["no", "yes", "maybe"], [30, 10, 20], ["1", "0", "2"]][seed % 3]
    shares_labels = seed % 2  # parent and child then have the same labels
    names = ["a", "b", "c"][: 1 + seed // 8]
    states = {
        name: available_labels if shares_labels else rng.permutation(available_labels)[: rng.integers(2, 4)].tolist()
        for name in names
    }
    tables = {name: generate_table(rng, [len(states[name])], "plain") for name in names}
    table = tables[names[-1]] = generate_table(rng, list(map(len, states.values())), "plain")
    parents = {names[-1]: names[:-1]}
    expected = jtree.BayesianNetwork(states, parents, tables)
    data = {name: labels[:1] for name, labels in states.items()}
    for representation in iter_representations(rng, table, states):
        assert jtree.BayesianNetwork(states, parents, tables | {names[-1]: representation}) == expected, representation
        assert expected.fit(data, {names[-1]: representation}) == expected.fit(data, {names[-1]: table})
        assert np.array_equal(jtree.Factor(names, representation, states).values, table)
        markov_network = jtree.MarkovNetwork(states, [jtree.Factor(names, representation)])
        assert np.array_equal(markov_network.factors[0].values, table)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SORTED_SKY_FRAME.to_dict("list"), "fit 'sky', but their position is that of 'rain'"),
        (SORTED_SKY_FRAME.T, "fit 'sky', but their position is that of 'rain'"),
        ({"yes": SKY_TABLE[0]}, "no entry for rain='no'"),
        ({("yes", "grey"): 1, ("no", "grey"): 1}, "no entry for rain='yes', sky='blue'"),
        ({("yes", "grey", "x"): 1}, "3 levels of keys"),
        ({"yes": SKY_TABLE[0], "no": [1]}, "rectangular"),
        ({"yes": 0.5, "no": 0.5}, "shape"),
        ([pd.Series([0.5, 0.5], pd.Index(["yes", "no"], name="rain"))] * 2, "two ways.*'rain'.*'sky'"),
        ([np.ma.array(SKY_TABLE[0], mask=[0, 0, 1]), SKY_TABLE[1]], "nan"),
    ],
)
def test_table_that_does_not_match_its_axes_is_rejected(table, message):
    with pytest.raises(jtree.ModelError, match=message):
        NETWORK.with_tables({"sky": table})


@pytest.mark.parametrize("row_count", [1, 2, 3])
def test_every_representation_of_a_batch_likelihood_gives_the_same_result(row_count):
    frame = pd.DataFrame({"no": [0.9, 0.3, 1.0], "yes": [0.1, 0.7, 0.0]})[:row_count]
    row_type = namedtuple("Row", ["no", "yes"])
    representations = [frame.to_dict(orient) for orient in ("list", "series", "records")]
    representations += [[row for _, row in frame.iterrows()], [row_type(*row) for row in frame.to_numpy()]]
    representations += [pl.Series(frame.to_dict("records")), pa.array(frame.to_dict("records"))]
    for representation in representations:
        result = NETWORK.compile().query_batch({"sky": [None] * row_count}, "rain", likelihood={"rain": representation})
        assert_close(result.flat, frame[["yes", "no"]].to_numpy())


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (pd.Series({"no": [1, 2], "yes": [3, 4]}), "could hold the cases, or the states"),
        (pd.DataFrame([[1, 2], [3, 4]], index=["no", "yes"]), "could hold the cases, or the states"),
        ({"no": {0: 1, 1: 2}, "yes": {0: 1, 1: 2}}, "for each state or one for each row"),
        ({"no": pd.Series([1, 2]), "yes": pd.Series([1, 2], [1, 0])}, "different indexes"),
        ({"no": pd.Series([1, 2], [1, 0]), "yes": pd.Series([1, 2], [1, 0])}, "another order"),
    ],
)
def test_ambiguous_batch_likelihood_is_rejected(likelihood, message):
    with pytest.raises(jtree.EvidenceError, match=message):
        NETWORK.compile().query_batch(pd.DataFrame({"sky": [None] * 2}), likelihood={"rain": likelihood})


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame, pa.table])
def test_likelihood_frame_is_aligned_by_column_name(frame_type):
    weights = frame_type({"no": [0.9, 0.2, 1.0], "yes": [0.1, 0.8, 0.0]})
    result = NETWORK.compile().query_batch({"sky": [None] * 3}, "rain", likelihood={"rain": weights})
    assert_close(result.flat, [[0.1, 0.9], [0.8, 0.2], [0, 1]])


def test_boolean_keys_match_string_labels():
    frequencies = pd.Series([False, False, False, True]).value_counts(normalize=True)
    assert_close(jtree.BayesianNetwork({"x": ["True", "False"]}, tables={"x": frequencies}).tables["x"], [0.25, 0.75])


@pytest.mark.parametrize("labels", [["b", "a"], [0, 1], [2, 1]])
def test_default_series_index_is_positional(labels):
    assert_close(jtree.BayesianNetwork({"x": labels}, tables={"x": pd.Series([0.2, 0.8])}).tables["x"], [0.2, 0.8])


@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        ([1, 0], pd.Series([0.2, 0.8]), "could be positions"),
        (["yes", "no"], pd.Series({"No": 0.2, "Yes": 0.8}), "Unknown label 'No'"),
        (["yes", "no"], {0: 0.2, 1: 0.8}, "Unknown label 0"),
        (["yes", "no"], pd.Series([0.2, 0.8], ["no", "no"]), "x='no' twice"),
        (["yes", "no"], np.ma.array([0.2, 0.8], mask=[False, True]), "nan"),
    ],
)
def test_ambiguous_or_invalid_vector_is_rejected(labels, weights, message):
    network = jtree.BayesianNetwork({"x": labels}, tables={"x": [0.5, 0.5]})
    with pytest.raises(jtree.ModelError, match=message):
        network.with_tables({"x": weights})
    with pytest.raises(jtree.EvidenceError, match=message):
        network.compile().query(likelihood={"x": weights})


def test_permuted_row_index_is_rejected():
    cases = pd.DataFrame({"rain": ["yes", "no"], "sky": ["red", "red"]}, index=[7, 5])
    with pytest.raises(jtree.EvidenceError, match="another order"):
        NETWORK.fit(cases, weights=pd.Series({5: 1, 7: 3}))
    with pytest.raises(jtree.EvidenceError, match="another order"):
        NETWORK.compile().query_batch(cases, likelihood={"rain": pd.DataFrame(np.eye(2), [5, 7])})
    for weights in (pd.Series({7: 3, 5: 1}), pd.Series([3, 1]), [3, 1]):
        assert_close(NETWORK.fit(cases, weights=weights).tables["rain"], [0.75, 0.25])


def test_evidence_series_with_duplicate_variable_is_rejected():
    with pytest.raises(jtree.EvidenceError, match="'rain' occurs twice"):
        NETWORK.compile().query(pd.Series(["yes", "no"], ["rain", "rain"]))
