"""Importance sampling from mini-buckets, checked against a second proposal and against the proven bounds."""

from dataclasses import dataclass, field
from math import ceil, inf, log, prod

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.mean_field import search_mean_field
from jtree.inference.approximate.mini_buckets import CLAMPING_DOUBT, WORK_PER_ENTRY, MiniBuckets, fit_mini_buckets
from jtree.inference.approximate.populations import (
    Populations,
    estimate_particle_ns,
    iter_populations,
    limit_particle_count,
)
from jtree.inference.approximate.problem import Problem
from jtree.inference.approximate.reports import Estimate, Report
from jtree.inference.approximate.statistics import Replicates, SampleSummary

METHOD = "importance-sampling"
ROUND_POPULATIONS, ROUND_NS = 32, 1.5e8  # estimated time, so that the same call takes the same samples
MIN_PARTICLES, MAX_DEFAULT_PARTICLES = 32, 2048
# Sampling stops once the expected error is within a target that loosens with each round, as more rounds gain less.
TARGET_ERROR, TARGET_ERROR_PER_ROUND = 0.003, 0.0012
MAX_ROUNDS = 16
# Weights are at most about exp(gap) times their mean, so many more samples than that miss no mode.
SAFE_GAP_MARGIN = 5
# With more of the gap for each split bucket, a mode can go unseen, so the second proposal must confirm the answer.
MAX_UNCONFIRMED_GAP_PER_SPLIT = 0.7
MAX_DISAGREEMENT = 0.03  # in mean Hellinger distance, beyond the noise
MAX_LOG_Z_ERROR = 0.2
NOISE_MULTIPLE = 3


@dataclass
class Sampler:
    """The samples of one proposal so far."""

    problem: Problem
    buckets: MiniBuckets
    replicates: Replicates = field(init=False)
    summary: SampleSummary | None = None  # None until a particle survives
    round_count: int = 0

    def __post_init__(self) -> None:
        problem, propagation = self.problem, self.buckets.propagation
        is_joint = problem.query.properties.outputs_joint
        self.replicates = Replicates(np.array([problem.query.column_count]) if is_joint else problem.target_cards)
        sample_count = problem.context.options.sample_count
        affordable_count = ROUND_NS / ROUND_POPULATIONS / estimate_particle_ns(propagation)
        count = min(max(affordable_count, MIN_PARTICLES), MAX_DEFAULT_PARTICLES)
        if sample_count is not None:
            count = ceil(sample_count / ROUND_POPULATIONS)
        self.particle_count = limit_particle_count(problem, propagation, count)

    def run_round(self, population_count: int = ROUND_POPULATIONS) -> None:
        problem = self.problem
        is_joint = problem.query.properties.outputs_joint
        draw_count = self.particle_count if is_joint else 0
        propagation = self.buckets.propagation
        for chunk in iter_populations(problem, propagation, population_count, self.particle_count, draw_count):
            if is_joint:
                for index in range(len(chunk.log_z)):
                    self.replicates.add(chunk.log_z[[index]], self._count_joint(chunk, index), self.particle_count)
            else:
                self.replicates.add(chunk.log_z, problem.select_targets(chunk.marginals), self.particle_count)
        self.round_count += 1
        if self.replicates.log_scale > -inf:
            self.summary = self.replicates.summarize()

    def run_to_end(self) -> None:
        if (sample_count := self.problem.context.options.sample_count) is not None:
            if (missing_count := ceil(sample_count / self.particle_count) - self.replicates.count) > 0:
                self.run_round(missing_count)
            return
        while self.round_count < MAX_ROUNDS:
            target_error = TARGET_ERROR + TARGET_ERROR_PER_ROUND * self.round_count
            if self.summary and self.summary.expected_error <= target_error and not self.explain_doubt():
                break
            self.run_round()

    def explain_doubt(self) -> str | None:
        if self.summary is None:
            return "it found no assignment of positive weight, which does not prove that there is none"
        if not self.buckets.is_in_range:
            return CLAMPING_DOUBT
        if self.summary.log_z_error > MAX_LOG_Z_ERROR:
            return f"ln Z has a standard error of {self.summary.log_z_error:.2g}"
        return self.summary.explain_doubt()

    @property
    def assured_log_z(self) -> float:
        """A proposal that misses a mode underestimates Z, so the highest of these is the best."""
        return -inf if self.summary is None else self.summary.log_z - NOISE_MULTIPLE * self.summary.log_z_error

    def _count_joint(self, chunk: Populations, index: int) -> NDArray[np.float64]:
        problem, shape = self.problem, self.problem.target_cards.tolist()
        states = problem.complete_assignments(chunk.draws[index])[:, list(problem.query.targets.indices)]
        strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return np.bincount(states @ np.array(strides, np.int64), minlength=prod(shape))[None] / len(states)


