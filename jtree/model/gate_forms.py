"""Gates in terms of state indices, and their expansion to full tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.model.layout import MAX_AXES
from jtree.support.text import format_number

MAX_EXPANDED_ENTRIES = 1 << 26


@dataclass(frozen=True)
class LogicForm:
    """The child is in `true_state` if at least `threshold` parents, or for None an odd number, are in their own."""

    threshold: int | None
    input_states: tuple[int, ...]
    true_state: int


@dataclass(frozen=True, eq=False)
class NoisyForm:
    """Each parent and the leak cause one grade, independently, and the child takes the strongest. Grade 0 is that."""

    causes: tuple[NDArray[np.float64], ...]  # by parent: the distribution of the grade for each of its states
    leak: NDArray[np.float64]
    is_reversed: bool = False  # the child's states run from the weakest grade to the strongest
    input_states: tuple[int, ...] | None = None  # of a noisy-OR: the one state in which each parent has an effect

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NoisyForm):
            return NotImplemented
        pairs = zip((self.leak, *self.causes), (other.leak, *other.causes), strict=False)
        return self.is_reversed == other.is_reversed and all(np.array_equal(*pair) for pair in pairs)

    def __hash__(self) -> int:
        return len(self.causes)


type GateForm = LogicForm | NoisyForm


def require_expandable(subject: str, entry_count: int) -> None:
    if entry_count > MAX_EXPANDED_ENTRIES:
        raise TooLarge(
            f"{subject} would have {format_number(entry_count)} entries as a full table, and the limit is "
            f"{MAX_EXPANDED_ENTRIES:,}. The JSON format and most queries on a BayesianNetwork do not expand gates."
        )


def expand_gate(name: str, form: GateForm, shape: Sequence[int]) -> NDArray[np.float64]:
    """Return the conditional table of the variable `name`, which has this shape."""
    require_expandable(f"The gate of {name!r}", prod(shape))
    table = _expand_logic(form, shape[:-1]) if isinstance(form, LogicForm) else _expand_noisy(form)
    if len(shape) > MAX_AXES:  # some parents have a single state
        raise TooLarge(
            f"The gate of {name!r} has {len(shape) - 1:,} parents, and a full table takes at most {MAX_AXES - 1}."
        )
    return table.reshape(shape)


def _expand_logic(form: LogicForm, cards: Sequence[int]) -> NDArray[np.float64]:
    counts = np.zeros(1, np.int32)
    for card, state in zip(cards, form.input_states, strict=True):
        counts = (counts[:, None] + (np.arange(card) == state)).ravel()
    is_true = counts % 2 == 1 if form.threshold is None else counts >= form.threshold
    return np.asarray(is_true[:, None] == (np.arange(2) == form.true_state), np.float64)


def _expand_noisy(form: NoisyForm) -> NDArray[np.float64]:
    """It only adds and multiplies. Differences of cumulative products would round a very rare effect to zero."""
    table = form.leak[None, :]
    for rows in form.causes:
        joint = table[:, None, :] * _compute_tail_sums(rows)
        joint[:, :, :-1] += _compute_tail_sums(table)[:, None, 1:] * rows[:, :-1]
        table = joint.reshape(-1, len(form.leak))
    # A network would normalize a row that is not within rounding of 1, and then differ from its own expansion.
    sums = table.sum(axis=1, keepdims=True)
    table = table / np.where(np.abs(sums - 1) > len(form.leak) * np.finfo(np.float64).eps / 2, sums, 1)
    return np.ascontiguousarray(table[:, ::-1] if form.is_reversed else table)


def _compute_tail_sums(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the probability of each grade or a weaker one."""
    return np.cumsum(rows[:, ::-1], axis=1)[:, ::-1]
