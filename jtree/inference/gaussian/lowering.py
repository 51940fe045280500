"""The discrete problem that is left once the continuous variables of some rows are reduced to likelihoods."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jtree.inference.engine import Engine, Solution
from jtree.inference.gaussian.planning import Plan
from jtree.inference.gaussian.posterior_network import LogFactor, PosteriorNetwork
from jtree.inference.gaussian.rows import Rows
from jtree.inference.gaussian.selectors import are_selectors_small, list_factor_variables, list_selector_scopes
from jtree.inference.settings import Settings
from jtree.model.bayesian import BayesianNetwork
from jtree.model.evidence import select_likelihood_rows
from jtree.model.layout import Scope
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.gaussian_plans import GaussianRun
from jtree.native.queries import Task

# A scaled likelihood drops the weights below exp(-700). They are negligible if the row's total exceeds this.
MIN_SAFE_LOG_WEIGHT = -650.0


class DiscreteProblem:
    """Solves the rows together through selectors, and each row that those cannot carry as a `PosteriorNetwork`."""

    def __init__(
        self,
        network: BayesianNetwork,
        settings: Settings,
        get_engine: Callable[[tuple[Scope, ...]], Engine],
        plan: Plan,
        rows: Rows,
        run: GaussianRun,
        pending_row_count: int,
    ) -> None:
        self._network, self._settings, self._plan, self._rows, self._run = network, settings, plan, rows, run
        self._pending_row_count, self._cards = pending_row_count, network.variable_index.cards
        weights, self._log_scales, self._is_truncated = run.scale_weights()
        scopes = list_selector_scopes(plan.scopes, rows.soft)
        self._lowered: tuple[Engine, EvidenceBatch] | None = None
        self._factor_variables = list_factor_variables(plan.scopes, scopes, len(self._cards))
        if not scopes or are_selectors_small(self._cards.tolist(), scopes, pending_row_count):
            engine, likelihoods = get_engine(scopes), dict(rows.soft)
            for variable, (_, columns) in zip(self._factor_variables, plan.factors, strict=True):
                likelihoods[variable] = weights[:, columns]
            cards = engine.network.variable_index.cards
            code_columns = range(len(self._cards)) if scopes else None
            self._lowered = engine, EvidenceBatch(cards, rows.codes, code_columns, likelihoods)

    def solve_task(self, task: Task, indices: Scope, out: Solution) -> None:
        """Write a joint posterior, or a most probable assignment, of the discrete variables for each row."""
        log_weights = None
        if self._lowered is not None:
            engine, batch = self._lowered
            log_weights = engine.solve(engine.queries.get(task, indices), batch, out, self._pending_row_count)[1].copy()
            out.log_weights[:] += self._log_scales
        for row, posterior in self._iter_unsafe_rows(log_weights):
            out.log_weights[row] = posterior.log_evidence
            if posterior.log_evidence > -np.inf:
                solution = posterior.engine.solve(posterior.engine.queries.get(task, indices), posterior.batch)
                out.values[row] = solution.values[0]
                out.log_weights[row] += solution.log_weights[0]

    def compute_marginals(
        self, targets: Scope, weighs_configurations: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Return the marginals of `targets`, the posterior of each configuration if asked for, and the log evidence."""
        row_count, factors = len(self._rows), self._plan.factors if weighs_configurations else []
        posteriors = np.ones(self._run.log_weights.shape if weighs_configurations else (row_count, 0))
        column_count = sum([int(self._cards[target]) for target in targets])
        log_weights = None
        if self._lowered is None:
            marginals, log_evidence = np.empty((row_count, column_count)), np.empty(row_count)
        else:
            engine, batch = self._lowered
            indices = tuple(dict.fromkeys((*targets, *self._factor_variables[: len(factors)])))
            query = engine.queries.get(Task.MARGINALS, indices)
            values, log_weights = engine.solve(query, batch, None, self._pending_row_count)
            marginals, log_evidence = values[:, :column_count], log_weights + self._log_scales
            starts = dict(zip(indices, accumulate(map(len, query.targets.labels), initial=0), strict=False))
            for variable, (_, columns) in zip(self._factor_variables, factors, strict=False):
                posteriors[:, columns] = values[:, starts[variable] : starts[variable] + columns.stop - columns.start]
        for row, posterior in self._iter_unsafe_rows(log_weights):
            log_evidence[row] = posterior.log_evidence
            if posterior.log_evidence == -np.inf:
                continue
            if targets:
                marginals[row] = np.concatenate([posterior.compute_marginal((target,)) for target in targets])
            for scope, columns in factors:
                posteriors[row, columns] = posterior.compute_marginal(scope)
        return marginals, posteriors, log_evidence

    def compute_expected_counts(self, row_weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the weighted sum of the posteriors of each entry of the tables. Every row must be possible."""
        log_weights, layout = None, self._network.layout
        counts = np.zeros(layout.entry_count)
        if self._lowered is not None:
            engine, batch = self._lowered
            batch.row_weights, query = np.array(row_weights), engine.queries.get(Task.COUNTS)
            values, log_weights = engine.solve(query, batch, None, self._pending_row_count)
            if (unsafe_rows := self._find_unsafe_rows(log_weights)).size:
                batch.row_weights[unsafe_rows] = 0.0
                values = engine.solve(query, batch, None, self._pending_row_count).values
            counts += values[0, : layout.entry_count]
        for row, posterior in self._iter_unsafe_rows(log_weights):
            counts += row_weights[row] * np.concatenate([posterior.compute_marginal(scope) for scope in layout.scopes])
        return counts

    def lower_row(self) -> tuple[Engine, EvidenceBatch, float] | None:
        """Return an engine and a batch with the posterior of the only row, and what to add to their log weights.

        The engine may have selectors after the variables. None means that the row is impossible.
        """
        if self._lowered is not None:
            engine, batch = self._lowered
            log_weights = engine.solve(engine.queries.get(Task.MARGINALS), batch).log_weights
            if not self._find_unsafe_rows(log_weights).size:
                log_scale = float(self._log_scales[0])
                return (engine, batch.expand_row(0), log_scale) if log_weights[0] + log_scale > -np.inf else None
        posterior = self._condition_row(0)
        return (posterior.engine, posterior.batch, posterior.log_evidence) if posterior.log_evidence > -np.inf else None

    def _find_unsafe_rows(self, log_weights: NDArray[np.float64] | None) -> NDArray[np.intp]:
        """Return the rows whose result through the selectors may be wrong; all of them if there is none."""
        if log_weights is None:
            return np.arange(len(self._rows))
        if not self._is_truncated.any():
            return np.empty(0, np.intp)
        with np.errstate(divide="ignore"):
            bound = MIN_SAFE_LOG_WEIGHT + sum(np.log(weights.max(axis=-1)) for weights in self._rows.soft.values())
        return np.flatnonzero(self._is_truncated & (log_weights < bound) & (self._log_scales > -np.inf))

    def _iter_unsafe_rows(self, log_weights: NDArray[np.float64] | None) -> Iterator[tuple[int, PosteriorNetwork]]:
        return ((row, self._condition_row(row)) for row in self._find_unsafe_rows(log_weights).tolist())

    def _condition_row(self, row: int) -> PosteriorNetwork:
        log_weights, counts = self._run.log_weights[row], self._run.point_mass_counts[row]
        factors = [
            LogFactor(component.scope, log_weights[columns], counts[columns])
            for component, columns in zip(self._plan.components, self._plan.weight_columns, strict=True)
        ]
        soft = select_likelihood_rows(self._rows.soft, row)
        batch = EvidenceBatch(self._cards, self._rows.codes[row : row + 1], None, soft)
        return PosteriorNetwork(self._network, batch, factors, self._settings)
