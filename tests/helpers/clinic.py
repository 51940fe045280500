"""Sampled cases for the example network, and their expected results by enumeration."""

from graphlib import TopologicalSorter

import numpy as np

import jtree
from tests.helpers.shared_data import REPOSITORY_ROOT
from tests.oracles.enumeration import EnumerationOracle

CLINIC_PATH = REPOSITORY_ROOT / "examples" / "clinic.bif"
CLINIC = jtree.read(CLINIC_PATH)
EVIDENCE_VARIABLES = ["season", "smoker", "fever", "cough", "xray"]


def sample_columns(row_count, names=EVIDENCE_VARIABLES, missing_rate=0.3, seed=0, network=CLINIC):
    """Return a list of labels for each of `names`, with None for a missing value."""
    rng = np.random.default_rng(seed)
    codes = {}
    for name in TopologicalSorter(network.parents).static_order():
        cumulative = network.tables[name][tuple(codes[parent] for parent in network.parents[name])].cumsum(-1)
        codes[name] = (rng.random((row_count, 1)) > cumulative[..., :-1]).sum(-1)
    columns = {}
    for name in names:
        is_missing = rng.random(row_count) < missing_rate
        labels = np.array([*network.states[name], None])
        columns[name] = labels[np.where(is_missing, -1, codes[name])].tolist()
    return columns


def build_column_oracles(columns, network=CLINIC):
    """Return an oracle for each row of `columns`."""
    rows = list(zip(*columns.values(), strict=True))
    oracles_by_row = {row: EnumerationOracle(network, dict(zip(columns, row, strict=True))) for row in set(rows)}
    return [oracles_by_row[row] for row in rows]


def compute_expected_table(columns, targets, network=CLINIC):
    """Return the posteriors of `targets` followed by ln P(e), for each row of `columns`."""
    oracles = build_column_oracles(columns, network)
    return np.array([[*oracle.compute_flat_posteriors(targets), oracle.log_evidence] for oracle in oracles])
