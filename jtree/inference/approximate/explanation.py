"""Approximate explanations: samples, improved by local search."""

from collections.abc import Callable
from functools import partial
from math import inf, log

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.approximate.blocks import compile_blocks
from jtree.inference.approximate.mini_buckets import fit_mini_buckets, widen_bounds
from jtree.inference.approximate.populations import draw_starts
from jtree.inference.approximate.problem import Problem
from jtree.inference.approximate.reports import Estimate, Report
from jtree.inference.engine import Engine
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.queries import Task
from jtree.support.chunking import iter_chunks

EXPONENT = 4
START_COUNT = 16  # from each of the model and its sharpened form
MAX_SWEEPS, MAX_CHANGE_ROUNDS = 10, 30
MIN_GAIN = 1e-9  # in ln P
CHUNK_CELLS = 1 << 21

type Scorer = Callable[[NDArray[np.int32]], NDArray[np.float64]]


def build_no_assignment_error() -> TooLarge:
    return TooLarge(
        "No assignment of positive weight was found, which does not prove that the evidence is impossible. "
        "Raise max_table_size or work_limit."
    )


def search_explanation(problem: Problem, exact: Engine) -> Estimate:
    """`exact` gives the weight of an assignment of the targets, with the other variables summed out."""
    targets = list(problem.query.targets.indices)
    score = partial(_compute_log_joints, problem, exact)
    buckets = fit_mini_buckets(problem)
    assignments = draw_starts(problem, buckets.propagation, START_COUNT)
    if not len(assignments):
        raise build_no_assignment_error()
    is_complete = len(targets) == len(problem.row.cards)
    candidates = (_improve_by_blocks(problem, assignments) if is_complete else assignments).take(targets, axis=1)
    states = candidates[score(candidates).argmax()]
    if not is_complete:
        states = _improve_by_single_changes(problem, states, score)
    log_joint, upper = float(score(states[None])[0]), buckets.bounds[1]
    # An assignment with more than half of all the weight is the best.
    doubt = None if log_joint > upper - log(2) else "a more probable assignment may exist"
    return Estimate(states, log_joint, Report("local-search", (widen_bounds(log_joint, inf)[0], upper), doubt))


def _improve_by_blocks(problem: Problem, starts: NDArray[np.int32]) -> NDArray[np.int32]:
    """Add samples of a sharpened model, and maximize one block at a time until none changes an assignment."""
    sharpened = problem.temper(EXPONENT)
    propagation = fit_mini_buckets(sharpened, problem.order).propagation
    assignments = np.concatenate([starts, draw_starts(sharpened, propagation, START_COUNT)])
    blocks = compile_blocks(problem, Task.MAP)
    for _ in range(MAX_SWEEPS):
        previous = assignments.copy()
        for block in blocks:
            block.update(assignments, problem.row.cards)
        if np.array_equal(previous, assignments):
            break
    return assignments


def _improve_by_single_changes(problem: Problem, states: NDArray[np.int32], score: Scorer) -> NDArray[np.int32]:
    """Score every change of one target, and then take as many of the improving ones, best first, as helps most."""
    targets = np.array(problem.query.targets.indices)
    is_open = np.isin(targets, problem.factors.vertex_variables)
    cards = problem.target_cards * is_open
    columns = np.repeat(np.arange(len(targets)), cards)
    values = np.arange(len(columns)) - np.repeat(np.cumsum(cards) - cards, cards)
    for _ in range(MAX_CHANGE_ROUNDS):
        gains = np.empty(len(columns))
        for rows in iter_chunks(len(columns), len(problem.row.cards), CHUNK_CELLS):
            neighbours = np.tile(states, (len(columns[rows]), 1))
            neighbours[np.arange(len(neighbours)), columns[rows]] = values[rows]
            gains[rows] = score(neighbours) - score(states[None])
        if not len(changes := np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > MIN_GAIN)]):
            break
        candidates = np.tile(states, (len(changes).bit_length(), 1))
        for exponent, candidate in enumerate(candidates):
            chosen = changes[: 2**exponent][::-1]
            candidate[columns[chosen]] = values[chosen]
        states = candidates[score(candidates).argmax()]
    return states


def _compute_log_joints(problem: Problem, exact: Engine, states: NDArray[np.int32]) -> NDArray[np.float64]:
    codes = np.repeat(problem.row.codes, len(states), axis=0)
    codes[:, list(problem.query.targets.indices)] = states
    batch = EvidenceBatch(problem.row.cards, codes, None, problem.row.likelihoods)
    try:
        return exact.solve(exact.queries.get(Task.MARGINALS), batch).log_weights
    except TooLarge:
        raise TooLarge(
            "Summing out the other variables is too large even for one assignment, so its log_joint is unknown. "
            "Maximize over more variables, or raise max_table_size."
        ) from None
