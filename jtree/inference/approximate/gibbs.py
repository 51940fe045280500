"""Blocked Gibbs sampling. The chains are the rows of a batch, so they run in vector lanes and on threads."""

from dataclasses import replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.blocks import compile_blocks
from jtree.inference.approximate.importance_sampling import Sampler, run_samplers
from jtree.inference.approximate.mini_buckets import fit_mini_buckets
from jtree.inference.approximate.populations import draw_starts
from jtree.inference.approximate.problem import Problem
from jtree.inference.approximate.reports import Estimate
from jtree.inference.approximate.statistics import Replicates
from jtree.native.queries import Task

CHAIN_COUNT = 32
BUDGET_NS, NS_PER_UPDATE = 4e8, 3e4
MIN_SWEEPS, MAX_SWEEPS = 40, 600
BURN_IN_SHARE, MIN_BURN_IN = 0.25, 10
START_WORK_PER_ENTRY = 16
MAX_R_HAT = 1.1
MIN_VARIANCE = 0.01  # keeps a few visits to a rare state from dominating R-hat


def estimate_by_gibbs(problem: Problem) -> Estimate:
    """A chain knows nothing of ln Z, so that and its bounds come from importance sampling."""
    sampler, estimate = run_samplers(problem)
    return run_chains(problem, sampler, estimate) or estimate


def run_chains(problem: Problem, sampler: Sampler, estimate: Estimate) -> Estimate | None:
    """Return `estimate` with the marginals of the chains, or None if there is nothing to start from or to count."""
    if sampler.summary is None or not problem.query.properties.outputs_marginals or not len(problem.target_cards):
        return None
    # Half of the chains start from any possible assignment, so that R-hat shows a trap, and half near the posterior.
    flat, whole = problem.temper(0), problem.temper(1)
    dispersed, typical = [
        draw_starts(start, fit_mini_buckets(start, None, START_WORK_PER_ENTRY, 3).propagation, CHAIN_COUNT // 2)
        for start in (flat, whole)
    ]
    if not len(dispersed) + len(typical):
        return None
    chains = np.resize(np.concatenate([dispersed, typical]), (CHAIN_COUNT, len(problem.row.cards)))
    frequencies, half_length = _count_states(whole, chains)
    replicates = Replicates(problem.target_cards)
    marginals = problem.select_targets(frequencies.mean(0)[:, problem.state_indices])
    replicates.add(np.zeros(CHAIN_COUNT), marginals, 2 * half_length)
    summary = replicates.summarize()
    r_hat = _compute_r_hat(frequencies.reshape(2 * CHAIN_COUNT, -1)[:, problem.state_indices], half_length)
    doubt = summary.explain_doubt()
    if r_hat > MAX_R_HAT:
        doubt = f"its chains disagree, with an R-hat of {r_hat:.3g}"
    elif len(dispersed) < CHAIN_COUNT // 8:
        doubt = "it found too few dispersed starts for R-hat to show a trapped chain"
    diagnostics = {
        "r_hat": r_hat,
        "effective_sample_size": summary.effective_sample_size,
        "standard_errors": summary.standard_errors,
        "log_evidence_standard_error": sampler.summary.log_z_error,
        "sample_count": summary.sample_count,
    }
    report = replace(estimate.report, method="gibbs", doubt=doubt, diagnostics=diagnostics)
    # Trapped chains are biased by more than their spread shows.
    return Estimate(summary.values, estimate.log_weight, report, summary.expected_error * r_hat**2)


def _count_states(problem: Problem, chains: NDArray[np.int32]) -> tuple[NDArray[np.float64], int]:
    """Return the frequency of every state in each half of each chain, and the length of a half."""
    context = problem.context
    context.require_memory(48.0 * CHAIN_COUNT * context.state_offsets[-1], 0.5)
    blocks = compile_blocks(problem, Task.SAMPLE)
    sweep_ns = sum([CHAIN_COUNT * block.plan.row_cost_ns + NS_PER_UPDATE for block in blocks])
    half_length = int(np.clip(BUDGET_NS / sweep_ns, MIN_SWEEPS, MAX_SWEEPS)) // 2
    if context.options.sample_count is not None:
        half_length = ceil(context.options.sample_count / CHAIN_COUNT / 2)
    counts = np.zeros((2, CHAIN_COUNT * context.state_offsets[-1]))
    offsets = np.arange(CHAIN_COUNT)[:, None] * context.state_offsets[-1] + context.state_offsets[:-1]
    for sweep in range(-max(int(2 * half_length * BURN_IN_SHARE), MIN_BURN_IN), 2 * half_length):
        for block in blocks:
            block.update(chains, problem.row.cards, problem.draw_seed())
        if sweep >= 0:
            counts[sweep // half_length][offsets + chains] += 1
    return counts.reshape(2, CHAIN_COUNT, -1) / half_length, half_length


def _compute_r_hat(frequencies: NDArray[np.float64], length: int) -> float:
    """Return the largest split R-hat of a state's indicator."""
    within = (frequencies * (1 - frequencies)).mean(0) + MIN_VARIANCE
    between = frequencies.var(0, ddof=1)
    return float(np.sqrt((within + between) / (within * length / max(length - 1, 1))).max(initial=1))
