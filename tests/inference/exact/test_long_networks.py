"""Networks long enough to need rescaling, which those that can be enumerated rarely are."""

from functools import partial
from math import log

import pytest

from tests.helpers.assertions import assert_close
from tests.helpers.long_checks import check_long_batch, check_long_queries, check_long_tables
from tests.helpers.long_models import generate_consistent_evidence, generate_long_network
from tests.helpers.networks import build_banded_network
from tests.helpers.policies import BACKEND_NAMES, compile_with_backend
from tests.helpers.random_models import choose_subset, iter_random_networks
from tests.oracles.elimination import EliminationOracle


def test_long_networks_match_elimination_in_logarithms():
    generate = partial(generate_long_network, max_variables=150)
    for rng, style, network in iter_random_networks(3, generate=generate):
        evidence, likelihood = generate_consistent_evidence(rng, network, style)
        oracles = [EliminationOracle(network, {}, {}), EliminationOracle(network, evidence, likelihood)]
        for backend in choose_subset(rng, BACKEND_NAMES, 2, 2):
            tree = compile_with_backend(network, backend)
            for oracle in oracles:
                check_long_queries(rng, tree, oracle)
                check_long_tables(rng, tree, oracle)
            check_long_batch(rng, tree, oracles)


@pytest.mark.parametrize("variable_count", [300, 500])
def test_barren_variables_do_not_change_log_evidence(variable_count, backend):
    network = build_banded_network(variable_count, window=5)
    tree = compile_with_backend(network, backend)
    assert_close(tree.query().log_evidence, 0)
    assert_close(tree.query({"x0": 1}).log_evidence, log(network.tables["x0"][1]))
