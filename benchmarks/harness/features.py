"""Each feature other than posteriors, as one call that the regression suite and the comparison both time."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

import jtree
from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.workloads import sample_bayesian_rows
from jtree import diagnosis, textbook

SAMPLE_COUNT = 10_000
EM_ITERATION_COUNT = 10


class FeatureInputs:
    """A network, its tree, rows of evidence, and three query variables that `evidence_rows` leaves unobserved."""

    def __init__(self, network, codes, training_row_count):
        self.network = network
        self.codes = codes
        self.training_row_count = training_row_count
        self.tree = network.compile(threads=1)

        observation_counts = (codes >= 0).sum(axis=0)
        candidates = np.flatnonzero(observation_counts <= np.median(observation_counts))
        query_indices = np.unique(candidates[np.linspace(0, len(candidates) - 1, 3).astype(int)])
        self.query_variables = [network.variables[index] for index in query_indices]
        self.target = self.query_variables[0]
        self.target_state = network.states[self.target][0]

        evidence_codes = codes.copy()
        evidence_codes[:, query_indices] = -1
        self.evidence_rows = [decode_row(network.states, row) for row in evidence_codes]

    @cached_property
    def complete_rows(self):
        return sample_bayesian_rows(self.network, self.training_row_count)

    @cached_property
    def incomplete_rows(self):
        return sample_bayesian_rows(self.network, self.training_row_count, missing_rate=0.3)


class Feature(NamedTuple):
    run: Callable  # takes FeatureInputs and one row of evidence
    note: str = ""  # follows the feature's name in a table
    count_units: Callable = lambda inputs: 1  # the rows or samples of one call, by which a table divides its time
    requires_bayesian: bool = False

    def supports(self, network):
        return isinstance(network, jtree.BayesianNetwork) or not self.requires_bayesian


def ignore_convergence_warning():
    """Return a context manager for EM that is meant to stop at `max_iterations`."""
    return warnings.catch_warnings(action="ignore", category=jtree.ConvergenceWarning)


def _query_with_likelihood(inputs, evidence):
    variable = inputs.query_variables[-1]
    weights = [0.5] * len(inputs.network.states[variable])
    return inputs.tree.query(evidence, inputs.target, likelihood={variable: weights})


def _query_after_intervention(inputs, _):
    """Ignore the evidence, which the intervention might make impossible."""
    return inputs.network.do({inputs.target: inputs.target_state}).compile(threads=1).query()


def _run_em(inputs, _):
    options = {"codes": True, "tolerance": 0, "max_iterations": EM_ITERATION_COUNT, "threads": 1}
    with ignore_convergence_warning():
        return jtree.learn(inputs.network, inputs.incomplete_rows, **options)


FEATURES = {
    "likelihood": Feature(_query_with_likelihood, "one target"),
    "joint": Feature(lambda inputs, evidence: inputs.tree.joint(inputs.query_variables, evidence)),
    "mpe": Feature(lambda inputs, evidence: inputs.tree.mpe(evidence)),
    "mpe_batch": Feature(
        lambda inputs, _: inputs.tree.mpe_batch(inputs.codes, codes=True), "per row", lambda inputs: len(inputs.codes)
    ),
    "most_probable": Feature(lambda inputs, evidence: inputs.tree.most_probable(10, evidence), "top 10"),
    "marginal_map": Feature(lambda inputs, evidence: inputs.tree.marginal_map(inputs.query_variables, evidence)),
    "sample": Feature(lambda inputs, _: inputs.tree.sample(SAMPLE_COUNT, seed=1), "per sample", lambda _: SAMPLE_COUNT),
    "sample_posterior": Feature(
        lambda inputs, evidence: inputs.tree.sample(SAMPLE_COUNT, evidence, seed=1),
        "per sample",
        lambda _: SAMPLE_COUNT,
    ),
    "do": Feature(_query_after_intervention, "with the first query", requires_bayesian=True),
    "fit": Feature(
        lambda inputs, _: inputs.network.fit(inputs.complete_rows, codes=True),
        "per complete row",
        lambda inputs: inputs.training_row_count,
        requires_bayesian=True,
    ),
    "em": Feature(
        _run_em,
        "per row and iteration",
        lambda inputs: inputs.training_row_count * EM_ITERATION_COUNT,
        requires_bayesian=True,
    ),
    "value_of_information": Feature(
        lambda inputs, evidence: diagnosis.value_of_information(inputs.tree, inputs.target, evidence)
    ),
    "sensitivity": Feature(
        lambda inputs, evidence: diagnosis.sensitivity(inputs.tree, inputs.target, inputs.target_state, evidence),
        requires_bayesian=True,
    ),
    "finding_effects": Feature(
        lambda inputs, evidence: diagnosis.finding_effects(inputs.tree, inputs.target, evidence)
    ),
    "conflict": Feature(lambda inputs, evidence: diagnosis.conflict(inputs.tree, evidence)),
    "conflict_by_finding": Feature(lambda inputs, evidence: diagnosis.conflict_by_finding(inputs.tree, evidence)),
    "calibrate_hugin": Feature(lambda inputs, evidence: inputs.tree.calibrate(evidence)),
    "calibrate_shafer_shenoy": Feature(
        lambda inputs, evidence: inputs.tree.calibrate(evidence, method="shafer-shenoy")
    ),
    "eliminate": Feature(lambda inputs, evidence: textbook.eliminate(inputs.tree, inputs.target, evidence)),
}
