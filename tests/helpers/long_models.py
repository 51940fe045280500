"""Seeded networks that are too long to enumerate, but narrow enough for `EliminationOracle`."""

import numpy as np

import jtree
from tests.helpers.random_models import choose_subset, generate_table, generate_weights
from tests.oracles.elimination import WINDOW_SIZE


def generate_long_network(rng, style, max_variables=500):
    variable_count = int(max_variables ** rng.uniform(0.5, 1))
    cut_rate = rng.choice([0, 0.1])  # of one-state variables, roots and constant axes, which all disconnect the graph
    cards = np.where(rng.random(variable_count) < cut_rate, 1, rng.choice([2, 2, 2, 3, 4], variable_count))
    states = {f"v{index}": int(card) for index, card in enumerate(cards)}
    names = list(states)
    is_directed = rng.random() < 0.6
    parents, tables = {}, {}
    for index, name in enumerate(names):
        min_parent_count = 0 if rng.random() < cut_rate else min(index, 2)
        parents[name] = choose_subset(rng, names[max(0, index - WINDOW_SIZE) : index], min_parent_count, 3)
        shape = [states[other] for other in (*parents[name], name)]
        varying_shape = [1 if rng.random() < cut_rate else size for size in shape[:-1]] + shape[-1:]
        table = generate_table(rng, varying_shape, style)
        if not is_directed:
            table = np.where(table > 0, np.maximum(generate_weights(rng, varying_shape, style), table), 0)
        tables[name] = np.broadcast_to(table, shape)
    if is_directed:
        return jtree.BayesianNetwork(states, parents, tables)
    return jtree.MarkovNetwork(states, [jtree.Factor([*parents[name], name], tables[name]) for name in names])


def generate_consistent_evidence(rng, network, style):
    """Return evidence and likelihoods that mostly agree with one possible assignment.

    Independent random observations would nearly always be impossible.
    """
    observed_rate = rng.choice([0, 0.03, 0.2, 0.6, 0.95])
    soft_rate = rng.choice([0, 0, 0.05, 0.5])
    assignment, evidence, likelihood = {}, {}, {}
    for factor in network.factors:
        *parents, name = factor.variables
        row = factor.values[tuple(assignment[parent] for parent in parents)]
        may_be_impossible = rng.random() < 0.003
        state = assignment[name] = int(rng.choice(np.flatnonzero(row + may_be_impossible)))
        if rng.random() < observed_rate:
            evidence[name] = {state, 0} if rng.random() < soft_rate else state
        if rng.random() < soft_rate / 2:
            likelihood[name] = generate_weights(rng, len(row), style)
            likelihood[name][state] = likelihood[name][state] or 1
    return evidence, likelihood
