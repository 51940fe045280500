"""Lookup tables for subtrees and for whole plans, and circuits that are packed for a single row."""

from math import log

import numpy as np
import pytest

import jtree
from jtree.native.evidence_batch import GENERAL, OBSERVED, UNOBSERVED
from jtree.native.plans import Backend
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.networks import (
    build_naive_bayes,
    build_random_banded_network,
    build_random_naive_bayes,
    build_sprinkler,
    sample_codes,
)
from tests.helpers.policies import compile_with_backend
from tests.oracles.elimination import EliminationOracle


def compile_plan(network, pattern, targets, budget_ns, memory_limit=None, **options):
    engine = network.compile(memory_limit=memory_limit).engine
    query = engine.queries.get_marginals(targets)
    options = {"is_batched": True, "seed": 1} | options
    return engine._model.compile_plan(query, bytes(pattern), budget_ns=budget_ns, **options)[0]


@pytest.mark.parametrize("zero_rate", [0.0, 0.3])
@pytest.mark.parametrize("observed_rate", [0.2, 0.5, 0.8])
def test_rows_with_one_pattern_match_elimination(backend, instruction_set, observed_rate, zero_rate):
    network = build_random_banded_network(30, window=4, max_parents=3, max_states=6, zero_rate=zero_rate)
    names = list(network.variables)
    rng = np.random.default_rng(int(10 * observed_rate))
    codes = np.where(rng.random(len(names)) < observed_rate, sample_codes(network, 21), -1)
    tree = compile_with_backend(network, backend)
    hidden_name = names[int(np.argmin(codes[0]))]
    for targets in ([hidden_name], names, []):
        result = tree.query_batch(codes, targets, codes=True)
        for row in (0, 20):
            evidence = {name: code for name, code in zip(names, codes[row].tolist(), strict=True) if code >= 0}
            oracle = EliminationOracle(network, evidence, {})
            assert_matches_oracle(result.log_evidence[row], oracle.log_evidence)
            if targets:
                assert_matches_oracle(result[hidden_name][row], oracle.compute_posterior(hidden_name))
            assert_close(tree.query_batch(codes[row : row + 1], targets, codes=True).flat[0], result.flat[row])


@pytest.mark.parametrize("weight", [1e-20, 1e-200, 5e-324])
def test_a_lookup_table_never_underflows(backend, weight):
    network = build_naive_bayes(9, table=((1.0, weight), (1.0, 2 * weight)))
    codes = np.array([[-1] + [1] * 9, [-1] + [0] * 9] * 4)
    result = compile_with_backend(network, backend).query_batch(codes, "class", codes=True)
    assert_close(result["class"][:2], [[1 / 513, 512 / 513], [0.5, 0.5]])
    assert_close(result.log_evidence[:2], [9 * log(weight) + log(513 / 2), 0])


def test_log_evidence_keeps_its_relative_accuracy(backend, instruction_set):
    rng = np.random.default_rng(0)
    weights = np.concatenate(
        [1 + rng.normal(0, 1e-9, 50), rng.uniform(0.5, 2, 200), np.exp(rng.uniform(-740, 700, 99))]
    )
    network = jtree.MarkovNetwork({"x": len(weights)}, [jtree.Factor(["x"], weights)])
    result = compile_with_backend(network, backend).query_batch(np.arange(len(weights))[:, None], [], codes=True)
    np.testing.assert_allclose(result.log_evidence, np.log(weights), rtol=1e-15)


def test_a_larger_budget_buys_lookups():
    network, pattern = build_random_naive_bayes(60), [UNOBSERVED] + [OBSERVED] * 60
    quick, thorough = (compile_plan(network, pattern, "v0", budget_ns) for budget_ns in (1e2, 1e8))
    assert thorough.row_cost_ns < quick.row_cost_ns / 3


def test_lookups_stay_within_the_memory_limit():
    network, pattern = build_random_naive_bayes(60), [UNOBSERVED] + [OBSERVED] * 60
    assert compile_plan(network, pattern, "v0", 1e9, memory_limit=2e6).bytes < 2e5


def test_few_configurations_give_a_table_of_results():
    network = build_random_banded_network(60, window=6, max_parents=3, max_states=4)
    pattern = [UNOBSERVED] * 58 + [OBSERVED] * 2
    program = compile_plan(network, pattern, None, 1e8, backend=Backend.DENSE, is_batched=False)
    assert compile_plan(network, pattern, None, 1e8, is_batched=False).row_cost_ns < program.row_cost_ns / 4


def test_a_table_of_results_leaves_likelihoods_to_the_program():
    network = build_sprinkler()
    assert compile_plan(network, [GENERAL] * 3, None, 1e6).row_cost_ns < 10
    prepared = network.compile().prepare(targets="rain")
    assert_close(prepared.query({"wet": "yes"}).flat, [0.164 / 0.524, 0.36 / 0.524])
    soft = prepared.query(likelihood={"rain": [1, 3]})
    assert_close(soft.flat, [0.2 / 2.6, 2.4 / 2.6])
    assert_close(soft.log_evidence, log(2.6))
    assert_close(prepared.query_batch({"rain": ["no", None] * 4})["rain"][:2], [[0, 1], [0.2, 0.8]])


@pytest.mark.parametrize("zero_rate", [0.0, 0.5])
@pytest.mark.parametrize("max_states", [2, 5, 19])
def test_a_packed_circuit_matches_a_plan_for_each_row(instruction_set, max_states, zero_rate):
    network = build_random_banded_network(25, window=3, max_parents=2, max_states=max_states, zero_rate=zero_rate)
    codes = sample_codes(network, 8, missing_rate=0.7)
    reference = compile_with_backend(network, "per_row")
    expected, expected_best = reference.query_batch(codes, codes=True), reference.mpe_batch(codes, codes=True)
    tree = compile_with_backend(network, "circuit")
    likelihood = {name: np.ones(len(labels)) for name, labels in network.states.items()}  # makes the plan generic
    for row in range(len(codes)):
        options = {"codes": True, "likelihood": likelihood}
        assert_close(tree.query_batch(codes[row : row + 1], **options).flat[0], expected.flat[row])
        assert_close(tree.mpe_batch(codes[row : row + 1], **options).log_joint[0], expected_best.log_joint[row])
