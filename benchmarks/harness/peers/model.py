"""A network as plain data, which an interpreter without jtree can unpickle."""

from typing import NamedTuple

import numpy as np


class PlainModel(NamedTuple):
    states: dict  # the labels of each variable
    factors: list[tuple[tuple[str, ...], np.ndarray]]  # scope and table; a conditional table's child is the last axis
    is_bayesian: bool


def decode_row(states, codes):
    """Return one row of state codes as evidence by label. A code of -1 is unobserved."""
    columns = zip(states.items(), codes.tolist(), strict=True)
    return {name: labels[code] for (name, labels), code in columns if code >= 0}
