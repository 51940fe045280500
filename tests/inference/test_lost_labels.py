"""A label that `pandas.read_csv` has converted to NaN is reported."""

import io
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import jtree
from jtree.inference import lost_labels
from jtree.tabular.cells import PANDAS_MISSING_MARKERS
from tests.helpers.assertions import assert_close
from tests.helpers.clinic import sample_columns
from tests.helpers.shared_data import read_shared_network


def build_network(label="None"):
    """Return a network in which P(pain=label) = 0.5, although no row of its table has that value."""
    return jtree.BayesianNetwork(
        {"injury": ["no", "yes"], "pain": [label, "mild", "severe"]},
        {"pain": ["injury"]},
        {"injury": [0.6, 0.4], "pain": [[0.8, 0.1, 0.1], [0.05, 0.5, 0.45]]},
    )


def build_frame(observed_count):
    return pd.DataFrame({"pain": ["mild"] * observed_count + [None]})


def sample_csv(network, row_count=300):
    return pd.DataFrame(sample_columns(row_count, network.variables, 0, network=network)).to_csv(index=False)


CALLS = {
    "query_batch": lambda network, frame, **options: network.compile().query_batch(frame, **options),
    "mpe_batch": lambda network, frame, **options: network.compile().mpe_batch(frame, **options),
    "fit": lambda network, frame, **options: network.fit(frame, **options),
    "series": lambda network, frame, **options: network.compile().query_batch(dict(frame), **options),
    "dask": lambda network, frame, **options: (
        network.compile().query_batch(dd.from_pandas(frame, 2), **options).compute()
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_call_reports_the_label(call):
    network = build_network()
    text = sample_csv(network)
    with pytest.raises(jtree.EvidenceError, match=r"'pain'.*'None'.*probability 0.5\b.*keep_default_na=False"):
        call(network, pd.read_csv(io.StringIO(text)))
    call(network, pd.read_csv(io.StringIO(text)), on_suspect_missing="missing")
    call(network, pd.read_csv(io.StringIO(text), keep_default_na=False))


def test_the_child_network():
    network = read_shared_network("child")
    text = sample_csv(network, 2000)
    with pytest.raises(jtree.EvidenceError, match="'None'"):
        network.fit(pd.read_csv(io.StringIO(text)))
    frame = pd.read_csv(io.StringIO(text), keep_default_na=False)
    marginal = network.fit(frame).compile().query()["DuctFlow"]["None"]
    assert marginal == pytest.approx((frame["DuctFlow"] == "None").mean(), abs=0.01)


@pytest.mark.parametrize("label", sorted(PANDAS_MISSING_MARKERS))
def test_every_label_that_read_csv_converts(label):
    network = build_network(label)
    with pytest.raises(jtree.EvidenceError, match=f"is '{label}'"):
        network.compile().query_batch(pd.read_csv(io.StringIO(sample_csv(network))))


@pytest.mark.parametrize("options", [{"dtype": "category"}, {"dtype": object}, {"dtype_backend": "pyarrow"}])
def test_every_dtype(options):
    network = build_network()
    with pytest.raises(jtree.EvidenceError, match="'None'"):
        network.compile().query_batch(pd.read_csv(io.StringIO(sample_csv(network)), **options))


def test_a_numeric_column_with_a_numbered_name():
    network = jtree.BayesianNetwork({"0": ["NA", "1"]}, tables={"0": [0.5, 0.5]})
    with pytest.raises(jtree.EvidenceError, match="'NA'"):
        network.compile().query_batch(pd.DataFrame([1.0] * 40 + [np.nan]))


def test_a_label_that_the_file_capitalizes():
    network = build_network("none")
    with pytest.raises(jtree.EvidenceError, match="is 'none'"):
        network.compile().query_batch(
            pd.read_csv(io.StringIO(sample_csv(network).title()), header=0, names=network.variables)
        )
    assert network.compile().query_batch(build_frame(100)).log_evidence[-1] == pytest.approx(0)


def test_the_threshold_is_a_probability_of_1e_minus_9():
    tree = build_network().compile()
    assert 0.5**30 < 1e-9 < 0.5**29
    assert_close(np.exp(tree.query_batch(build_frame(29)).log_evidence), [0.26] * 29 + [1])
    with pytest.raises(jtree.EvidenceError, match="30 observed cells"):
        tree.query_batch(build_frame(30))


@pytest.mark.parametrize(
    ("cases", "options"),
    [
        (pd.DataFrame({"pain": [None] + ["mild"] * 1000 + ["None"]}), {}),
        (pd.DataFrame({"pain": [None] * 100}), {}),
        (pd.DataFrame({"pain": ["mild"] * 100}), {}),
        (pd.DataFrame({"pain": ["mild"] * 100 + [""]}), {}),
        (pd.DataFrame({"pain": [1] * 100 + [None]}), {"codes": True}),
        (pl.DataFrame({"pain": ["mild"] * 100 + [None]}), {}),
        ({"pain": ["mild"] * 100 + [None]}, {}),
    ],
)
def test_other_columns_pass_without_computing_a_prior(cases, options, monkeypatch):
    monkeypatch.delattr(lost_labels, "_get_prior")
    assert len(build_network().compile().query_batch(cases, **options).log_evidence) == len(cases["pain"])


def test_a_markov_network():
    network = jtree.MarkovNetwork({"pain": ["None", "mild"]}, [jtree.Factor("pain", [3, 1])])
    with pytest.raises(jtree.EvidenceError, match=r"probability 0\.75"):
        network.compile().query_batch(build_frame(20))


def test_a_network_too_wide_for_exact_inference():
    names = [[f"x{row}_{column}" for column in range(36)] for row in range(36)]
    parents = {name: [] for line in names for name in line}
    for row, column in product(range(36), repeat=2):
        if row:
            parents[names[row][column]].append(names[row - 1][column])
        if column:
            parents[names[row][column]].append(names[row][column - 1])
    random = np.random.default_rng(0)
    sink = names[-1][-1]
    tables = {name: random.dirichlet([9, 9], (2,) * len(parent_names)) for name, parent_names in parents.items()}
    network = jtree.BayesianNetwork(dict.fromkeys(parents, ("a", "b")) | {sink: ("None", "b")}, parents, tables)
    frame = pd.DataFrame("b", range(100), list(parents), dtype=object)
    assert_close(network.fit(frame).tables[sink][1, 1], [0, 1])
    frame.loc[0, sink] = None
    with pytest.raises(jtree.EvidenceError, match="'None'"):
        network.compile().query_batch(frame, sink)
    assert_close(network.compile().query_batch(frame[:3], sink)[sink][0], tables[sink][1, 1])
