"""Construction, validation and immutability of Bayesian and Markov networks."""

import pickle

import numpy as np
import pytest

import jtree
from jtree import BayesianNetwork, Factor, MarkovNetwork
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_sprinkler
from tests.helpers.random_models import iter_random_networks

STATES = {"rain": ["yes", "no"], "wet": ["yes", "no"]}
PARENTS = {"wet": ["rain"]}
TABLES = {"rain": [0.2, 0.8], "wet": [[0.9, 0.1], [0.1, 0.9]]}


@pytest.mark.parametrize(
    "table",
    [
        [0.5, 0.5],
        [0.9, 0.1, 0.1, 0.9],
        [[0.9, 0.1], [1.0]],
        [[1.1, -0.1], [0.1, 0.9]],
        [[np.nan, 0.1], [0.1, 0.9]],
        [[np.inf, 0.1], [0.1, 0.9]],
        [[0.9, 0.1], [0.1, 0.88]],
        [[0.9, 0.12], [0.1, 0.9]],
        [[0, 0], [0.1, 0.9]],
        [[1e308, 1e308], [0.1, 0.9]],
        [["a", "b"], ["c", "d"]],
    ],
    ids=str,
)
def test_invalid_table_error_names_the_variable(table):
    with pytest.raises(jtree.ModelError, match="'wet'"):
        BayesianNetwork(STATES, PARENTS, TABLES | {"wet": table})
    with pytest.raises(jtree.ModelError, match="'wet'"):
        BayesianNetwork(STATES, PARENTS, TABLES).with_tables({"wet": table})


@pytest.mark.parametrize(
    ("states", "parents", "tables", "message"),
    [
        (STATES, PARENTS | {"rain": ["wet"]}, TABLES, "cycle.*'wet'"),
        (STATES, {"wet": ["wet"]}, TABLES, "cycle.*'wet'"),
        (STATES, {"wet": ["rain", "rain"]}, TABLES, "'wet'.*'rain' twice"),
        (STATES, {"wet": ["rian"]}, TABLES, "'wet'.*'rian'.*Did you mean 'rain'"),
        (STATES | {"wet": ["yes", "yes"]}, PARENTS, TABLES, "'wet' repeats"),
        (STATES | {"wet": []}, PARENTS, TABLES, "'wet' has no states"),
        (STATES | {"wet": [0.5, 1.5]}, PARENTS, TABLES, "'wet'"),
        (STATES, PARENTS, {"rain": [0.2, 0.8]}, "'wet' has no table"),
        (STATES, PARENTS, TABLES | {"snow": [1]}, "'snow'"),
        ({}, {}, {}, "at least one"),
    ],
)
def test_invalid_structure_is_rejected(states, parents, tables, message):
    with pytest.raises(jtree.ModelError, match=message):
        BayesianNetwork(states, parents, tables)


@pytest.mark.parametrize(
    "factor", [Factor("b", [1, 2]), Factor("a", [1, 2, 3]), Factor("a", [1, 2], {"a": ["y", "z"]})]
)
def test_markov_network_rejects_a_mismatched_factor(factor):
    with pytest.raises(jtree.ModelError, match=repr(factor.variables[0])):
        MarkovNetwork({"a": ["x", "y"]}, [factor])


@pytest.mark.parametrize(
    "build_network",
    [
        lambda: build_sprinkler().do([("rain", "yes")]),
        lambda: build_sprinkler().with_tables([0.5, 0.5]),
        lambda: jtree.MarkovNetwork({"a": 2}).with_tables([0.5, 0.5]),
        lambda: jtree.BayesianNetwork({"a": 2, "b": 2}, [("a", "b")]),
        lambda: jtree.BayesianNetwork({"a": 2}, {}, [[0.5, 0.5]]),
    ],
)
def test_list_is_rejected_where_a_mapping_is_required(build_network):
    with pytest.raises(jtree.Error, match="must map each"):
        build_network()


def test_rows_that_sum_to_nearly_one_are_normalized():
    network = BayesianNetwork({"a": 3, "b": 2}, {}, {"a": [0.33, 0.33, 0.33], "b": [0.5, 0.505]})
    assert_close(network.tables["a"], [1 / 3] * 3, tolerance=1e-15)
    assert_close(network.tables["b"], [0.5 / 1.005, 0.505 / 1.005], tolerance=1e-15)


