"""Detects pandas columns in which `read_csv` has probably converted a label, such as `None`, to NaN."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError, ImpossibleEvidence, TooLarge
from jtree.model.bayesian import BayesianNetwork
from jtree.model.network import Network
from jtree.model.variables import Variables
from jtree.support.messages import format_list
from jtree.tabular.cells import PANDAS_MISSING_MARKERS
from jtree.tabular.columns import is_library_instance
from jtree.tabular.table import CodeArray, Table

SIGNIFICANCE_LEVEL = 1e-9
MAX_PRIOR_WORK = 1e8  # multiply-adds for one exact prior marginal
FIRST_CHUNK_ROWS = 1 << 8  # an intact column usually has every label in its first rows
CHUNK_ROWS = 1 << 16

_CASEFOLDED_MARKERS = frozenset(marker.casefold() for marker in PANDAS_MISSING_MARKERS)
_marker_cache: WeakKeyDictionary[Variables, dict[int, list[int]]] = WeakKeyDictionary()
_prior_cache: WeakKeyDictionary[Network, dict[str, NDArray[np.float64]]] = WeakKeyDictionary()


def reject_lost_labels(network: Network, data: Any, table: Table) -> None:
    """Raise EvidenceError if a pandas column of `data` has missing values and improbably lacks a marker-like label."""
    if table.row_count < 2 or not (candidates := _get_marker_like_states(network.variable_index)):
        return
    if not (isinstance(data, Mapping) or is_library_instance(data, "pandas", "DataFrame")):
        return
    is_short = isinstance(table, CodeArray)  # the native path encodes only short frames
    for column, variable in enumerate(table.column_variables):
        if variable not in candidates:
            continue
        absent_states, observed_count = _find_absent_states(table, column, candidates[variable])
        if not absent_states or observed_count in (0, table.row_count):
            continue
        name = network.variables[variable]
        # Taking a column out of a frame costs far more than this bound, which clears most short columns.
        if is_short and not _is_absence_significant(network, name, absent_states, observed_count):
            continue
        series = data[name] if name in data else data[int(name)]
        if hasattr(series, "isna") and series.isna().any():
            _validate_column(network, name, series, absent_states, observed_count)


def _validate_column(network: Network, name: str, series: Any, absent_states: list[int], observed_count: int) -> None:
    """Raise if the prior makes it improbable that `observed_count` cells lack the labels that `read_csv` converts."""
    labels = network.states[name]
    lost_states = [state for state in absent_states if labels[state] in PANDAS_MISSING_MARKERS]
    # The label `none` is at risk only in a file that writes labels in another letter case.
    if lost_states != absent_states and not series.dropna().isin(labels).all():
        lost_states = absent_states
    if lost_states and _is_absence_significant(network, name, lost_states, observed_count):
        prior = _get_prior(network, name)
        probability = min(float(prior[lost_states].sum()), 1.0)
        lost_labels = [labels[state] for state in lost_states if prior[state]]
        path_hint = "" if "" in lost_labels else ", or pass its path"  # in a file, an empty cell is always missing
        raise EvidenceError(
            f"Column {name!r} has missing values, and none of its {observed_count:,} observed cells is "
            f"{format_list(lost_labels)}, which has prior probability {probability:.2g}. pandas.read_csv converts such "
            f"a label to NaN: read the file with keep_default_na=False{path_hint}. If the values are really missing, "
            'pass on_suspect_missing="missing".'
        )


def _is_absence_significant(network: Network, name: str, states: list[int], observed_count: int) -> bool:
    probability = min(float(_get_prior(network, name)[states].sum()), 1.0)
    return (1 - probability) ** observed_count < SIGNIFICANCE_LEVEL


def _get_marker_like_states(variables: Variables) -> dict[int, list[int]]:
    """Return, by variable, the states whose label is one of pandas' missing-value markers in some letter case."""
    if (states := _marker_cache.get(variables)) is None:
        states_by_labels = {
            labels: [state for state, label in enumerate(labels) if str(label).casefold() in _CASEFOLDED_MARKERS]
            for labels in set(variables.labels)
        }
        states = {
            variable: states_by_labels[labels]
            for variable, labels in enumerate(variables.labels)
            if states_by_labels[labels]
        }
        _marker_cache[variables] = states
    return states


def _find_absent_states(table: Table, column: int, states: list[int]) -> tuple[list[int], int]:
    """Return those of `states` that `column` lacks and, if there are any, its number of observed cells."""
    observed_count = 0
    start, stop = 0, FIRST_CHUNK_ROWS
    while states and start < table.row_count:
        codes = table.read_column_codes(column, start, stop)
        states = [state for state in states if state not in codes]
        observed_count += int(np.count_nonzero(codes >= 0))
        start, stop = stop, stop + CHUNK_ROWS
    return states, observed_count


def _get_prior(network: Network, name: str) -> NDArray[np.float64]:
    priors = _prior_cache.setdefault(network, {})
    if name not in priors:
        try:
            priors[name] = network.compile(threads=1, work_limit=MAX_PRIOR_WORK).query(targets=name).flat
        except TooLarge, ImpossibleEvidence:  # the batch itself may be tractable, since its evidence cuts the graph
            priors[name] = _approximate_prior(network, name)
    return priors[name]


def _approximate_prior(network: Network, name: str) -> NDArray[np.float64]:
    """Propagate marginals as if each variable's parents were independent. Without such tables it is uniform."""
    if not isinstance(network, BayesianNetwork) or network.gates:
        return np.full(len(network.states[name]), 1 / len(network.states[name]))
    marginals: dict[str, NDArray[np.float64]] = {}
    order = TopologicalSorter(network.parents).static_order()
    while name not in marginals:
        variable = next(order)
        marginal = network.tables[variable]
        for parent in network.parents[variable]:
            marginal = np.tensordot(marginals[parent], marginal, 1)
        marginals[variable] = marginal / marginal.sum()  # rounding errors would compound along every path
    return marginals[name]
