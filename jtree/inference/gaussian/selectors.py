"""The discrete network with a selector for each likelihood over several variables.

A selector is a deterministic child whose state is its parents' configuration. A likelihood on it is therefore a factor
over those parents that differs in each row, and its posterior is their joint posterior.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from jtree.inference.engine import Engine
from jtree.inference.settings import Settings
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork
from jtree.model.layout import MAX_AXES, Layout, Scope
from jtree.model.network import build_network
from jtree.model.variables import Variables

# A selector's table has the square of its states as entries. Below the maximum, the rows must pay for building it.
MAX_ENTRIES, FREE_ENTRIES, ENTRIES_PER_ROW = 1 << 22, 1 << 16, 1 << 14


def list_selector_scopes(scopes: Sequence[Scope], soft_variables: Collection[int]) -> tuple[Scope, ...]:
    """Return the scopes that need a selector. The product of two likelihoods on one variable could underflow."""
    return tuple([scope for scope in scopes if len(scope) > 1 or scope[0] in soft_variables])


def list_factor_variables(scopes: Sequence[Scope], selector_scopes: Sequence[Scope], variable_count: int) -> list[int]:
    """Return the variable or the selector that carries the likelihood over each of `scopes`."""
    selectors = {scope: index for index, scope in enumerate(selector_scopes, variable_count)}
    return [selectors.get(scope, scope[0]) for scope in scopes]


def are_selectors_small(cards: Sequence[int], scopes: Sequence[Scope], row_count: int) -> bool:
    max_entry_count = min(FREE_ENTRIES + ENTRIES_PER_ROW * (row_count + len(scopes)), MAX_ENTRIES)
    entry_count = sum(prod([cards[variable] for variable in scope]) ** 2 for scope in scopes)
    return entry_count <= max_entry_count and all(len(scope) < MAX_AXES for scope in scopes)


def build_selector_engine(
    network: BayesianNetwork, scopes: Sequence[Scope], settings: Settings, previous: Engine | None
) -> Engine:
    """Return an engine with the selectors of `scopes` after the variables. `previous` lends its layout."""
    variables = network.variable_index
    sizes = [prod(variables.cards[list(scope)].tolist()) for scope in scopes]
    values = np.concatenate([network.flat_values, *(np.eye(size).ravel() for size in sizes)])
    if previous is not None:
        return previous.with_network(previous.network.with_flat_values(values))
    states: dict[str, int | Sequence[str | int]] = dict(variables.states)
    for scope, size in zip(scopes, sizes, strict=True):
        name = f"({', '.join(variables.get_names(scope))})"
        while name in states:
            name += "'"
        states[name] = size
    selectors = range(len(variables), len(states))
    if settings.order is not None:
        settings = replace(settings, order=(*selectors, *(index for index in settings.order if index < len(variables))))
    if scopes:
        families = [(*scope, selector) for scope, selector in zip(scopes, selectors, strict=True)]
        network = build_network(BayesianNetwork, Layout(Variables(states), [*network.layout.scopes, *families]), values)
    return JunctionTree(network, settings).engine