def run_samplers(problem: Problem) -> tuple[Sampler, Estimate]:
    """Return the better sampler, and its answer."""
    first = Sampler(problem, fit_mini_buckets(problem))
    first.run_round()
    samplers = [first]
    lower, upper = first.buckets.bounds
    if not first.buckets.is_exact:
        lower = search_mean_field(problem, first.buckets).lower_bound
    if first.summary is None or upper - first.assured_log_z > max(log(first.summary.sample_count) - SAFE_GAP_MARGIN, 1):
        second_buckets = fit_mini_buckets(problem, problem.find_second_order(), WORK_PER_ENTRY / 4)
        upper = min(upper, second_buckets.bounds[1])
        samplers.append(Sampler(problem, second_buckets))
        samplers[1].run_round()
    best = max(samplers, key=lambda sampler: sampler.assured_log_z)
    best.run_to_end()
    if (summary := best.summary) is None:
        return best, _fall_back_on_beliefs(best, (lower, upper))
    doubt = best.explain_doubt() or _check_consistency(best, samplers, lower)
    diagnostics = {
        "effective_sample_size": summary.effective_sample_size,
        "standard_errors": summary.standard_errors,
        "log_evidence_standard_error": summary.log_z_error,
        "sample_count": summary.sample_count,
        "table_size": best.buckets.propagation.graph.largest_size,
    }
    report = Report(METHOD, (lower, upper), doubt, diagnostics)
    return best, Estimate(summary.values, min(max(summary.log_z, lower), upper), report, summary.expected_error)


def estimate_by_importance_sampling(problem: Problem) -> Estimate:
    return run_samplers(problem)[1]


def draw_samples(problem: Problem, sampler: Sampler, count: int) -> NDArray[np.int32]:
    """Return `count` assignments of all variables, by resampling. A sampler that has found none would never end."""
    assert sampler.summary is not None
    propagation, parts, drawn_count = sampler.buckets.propagation, [], 0
    draw_count = min(sampler.particle_count, count // ROUND_POPULATIONS + 1)
    while drawn_count < count:
        chunks = iter_populations(problem, propagation, ROUND_POPULATIONS, sampler.particle_count, draw_count)
        log_z, draws = map(np.concatenate, zip(*[(chunk.log_z, chunk.draws) for chunk in chunks], strict=True))
        if log_z.max() > -inf:  # each draw is kept in proportion to its population's weight
            parts.append(draws[problem.random.random(draws.shape[:2]) < np.exp(log_z - log_z.max())[:, None]])
            drawn_count += len(parts[-1])
    draws = np.concatenate(parts) if parts else np.empty((0, len(problem.vertex_cards)), np.int32)
    return problem.complete_assignments(problem.random.permutation(draws)[:count])


def _check_consistency(best: Sampler, samplers: list[Sampler], lower_bound: float) -> str | None:
    """Standard errors cannot show a mode that no population has found. Return any other sign of one."""
    summary = best.summary
    assert summary is not None
    if summary.log_z + NOISE_MULTIPLE * summary.log_z_error < lower_bound - 1e-6:
        return f"its estimate of ln Z is {lower_bound - summary.log_z:.2g} below the proven lower bound"
    gap = best.buckets.bounds[1] - summary.log_z
    needs_confirmation = gap > MAX_UNCONFIRMED_GAP_PER_SPLIT * best.buckets.propagation.graph.split_count
    for other in [sampler.summary for sampler in samplers if sampler is not best]:
        distance = inf if other is None else best.replicates.measure_distance(summary.values, other.values)
        if needs_confirmation and (other is None or other.explain_doubt() or distance > MAX_DISAGREEMENT):
            return f"the upper bound on ln Z is {gap:.3g} above its estimate, and a second proposal does not confirm it"
        # An estimate of Z that is far lower shows which of the two has missed something.
        is_rival = other is not None and other.log_z > summary.log_z - 1
        if other and is_rival and distance > MAX_DISAGREEMENT + NOISE_MULTIPLE * other.expected_error:
            return f"two proposals give marginals that differ by {distance:.2g} in mean Hellinger distance"
    return None


def _fall_back_on_beliefs(sampler: Sampler, bounds: tuple[float, float]) -> Estimate:
    problem, propagation = sampler.problem, sampler.buckets.propagation
    propagation.distribute(True)
    values = problem.select_targets(propagation.copy_marginals())
    if problem.query.properties.outputs_joint:
        marginals = np.split(values, np.cumsum(problem.target_cards))[:-1]
        values = np.ravel(prod(np.ix_(*marginals), start=np.ones(())))
    diagnostics = {"effective_sample_size": 0.0, "standard_errors": np.full(len(values), 0.5)}
    return Estimate(values, bounds[1], Report(METHOD, bounds, sampler.explain_doubt(), diagnostics))
