"""`eliminate` and `elimination_steps`."""

import pytest

import jtree
from jtree.textbook import eliminate, elimination_steps
from tests.helpers.assertions import assert_close
from tests.helpers.checks import generate_oracle
from tests.helpers.networks import build_chain, build_naive_bayes, build_sprinkler
from tests.helpers.random_models import iter_random_networks
from tests.helpers.textbook_checks import check_elimination


def test_random_networks_match_enumeration():
    for rng, style, network in iter_random_networks(60):
        check_elimination(rng, network.compile(), generate_oracle(rng, network, style))


def test_overflow_and_underflow(extreme_case):
    tree = extreme_case.network.compile()
    result = eliminate(tree, extreme_case.target, extreme_case.evidence, likelihood=extreme_case.likelihood)
    assert_close([*result.posterior, result.log_evidence], [*extreme_case.posterior, extreme_case.log_evidence])


def test_long_chain_needs_no_recursion():
    tree = build_chain(3000, prior=[2 / 3, 1 / 3]).compile()
    assert_close(eliminate(tree, "x0", {"x2999": 0}).posterior.values, [2 / 3, 1 / 3])


def test_order_determines_step_sizes_of_naive_bayes():
    network = build_naive_bayes(10)
    class_first = eliminate(network.compile(), "f0", order=network.variables)
    class_last = eliminate(network.compile(), "f0", order=network.variables[::-1])
    assert [step.size for step in class_first.steps] == [2**variable_count for variable_count in range(11, 1, -1)]
    assert [step.size for step in class_last.steps] == [4] * 10
    assert class_last.steps[0] == ("f9", ("class", "f9"), 4)
    assert_close([class_first.posterior.values, class_last.posterior.values], [[0.55, 0.45]] * 2)


def test_intractable_order_has_step_sizes_but_raises():
    network = build_naive_bayes(1100)
    assert elimination_steps(network.compile(), "f0", order=network.variables)[0].size == 2**1101
    with pytest.raises(jtree.TooLarge, match=r"memory_limit.*1,101 variables.*another order"):
        eliminate(network.compile(), "f0", order=network.variables)


def test_incomplete_order_is_rejected():
    with pytest.raises(jtree.Error, match="omits 'sprinkler'"):
        eliminate(build_sprinkler().compile(), "rain", order=["wet"])
