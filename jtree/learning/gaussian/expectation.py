"""The E step for a conditional Gaussian network, on one partition of the rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.inference.gaussian.engine import GaussianEngine
from jtree.inference.gaussian.planning import Outputs, Request
from jtree.inference.settings import Settings
from jtree.learning.gaussian.regression import Regression
from jtree.learning.gaussian.training_data import GaussianTrainingData
from jtree.learning.partitions import add_items
from jtree.model.gaussian import ConditionalGaussianNetwork

FAMILY_REQUEST = Request((), Outputs.FAMILIES)


class Statistics(NamedTuple):
    counts: NDArray[np.float64]  # laid out like the tables
    regressions: tuple[Regression, ...]
    log_likelihood: float


def add_statistics(first: Statistics, second: Statistics) -> Statistics:
    regressions = add_items(first.regressions, second.regressions)
    return Statistics(first.counts + second.counts, regressions, first.log_likelihood + second.log_likelihood)


class Expectation:
    """Keeps an engine from one iteration to the next, so that its plans are reused. A pickle has no engine."""

    def __init__(self, settings: Settings, rare_tables: list[int]) -> None:
        self._settings, self._rare_tables = settings, rare_tables
        self._engine: GaussianEngine | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Expectation, (self._settings, self._rare_tables)

    def compute_statistics(self, network: ConditionalGaussianNetwork, data: GaussianTrainingData) -> Statistics:
        counts = np.zeros(0 if network.discrete_network is None else network.discrete_network.layout.entry_count)
        regressions = tuple(Regression(network, variable) for variable in range(len(network.gaussian_layout.parents)))
        return Statistics(counts, regressions, self._add_rows(network, data, Statistics(counts, regressions, 0.0)))

    def compute_log_likelihood(self, network: ConditionalGaussianNetwork, data: GaussianTrainingData) -> float:
        return self._add_rows(network, data, None)

    def _add_rows(
        self, network: ConditionalGaussianNetwork, data: GaussianTrainingData, statistics: Statistics | None
    ) -> float:
        """Add the expected statistics of the rows, and return their log-likelihood."""
        if not len(rows := data.rows):
            return 0.0
        engine = self._engine = (
            GaussianEngine(network, self._settings) if self._engine is None else self._engine.with_network(network)
        )
        groups: dict[bytes, list[int]] = {}
        for table in self._rare_tables:
            groups.setdefault(data.is_relevant[table].tobytes(), []).append(table)
        rare_groups = [(tables, data.is_relevant[tables[0]]) for tables in groups.values()]
        log_likelihood = 0.0
        for selection, part_rows, (plan,) in engine.iter_parts(rows, FAMILY_REQUEST, len(rows)):
            run, weights = engine.run_plan(plan, part_rows), data.weights[selection]
            if (problem := engine.lower_run(plan, part_rows, run, len(rows))) is None:
                posteriors, log_evidence = np.ones_like(run.log_weights), run.log_weights.sum(axis=1)
            else:
                _, posteriors, log_evidence = problem.compute_marginals((), weighs_configurations=True)
            log_likelihood += float(weights @ log_evidence)
            if statistics is None or log_likelihood == -np.inf:
                continue
            if problem is not None and network.discrete_network is not None:
                counts, layout = problem.compute_expected_counts(weights), network.discrete_network.layout
                # Where a table is barren its expected counts only repeat its numbers, and would swamp a few cases.
                for tables, is_relevant in rare_groups:
                    rare_counts = problem.compute_expected_counts(weights * is_relevant[selection])
                    for table in tables:
                        layout.get_table(counts, table)[...] = layout.get_table(rare_counts, table)
                statistics.counts[:] += counts
            for index, component in enumerate(plan.components):
                arrays = part_rows.codes, plan.get_moments(run, index), posteriors[:, plan.weight_columns[index]]
                for variable in component.equations:
                    row_weights = (
                        weights * data.is_relevant[network.variable_index.discrete_count + variable, selection]
                    )
                    statistics.regressions[variable].add_rows(plan, index, *arrays, row_weights)
        return log_likelihood
