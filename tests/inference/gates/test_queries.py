"""Every query on a network with gates gives the answer of its full tables, under every lowering."""

import pickle
from itertools import product
from math import comb

import numpy as np
import pytest

import jtree
from jtree.inference.gates import engine, lowering
from jtree.model.bayesian import get_gate_set
from jtree.support.resources import Limits
from tests.helpers import checks, diagnosis_checks
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.gate_models import (
    build_diagnosis_network,
    build_wide_gate,
    expand_by_definition,
    generate_gate_network,
)
from tests.helpers.random_models import RandomBatch
from tests.oracles.enumeration import EnumerationOracle

CHECKS = (
    *(checks.check_query, checks.check_joint, checks.check_mpe, checks.check_marginal_map, checks.check_most_probable),
    *(checks.check_sample, diagnosis_checks.check_value_of_information, diagnosis_checks.check_finding_effects),
    diagnosis_checks.check_conflict,
)


@pytest.fixture
def always_lowers(monkeypatch):
    monkeypatch.setattr(engine, "MAX_SMALL_GATE_ENTRIES", 0)
    monkeypatch.setattr(engine, "MAX_EXPANDED_FOR_MPE", 8)


@pytest.mark.parametrize("choice", ["tables", "general", *range(len(engine.STRATEGIES))])
def test_queries_agree_with_enumeration(choice, request, monkeypatch):
    if choice != "tables":
        request.getfixturevalue("always_lowers")
    if isinstance(choice, int):
        monkeypatch.setattr(engine, "MAX_GENERAL_ARCS", 0)
        monkeypatch.setattr(engine, "STRATEGIES", (engine.STRATEGIES[choice], engine.STRATEGIES[0]))
    for seed in range(12):
        rng = np.random.default_rng([seed, *str(choice).encode()])
        network = generate_gate_network(rng, 7)
        expanded, tree = expand_by_definition(network), network.compile(threads=1)
        assert_close(network.flat_values, expanded.flat_values)
        oracle = checks.generate_oracle(rng, network, "plain")
        for check in CHECKS:
            check(rng, tree, oracle)
        batch = RandomBatch(rng, network, 5, "plain")
        for check in (checks.check_query_batch, checks.check_mpe_batch):
            check(rng, tree, batch, checks.build_row_oracles(network, batch))


@pytest.mark.parametrize("strategy", [*engine.STRATEGIES, lowering.Strategy(2, module_limits=Limits(10**8, 1e9, 1))])
def test_rewriting_keeps_the_function_of_a_formula(strategy, monkeypatch):
    monkeypatch.setattr(lowering, "MIN_MODULE_NODES", 2)
    module_count = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        tables, parents = {f"e{index}": rng.dirichlet([1, 1]) for index in range(7)}, {}
        for index in range(20):
            parents[f"g{index}"] = inputs = rng.choice(list(tables), rng.integers(2, 5), replace=False).tolist()
            active = {name: int(rng.random() < 0.85) for name in (*inputs, f"g{index}")}
            kind = rng.choice([jtree.And, jtree.Or, jtree.Xor, jtree.AtLeast], p=[0.45, 0.45, 0.05, 0.05])
            tables[f"g{index}"] = kind(2, active) if kind is jtree.AtLeast else kind(active)
        network = jtree.BayesianNetwork(dict.fromkeys(tables, 2), parents, tables)
        targets = ["g19", *rng.choice(network.variables[:-1], seed % 3, replace=False).tolist()]
        result = lowering.lower_gates(get_gate_set(network), network.variable_index.get_indices(targets), strategy)
        module_count += result.module_count
        expected = expand_by_definition(network).compile().joint(targets).values
        assert_close(result.network.compile().joint(targets).values, expected)
    assert bool(module_count) == bool(strategy.module_limits)


@pytest.mark.filterwarnings("ignore::jtree.ApproximationWarning")
def test_interventions_and_other_engines(always_lowers):
    for seed in range(8):
        network = generate_gate_network(np.random.default_rng(seed)).do({"v0": "a"})
        expected = EnumerationOracle(expand_by_definition(network)).compute_flat_posteriors(network.variables)
        assert_matches_oracle(pickle.loads(pickle.dumps(network.compile())).query().flat, expected)
        assert_matches_oracle(network.compile_approximate("belief-propagation").query().flat, expected)
        assert_matches_oracle(network.compile(order=network.variables).query().flat, expected)
        sampled = network.compile_approximate("importance-sampling", 8, 8192).query()
        assert sampled.flat == pytest.approx(expected, abs=0.04)
        assert list(sampled.diagnostics["standard_errors"]) == list(network.variables)


