"""From counts to tables: the M step."""

import numpy as np
from numpy.typing import NDArray

from jtree.model.bayesian import BayesianNetwork, get_table_rows
from jtree.model.layout import Layout


def sum_rows(layout: Layout, counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return, for each entry, the total of its table row."""
    widths, offsets = get_table_rows(layout)
    return np.repeat(np.add.reduceat(counts, offsets), widths)


def normalize_counts(network: BayesianNetwork, counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return tables whose rows are proportional to `counts`. A row without counts keeps the numbers of `network`."""
    totals = sum_rows(network.layout, counts)
    return np.divide(counts, totals, out=network.flat_values.copy(), where=totals > 0)


def compute_log_likelihood(values: NDArray[np.float64], counts: NDArray[np.float64]) -> float:
    """Return the sum of count * ln(entry)."""
    is_counted = counts > 0
    with np.errstate(divide="ignore"):
        return float(np.sum(counts[is_counted] * np.log(values[is_counted])))
