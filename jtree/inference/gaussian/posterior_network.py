"""The discrete posterior of one row as a Bayesian network, for likelihoods that no selector can carry.

Densities can differ by far more than the range of a double, and a point mass outweighs any density. So this eliminates
variables on pairs of a point-mass count and a logarithm. The resulting conditionals are ordinary probabilities.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.engine import Engine
from jtree.inference.settings import HEURISTICS, Settings, resolve_limits
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork
from jtree.model.evidence import SoftEvidence
from jtree.model.layout import MAX_AXES, Layout, Scope
from jtree.model.network import build_network
from jtree.native import graphs
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import check_deadline
from jtree.native.queries import Task
from jtree.support.messages import format_bytes, format_list

BYTES_PER_ENTRY = 64


class LogFactor(NamedTuple):
    scope: Scope
    logarithms: NDArray[np.float64]
    point_mass_counts: NDArray[np.int32] | None = None


class PosteriorNetwork:
    """`log_evidence` is that of the row. If it is -inf, nothing else is defined."""

    @use_standard_float_mode
    def __init__(
        self,
        network: BayesianNetwork,
        batch: EvidenceBatch,
        likelihoods: Sequence[LogFactor],
        settings: Settings,
    ) -> None:
        """`batch` has the row's discrete evidence, with a column for every variable."""
        self._network, self._settings = network, settings
        self._codes: list[int] = batch.codes[0].tolist()
        self._cards: list[int] = network.variable_index.cards.tolist()
        self.batch = EvidenceBatch(batch.cards, batch.codes, None, {})
        self.log_evidence = 0.0
        self._conditionals: dict[int, tuple[Scope, NDArray[np.float64]]] = {}
        self._ranks: dict[int, int] = {}
        with np.errstate(divide="ignore", invalid="ignore", under="ignore"):
            factors = [*likelihoods, *self._list_discrete_factors(batch.likelihoods, likelihoods)]
            self._eliminate_variables([self._slice_factor(factor) for factor in factors])

    @cached_property
    def engine(self) -> Engine:
        """For a network over the same variables, whose prior is this posterior. Give it `batch` as evidence."""
        layout, scopes, tables = self._network.layout, [], []
        scope: Scope
        for variable, code in enumerate(self._codes):
            if code >= 0:
                scope, table = (variable,), (np.arange(self._cards[variable]) == code).astype(np.float64)
            elif variable in self._conditionals:
                scope, table = self._conditionals[variable]
            else:  # barren
                scope, table, _ = self._slice_factor(
                    LogFactor(layout.scopes[variable], layout.get_table(self._network.flat_values, variable))
                )
            scopes.append(scope)
            tables.append(table.ravel())
        network = build_network(BayesianNetwork, Layout(layout.variables, scopes), np.concatenate(tables))
        return JunctionTree(network, self._settings).engine

    def compute_marginal(self, scope: Scope) -> NDArray[np.float64]:
        """Return the posterior of one variable, a table's scope or a likelihood's scope, as a flat array."""
        free_variables = [variable for variable in scope if self._codes[variable] < 0]
        result = np.zeros([self._cards[variable] for variable in scope])
        marginal: NDArray[np.float64] | float = 1.0
        if free_variables:
            # A barren variable has no rank, and keeps its own table.
            owner = min(reversed(free_variables), key=lambda variable: self._ranks.get(variable, -1))
            layout = self.engine.network.layout
            family = layout.scopes[owner]
            table = layout.get_table(self._family_marginals, owner)
            table = table.sum(tuple(axis for axis, variable in enumerate(family) if variable not in free_variables))
            kept_variables = [variable for variable in family if variable in free_variables]
            marginal = table.transpose([kept_variables.index(variable) for variable in free_variables])
        result[self._get_slice(scope)] = marginal
        return result.ravel()

    @cached_property
    def _family_marginals(self) -> NDArray[np.float64]:
        values: NDArray[np.float64] = self.engine.solve(self.engine.queries.get(Task.COUNTS), self.batch).values[0]
        return values

    def _list_discrete_factors(self, soft: SoftEvidence, likelihoods: Sequence[LogFactor]) -> list[LogFactor]:
        """Return the soft evidence, and the tables that are not barren."""
        layout = self._network.layout
        visited = {variable for variable, code in enumerate(self._codes) if code >= 0}
        visited.update(soft, *(factor.scope for factor in likelihoods))
        relevant = sorted(visited)
        for variable in relevant:
            relevant += [parent for parent in layout.scopes[variable] if parent not in visited]
            visited.update(layout.scopes[variable])
        values = self._network.flat_values
        tables = [LogFactor(layout.scopes[index], np.log(layout.get_table(values, index))) for index in relevant]
        return [*tables, *(LogFactor((variable,), np.log(weights)) for variable, weights in soft.items())]

    def _get_slice(self, scope: Scope) -> tuple[int | slice, ...]:
        return tuple([slice(None) if self._codes[variable] < 0 else self._codes[variable] for variable in scope])

    def _slice_factor(self, factor: LogFactor) -> LogFactor:
        shape, key = [self._cards[variable] for variable in factor.scope], (*self._get_slice(factor.scope), ...)
        counts = factor.point_mass_counts
        scope = tuple([variable for variable in factor.scope if self._codes[variable] < 0])
        return LogFactor(
            scope, factor.logarithms.reshape(shape)[key], None if counts is None else counts.reshape(shape)[key]
        )

    def _eliminate_variables(self, factors: list[LogFactor]) -> None:
        scopes = [factor.scope for factor in factors]
        present = {variable for scope in scopes for variable in scope}
        order = graphs.find_greedy_order(self._cards, scopes, HEURISTICS.index("weighted-min-fill"))
        order = [variable for variable in order if variable in present]
        self._ranks = ranks = {variable: rank for rank, variable in enumerate(order)}
        clique_scopes = self._list_cliques_within_limits(scopes)
        buckets: list[list[LogFactor]] = [[] for _ in range(len(order) + 1)]  # the last is for constants
        for factor in factors:
            buckets[min(map(ranks.__getitem__, factor.scope), default=-1)].append(factor)
        for variable, scope, bucket in zip(order, clique_scopes, buckets, strict=False):
            check_deadline()
            conditional, message = _sum_last_axis(self._multiply_factors(bucket, scope))
            self._conditionals[variable] = scope, conditional
            buckets[ranks[scope[-2]] if message.scope else -1].append(message)
            bucket.clear()
        self.log_evidence = float(sum(factor.logarithms for factor in buckets[-1]))

    def _list_cliques_within_limits(self, scopes: Iterable[Scope]) -> list[Scope]:
        """Return the scope of each bucket, in descending rank."""
        ranks, (memory_limit, work_limit, _) = self._ranks, resolve_limits(self._settings)
        members: list[set[int]] = [set() for _ in range(len(ranks) + 1)]
        for scope in scopes:
            members[min(map(ranks.__getitem__, scope), default=-1)].update(scope)
        cliques, entry_count = [], 0
        for clique_members in members[:-1]:
            cliques.append(clique := tuple(sorted(clique_members, key=ranks.__getitem__, reverse=True)))
            entry_count += prod([self._cards[variable] for variable in clique])
            if entry_count > min(memory_limit / BYTES_PER_ENTRY, work_limit) or len(clique) > MAX_AXES:
                raise TooLarge(
                    "With this continuous evidence, the discrete variables need at least "
                    f"{format_bytes(BYTES_PER_ENTRY * entry_count)} of tables, which exceeds memory_limit or "
                    f"work_limit. One clique has {format_list(self._network.variable_index.get_names(clique))}."
                )
            members[ranks[clique[-2]] if len(clique) > 1 else -1].update(clique[:-1])
        return cliques

    def _multiply_factors(self, factors: Iterable[LogFactor], scope: Scope) -> LogFactor:
        logarithms = np.zeros([self._cards[variable] for variable in scope])
        counts = np.zeros(logarithms.shape, np.int32)
        for factor in factors:
            axes = np.argsort([scope.index(variable) for variable in factor.scope]).tolist()
            shape = [self._cards[variable] if variable in factor.scope else 1 for variable in scope]
            logarithms += factor.logarithms.transpose(axes).reshape(shape)
            if factor.point_mass_counts is not None:
                counts += factor.point_mass_counts.transpose(axes).reshape(shape)
        return LogFactor(scope, logarithms, counts)


def _sum_last_axis(factor: LogFactor) -> tuple[NDArray[np.float64], LogFactor]:
    """Return the conditional of the last variable, and the marginal of the others."""
    assert factor.point_mass_counts is not None
    counts = np.where(factor.logarithms > -np.inf, factor.point_mass_counts, 0)
    max_counts = counts.max(axis=-1, keepdims=True)
    logarithms = np.where(counts == max_counts, factor.logarithms, -np.inf)
    maxima = logarithms.max(axis=-1, keepdims=True)
    weights = np.where(maxima > -np.inf, np.exp(logarithms - maxima), 1.0)  # an impossible row becomes uniform
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / totals, LogFactor(factor.scope[:-1], (maxima + np.log(totals))[..., 0], max_counts[..., 0])
