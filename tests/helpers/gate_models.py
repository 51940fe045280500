"""Networks with gates, and their tables by the gates' definitions."""

from functools import reduce

import numpy as np

import jtree
from tests.helpers.random_models import choose_subset, generate_table

LOGIC_RULES = {
    jtree.And: all,
    jtree.Or: any,
    jtree.Xor: lambda inputs: sum(inputs) % 2 == 1,
    jtree.Not: lambda inputs: not inputs[0],
}


def generate_gate(rng, states, parents, name, logic_rate):
    active = {member: states[member][rng.integers(len(states[member]))] for member in (*parents, name)}
    if len(states[name]) == 2 and rng.random() < logic_rate:
        kinds = [jtree.And, jtree.Or] * 3 + [jtree.Xor, jtree.AtLeast] + [jtree.Not] * 4 * (len(parents) == 1)
        kind = kinds[rng.integers(len(kinds))]
        return kind(rng.integers(1, len(parents) + 1), active) if kind is jtree.AtLeast else kind(active)
    if len(states[name]) == 2 and rng.random() < 0.7:
        causes = {parent: rng.choice([0, 1, rng.random()], p=[0.1, 0.1, 0.8]) for parent in parents}
        return jtree.NoisyOr(causes, rng.choice([0, rng.random()]), active)
    parameters = {parent: generate_table(rng, (len(states[parent]), len(states[name])), "zeros") for parent in parents}
    for rows in parameters.values():
        if rng.random() < 0.9:
            rows[rng.integers(len(rows))] = np.eye(len(states[name]))[-1]
    return jtree.NoisyMax(parameters, generate_table(rng, (len(states[name]),), "zeros"))


def generate_gate_network(rng, variable_count=8, logic_rate=0.5):
    """Return a network in which gates share parents, and which is not declared in topological order."""
    states = {f"v{index}": ["a", "b", "c"][: rng.choice([2, 2, 2, 2, 3])] for index in range(variable_count)}
    order, parents, tables = choose_subset(rng, states, variable_count), {}, {}
    for index, name in enumerate(order):
        parents[name] = choose_subset(rng, order[:index], 1, 5) if index > 2 else []
        if parents[name] and (index == variable_count - 1 or rng.random() < 0.85):
            tables[name] = generate_gate(rng, states, parents[name], name, logic_rate)
        else:
            tables[name] = generate_table(rng, [len(states[member]) for member in (*parents[name], name)], "plain")
    return jtree.BayesianNetwork(states, parents, tables)


def compute_gate_row(gate, states, name, configuration):
    """`configuration` has the state index of each parent."""
    if isinstance(gate, jtree.NoisyMax):
        rows = [gate.leak, *(gate.parameters[parent][state] for parent, state in configuration.items())]
        grades = np.indices([len(gate.leak)] * len(rows)).min(axis=0)
        return np.bincount(grades.ravel(), reduce(np.multiply.outer, rows).ravel())
    inputs = [states[parent][state] == gate.active[parent] for parent, state in configuration.items()]
    if isinstance(gate, jtree.NoisyOr):
        causes = [gate.causes[parent] for parent, is_active in zip(configuration, inputs, strict=True) if is_active]
        probability = 1 - (1 - gate.leak) * np.prod([1 - cause for cause in causes])
    else:
        probability = sum(inputs) >= gate.k if isinstance(gate, jtree.AtLeast) else LOGIC_RULES[type(gate)](inputs)
    return [probability if label == gate.active[name] else 1 - probability for label in states[name]]


def expand_by_definition(network):
    tables = {name: network.tables[name] for name in network.variables if name not in network.gates}
    for name, gate in network.gates.items():
        parents = network.parents[name]
        shape = [len(network.states[parent]) for parent in parents]
        configurations = [dict(zip(parents, indices, strict=True)) for indices in np.ndindex(*shape)]
        rows = [compute_gate_row(gate, network.states, name, configuration) for configuration in configurations]
        tables[name] = np.array(rows, float).reshape(*shape, -1)
    return jtree.BayesianNetwork(network.states, network.parents, tables)


def build_wide_gate(count, gate=None, prior=0.01, labels=("yes", "no")):
    """Independent causes c0, c1, ... of "effect", by default through a noisy-OR."""
    causes = [f"c{index}" for index in range(count)]
    gate = gate or jtree.NoisyOr(dict.fromkeys(causes, 0.1), 0.05, "yes")
    tables = dict.fromkeys(causes, np.where(np.array(labels) == "yes", prior, 1 - prior)) | {"effect": gate}
    return jtree.BayesianNetwork(dict.fromkeys(tables, labels), {"effect": causes}, tables)


def build_diagnosis_network(disease_count, finding_count, parent_count, seed=0):
    """Diseases d0, d1, ... and findings f0, f1, ..., each a noisy-OR. The label 1 means "present"."""
    rng, diseases = np.random.default_rng(seed), [f"d{index}" for index in range(disease_count)]
    tables = {
        name: [1 - prior, prior] for name, prior in zip(diseases, rng.uniform(0.001, 0.05, disease_count), strict=True)
    }
    parents = {}
    for index in range(finding_count):
        parents[f"f{index}"] = causes = [diseases[i] for i in rng.choice(disease_count, parent_count, replace=False)]
        tables[f"f{index}"] = jtree.NoisyOr(dict(zip(causes, rng.uniform(0.05, 0.9, parent_count), strict=True)), 0.01)
    return jtree.BayesianNetwork(dict.fromkeys(tables, 2), parents, tables)
