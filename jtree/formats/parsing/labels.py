"""Labels for states that a file leaves unnamed."""

from collections.abc import Sequence
from itertools import pairwise


def generate_labels(numbers: Sequence[str], state_count: int) -> list[str]:
    """Return labels from one value for each state, or from the bounds of their intervals, or else from indices."""
    are_bounds = len(numbers) == state_count + 1
    labels = [f"{low}_to_{high}" for low, high in pairwise(numbers)] if are_bounds else list(numbers)
    if len(labels) == len(set(labels)) == state_count:
        return labels
    return [f"state{index}" for index in range(state_count)]


def fill_empty_labels(labels: Sequence[str], numbers: Sequence[str]) -> Sequence[str]:
    """Return `labels`, with each empty one generated from `numbers`."""
    if all(labels):
        return labels
    return [label or default for label, default in zip(labels, generate_labels(numbers, len(labels)), strict=True)]
