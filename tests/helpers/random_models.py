"""Seeded small networks and evidence, with frequent edge cases."""

import numpy as np

import jtree

WEIGHT_STYLES = ("plain", "zeros", "ties", "extreme")
ZERO_RATES = {"plain": 0, "zeros": 0.3, "extreme": 0.1}
MAX_ASSIGNMENTS = 4000


def choose_subset(rng, items, min_size=0, max_size=None):
    """Return distinct items in a random order."""
    items = list(items)
    max_size = len(items) if max_size is None else min(max_size, len(items))
    size = rng.integers(min_size, max_size + 1)
    return [items[index] for index in rng.permutation(len(items))[:size]]


def generate_weights(rng, shape, style):
    """Return weights that are positive ("plain"), partly zero, often equal ("ties"), or from 1e-300 to 1e300."""
    if style == "ties":
        return rng.choice([0.0, 1.0, 2.0], shape, p=[0.1, 0.6, 0.3])
    weights = 10.0 ** rng.uniform(-300, 300, shape) if style == "extreme" else rng.uniform(0.05, 1, shape)
    return np.asarray(weights * (rng.random(shape) >= ZERO_RATES[style]))


def generate_table(rng, shape, style):
    """Return a conditional table, whose rows sum to 1."""
    weights = generate_weights(rng, shape, style).reshape(-1, shape[-1])
    if style == "extreme":
        weights = np.sqrt(weights) * 1e-150
    zero_rows = np.flatnonzero(weights.sum(axis=1) == 0)
    weights[zero_rows, rng.integers(shape[-1], size=len(zero_rows))] = 1.0
    return (weights / weights.sum(axis=1, keepdims=True)).reshape(shape)


def generate_states(rng, max_variables):
    """Return variables of one to five states, labelled with strings or with permuted integers."""
    states = {}
    assignment_count = 1
    for index in range(rng.integers(1, max_variables + 1)):
        state_count = int(rng.choice([1, 2, 3, 4, 5], p=[0.1, 0.5, 0.25, 0.1, 0.05]))
        assignment_count *= state_count
        if assignment_count > MAX_ASSIGNMENTS:
            break
        if rng.random() < 0.3:
            states[f"v{index}"] = rng.permutation(state_count).tolist()
        else:
            states[f"v{index}"] = [f"s{state}" for state in range(state_count)]
    return states


def generate_bayesian_network(rng, style="zeros", max_variables=9):
    """Return a network that is often disconnected, and not declared in topological order."""
    states = generate_states(rng, max_variables)
    order = choose_subset(rng, states, len(states))
    max_parents = rng.integers(1, 5)
    parents = {name: choose_subset(rng, order[:index], max_size=max_parents) for index, name in enumerate(order)}
    shapes = {name: [len(states[other]) for other in (*parents[name], name)] for name in states}
    tables = {name: generate_table(rng, shape, style) for name, shape in shapes.items()}
    return jtree.BayesianNetwork(states, parents, tables)


def generate_markov_network(rng, style="zeros", max_variables=9):
    """Return a network that may have repeated factors, constant factors and variables in no factor."""
    states = generate_states(rng, max_variables)
    factors = []
    for _ in range(rng.integers(0, 3 * len(states) // 2 + 2)):
        scope = choose_subset(rng, states, min_size=int(rng.random() < 0.9), max_size=rng.integers(2, 5))
        weights = generate_weights(rng, [len(states[name]) for name in scope], style)
        if not weights.any() and rng.random() < 0.95:
            weights = np.ones_like(weights)
        factors += [jtree.Factor(scope, weights)] * (2 if rng.random() < 0.1 else 1)
    return jtree.MarkovNetwork(states, factors)


def generate_network(rng, style="zeros", max_variables=9):
    generate = generate_bayesian_network if rng.random() < 0.5 else generate_markov_network
    return generate(rng, style, max_variables)


def generate_evidence(rng, network, style="zeros"):
    """Return evidence of labels, sets and None, and likelihoods. A variable may have both."""
    observed_rate = rng.choice([0.0, 0.2, 0.4, 1.0], p=[0.1, 0.45, 0.4, 0.05])
    allows_soft_evidence = rng.random() >= 0.4
    evidence, likelihood = {}, {}
    for name, labels in network.states.items():
        if rng.random() < observed_rate:
            is_set = allows_soft_evidence and rng.random() < 0.3
            evidence[name] = set(choose_subset(rng, labels, 1)) if is_set else labels[rng.integers(len(labels))]
        elif rng.random() < 0.05:
            evidence[name] = None
        if allows_soft_evidence and rng.random() < 0.2:
            likelihood[name] = generate_weights(rng, len(labels), style)
    return evidence, likelihood


class RandomBatch:
    """Rows of codes, with per-row likelihoods. Each column is observed in all rows, in some or in none."""

    def __init__(self, rng, network, row_count, style="zeros"):
        self.states = states = network.states
        self.columns = choose_subset(rng, states, 1)
        codes = rng.integers([len(states[name]) for name in self.columns], size=(row_count, len(self.columns)))
        observed_rates = rng.choice([0.0, 0.3, 0.6, 1.0], len(self.columns))
        self.codes = np.where(rng.random(codes.shape) < observed_rates, codes, -1)
        soft_names = choose_subset(rng, states, max_size=2) if rng.random() < 0.5 else []
        self.likelihood = {name: generate_weights(rng, (row_count, len(states[name])), style) for name in soft_names}

    def get_row_evidence(self, row):
        """Return the evidence and the likelihoods of one row."""
        cells = zip(self.columns, self.codes[row], strict=True)
        evidence = {name: self.states[name][code] for name, code in cells if code >= 0}
        return evidence, {name: weights[row] for name, weights in self.likelihood.items()}


def iter_random_networks(seed_count, styles=WEIGHT_STYLES, generate=generate_network):
    """Yield (rng, style, network) for `seed_count` seeds of each style. A failing test's output ends with its seed."""
    for style in styles:
        for seed in range(seed_count):
            print(f"style {style}, seed {seed}")
            rng = np.random.default_rng([WEIGHT_STYLES.index(style), seed])
            yield rng, style, generate(rng, style)
