"""Matching n values to n labels takes O(n) operations."""

import sys
from decimal import Decimal

import numpy as np
import pytest

import jtree


class CountingLabels(tuple):
    """Labels that count the items which linear scans may visit."""

    scan_count = 0

    def __contains__(self, value):
        self.scan_count += len(self)
        return super().__contains__(value)

    def __iter__(self):
        self.scan_count += len(self)
        return super().__iter__()

    def index(self, value):
        self.scan_count += len(self)
        return super().index(value)


def count_operations(match_values, label_type, convert_state, state_count):
    """Return the Python lines executed plus the labels scanned while `match_values` matches one value per state."""
    network = jtree.MarkovNetwork({"v": [label_type(state) for state in range(state_count)]}, [])
    variables = network.layout.variables
    labels = CountingLabels(network.states["v"])
    variables.labels = (labels,)
    variables.states["v"] = labels
    tree = network.compile(threads=1)
    values = [convert_state(state) for state in range(state_count)]
    line_count = 0

    def count_line(frame, event, argument):
        nonlocal line_count
        line_count += 1
        return count_line

    previous_trace = sys.gettrace()
    sys.settrace(count_line)
    try:
        match_values(tree, values)
    finally:
        sys.settrace(previous_trace)
    return line_count + labels.scan_count


def query_column(tree, values):
    tree.query_batch({"v": values}, [])


def query_column_with_unknowns(tree, values):
    tree.query_batch({"v": values}, [], on_unknown="missing")


def query_set(tree, values):
    tree.query({"v": set(values)})


def index_posterior(tree, values):
    posterior = tree.query()
    assert sum(posterior["v"][value] for value in values) == pytest.approx(1)


def index_unlabelled_factor(tree, values):
    factor = jtree.Factor("v", np.ones(len(values)))
    assert sum(factor[value] for value in values) == len(values)


@pytest.mark.parametrize("label_type", [int, str])
@pytest.mark.parametrize(
    ("match_values", "convert_state"),
    [
        *[
            (match_values, convert_state)
            for match_values in (query_column, query_set, index_posterior, index_unlabelled_factor)
            for convert_state in (int, float, str, np.float32, Decimal)
        ],
        (query_column, " {},0".format),
        (query_column_with_unknowns, "unknown {}".format),
        (query_column_with_unknowns, lambda state: state + 0.5),
    ],
)
def test_operations_grow_linearly(match_values, convert_state, label_type):
    small_count, large_count = (
        count_operations(match_values, label_type, convert_state, state_count) for state_count in (100, 400)
    )
    assert large_count < 5 * small_count
