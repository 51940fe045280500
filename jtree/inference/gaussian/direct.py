"""The short path of a single query on a small network: the generic plan, and then the discrete tree's native path."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ImpossibleEvidence
from jtree.inference.gaussian.engine import GaussianEngine, MarginalQuery
from jtree.inference.gaussian.lowering import MIN_SAFE_LOG_WEIGHT
from jtree.inference.gaussian.planning import Plan
from jtree.inference.gaussian.rows import Rows
from jtree.inference.gaussian.selectors import are_selectors_small, list_factor_variables, list_selector_scopes
from jtree.inference.tree import JunctionTree

MAX_DIRECT_WORK = 5e5  # multiply-adds; a costlier generic plan gives way to one for a recurring pattern

type RowResult = tuple[NDArray[np.float64], float]  # the flat results and the log evidence


class ContinuousQuery:
    """For a network without discrete variables."""

    def __init__(self, plan: Plan, query: MarginalQuery) -> None:
        self._native, self._query = plan.native, query

    def solve_row(self, row: Rows, evidence: Mapping[str, Any] | None) -> RowResult | None:
        query = self._query
        return self._native.solve_row(row.numbers, row.number_columns, query.result_columns, query.column_count)


class MixedQuery:
    def __init__(self, tree: JunctionTree, states: Mapping[str, object], plan: Plan, query: MarginalQuery) -> None:
        """`tree` has the selectors of `plan`, and `states` the network's own discrete variables."""
        self._tree, self._states, self._native, self._query = tree, states, plan.native, query
        variables = tree.network.variable_index
        factor_variables = list_factor_variables(plan.scopes, list_selector_scopes(plan.scopes, ()), len(states))
        factors = [(variable, columns) for variable, (_, columns) in zip(factor_variables, plan.factors, strict=True)]
        self._factors = [(variables.names[variable], columns) for variable, columns in factors]
        self._has_mixtures = bool(query.request.targets and factors)
        indices = tuple(dict.fromkeys((*query.discrete_targets, *(factor_variables if self._has_mixtures else ()))))
        self._targets = variables.get_names(indices)
        starts = dict(zip(indices, accumulate(variables.cards[list(indices)].tolist(), initial=0), strict=False))
        # A component of one configuration has no mixture, so its entry is never read.
        self._posterior_columns = np.zeros(plan.native.weight_count, np.intp)
        for variable, columns in factors if self._has_mixtures else ():
            self._posterior_columns[columns] = starts[variable] + np.arange(columns.stop - columns.start)

    def solve_row(self, row: Rows, evidence: Mapping[str, Any] | None) -> RowResult | None:
        """Return None for a row that needs the general path."""
        if row.soft:
            return None
        query = self._query
        results = np.empty((1, query.column_count))
        run = self._native.run(row.codes, row.numbers, row.number_columns, results, query.result_columns)
        weights, log_scales, is_truncated = run.scale_weights()
        labels = {} if evidence is None else {name: value for name, value in evidence.items() if name in self._states}
        likelihood = {name: weights[0, columns] for name, columns in self._factors}
        with suppress(ImpossibleEvidence):
            posterior = self._tree.query(labels, self._targets, likelihood=likelihood)
            if posterior.log_evidence >= MIN_SAFE_LOG_WEIGHT or not is_truncated[0]:
                flat, values = posterior.flat, results[0]
                values[query.discrete_columns] = flat[: len(query.discrete_columns)]
                if self._has_mixtures:
                    run.mix_moments(flat[self._posterior_columns])
                return values, posterior.log_evidence + log_scales.item()
        return None


def build_direct_query(engine: GaussianEngine, query: MarginalQuery) -> ContinuousQuery | MixedQuery | None:
    """Return None if the network is too large for this path."""
    plan, variables = engine.planner.generic_plan, engine.network.variable_index
    if plan is None or plan.native.multiply_adds > MAX_DIRECT_WORK:
        return None
    if not variables.discrete_count:
        return ContinuousQuery(plan, query)
    scopes = list_selector_scopes(plan.scopes, ())
    if not are_selectors_small(variables.cards.tolist(), scopes, 1):
        return None
    discrete_engine = engine.get_discrete_engine(scopes)
    tree = JunctionTree(discrete_engine.network, engine.settings, discrete_engine)
    return MixedQuery(tree, variables.states, plan, query)
