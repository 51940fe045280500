"""A conditioned model as potentials. Variables of known state are sliced out, and restored in the results."""

from collections.abc import Iterable, Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from jtree.errors import TooLarge
from jtree.model.evidence import ConditionedModel
from jtree.model.factor import Factor, build_factor
from jtree.model.layout import MAX_AXES, Scope
from jtree.support.messages import format_bytes, format_list
from jtree.support.resources import Limits
from jtree.textbook.potentials import ENTRY_BYTES, Algebra, Potential, build_potential, compute_log

MIN_EXPONENT = -2000  # any lower exponent gives 0 too, and might not fit an int32


class ResourceEstimate(NamedTuple):
    bytes: int
    multiply_adds: int


class SlicedModel:
    def __init__(self, model: ConditionedModel, limits: Limits) -> None:
        self.network, self.variables = model.network, model.variables
        self.algebra = Algebra(limits.thread_count)
        self.cards: list[int] = model.variables.cards.tolist()
        self._model, self._limits = model, limits
        self._known_states = {variable: 0 for variable, card in enumerate(self.cards) if card == 1} | model.hard

    def drop_known(self, scope: Iterable[int]) -> Scope:
        return tuple([variable for variable in scope if variable not in self._known_states])

    def count_entries(self, scope: Iterable[int]) -> int:
        return prod([self.cards[variable] for variable in scope])

    def iter_potentials(self) -> Iterator[Potential]:
        """Yield the tables and the likelihoods, whose product is P(x, e)."""
        layout, flat_values = self.network.layout, self.network.flat_values
        for table, scope in enumerate(layout.scopes):
            yield build_potential(self.drop_known(scope), layout.get_table(flat_values, table)[self._get_slice(scope)])
        for variable, weights in self._model.soft.items():
            yield build_potential(self.drop_known([variable]), weights[self._get_slice([variable])])

    def multiply_over(self, scope: Scope, potentials: list[Potential]) -> Potential:
        """Return the product, with an axis also for each variable of `scope` that no potential has."""
        absent = set(scope).difference(*(potential.scope for potential in potentials))
        units = [build_potential((variable,), np.ones(self.cards[variable])) for variable in absent]
        return self.algebra.multiply([*potentials, *units])

    def compute_total(self, belief: Potential) -> Potential:
        """Return the weight of the evidence, from a belief that includes every table. Raise if it is zero."""
        total = self.algebra.marginalize(belief, ())
        if compute_log(total) == -np.inf:
            raise self._model.build_impossible_error()
        return total

    def build_posterior(self, scope: Scope, belief: Potential, total: Potential) -> Factor:
        """Normalize a belief over the unknown variables of `scope`, and extend it to all of them."""
        ratios = self.algebra.divide(belief, total, self.drop_known(scope)).values
        values = np.zeros([self.cards[variable] for variable in scope])
        exponents = np.empty(ratios.shape[:-1], np.int32)
        np.maximum(ratios[..., 1], MIN_EXPONENT, out=exponents, casting="unsafe")
        with np.errstate(under="ignore"):
            np.ldexp(ratios[..., 0], exponents, out=values[(*self._get_slice(scope), ...)])
        return build_factor(self.variables.get_names(scope), values, self.variables.states)

    def require_resources(self, job: str, estimate: ResourceEstimate, widest_scope: Scope, remedy: str) -> None:
        """Raise TooLarge if the job exceeds the limits."""
        memory_limit, work_limit, _ = self._limits
        byte_count = estimate.bytes + ENTRY_BYTES * self.network.layout.entry_count
        if byte_count > memory_limit:
            cause = f"needs {format_bytes(byte_count)}, but memory_limit is {format_bytes(memory_limit)}"
        elif estimate.multiply_adds > work_limit:
            cause = f"needs {estimate.multiply_adds:.3g} multiply-adds, but work_limit is {work_limit:.3g}"
        elif len(widest_scope) > MAX_AXES:
            cause = f"needs a table of {len(widest_scope):,} axes, but the limit is {MAX_AXES}"
        else:
            return
        names = format_list(self.variables.get_names(widest_scope))
        raise TooLarge(f"{job} {cause}. Its widest clique has {len(widest_scope):,} variables: {names}. {remedy}")

    def _get_slice(self, scope: Iterable[int]) -> tuple[int | slice, ...]:
        return tuple([self._known_states.get(variable, slice(None)) for variable in scope])
