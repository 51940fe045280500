"""The mean and the variance of a distribution over numeric states."""

from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError
from jtree.model.intervals import Intervals, to_float
from jtree.model.labels import Label
from jtree.model.numerals import parse_number


class UndefinedMoment(ModelError, AttributeError):
    """A factor has no mean. As an AttributeError, it lets `hasattr` and inspection pass over the property."""


def compute_state_moments(labels: tuple[Label, ...]) -> NDArray[np.float64]:
    """Return the rows (means, variances) within the states, with NaN where they are unknown."""
    if not isinstance(labels, Intervals):
        numbers = [nan if (number := parse_number(label)) is None else to_float(number) for label in labels]
        return np.array([numbers, [0.0] * len(labels)])
    finite_ranges = [pair if all(map(isfinite, pair)) else (nan, nan) for pair in labels.ranges]
    means = labels.means or [low / 2 + high / 2 for low, high in finite_ranges]
    return np.array([means, labels.variances or [(high - low) * (high - low) / 12 for low, high in finite_ranges]])


def compute_moment(name: str, labels: tuple[Label, ...], probabilities: NDArray[np.float64], order: int) -> float:
    """Return the mean for `order` 1, and the variance for 2."""
    moments = compute_state_moments(labels)
    has_intervals = isinstance(labels, Intervals)
    is_used = (probabilities > 0) | (not has_intervals)
    if (is_unknown := is_used & np.isnan(moments[:order]).any(axis=0)).any():
        cause = "is unbounded. Give its Intervals means= and variances=" if has_intervals else "is not a number"
        moment = "mean" if order == 1 else "variance"
        raise UndefinedMoment(f"Variable {name!r} has no {moment}: the state {labels[is_unknown.argmax()]!r} {cause}.")
    (means, variances), weights = moments[:, is_used], probabilities[is_used]
    mean = weights @ means
    return float(mean if order == 1 else weights @ (variances + (means - mean) ** 2))
