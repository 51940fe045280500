"""Expected counts and gradients: the tasks with one result for each table entry."""

import numpy as np

from jtree import BayesianNetwork
from jtree.inference.batches import compute_expected_counts
from jtree.native.queries import Task
from jtree.tabular.options import ReadOptions
from jtree.tabular.reading import read_table
from tests.helpers.assertions import assert_matches_oracle
from tests.helpers.checks import build_row_oracles, generate_oracle, solve_task
from tests.helpers.evidence import find_evidence_ancestors
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import RandomBatch, generate_bayesian_network, iter_random_networks


def test_expected_counts_match_enumeration(backend, instruction_set):
    for rng, style, network in iter_random_networks(8, generate=generate_bayesian_network):
        batch = RandomBatch(rng, network, 19, style)
        batch.likelihood = {}
        row_weights = rng.choice([0, 0.5, 1, 3], 19)
        oracles = build_row_oracles(network, batch)
        expected_counts = np.zeros(len(network.flat_values))
        for weight, oracle in zip(row_weights, oracles, strict=True):
            if oracle.is_possible:
                expected_counts += weight * oracle.compute_table_posteriors()

        tree = compile_with_backend(network, backend)
        table = read_table(network.layout.variables, batch.codes, ReadOptions(columns=batch.columns, codes=True))
        counts, log_evidence = compute_expected_counts(tree.engine, table, row_weights)
        assert_matches_oracle(counts, expected_counts)
        assert_matches_oracle(log_evidence, [oracle.log_evidence for oracle in oracles])


def build_relevance_mask(oracle):
    """Return a mask over `flat_values` that is False in barren tables, which the engine prunes."""
    network = oracle.network
    if not isinstance(network, BayesianNetwork):
        return True
    ancestors = find_evidence_ancestors(network, oracle.observed_variables)
    return np.concatenate([np.full(table.size, name in ancestors) for name, table in network.tables.items()])


def test_gradients_match_enumeration_including_at_zero_entries(backend):
    for rng, style, network in iter_random_networks(30, ["plain", "zeros", "ties"]):
        oracle = generate_oracle(rng, network, style)
        gradients, log_evidence = solve_task(compile_with_backend(network, backend), Task.GRADIENT, oracle)
        assert_matches_oracle(log_evidence[0], oracle.log_evidence)
        if oracle.is_possible:
            assert_matches_oracle(gradients[0], oracle.compute_gradient() * build_relevance_mask(oracle))
