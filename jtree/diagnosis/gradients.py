"""The arithmetic of sensitivity, from the gradients of ln P(e) under two events: the target state and its complement.

With p + q = 1 for those events, dp = p q (d ln P(state, e) - d ln P(complement, e)).
"""

from copy import copy
from dataclasses import dataclass
from decimal import MAX_EMAX, Context, Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.diagnosis.variations import iter_conditioned
from jtree.inference.engine import Engine
from jtree.model.bayesian import BayesianNetwork, get_table_rows
from jtree.model.evidence import ConditionedModel, SoftEvidence
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.queries import Task

EPSILON = 2.0**-40
SIGNIFICANT_BITS = 44  # two gradients that agree in this many bits differ only by rounding
MAX_GRADIENT = 1e290  # sums of larger ones can overflow

type Numbers = NDArray[Any]  # doubles, or decimals where those would overflow


@dataclass(frozen=True)
class _Events:
    """Each array has one row for the target state and one for its complement."""

    soft: SoftEvidence  # the model's soft evidence, with each event as a likelihood on the target
    gradients: NDArray[np.float64]  # of ln P(event, e), laid out like the tables
    log_probabilities: NDArray[np.float64]  # ln P(event, e)
    pq: float  # the product of their posteriors


def compute_derivatives(
    engine: Engine, model: ConditionedModel, target: int, state: int, posterior: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the derivative of `posterior[state]` with respect to every entry, laid out like the tables."""
    events = _solve_events(engine, model, target, state, posterior)
    network, layout = model.network, model.network.layout
    with np.errstate(invalid="ignore", over="ignore"):
        derivatives = _subtract_significant(events.gradients[0], events.gradients[1], SIGNIFICANT_BITS) * events.pq
        if isinstance(network, BayesianNetwork):
            widths, offsets = get_table_rows(layout)
            for width in set(model.variables.cards.tolist()):
                entries = offsets[widths == width] + np.arange(width)[:, None]
                derivatives[entries] = _covary_rows(
                    network.flat_values[entries], derivatives[entries], SIGNIFICANT_BITS
                )
    if len(overflowing := np.flatnonzero(events.gradients.max(axis=0) > MAX_GRADIENT)):
        with localcontext(Context(Emax=MAX_EMAX)):
            for table in np.unique(np.searchsorted(layout.table_offsets, overflowing, "right") - 1).tolist():
                layout.get_table(derivatives, table).flat = _compute_in_decimals(engine, model, table, events)
    return derivatives


def _solve_events(
    engine: Engine, model: ConditionedModel, target: int, state: int, posterior: NDArray[np.float64]
) -> _Events:
    is_state = np.arange(len(posterior)) == state
    indicators = np.array([is_state, ~is_state], np.float64)
    # An impossible event has no logarithm, so it takes EPSILON of the other. The formula still holds.
    indicators[(indicators @ posterior < EPSILON)[:, None] & (indicators == 0)] = EPSILON
    soft = model.soft | {target: indicators * _rescale_weights(model.get_state_weights(target))}
    batch = EvidenceBatch(model.variables.cards, model.build_codes(2), None, soft)
    gradients, log_probabilities = engine.solve(engine.queries.get(Task.GRADIENT), batch)
    return _Events(soft, gradients, log_probabilities, float(np.prod(indicators @ posterior)))


def _compute_in_decimals(engine: Engine, model: ConditionedModel, table: int, events: _Events) -> NDArray[np.float64]:
    """Return the derivatives for one table whose gradients exceed a double, as where a zero overrules long odds."""
    network, to_decimals = model.network, np.frompyfunc(Decimal, 1, 1)
    entries = slice(*network.layout.table_offsets[table : table + 2])
    gradients, bits = to_decimals(events.gradients[:, entries]), SIGNIFICANT_BITS
    if len(infinite := np.flatnonzero(events.gradients[:, entries].max(axis=0) == np.inf)):
        logs = _compute_log_cofactors(engine, model, table, infinite, events.soft) - events.log_probabilities[:, None]
        gradients[:, infinite] = np.exp(to_decimals(logs))
        # A large logarithm keeps fewer bits of its number.
        bits += 4 - int(max(logs.max(), np.abs(events.log_probabilities).max())).bit_length()
    derivatives = _subtract_significant(gradients[0], gradients[1], bits) * Decimal(events.pq)
    if isinstance(network, BayesianNetwork):
        shape = -1, model.variables.cards[table]
        values = to_decimals(network.flat_values[entries])
        derivatives = _covary_rows(values.reshape(shape).T, derivatives.reshape(shape).T, bits).T
    return np.asarray(derivatives, np.float64)


def _compute_log_cofactors(
    engine: Engine, model: ConditionedModel, table: int, entries: NDArray[np.intp], soft: SoftEvidence
) -> NDArray[np.float64]:
    """Return ln of what multiplies each of these entries in P(event, e): its weight once the table is uniform."""
    layout, flat_values = model.network.layout, model.network.flat_values.copy()
    scope, shape = layout.scopes[table], layout.shapes[table]
    width = shape[-1] if scope else 1
    layout.get_table(flat_values, table)[...] = 1 / width
    uniform_engine = engine.with_network(model.network.with_flat_values(flat_values))
    configurations = np.transpose(np.unravel_index(entries, shape)) if scope else np.empty((1, 0), np.intp)
    logs = np.empty((2, len(entries)))
    for event in (0, 1):
        event_model = copy(model)
        event_model.soft = {variable: rows[event] if rows.ndim == 2 else rows for variable, rows in soft.items()}
        for rows, solution in iter_conditioned(uniform_engine, event_model, scope, configurations, ()):
            logs[event, rows] = solution.log_weights
    return np.asarray(logs + np.log(width))


def _rescale_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale by a power of two, so that the smallest weight times EPSILON does not underflow."""
    exponents: list[int] = np.frexp(weights[weights > 0])[1].tolist()
    return np.ldexp(weights, min(max(-960 - min(exponents), 0), 1024 - max(exponents)))


def _subtract_significant(left: Numbers, right: Numbers, bits: int) -> Numbers:
    """Return left - right, or 0 where that is only rounding, which at the entry of a rare observation can be huge."""
    difference = left - right
    return np.where(np.abs(difference) < np.abs(left) / 2**bits, left - left, difference)


def _covary_rows(values: Numbers, partials: Numbers, bits: int) -> Numbers:
    """Convert partial derivatives to those where the rest of the row, on the first axis, keeps the sum at 1."""
    if len(values) == 1:
        return np.zeros_like(partials)
    rest = _sum_others(values)
    proportional = _sum_others(values * partials) / np.where(rest > 0, rest, 1)
    uniform = _sum_others(partials) / (len(values) - 1)
    return _subtract_significant(partials, np.where(rest > 0, proportional, uniform), bits)


def _sum_others(terms: Numbers) -> Numbers:
    """Sum along the first axis, without each term in turn. Subtracting it from the total would lose the small ones."""
    sums = np.zeros_like(terms)
    sums[1:] = np.cumsum(terms[:-1], axis=0)
    sums[:-1] += np.cumsum(terms[:0:-1], axis=0)[::-1]
    return sums
