"""A whole network from a table: its states, its graph and its numbers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from jtree.errors import EvidenceError, OptionError
from jtree.inference.batches import BatchOptions
from jtree.inference.evidence import iter_batches
from jtree.learning.discretization import infer_states
from jtree.learning.fitting import Fit, learn
from jtree.learning.partitions import Cases, LocalPartition, partition_cases
from jtree.learning.priors import Prior
from jtree.learning.structure import STRUCTURES, learn_parents
from jtree.learning.training_data import read_row_weights, validate_row_weights
from jtree.model.bayesian import BayesianNetwork, get_table_rows
from jtree.model.editing import validate_table_size
from jtree.model.graph import build_family_layout
from jtree.model.network import build_network
from jtree.model.variables import States, Variables
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import limit_time
from jtree.support.messages import format_list, format_suggestion
from jtree.support.optional import import_optional
from jtree.support.validation import get_items, validate_choice, validate_integer, validate_timeout
from jtree.tabular.options import ReadOptions
from jtree.tabular.profiles import Profile, profile_column
from jtree.tabular.reading import read_table, split_table
from jtree.tabular.table import CodeArray

DEFAULT_BIN_COUNT = 5
DEFAULT_PRIOR = 1.0


@use_standard_float_mode
def learn_network(
    data: Any,
    parents: Mapping[str, Iterable[str]] | None = None,
    structure: str | None = None,
    target: str | None = None,
    bins: int = DEFAULT_BIN_COUNT,
    states: States | None = None,
    prior: Prior = DEFAULT_PRIOR,
    **options: Any,
) -> Fit[BayesianNetwork]:
    """Implement `BayesianNetwork.from_data`."""
    structure = _resolve_structure(parents, structure, target)
    bin_count = validate_integer("bins", bins, 2)
    given_states = dict(get_items(states, "states", "each variable to its labels", OptionError))
    read_options = _extract_read_options(options)
    with limit_time(validate_timeout(options.pop("timeout", None))):
        cases = partition_cases(data, options.pop("weights", None))
        profile_part = partial(_profile_cases, read_options, set(given_states), not isinstance(cases, LocalPartition))
        profiles = cases.aggregate(profile_part, _add_profiles)
        if not profiles:
            raise EvidenceError("The data has no column.")
        if target is not None and target not in profiles:
            raise OptionError(
                f"target is {target!r}, which is not a column.{format_suggestion(target, profiles)} "
                f"The columns are {format_list(list(profiles))}."
            )
        column_states = {
            name: given_states[name]
            if name in given_states
            else infer_states(name, profile, bin_count, name == target, read_options)
            for name, profile in profiles.items()
        }
        if structure is not None and (hidden_names := [name for name in given_states if name not in profiles]):
            raise OptionError(f"states has {format_list(hidden_names)}, but a learnt graph has only the columns.")
        variables = Variables(column_states | given_states)
        cases = cases.transform(partial(_encode_cases, variables, replace(read_options, columns=tuple(profiles))))
        if structure is not None:
            parents = learn_parents(structure, variables, cases, target)
        return learn(_build_uniform_network(variables, parents), cases, prior, **options)


def _resolve_structure(parents: object, structure: str | None, target: str | None) -> str | None:
    if parents is not None:
        if structure is not None:
            raise OptionError("parents gives the graph and structure learns one. Pass only one of them.")
        return None
    if structure is None:
        return "chow-liu" if target is None else "tan"
    validate_choice("structure", structure, STRUCTURES)
    if target is None and structure != "chow-liu":
        raise OptionError(f"The structure {structure!r} is a classifier, so it needs a target.")
    return structure


def _extract_read_options(options: dict[str, Any]) -> ReadOptions:
    """Remove the options for reading from `options`, and return them in a form that can be read repeatedly."""
    read_options = BatchOptions(
        **{item.name: options.pop(item.name) for item in fields(ReadOptions) if item.name in options}
    )
    if read_options.codes:
        raise OptionError("codes=True needs known states. Omit it: integers then become labels or are binned.")
    columns, names = read_options.columns, read_options.names
    return replace(
        read_options,
        columns=columns if columns is None else (columns,) if isinstance(columns, str) else _freeze_iterator(columns),
        names=_freeze_iterator(names),
        missing=read_options.list_missing_markers(),
    )


def _freeze_iterator(values: Any) -> Any:
    return values if values is None or isinstance(values, str | set | frozenset) else tuple(values)


def _profile_cases(options: ReadOptions, skipped_names: set[str], compresses: bool, cases: Cases) -> dict[str, Profile]:
    data, weights = cases
    if isinstance(data, str | os.PathLike):
        import_optional("pyarrow", "frames")
        from jtree.tabular.files.profiles import profile_file

        return profile_file(os.fsdecode(data), options)
    options.reject_file_options(data)
    profiles = {}
    for name, column in split_table(data, options.columns).items():
        row_weights = None if weights is None else validate_row_weights(weights, len(column))
        profile = Profile() if name in skipped_names else profile_column(name, column, row_weights)
        profiles[name] = profile.compress() if compresses else profile
    return profiles


def _add_profiles(first: dict[str, Profile], second: dict[str, Profile]) -> dict[str, Profile]:
    return {name: (profile + second[name]).compress() for name, profile in first.items()}


def _encode_cases(variables: Variables, options: ReadOptions, cases: Cases) -> Cases:
    table = read_table(variables, cases[0], options)
    codes = np.empty((table.row_count, len(table.column_variables)), variables.code_type, order="F")
    for rows, batch in iter_batches(variables, table, {}):
        codes[rows] = batch.codes
    return CodeArray(codes, table.column_variables), np.ascontiguousarray(read_row_weights(table, cases[1]))


def _build_uniform_network(variables: Variables, parents: Mapping[str, Iterable[str]] | None) -> BayesianNetwork:
    layout = build_family_layout(variables, parents)
    for name, shape in zip(variables.names, layout.shapes, strict=True):
        validate_table_size(name, shape)
    widths, _ = get_table_rows(layout)
    return build_network(BayesianNetwork, layout, np.repeat(1 / widths, widths))
