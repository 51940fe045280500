"""A prepared query agrees with enumeration, never plans, and keeps its plans in a pickle."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import jtree
from jtree.inference.exact.plan_search import PlanSearch
from jtree.inference.exact.prepared_engine import PreparedEngine
from tests.helpers.assertions import assert_close, assert_matches_oracle
from tests.helpers.checks import generate_oracle
from tests.helpers.clinic import CLINIC
from tests.helpers.evidence import decode_evidence
from tests.helpers.networks import build_banded_network, sample_codes
from tests.helpers.random_models import iter_random_networks
from tests.oracles.enumeration import EnumerationOracle

OBSERVED = ("fever", "cough")


@pytest.fixture(scope="module")
def prepared():
    return CLINIC.compile().prepare(OBSERVED, "flu")


def list_plan_costs(prepared):
    cache = prepared._tree.engine.plan_cache
    plans = [cache.get_plan(is_partial, row_count) for is_partial in (False, True) for row_count in (1, 100)]
    return [plan and plan.row_cost_ns for plan in plans]


def build_clique_network(variable_count):
    names = [f"x{index}" for index in range(variable_count)]
    factors = [jtree.Factor([a, b], [[2, 1], [1, 3]]) for index, a in enumerate(names) for b in names[:index]]
    return jtree.MarkovNetwork(dict.fromkeys(names, 2), factors)


def test_random_queries_agree_with_enumeration():
    possible_count = 0
    for rng, style, network in iter_random_networks(12):
        oracle = generate_oracle(rng, network, style)
        names = [*oracle.evidence, *oracle.likelihood]
        extra_names = [name for name in network.variables if name not in names][:1]
        for observed in (None, dict.fromkeys(names), dict.fromkeys(names + extra_names)):
            prepared = pickle.loads(pickle.dumps(network.compile().prepare(observed and list(observed))))
            if not oracle.is_possible:
                with pytest.raises(jtree.ImpossibleEvidence):
                    prepared.query(oracle.evidence, likelihood=oracle.likelihood)
                continue
            posterior = prepared.query(oracle.evidence, likelihood=oracle.likelihood)
            assert_matches_oracle(posterior.flat, oracle.compute_flat_posteriors(oracle.names))
            assert_matches_oracle(posterior.log_evidence, oracle.log_evidence)
            possible_count += 1
    assert possible_count > 12


@pytest.mark.parametrize(
    ("evidence", "likelihood"),
    [
        ({"fever": "high", "cough": "no"}, {}),
        ({"fever": "high", "cough": None, "xray": None}, {}),
        ({}, {}),
        ({"fever": {"high", "none"}, "cough": "yes"}, {}),
        ({"fever": "high"}, {"cough": np.array([0.2, 0.7])}),
    ],
)
def test_an_observed_variable_takes_every_kind_of_evidence(prepared, evidence, likelihood, monkeypatch):
    monkeypatch.setattr(PreparedEngine, "solve", Mock(side_effect=AssertionError("left the native path")))
    given = {name: label for name, label in evidence.items() if label is not None}
    expected = EnumerationOracle(CLINIC, given, likelihood).compute_posterior("flu")
    assert_close(prepared.query(evidence, likelihood=likelihood).flat, expected)


@pytest.mark.parametrize("row_count", [1, 2, 10, 3000])
@pytest.mark.parametrize("missing_rate", [0, 0.02, 0.6])
def test_batches_agree_with_the_tree(row_count, missing_rate, banded):
    tree, prepared = banded
    codes = sample_codes(tree.network, row_count, missing_rate=missing_rate)[:, ::2]
    options = {"columns": prepared.observed, "codes": True}
    for likelihood in (None, {"x2": np.random.default_rng(0).random((row_count, 3))}):
        actual = prepared.query_batch(codes, likelihood=likelihood, **options)
        expected = tree.query_batch(codes, prepared.targets, likelihood=likelihood, **options)
        assert_close(actual.flat, expected.flat)
        assert_close(actual.log_evidence, expected.log_evidence)


@pytest.fixture(scope="module")
def banded():
    tree = build_banded_network(16, window=5).compile()
    return tree, tree.prepare(tree.network.variables[::2], ["x7", "x0"])


def test_complete_rows_of_a_mixed_batch_get_their_own_plan(monkeypatch):
    network = build_banded_network(32, window=5)  # too many rows of evidence for a table of results
    prepared = network.compile().prepare(network.variables[::2], "x7")
    codes = sample_codes(network, 3000)[:, ::2].copy()
    codes[5, 0] = -1
    solve_group = Mock(side_effect=PreparedEngine._solve_group)
    monkeypatch.setattr(PreparedEngine, "_solve_group", lambda *arguments: solve_group(*arguments))
    options = {"columns": prepared.observed, "codes": True}
    assert_close(
        prepared.query_batch(codes, **options).flat, network.compile().query_batch(codes, "x7", **options).flat
    )
    assert [len(call.args[3]) for call in solve_group.call_args_list] == [2999, 1]


def test_queries_compile_nothing(banded, monkeypatch):
    tree, prepared = banded
    for name in ("_model", "_policy", "_conditioner"):
        monkeypatch.setattr(prepared._tree.engine, name, None)
    codes = sample_codes(tree.network, 500, missing_rate=0.2)
    codes[:, 1::2] = -1
    rows = [decode_evidence(tree.network, row) for row in codes]
    with ThreadPoolExecutor(4) as pool:
        posteriors = list(pool.map(prepared.query, rows))
    assert_close([posterior.flat for posterior in posteriors], prepared.query_batch(rows).flat)


@pytest.mark.parametrize(
    "call",
    [
        lambda prepared: prepared.query({"fever": "high", "xray": "clear"}),
        lambda prepared: prepared.query({"xray": {"clear"}}),
        lambda prepared: prepared.query(likelihood={"xray": [1, 2]}),
        lambda prepared: prepared.query_batch([{"xray": "clear"}]),
        lambda prepared: prepared.query_batch({"fever": ["high"] * 5, "xray": [None] * 4 + ["clear"]}),
        lambda prepared: prepared.query_batch({"fever": ["high"] * 5}, likelihood={"xray": [1, 2]}),
    ],
)
def test_evidence_outside_observed_is_named(prepared, call):
    with pytest.raises(jtree.EvidenceError, match=r"evidence on 'xray', but .* 'fever', 'cough'"):
        call(prepared)


def test_no_observed_variable_gives_the_prior():
    prepared = CLINIC.compile().prepare([], iter(["flu"]))
    assert_close(prepared.query().flat, EnumerationOracle(CLINIC, {}).compute_posterior("flu"))
    with pytest.raises(jtree.EvidenceError, match="no variable"):
        prepared.query({"flu": "yes"})


@pytest.mark.parametrize("arguments", [{"observed": ["fevre"]}, {"targets": "fevre"}])
def test_an_unknown_variable_is_rejected(arguments):
    with pytest.raises(jtree.EvidenceError, match="fevre"):
        CLINIC.compile().prepare(**arguments)


def test_attributes_are_read_only(prepared):
    assert (prepared.network, prepared.observed, prepared.targets) == (CLINIC, OBSERVED, ("flu",))
    assert repr(prepared).startswith("PreparedQuery: 1 target, 2 observed variables")
    for name in ("observed", "targets", "cost", "other"):
        with pytest.raises(AttributeError):
            setattr(prepared, name, None)


def test_the_cost_falls_with_the_observed_variables(banded):
    tree, prepared = banded
    assert 0 < prepared.cost.multiply_adds < tree.prepare(None, prepared.targets).cost.multiply_adds / 5
    assert prepared.cost.bytes > 0


def test_the_plan_is_no_worse_than_that_of_a_warmed_tree(banded):
    tree, prepared = banded
    tree = tree.network.compile()
    evidence = dict.fromkeys(prepared.observed, 0)
    for _ in range(20_000):
        tree.query(evidence, prepared.targets)
    warmed_costs = [entry.plan.row_cost_ns for entry in tree.engine.plan_cache.list_entries() if entry.plan]
    assert list_plan_costs(prepared)[0] <= min(warmed_costs)


def test_a_pickle_gives_the_same_plans_without_a_search(banded, monkeypatch):
    _, prepared = banded
    monkeypatch.setattr(PlanSearch, "search_plan", Mock(side_effect=AssertionError("searched")))
    copy = pickle.loads(pickle.dumps(prepared))
    assert (list_plan_costs(copy), copy.cost) == (list_plan_costs(prepared), prepared.cost)


@pytest.mark.parametrize("change", [{"order": (0, 99)}, {"widest_clique_size": 0}])
def test_an_unusable_outcome_is_searched_again(prepared, change):
    *arguments, outcomes = prepared.__reduce__()[1]
    copy = jtree.PreparedQuery(*arguments, {name: outcome | change for name, outcome in outcomes.items()})
    assert_close(copy.query({"fever": "high"}).flat, prepared.query({"fever": "high"}).flat)


def test_a_timeout_ends_the_search_with_the_best_plan_so_far(monkeypatch):
    try_compile = PlanSearch._try_compile

    def compile_first_plan(search, *arguments):
        if search.best is not None:
            raise jtree.Timeout
        return try_compile(search, *arguments)

    monkeypatch.setattr(PlanSearch, "_try_compile", compile_first_plan)
    posterior = CLINIC.compile(timeout=1e3).prepare(OBSERVED, "flu").query({"fever": "high"})
    assert_close(posterior.flat, EnumerationOracle(CLINIC, {"fever": "high"}).compute_posterior("flu"))
    with pytest.raises(jtree.Timeout):
        CLINIC.compile(timeout=1e-9).prepare()


def test_loading_has_no_timeout_and_queries_keep_theirs(banded):
    tree, prepared = banded
    network, settings, *arguments = prepared.__reduce__()[1]
    copy = jtree.PreparedQuery(network, replace(settings, timeout=1e-9), *arguments)
    with pytest.raises(jtree.Timeout):
        copy.query_batch(sample_codes(tree.network, 10_000)[:, ::2], columns=copy.observed, codes=True)


def test_a_plan_beyond_the_limits_is_refused_with_advice():
    network = build_clique_network(40)
    tree = network.compile(work_limit=1e6)
    with pytest.raises(jtree.TooLarge, match=r"any evidence .* work_limit=1e.06.* tree.query"):
        tree.prepare()
    evidence = dict.fromkeys(network.variables[1:], 1)
    prepared = tree.prepare(list(evidence), "x0")
    assert_close(prepared.query(evidence).flat, np.array([1, 3.0**39]) / (1 + 3.0**39))
    with pytest.raises(jtree.TooLarge, match="one label for 'x5' in every row"):
        prepared.query(evidence | {"x5": None})