def test_chain_may_read_its_own_partial_result():
    parents = {"both": ["a", "b"], "either": ["both", "b", "a"], "top": ["a", "b", "both"], "last": ["top", "either"]}
    tables = {"a": [0.4, 0.6], "b": [0.5, 0.5], "either": jtree.Xor()} | dict.fromkeys(["both", "top"], jtree.And())
    network = jtree.BayesianNetwork(dict.fromkeys([*tables, "last"], 2), parents, tables | {"last": jtree.Or()})
    lowered = lowering.lower_gates(get_gate_set(network), [5], lowering.Strategy(0)).network
    assert all(len(set(scope)) == len(scope) for scope in lowered.layout.scopes)
    assert_close(lowered.compile().query(targets="last").flat, [0.2, 0.8])


def test_noisy_or_with_a_thousand_parents():
    network = build_wide_gate(1000)
    tree, inactive = network.compile(), 0.95 * 0.999**1000
    assert tree.query(targets="effect")["effect"]["no"] == pytest.approx(inactive, rel=1e-11)
    posterior = tree.query({"effect": "yes"})
    assert list(posterior) == list(network.variables)
    assert posterior["c7"]["yes"] == pytest.approx(0.01 * (1 - inactive * 0.9 / 0.999) / (1 - inactive))
    assert set(tree.mpe({"effect": "no"}).assignment.values()) == {"no"}
    assert tree.sample(2, {"effect": "yes"}).codes.shape == (2, 1001)
    assert "1 gate" in repr(network)
    assert all(name.startswith(("c", "effect")) for clique in tree.cliques for name in clique)
    assert tree.cost(["effect"], "c1").multiply_adds < 10**5


def test_what_needs_the_full_table_is_refused_by_name():
    network = build_wide_gate(200)
    tree = network.compile()
    for call in (lambda: network.tables["effect"], lambda: network.factors, lambda: tree.most_probable(2), tree.mpe):
        with pytest.raises(jtree.TooLarge, match=r"effect|c\d") as caught:
            call()
        assert "auxiliary" not in str(caught.value)


def test_prepared_query_and_calibration():
    tree = build_wide_gate(40).compile()
    prepared = pickle.loads(pickle.dumps(tree.prepare(["effect"], iter(["c1"]))))
    assert_close(prepared.query({"effect": "yes"}).flat, tree.query({"effect": "yes"}, "c1").flat)
    assert_close(
        prepared.query_batch({"effect": ["no", None]}).flat, tree.query_batch({"effect": ["no", None]}, "c1").flat
    )
    with pytest.raises(jtree.EvidenceError, match="evidence on 'c2'"):
        prepared.query({"c2": "yes"})
    assert tree.calibrate({"effect": "no"}).log_evidence == pytest.approx(np.log(0.95 * 0.999**40))


@pytest.mark.parametrize("k", [1, 2, 75, 149, 150])
def test_wide_threshold_keeps_its_relative_accuracy(k):
    network = build_wide_gate(150, jtree.AtLeast(k, "yes"), prior=0.1)
    expected = sum(comb(150, count) * 0.1**count * 0.9 ** (150 - count) for count in range(k, 151))
    assert network.compile().query(targets="effect").flat[0] == pytest.approx(expected, rel=1e-10, abs=0)


def test_dense_diagnosis_network_agrees_with_quickscore():
    network = build_diagnosis_network(60, 12, 40)
    evidence = {f"f{index}": int(index < 9) for index in range(12)}
    priors = np.array([network.tables[f"d{index}"][1] for index in range(60)], np.longdouble)
    misses = np.array([[1 - network.gates[name].causes.get(f"d{i}", 0) for i in range(60)] for name in evidence])
    total = joint = 0
    for chosen in product([False, True], repeat=9):
        is_absent = np.array([*chosen, True, True, True])
        factors = priors * misses[is_absent].astype(np.longdouble).prod(axis=0)
        term = (-1) ** sum(chosen) * np.longdouble(0.99) ** is_absent.sum() * (1 - priors + factors).prod()
        total, joint = total + term, joint + term * factors / (1 - priors + factors)
    posterior = network.compile().query(evidence, network.variables[:60])
    assert posterior.flat[1::2] == pytest.approx((joint / total).astype(float), rel=1e-7)