def test_constructor_copies_its_arguments():
    table = np.array([[0.9, 0.1], [0.1, 0.9]])
    labels = ["yes", "no"]
    parents = ["rain"]
    network = BayesianNetwork(STATES | {"wet": labels}, {"wet": parents}, TABLES | {"wet": table})
    tree = network.compile()
    table[:] = 0.5
    labels[:] = ["no", "yes"]
    parents[:] = []
    assert network == BayesianNetwork(STATES, PARENTS, TABLES)
    assert_close(tree.query()["wet"]["yes"], 0.2 * 0.9 + 0.8 * 0.1)


def test_network_is_read_only():
    network = build_sprinkler()
    for mapping in (network.states, network.parents, network.tables):
        assert list(mapping) == ["rain", "sprinkler", "wet"]
        with pytest.raises(TypeError):
            mapping["rain"] = None
    with pytest.raises(ValueError, match="read-only"):
        network.tables["rain"][0] = 1


def test_with_tables_does_not_modify_the_original():
    network = BayesianNetwork(STATES, PARENTS, TABLES)
    original_probability = network.compile().query()["wet"]["yes"]
    assert_close(network.with_tables({"rain": [0.5, 0.5]}).compile().query()["wet"]["yes"], 0.5)
    assert_close([original_probability, network.compile().query()["wet"]["yes"]], [0.26, 0.26])


def test_factor_as_table_is_aligned_by_name():
    table = Factor(["wet", "rain"], [[0.7, 0.4], [0.3, 0.6]])
    network = BayesianNetwork(STATES, PARENTS, TABLES | {"wet": table})
    assert network.tables["wet"].tolist() == [[0.7, 0.3], [0.4, 0.6]]


def test_networks_are_picklable():
    for _, _, network in iter_random_networks(10):
        assert pickle.loads(pickle.dumps(network)) == network


def test_with_flat_values_replaces_all_tables_and_shares_the_layout():
    network = BayesianNetwork(STATES, PARENTS, TABLES)
    assert network.tables["rain"].tolist() == [0.2, 0.8]
    result = network.with_flat_values(np.array([0.5, 0.5, 0.75, 0.25, 0, 1]))
    assert result == BayesianNetwork(STATES, PARENTS, {"rain": [0.5, 0.5], "wet": [[0.75, 0.25], [0, 1]]})
    assert result.tables["wet"].tolist() == [[0.75, 0.25], [0, 1]]
    assert result.layout is network.layout
    assert network == BayesianNetwork(STATES, PARENTS, TABLES)
    assert_close(result.compile().query()["wet"]["yes"], 0.375)


def test_with_flat_values_inverts_flat_values():
    for _, _, network in iter_random_networks(10):
        assert network.with_flat_values(network.flat_values) == network


@pytest.mark.parametrize(
    "values",
    [np.array([1.0, 3.0]), np.array([1, 3]), np.array([1, 3], ">f4"), np.array([3.0, 0, 1])[::-2], [1, 3]],
    ids=repr,
)
def test_with_flat_values_copies_any_numeric_array(values):
    network = MarkovNetwork({"a": 2}, [Factor("a", [1, 1])]).with_flat_values(values)
    assert not np.shares_memory(network.flat_values, values)
    assert not network.flat_values.flags.writeable
    assert_close(network.compile().query().flat, [0.25, 0.75])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0.5] * 4, r"flat_values.*\(6,\).*\(4,\)"),
        ([[0.5] * 2] * 3, r"flat_values.*\(6,\).*\(3, 2\)"),
        ([0.5, 0.5, 0.5, 0.5, 1.5, -0.5], "'wet'.*-0.5"),
        ([np.nan, 0.5, 0.5, 0.5, 0.5, 0.5], "'rain'.*nan"),
        ([0.5, 0.5, 0.5, 0.5, 0.5, 0.25], r"rain=no.*'wet'.*0\.75"),
        (["a"] * 6, "flat_values"),
        (np.full(6, 0.5 + 1j), "flat_values"),
        (np.ma.array([0.5] * 6, mask=[0, 0, 0, 1, 0, 0]), "'wet'.*nan"),
    ],
)
def test_with_flat_values_rejects_invalid_values(values, message):
    with pytest.raises(jtree.ModelError, match=message):
        BayesianNetwork(STATES, PARENTS, TABLES).with_flat_values(values)
