"""Networks of known shape, for the tests and the benchmarks. The same arguments give the same network.

Saved benchmark baselines depend on the exact draws of `sample_codes` and of the functions named `build_random_*`.
"""

from itertools import combinations

import numpy as np

import jtree
from tests.helpers.random_models import generate_table


def build_sprinkler():
    return jtree.BayesianNetwork(
        {"rain": ["yes", "no"], "sprinkler": ["on", "off"], "wet": ["yes", "no"]},
        {"sprinkler": ["rain"], "wet": ["rain", "sprinkler"]},
        {
            "rain": [0.2, 0.8],
            "sprinkler": [[0.1, 0.9], [0.5, 0.5]],
            "wet": [[[1.0, 0.0], [0.8, 0.2]], [[0.9, 0.1], [0.0, 1.0]]],
        },
    )


def build_pump():
    """Parent and child have the same labels."""
    states = dict.fromkeys(["wear", "leak"], ("no", "yes"))
    return jtree.BayesianNetwork(states, {"leak": ["wear"]}, {"wear": [0.7, 0.3], "leak": [[0.9, 0.1], [0.2, 0.8]]})


def build_chain(length, prior=(0.5, 0.5), transition=((0.9, 0.1), (0.2, 0.8))):
    """x0 -> x1 -> ..."""
    tables = [prior] + [np.array(transition)] * (length - 1)
    return _build_bayesian(_build_states(length, len(prior)), _list_chain_parents(1, length), tables)


def build_random_chains(chain_count, length, state_count):
    """Disconnected chains."""
    return _build_with_dirichlet_tables([state_count] * chain_count * length, _list_chain_parents(chain_count, length))


def build_random_hidden_markov_chain(step_count):
    """Each hidden variable of four states is followed by its emission, of six."""
    parents = []
    for hidden in range(0, 2 * step_count, 2):
        parents += [[hidden - 2] if hidden else [], [hidden]]
    return _build_with_dirichlet_tables([4, 6] * step_count, parents)


def build_naive_bayes(feature_count, prior=(0.5, 0.5), table=((0.9, 0.1), (0.2, 0.8))):
    """The variable "class", with the children f0, f1, ..."""
    states = {"class": len(prior)} | {f"f{index}": len(table[0]) for index in range(feature_count)}
    return _build_bayesian(states, _list_star_parents(feature_count), [prior] + [np.array(table)] * feature_count)


def build_random_naive_bayes(feature_count):
    """A class of five states, with features of three."""
    return _build_with_dirichlet_tables([5] + [3] * feature_count, _list_star_parents(feature_count))


def build_random_collider(parent_count):
    """Binary roots with one child in common, which has four children itself."""
    parents = [[]] * parent_count + [range(parent_count)] + [[parent_count]] * 4
    return _build_with_dirichlet_tables([2] * len(parents), parents)


def build_banded_network(count, window=7, state_count=3, has_zeros=False, seed=0):
    """A Bayesian network in which each variable has three parents among the `window` before it."""
    rng = np.random.default_rng(seed)
    parents = [rng.permutation(candidates)[:3] for candidates in _list_windows(count, window)]
    style = "zeros" if has_zeros else "plain"
    tables = [generate_table(rng, [state_count] * (len(indices) + 1), style) for indices in parents]
    return _build_bayesian(_build_states(count, state_count), parents, tables)


def build_random_banded_network(count, window, max_parents, max_states, zero_rate=0.0):
    """Like `build_banded_network`, but the numbers of parents and of states are random too."""
    rng = np.random.default_rng(1)
    cards = rng.integers(2, max_states + 1, count)
    parents = []
    for candidates in _list_windows(count, window):
        parent_count = min(len(candidates), rng.integers(1, max_parents + 1))
        parents.append(rng.choice(candidates, parent_count, replace=False))
    return _build_with_dirichlet_tables(cards, parents, zero_rate)


def build_pairwise_network(count, edges, state_count=2, seed=0):
    """Variables x0, x1, ... with a random positive factor on each edge."""
    tables = np.random.default_rng(seed).uniform(0.5, 1.5, (len(edges), state_count, state_count))
    return _build_markov(_build_states(count, state_count), edges, tables)


def build_complete_graph(count, state_count=2):
    return build_pairwise_network(count, list(combinations(range(count), 2)), state_count)


def build_grid(side, state_count=2):
    return build_pairwise_network(side * side, _list_grid_edges(side), state_count)


def build_random_grid(side):
    """Like `build_grid`, with labelled binary variables and a wider range of weights."""
    edges = _list_grid_edges(side)
    tables = np.random.default_rng(1).uniform(0.2, 2, (len(edges), 2, 2))
    return _build_markov(_build_labelled_states([2] * side * side), edges, tables)


def sample_codes(network, row_count, missing_rate=0.0, seed=0, order=None):
    """Draw rows from a Bayesian network by forward sampling, and set each cell to -1 with probability `missing_rate`.

    `seed` may be a generator. `order` is a topological order of the variables, by default that of their declaration.
    """
    rng = np.random.default_rng(seed)
    columns = {}
    for name in order or network.variables:
        parent_codes = tuple(columns[parent] for parent in network.parents[name])
        cumulative = network.tables[name][parent_codes].cumsum(axis=-1)
        columns[name] = (rng.random((row_count, 1)) * cumulative[..., -1:] >= cumulative).sum(axis=1)
    codes = np.column_stack([columns[name] for name in network.variables])
    if missing_rate:
        codes[rng.random(codes.shape) < missing_rate] = -1
    return codes


def _list_chain_parents(chain_count, length):
    return [[index - 1] if index % length else [] for index in range(chain_count * length)]


def _list_star_parents(child_count):
    return [[]] + [[0]] * child_count


def _list_windows(count, window):
    return [np.arange(max(0, index - window), index) for index in range(count)]


def _list_grid_edges(side):
    horizontal = [(index, index + 1) for index in range(side * side) if (index + 1) % side]
    vertical = [(index, index + side) for index in range(side * side - side)]
    return horizontal + vertical


def _build_states(count, state_count):
    return {f"x{index}": state_count for index in range(count)}


def _build_labelled_states(cards):
    return {f"v{index}": [f"s{code}" for code in range(card)] for index, card in enumerate(cards)}


def _build_with_dirichlet_tables(cards, parents, zero_rate=0.0):
    """Set each entry to zero with probability `zero_rate`, except the largest of its row."""
    rng = np.random.default_rng(1)
    tables = []
    for card, indices in zip(cards, parents, strict=True):
        table = rng.dirichlet(np.ones(card), size=[cards[index] for index in indices])
        table[(rng.random(table.shape) < zero_rate) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables.append(table / table.sum(axis=-1, keepdims=True))
    return _build_bayesian(_build_labelled_states(cards), parents, tables)


def _build_bayesian(states, parents, tables):
    """`parents` (as indices) and `tables` are lists in the order of `states`."""
    names = list(states)
    parent_names = {name: [names[index] for index in indices] for name, indices in zip(names, parents, strict=True)}
    return jtree.BayesianNetwork(states, parent_names, dict(zip(names, tables, strict=True)))


def _build_markov(states, scopes, tables):
    """`scopes` are tuples of indices into `states`."""
    names = list(states)
    factors = [
        jtree.Factor([names[index] for index in scope], table) for scope, table in zip(scopes, tables, strict=True)
    ]
    return jtree.MarkovNetwork(states, factors)
