"""EM learns the parameters of noisy gates, and leaves the rest of a gate alone."""

import numpy as np
import pytest

import jtree
from tests.helpers.gate_models import build_wide_gate


def sample_cases(network, count):
    return dict(network.compile().sample(count, seed=0))


@pytest.mark.parametrize("labels", [("yes", "no"), ("no", "yes")])
def test_one_cause_has_a_closed_form(labels):
    cases = {"c0": ["yes"] * 10 + ["no"] * 10, "effect": ["yes"] * 6 + ["no"] * 4 + ["yes"] * 2 + ["no"] * 8}
    fit = jtree.learn(build_wide_gate(1, labels=labels), cases, tolerance=1e-14)
    gate = fit.network.gates["effect"]
    assert (gate.causes["c0"], gate.leak) == pytest.approx((0.5, 0.2), abs=1e-5)
    assert fit.log_likelihoods[-1] == pytest.approx(fit.network.compile().query_batch(cases, []).log_evidence.sum())


def test_wide_noisy_or_is_recovered():
    causes = dict(zip(build_wide_gate(30).parents["effect"], np.linspace(0.1, 0.9, 30), strict=True))
    truth = build_wide_gate(30, jtree.NoisyOr(causes, 0.1), prior=0.05)
    gate = build_wide_gate(30).fit(sample_cases(truth, 8000), tolerance=1e-6).gates["effect"]
    assert np.abs([gate.causes[name] - cause for name, cause in causes.items()]).mean() < 0.05


def test_noisy_max_logic_gates_priors_and_fixed():
    def build_network(row):
        tables = {"a": [0.5, 0.5], "b": jtree.Not(), "grade": jtree.NoisyMax([[[0, 0, 1], row]], [0.1, 0.1, 0.8])}
        return jtree.BayesianNetwork({"a": 2, "b": 2, "grade": 3}, {"b": ["a"], "grade": ["b"]}, tables)

    start, cases = build_network([0.3, 0.3, 0.4]), sample_cases(build_network([0.6, 0.3, 0.1]), 5000)
    del cases["b"]
    fitted = start.fit(cases, prior=1)
    assert fitted.gates["b"] == jtree.Not()
    assert fitted.gates["grade"].parameters["b"][0].tolist() == [0, 0, 1]
    assert fitted.gates["grade"].parameters["b"][1] == pytest.approx([0.6, 0.3, 0.1], abs=0.04)
    assert start.fit(cases, fixed="grade").gates["grade"] == start.gates["grade"]
    trusted = start.fit(cases, prior={"grade": jtree.CurrentTables(1e9)})
    assert trusted.tables["grade"] == pytest.approx(start.tables["grade"], abs=1e-4)
    with pytest.raises(jtree.ImpossibleEvidence, match="gates of 'b'"):
        start.fit({"a": [0], "b": [0]})
