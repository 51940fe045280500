"""The generated networks that are timed, as functions by name."""

import pickle

from tests.helpers.networks import (
    build_random_banded_network,
    build_random_chains,
    build_random_collider,
    build_random_grid,
    build_random_hidden_markov_chain,
    build_random_naive_bayes,
)

REGRESSION_SHAPES = {
    "small": lambda: build_random_banded_network(40, window=6, max_parents=3, max_states=3),
    "wide": lambda: build_random_banded_network(100, window=14, max_parents=3, max_states=3),
    "zeros": lambda: build_random_banded_network(80, window=9, max_parents=3, max_states=4, zero_rate=0.5),
    "chain": lambda: build_random_hidden_markov_chain(250),
    "naive-bayes": lambda: build_random_naive_bayes(500),
    "grid": lambda: build_random_grid(9),
}
UNUSUAL_SHAPES = {
    "chain": lambda: build_random_hidden_markov_chain(2_000),
    "naive-bayes": lambda: build_random_naive_bayes(5_000),
    "grid": lambda: build_random_grid(16),
    "200-states": lambda: build_random_chains(1, length=20, state_count=200),
    "18-parents": lambda: build_random_collider(18),
    "components": lambda: build_random_chains(2_000, length=3, state_count=3),
}
# Each takes the number of variables.
SCALABLE_SHAPES = {
    "chain": lambda count: build_random_hidden_markov_chain(count // 2),
    "naive Bayes": lambda count: build_random_naive_bayes(count - 1),
    "components": lambda count: build_random_chains(count // 3, length=3, state_count=3),
    "banded": lambda count: build_random_banded_network(count, window=6, max_parents=3, max_states=3),
}


def copy_without_caches(network):
    """Return an equal network that shares no cached elimination order or tree with `network`."""
    return pickle.loads(pickle.dumps(network))
