"""Standard errors from independent replicates, which are populations of particles or Markov chains."""

from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from numpy.typing import NDArray

MIN_EFFECTIVE_SAMPLES = 250
MIN_EFFECTIVE_REPLICATES = 12
MAX_EXPECTED_ERROR = 0.0125  # a quarter of the mean Hellinger error that a reliable answer must not have
STUDENT_CORRECTION = 1.25  # the 97.5% quantile of t is about 1 + this / degrees of freedom times the normal one


@dataclass(frozen=True)
class SampleSummary:
    values: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    log_z: float
    log_z_error: float
    sample_count: int
    effective_sample_size: float
    effective_replicate_count: float
    expected_error: float  # the mean Hellinger distance that the standard errors imply

    def explain_doubt(self) -> str | None:
        if self.effective_sample_size < MIN_EFFECTIVE_SAMPLES:
            return f"the effective sample size is {self.effective_sample_size:.0f}, below {MIN_EFFECTIVE_SAMPLES}"
        if self.effective_replicate_count < MIN_EFFECTIVE_REPLICATES:
            return f"{self.effective_replicate_count:.0f} independent groups of samples hold most of the weight"
        if self.expected_error > MAX_EXPECTED_ERROR:
            return f"its standard errors imply a mean Hellinger error of {self.expected_error:.2g}"
        return None


class Replicates:
    """Weighted running moments of distributions, laid end to end with these lengths."""

    def __init__(self, lengths: NDArray[np.integer]) -> None:
        self._offsets = np.cumsum(lengths) - lengths
        self.count = self._sample_count = 0
        self.log_scale = -inf  # the weights are relative to its exponential
        self._origin = np.zeros(lengths.sum())  # one replicate, subtracted from all so that variances do not cancel
        self._weight = self._squared_weight = 0.0
        self._moments = np.zeros((3, len(self._origin)))  # the sums of w * d, w^2 * d and w^2 * d^2

    def add(self, log_weights: NDArray[np.float64], values: NDArray[np.float64], samples_each: int) -> None:
        self.count += len(log_weights)
        self._sample_count += len(log_weights) * samples_each
        if (log_scale := max(self.log_scale, log_weights.max())) == -inf:
            return
        if self.log_scale == -inf:
            self._origin = values[log_weights.argmax()].copy()
        decay, self.log_scale = np.exp(self.log_scale - log_scale), float(log_scale)
        weights = np.exp(log_weights - log_scale)[:, None]
        deviations = weights * (values - self._origin)
        self._weight = self._weight * decay + weights.sum()
        self._squared_weight = self._squared_weight * decay**2 + (weights**2).sum()
        self._moments *= np.array([[decay], [decay**2], [decay**2]])
        self._moments += [deviations.sum(0), (weights * deviations).sum(0), (deviations**2).sum(0)]

    def summarize(self) -> SampleSummary:
        """Apply the delta method to the ratio estimator. At least one weight must be positive."""
        shift = self._moments[0] / self._weight
        values = np.clip(self._origin + shift, 0, 1)
        replicate_count = float(self._weight**2 / self._squared_weight)
        freedom = max(replicate_count - 1, 1e-3)
        squares = self._moments[2] - 2 * shift * self._moments[1] + shift**2 * self._squared_weight
        variances = np.maximum(squares, 0) / self._weight**2 * replicate_count / freedom
        spreads = values * (1 - values)
        log_z_error = sqrt(max(self.count / replicate_count - 1, 0) / max(self.count - 1, 1))
        if replicate_count < 2:  # the spread between replicates is unknown
            sample_size, variances = 1.0, spreads
        elif len(values):
            sample_size = (spreads.sum() + 1e-300) / (variances.sum() + 1e-300 / self._sample_count)
        else:
            sample_size = 1 / (log_z_error**2 + 1 / self._sample_count)
        sample_size = float(min(max(sample_size, 1), self._sample_count))
        inflation = 1 + STUDENT_CORRECTION / max(freedom, 1)
        # A state that no sample has seen is still uncertain by about one sample.
        errors = np.minimum(np.hypot(inflation * np.sqrt(variances), 1 / sample_size), 0.5)
        squared_errors = variances / (8 * np.maximum(values, 1e-300))
        mean_error = np.sqrt(np.add.reduceat(squared_errors, self._offsets)).mean() if len(values) else log_z_error / 5
        log_z = self.log_scale + float(np.log(self._weight / self.count))
        return SampleSummary(
            values,
            errors,
            log_z,
            inflation * log_z_error,
            self._sample_count,
            sample_size,
            replicate_count,
            float(mean_error),
        )

    def measure_distance(self, left: NDArray[np.float64], right: NDArray[np.float64]) -> float:
        """Return the mean Hellinger distance."""
        squares = (np.sqrt(left) - np.sqrt(right)) ** 2 / 2
        return float(np.sqrt(np.add.reduceat(squares, self._offsets)).mean()) if len(left) else 0.0
