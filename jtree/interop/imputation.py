"""Fills the missing cells of a table of cases."""

from math import inf, isinf, nextafter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jtree.inference.tree import JunctionTree
from jtree.model.intervals import Intervals
from jtree.model.labels import Label
from jtree.model.moments import compute_state_moments
from jtree.model.variables import Variables
from jtree.tabular.number_columns import convert_cells
from jtree.tabular.number_sources import copy_numbers, is_numeric, unwrap_number_column
from jtree.tabular.profiles import profile_column
from jtree.tabular.table import CodeArray, Table

if TYPE_CHECKING:
    from jtree.inference.gaussian.tree import GaussianJunctionTree


def impute_cells(
    tree: JunctionTree | GaussianJunctionTree, cases: Table, strategy: str
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Return the codes and the numbers of `cases`, without missing values. `strategy` is "mpe" or "marginal"."""
    variables = tree.network.variable_index
    number_names = variables.get_names(cases.number_variables)
    numbers = cases.read_numbers(0, cases.row_count).copy()  # it may be a view of the caller's array
    is_missing = np.isnan(numbers)
    if strategy == "mpe" and variables.discrete_count:
        assignments = tree.mpe_batch(cases).codes
        codes = np.take(assignments, np.array(cases.column_variables, np.intp), axis=1)
        if not is_missing.any():
            return codes, numbers
        # Hidden variables are assigned too, so that all the means of a row come from one mixture component.
        assigned_cases = replace_codes(cases, assignments, tuple(range(variables.discrete_count)))
        posteriors = tree.query_batch(assigned_cases, number_names)
    else:
        discrete_names = variables.get_names(cases.column_variables)
        posteriors = tree.query_batch(cases, (*discrete_names, *number_names))
        codes = np.empty((cases.row_count, len(discrete_names)), np.int32, order="F")
        for column, name in enumerate(discrete_names):
            codes[:, column] = posteriors[name].argmax(axis=1)
    for column, name in enumerate(number_names):
        np.copyto(numbers[:, column], posteriors[name][:, 0], where=is_missing[:, column])
    return codes, numbers


def find_value_columns(variables: Variables, columns: dict[str, Any], is_learnt: bool) -> dict[str, type]:
    """Return `float` or `bool` for each column that must keep such values instead of getting labels."""
    types: dict[str, type] = {}
    for name, column in columns.items():
        labels = variables.states.get(name, ())
        if isinstance(labels, Intervals) or (is_learnt and any(isinstance(label, str) for label in labels)):
            profile = profile_column(name, column)
            values = profile.categories or tuple(profile.others)
            if profile.number_count and not values:
                types[name] = float
            elif values and not profile.number_count and all(isinstance(value, bool | np.bool) for value in values):
                types[name] = bool
    return types


def build_value_column(
    value_type: type, labels: tuple[Label, ...], column: Any, codes: NDArray[np.int32], is_observed: NDArray[np.bool]
) -> NDArray[Any]:
    """Return the value of each state in `codes`. A number that `column` holds stays as it is."""
    if value_type is bool:
        return np.array([label == "True" for label in labels])[codes]
    means = compute_state_moments(labels)[0]
    if not isinstance(labels, Intervals):
        return np.asarray(means[codes])
    for state in np.flatnonzero(np.isnan(means)).tolist():  # an unbounded state stands for its least extreme number
        low, high = labels.ranges[state]
        bound, direction = (high, -inf) if low == -inf else (low, inf)
        is_included = (labels.closed == "left") == (direction > 0)
        means[state] = 0.0 if isinf(bound) else bound if is_included else nextafter(bound, direction)
    values, numbers = unwrap_number_column(column), np.full(len(codes), np.nan)
    if is_numeric(values):
        copy_numbers(values, numbers, ())
    else:
        cells = convert_cells(values)
        numbers[:] = [_convert_cell(cell) for cell in (cells.to_pylist() if hasattr(cells, "to_pylist") else cells)]
    return np.where(is_observed & ~np.isnan(numbers), numbers, means[codes])


def _convert_cell(cell: Any) -> float:
    try:
        return float(cell)
    except TypeError, ValueError:
        return np.nan


def replace_codes(cases: Table, codes: NDArray[np.int32], column_variables: tuple[int, ...]) -> Table:
    """Return a table with the continuous columns of `cases`, and `codes` as its discrete ones."""
    numbers = cases.read_numbers(0, cases.row_count)
    return CodeArray(codes, column_variables, numbers=numbers, number_variables=cases.number_variables)
