"""The weighted least-squares fit of one continuous variable, in each configuration of its discrete parents."""

from copy import copy
from math import prod

import numpy as np
from numpy.typing import NDArray

from jtree.inference.gaussian.planning import Plan
from jtree.learning.gaussian.moments import add_moments
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.linear_gaussian import FIRST_COEFFICIENT, INTERCEPT, VARIANCE
from jtree.native.evidence_batch import OBSERVED

COLLINEARITY_TOLERANCE = 1e-12  # the least eigenvalue of the parents' correlations, relative to the greatest


class Regression:
    """Accumulates the moments around the parameters of `network`, and corrects those parameters."""

    def __init__(self, network: ConditionalGaussianNetwork, variable: int) -> None:
        self._layout, self._variable = network.gaussian_layout, variable
        self._family = (*self._layout.continuous_parents[variable], variable)
        parameters = self._layout.get_parameters(network.flat_parameters, variable)
        self._parameters = parameters.reshape(-1, parameters.shape[-1])
        count, size = len(self._parameters), len(self._family)
        self._totals, self._means, self._scatters = (
            np.zeros(count),
            np.zeros((count, size)),
            np.zeros((count, size, size)),
        )

    def add_rows(
        self,
        plan: Plan,
        component_index: int,
        codes: NDArray[np.int32],
        moments: NDArray[np.float64],
        posteriors: NDArray[np.float64],
        row_weights: NDArray[np.float64],
    ) -> None:
        """Add the rows of one run. `moments` and `posteriors` are those of the component that has the variable."""
        scope, program = plan.components[component_index].scope, plan.programs[component_index]
        cards, shape = self._layout.variables.cards, self._layout.shapes[self._variable][:-1]
        row_offsets = np.zeros(len(codes), np.int64)
        configuration_offsets = np.zeros(cards[list(scope)], np.int64)
        for axis, parent in enumerate(self._layout.discrete_parents[self._variable]):
            stride = np.int64(prod(shape[axis + 1 :]))
            if parent in scope:
                np.moveaxis(configuration_offsets, scope.index(parent), -1)[...] += stride * np.arange(shape[axis])
            else:
                row_offsets += stride * codes[:, parent]
        mean_columns = np.array([program.output_columns[member] for member in self._family], np.int64)
        covariance_columns = np.full((len(self._family),) * 2, -1, np.int64)
        kinds = plan.records.partition.kinds
        unknowns = [(index, member) for index, member in enumerate(self._family) if kinds[member] != OBSERVED]
        for row, first in unknowns:
            for column, second in unknowns:
                key = min(first, second), max(first, second)
                covariance_columns[row, column] = program.covariance_columns.get(key, mean_columns[row] + 1)
        sums, offsets = (self._totals, self._means, self._scatters), (row_offsets, configuration_offsets.ravel())
        add_moments(
            *sums, self._parameters, moments, posteriors, row_weights, *offsets, mean_columns, covariance_columns
        )

    def __add__(self, other: Regression) -> Regression:
        """Pool the moments of two sets of rows, around the same parameters."""
        pooled, differences = copy(self), other._means - self._means
        pooled._totals = self._totals + other._totals
        shares = np.divide(other._totals, pooled._totals, out=np.zeros_like(self._totals), where=pooled._totals > 0)
        pooled._means = self._means + shares[:, None] * differences
        between = np.einsum("c,ci,cj->cij", self._totals * shares, differences, differences)
        pooled._scatters = self._scatters + other._scatters + np.tril(between)
        return pooled

    def estimate_parameters(self, min_variance: float, min_weight: float, out: NDArray[np.float64]) -> None:
        """Write the configurations of more than `min_weight`. Collinear parents get the least correction that fits."""
        is_learnt = self._totals > min_weight
        parameters, means = self._parameters[is_learnt], self._means[is_learnt]
        covariances = self._scatters[is_learnt] / self._totals[is_learnt, None, None]
        cross_covariances, variances = covariances[:, -1, :-1], covariances[:, -1, -1]
        parameters[:, INTERCEPT] += means[:, -1]
        if cross_covariances.size:
            deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)[:, :-1])
            scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
            correlations = covariances[:, :-1, :-1] * scales[:, :, None] * scales[:, None, :]
            inverses = np.linalg.pinv(correlations, COLLINEARITY_TOLERANCE, hermitian=True)  # reads the lower triangle
            corrections = scales * np.matvec(inverses, scales * cross_covariances)
            parameters[:, FIRST_COEFFICIENT:] += corrections
            parameters[:, INTERCEPT] -= np.vecdot(corrections, means[:, :-1])
            variances = variances - np.vecdot(corrections, cross_covariances)
        parameters[:, VARIANCE] = np.maximum(variances, min_variance)
        out.reshape(self._parameters.shape)[is_learnt] = parameters
