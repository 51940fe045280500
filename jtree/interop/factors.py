"""Rewrites a Markov network's factors in the form that other libraries accept."""

import numpy as np

from jtree.model.factor import Factor
from jtree.model.network import Network


def merge_factors(network: Network) -> list[Factor]:
    """Return factors with the same product, whose scopes are distinct, not empty, and cover every variable.

    pyAgrum rejects a second factor with the same scope, and pgmpy's inference may count two equal factors once.
    """
    factors_by_scope: dict[frozenset[str], Factor] = {}
    for factor in network.factors:
        if not factor.variables:
            factor = _build_unit_factor(network, network.variables[0]) * factor
        scope = frozenset(factor.variables)
        factors_by_scope[scope] = factors_by_scope[scope] * factor if scope in factors_by_scope else factor
    covered_names = frozenset().union(*factors_by_scope)
    unit_factors = [_build_unit_factor(network, name) for name in network.variables if name not in covered_names]
    return [*factors_by_scope.values(), *unit_factors]


def _build_unit_factor(network: Network, name: str) -> Factor:
    return Factor(name, np.ones(len(network.states[name])), network.states)
