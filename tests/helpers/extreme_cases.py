"""Queries whose intermediate values overflow or underflow a double, with results calculated by hand."""

from dataclasses import dataclass, field
from functools import cache
from math import log

import jtree
from tests.helpers.networks import build_chain, build_naive_bayes

STRONG_EVIDENCE_TABLE = [[1000 / 1001, 1 / 1001], [1 / 1001, 1000 / 1001]]


@dataclass(frozen=True)
class ExtremeCase:
    """A query and its expected results. Labels are state indices, so the values of `evidence` are also codes."""

    network: object
    evidence: dict
    target: str
    posterior: list
    log_evidence: float
    log_mpe: float
    likelihood: dict = field(default_factory=dict)


def build_case(network, target, posterior, *, log_scale, total_weight, max_weight, evidence=None, likelihood=None):
    """Return a case whose P(e) is `total_weight`, and whose MPE has `max_weight`, in units of exp(`log_scale`)."""
    log_evidence, log_mpe = log_scale + log(total_weight), log_scale + log(max_weight)
    return ExtremeCase(network, evidence or {}, target, posterior, log_evidence, log_mpe, likelihood or {})


def build_pair_network(unary_weights):
    """Return a Markov network with these factors on "a", and one factor on "a" and "b"."""
    factors = [jtree.Factor(["a"], weights) for weights in unary_weights]
    return jtree.MarkovNetwork({"a": 2, "b": 2}, [*factors, jtree.Factor(["a", "b"], [[1, 2], [3, 4]])])


def build_rare_evidence():
    # Both classes give each pair of observations 2e-12, so the last observation decides: 0.3 * 1 against 0.7 * 2.
    network = build_naive_bayes(3001, [0.3, 0.7], [[1e-6, 2e-6, 1 - 3e-6], [2e-6, 1e-6, 1 - 3e-6]])
    evidence = {f"f{index}": index % 2 for index in range(3001)}
    log_scale = 1500 * log(2e-12) + log(1e-6)
    return build_case(
        network, "class", [3 / 17, 14 / 17], log_scale=log_scale, total_weight=1.7, max_weight=1.4, evidence=evidence
    )


def build_opposing_evidence():
    network = build_naive_bayes(1200, [0.3, 0.7], STRONG_EVIDENCE_TABLE)
    evidence = {f"f{index}": int(index >= 600) for index in range(1200)}
    log_scale = 600 * log(1000 / 1001**2)
    return build_case(
        network, "class", [0.3, 0.7], log_scale=log_scale, total_weight=1, max_weight=0.7, evidence=evidence
    )


def build_opposing_evidence_on_chain():
    # Every variable copies its parent, so the two halves cancel early in no order of products.
    network = build_chain(600, [0.3, 0.7], [[1, 0], [0, 1]])
    likelihood = {f"x{index}": [1, 1e-3] if index < 300 else [1e-3, 1] for index in range(600)}
    return build_case(
        network, "x150", [0.3, 0.7], log_scale=300 * log(1e-3), total_weight=1, max_weight=0.7, likelihood=likelihood
    )


def build_zero_against_strong_evidence():
    network = build_naive_bayes(601, [0.5, 0.5], STRONG_EVIDENCE_TABLE).with_tables({"f600": [[0, 1], [0.25, 0.75]]})
    evidence = {f"f{index}": 0 for index in range(601)}
    log_scale = log(0.5) + 600 * log(1 / 1001) + log(0.25)
    return build_case(network, "class", [0, 1], log_scale=log_scale, total_weight=1, max_weight=1, evidence=evidence)


def build_overflowing_weights():
    network = build_pair_network([[1e300, 1e300]] * 5)
    return build_case(network, "b", [0.4, 0.6], log_scale=5 * log(1e300), total_weight=10, max_weight=4)


def build_underflowing_weights():
    network = build_pair_network([[1e-300, 1e-300]] * 5)
    return build_case(
        network, "a", [1 / 3, 2 / 3], log_scale=5 * log(1e-300), total_weight=6, max_weight=4, evidence={"b": 1}
    )


def build_cancelling_weights():
    network = build_pair_network([[1e300, 1e-300]] * 3 + [[1e-300, 1e300]] * 3)
    return build_case(network, "a", [0.3, 0.7], log_scale=0, total_weight=10, max_weight=4)


def build_largest_weights():
    network = jtree.MarkovNetwork({"a": 3, "b": 2}, [jtree.Factor(["a"], [1.5e308, 1.5e308, 0.75e308])])
    return build_case(
        network, "a", [0.4, 0.4, 0.2], log_scale=log(1.5e308), total_weight=2.5, max_weight=1, evidence={"b": 0}
    )


def build_subnormal_weights():
    min_double = 2.0**-1074
    network = build_pair_network([[3 * min_double, min_double]])
    likelihood = {"b": [min_double, 0]}
    return build_case(
        network, "a", [0.5, 0.5], log_scale=-2148 * log(2), total_weight=6, max_weight=3, likelihood=likelihood
    )


def build_extreme_likelihoods():
    # The weights of the classes are 0.5 * 0.9 * 0.9 * 0.1 and 0.5 * 0.2 * 0.2 * 0.8.
    return build_case(
        build_naive_bayes(3),
        "class",
        [81 / 113, 32 / 113],
        log_scale=log(1e300),
        total_weight=0.0565,
        max_weight=0.0405,
        likelihood={"f0": [1e300, 0], "f1": [1e300, 0], "f2": [0, 1e-300]},
    )


EXTREME_CASES = {
    build.__name__.removeprefix("build_"): cache(build)
    for build in (
        build_rare_evidence,
        build_opposing_evidence,
        build_opposing_evidence_on_chain,
        build_zero_against_strong_evidence,
        build_overflowing_weights,
        build_underflowing_weights,
        build_cancelling_weights,
        build_largest_weights,
        build_subnormal_weights,
        build_extreme_likelihoods,
    )
}
