"""The checks that a format can represent a network."""

import re
from collections.abc import Container
from typing import Any

from jtree.errors import ModelError
from jtree.formats.limits import MAX_ENTRIES
from jtree.model.base import Model
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.network import Network
from jtree.support.validation import find_duplicate

type DirectedNetwork = BayesianNetwork | ConditionalGaussianNetwork

NAME_REMEDY = "Rename it, or save as JSON, which holds any name."
_NEVER_WRITABLE = r"[\0\ud800-\udfff]"


def get_continuous_names(model: Model[Any]) -> tuple[str, ...]:
    return model.variable_index.continuous_names if isinstance(model, ConditionalGaussianNetwork) else ()


def require_discrete(model: Model[Any], target: str, remedy: str) -> Network:
    """Return `model` as a discrete network. `target` names what holds no continuous variables, for the error."""
    if names := get_continuous_names(model):
        raise ModelError(f"{target} cannot hold the continuous variable {names[0]!r}. {remedy}")
    network = model.discrete_network if isinstance(model, ConditionalGaussianNetwork) else model
    if not isinstance(network, Network):
        raise ModelError(f"{target} cannot hold a {type(model).__name__}.")
    return network


def validate_writable(
    network: Model[Any],
    format: str,
    invalid_name: str = _NEVER_WRITABLE,
    invalid_label: str = _NEVER_WRITABLE,
    compact_names: Container[str] = (),
) -> tuple[DirectedNetwork, dict[str, list[str]]]:
    """Return the network and its labels as text. Reject names that match `invalid_name`, and likewise labels.

    The gates of `compact_names` are written without expanding them.
    """
    if isinstance(network, BayesianNetwork) and (gate_set := get_gate_set(network)):
        gate_set.require_expandable(compact_names)
        entry_count = sum([gate_set.count_entries(v) for v, name in enumerate(gate_set) if name not in compact_names])
    elif isinstance(network, BayesianNetwork):
        entry_count = network.flat_values.size
    elif isinstance(network, ConditionalGaussianNetwork):
        entry_count = network.flat_parameters.size + sum(table.size for table in network.tables.values())
    else:
        raise ModelError(f"{format} holds Bayesian networks only. Save a Markov network as UAI or JSON.")
    if entry_count > MAX_ENTRIES:
        raise ModelError(f"The tables exceed the limit of {MAX_ENTRIES:,} entries for {format}. Save as JSON.")
    name_pattern = re.compile(f"{invalid_name}|{_NEVER_WRITABLE}")
    label_pattern = re.compile(f"{invalid_label}|{_NEVER_WRITABLE}")
    if (name := next(filter(name_pattern.search, network.variables), None)) is not None:
        raise ModelError(f"{format} cannot hold the variable name {name!r}. {NAME_REMEDY}")
    states = {name: list(map(str, labels)) for name, labels in network.states.items()}
    for name, labels in states.items():
        if (label := next(filter(label_pattern.search, labels), None)) is not None:
            raise ModelError(f"{format} cannot hold the label {label!r} of variable {name!r}. {NAME_REMEDY}")
        if len(set(labels)) < len(labels):
            cause = f"{name!r} would have {find_duplicate(labels)!r} twice"
            raise ModelError(f"{format} holds labels as text, so {cause}. {NAME_REMEDY}")
    return network, states
