"""Loopy networks that are still small enough for an exact answer, and the error measure."""

from itertools import combinations

import numpy as np

import jtree

METHODS = ("auto", "belief-propagation", "mini-bucket", "importance-sampling", "mean-field", "gibbs")


def build_ising_model(edges, couplings, fields):
    factors = [jtree.Factor(f"x{index}", np.exp([field, -field])) for index, field in enumerate(fields)]
    for (left, right), coupling in zip(edges, couplings, strict=True):
        factors.append(jtree.Factor([f"x{left}", f"x{right}"], np.exp(coupling * np.array([[1.0, -1], [-1, 1]]))))
    return jtree.MarkovNetwork({f"x{index}": 2 for index in range(len(fields))}, factors)


def list_grid_edges(side):
    rows = [(index, index + 1) for index in range(side * side) if (index + 1) % side]
    return rows + [(index, index + side) for index in range(side * (side - 1))]


def build_spin_glass(side, strength, seed=0):
    rng, edges = np.random.default_rng(seed), list_grid_edges(side)
    return build_ising_model(edges, rng.uniform(-strength, strength, len(edges)), rng.uniform(-1, 1, side * side))


def build_pigeonholes(pigeon_count, hole_count):
    """No two pigeons share a hole. With too few holes that is impossible, but no small table shows it."""
    names = [f"x{index}" for index in range(pigeon_count)]
    factors = [jtree.Factor(pair, 1 - np.eye(hole_count)) for pair in combinations(names, 2)]
    return jtree.MarkovNetwork(dict.fromkeys(names, hole_count), factors)


def measure_error(posterior, expected):
    """Return the mean Hellinger distance."""
    return (
        np.mean([np.linalg.norm(posterior[name].values ** 0.5 - expected[name].values ** 0.5) for name in expected])
        / 2**0.5
    )
