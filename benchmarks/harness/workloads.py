"""Evidence sampled from a network itself, as state codes with -1 for unobserved."""

from collections import Counter
from graphlib import TopologicalSorter
from itertools import compress
from typing import NamedTuple

import numpy as np

import jtree
from tests.helpers.networks import sample_codes

WORKLOADS = ("mixed", "leaves", "predict")


class Cases(NamedTuple):
    codes: np.ndarray
    targets: list[str] | None  # None for all variables


def generate_cases(network, workload, row_count, seed=1):
    """Return `row_count` rows of one of WORKLOADS.

    mixed: each row observes a different random fifth of the variables; all marginals.
    leaves: every row observes the same half of the leaves; all marginals.
    predict: every row observes the same half of the variables; the root with most children is the target.
    """
    rng = np.random.default_rng(seed)
    if isinstance(network, jtree.BayesianNetwork):
        codes = sample_bayesian_rows(network, row_count, seed=rng)
    else:
        codes = network.compile().sample(row_count, seed=int(rng.integers(2**32))).codes
    if workload == "mixed":
        is_observed = rng.random(codes.shape).argsort(axis=1) < max(1, len(network.variables) // 5)
        targets = None
    else:
        is_observed, targets = _choose_fixed_pattern(network, workload, seed + 1)
    return Cases(np.where(is_observed, codes, -1).astype(np.int32), targets)


def list_observed_variables(network, codes):
    """Return the `observed` of `prepare` for these rows: their variables if all have the same, and otherwise None."""
    is_observed = codes >= 0
    if (is_observed != is_observed[0]).any():
        return None
    return list(compress(network.variables, is_observed[0]))


def sample_bayesian_rows(network, row_count, missing_rate=0.0, seed=1):
    """Sample without the engine that is being timed, so that a change to it cannot change the rows."""
    order = list(TopologicalSorter(network.parents).static_order())
    return sample_codes(network, row_count, missing_rate, seed, order).astype(np.int32)


def _choose_fixed_pattern(network, workload, seed):
    """Return the mask of the variables that every row observes, and the targets."""
    names = network.variables
    parents = network.parents if isinstance(network, jtree.BayesianNetwork) else {}
    child_counts = Counter(parent for parent_names in parents.values() for parent in parent_names)
    if workload == "leaves":
        targets = None
        candidates = [index for index, name in enumerate(names) if name not in child_counts]
    else:
        roots = [name for name in names if not parents.get(name)]
        targets = [max(roots, key=lambda root: child_counts[root])]
        candidates = [index for index, name in enumerate(names) if name not in targets]
    observed_count = min(len(candidates), max(1, len(candidates) // 2))
    observed = np.random.default_rng(seed).choice(candidates, observed_count, replace=False)
    return np.isin(np.arange(len(names)), observed), targets
