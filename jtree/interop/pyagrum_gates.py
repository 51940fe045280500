"""Recognizes pyAgrum's noisy and aggregator nodes. Python cannot see their type, so their values are probed."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from jtree.model.gates import And, Gate, NoisyOr, Or
from jtree.model.labels import Label

PROBE_COUNT = 64
TOLERANCE = 1e-12


def is_implicit(tensor: Any) -> bool:
    """Test whether a tensor computes its entries, and so stores fewer than it has."""
    return bool(tensor.memoryFootprint() < 8 * prod(tensor.shape))


def find_gate(tensor: Any, name: str, parents: Sequence[str], states: Mapping[str, Sequence[Label]]) -> Gate | None:
    """Return the gate that an implicit tensor equals, if one state's probability is a product over the parents."""
    if not parents or len(states[name]) != 2 or not is_implicit(tensor):
        return None
    cards = np.array([len(states[parent]) for parent in parents])
    for inactive_state in (0, 1):

        def read(row: np.ndarray, state: int = inactive_state) -> float:
            return float(tensor[{name: state, **dict(zip(parents, row.tolist(), strict=True))}])

        if (factors := _find_factors(read, cards)) is None:
            continue
        scale, ratios = factors
        causes = [np.flatnonzero(row < 1) for row in ratios]
        if all(len(indices) <= 1 for indices in causes):
            inputs = [
                int(indices[0]) if len(indices) else len(row) - 1 for indices, row in zip(causes, ratios, strict=True)
            ]
            probabilities = {parent: 1 - row[state] for parent, row, state in zip(parents, ratios, inputs, strict=True)}
            active = _label_states(states, [*parents, name], [*inputs, 1 - inactive_state])
            if scale < 1 or any(probability < 1 for probability in probabilities.values()):
                return NoisyOr(probabilities, 1 - scale, active)
            if inactive_state == 0 or (cards > 2).any():
                return Or(active)
        if scale == 1 and all(sorted(row)[-2:] == [0, 1] for row in ratios):
            return And(_label_states(states, [*parents, name], [*map(np.argmax, ratios), inactive_state]))
    return None


def _label_states(states: Mapping[str, Sequence[Label]], names: list[str], indices: list[Any]) -> dict[str, Label]:
    return {name: states[name][index] for name, index in zip(names, indices, strict=True)}


def _find_factors(read: Any, cards: np.ndarray) -> tuple[float, list[np.ndarray]] | None:
    """Return the largest value and each parent's factors of at most 1, or None if a probe contradicts that product."""
    # An aggregator can differ from a constant in just one row, where all parents have the same value.
    uniform_rows = [np.minimum(state, cards - 1) for state in range(cards.max())]
    base = max(uniform_rows, key=read)
    if not (value := read(base)):
        return None
    positions = np.arange(len(cards))
    ratios = [
        np.array([read(np.where(positions == position, state, base)) for state in range(card)]) / value
        for position, card in enumerate(cards)
    ]
    scale = value * prod([float(row.max()) for row in ratios])
    ratios = [row / row.max() for row in ratios]
    random = np.random.default_rng(0)
    # Few changes from the base expose a threshold, and many a parity or a saturation.
    is_changed = random.random((PROBE_COUNT, len(cards))) < np.resize([1, 3 / len(cards)], (PROBE_COUNT, 1))
    for row in (*uniform_rows, *np.where(is_changed, random.integers(cards, size=is_changed.shape), base)):
        expected = scale * prod([factors[state] for factors, state in zip(ratios, row, strict=True)])
        if abs(read(row) - expected) > TOLERANCE:
            return None
    return (min(scale, 1.0), ratios) if scale <= 1 + TOLERANCE else None
