"""Large graphs, on which recursion, a limit on axes or a quadratic algorithm would fail."""

from math import log

import numpy as np

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_chain, build_naive_bayes, build_pairwise_network
from tests.helpers.policies import compile_with_backend


def test_chain_of_30000_variables():
    # The chain is reversible, with the stationary distribution (2/3, 1/3) and the second eigenvalue 0.7.
    tree = build_chain(30_000, prior=[2 / 3, 1 / 3]).compile()
    posterior = tree.query({"x29999": 0})
    assert_close(posterior.flat[::2], 2 / 3 + 0.7 ** np.arange(29_999, -1, -1) / 3)
    assert_close(posterior.log_evidence, log(2 / 3))
    assert_close(tree.mpe().log_joint, log(2 / 3) + 29_999 * log(0.9), tolerance=1e-8)
    assert_close(tree.joint(["x0", "x29999"]).values, np.outer([2, 1], [2, 1]) / 9)
    assert (tree.width, tree.total_size) == (1, 4 * 29_999)


def test_variable_with_5000_children(backend):
    tree = compile_with_backend(build_naive_bayes(5000), backend)
    posterior = tree.query({"f0": 0})
    assert_close(posterior["class"].values, [9 / 11, 2 / 11])
    assert_close(posterior.flat[4::2], np.full(4999, (9 * 0.9 + 2 * 0.2) / 11))
    assert_close(tree.mpe().log_joint, log(0.5) + 5000 * log(0.9))
    assert (tree.width, len(tree.cliques)) == (1, 5000)


def test_2000_components(backend):
    names = [f"x{index}" for index in range(2000)]
    network = jtree.MarkovNetwork(dict.fromkeys(names, 2), [jtree.Factor(name, [1, 3]) for name in names])
    posterior = compile_with_backend(network, backend).query({"x0": 0})
    assert_close(posterior.flat, [1, 0] + [0.25, 0.75] * 1999)
    assert_close(posterior.log_evidence, 1999 * log(4))


def test_clique_with_more_axes_than_numpy_allows(backend):
    names = [f"x{index}" for index in range(100)]
    factors = [jtree.Factor([name, other], [[2]]) for index, name in enumerate(names) for other in names[:index]]
    factors += [jtree.Factor(["coin", name], [[1], [1]]) for name in names] + [jtree.Factor("coin", [1, 3])]
    network = jtree.MarkovNetwork({"coin": 2} | dict.fromkeys(names, 1), factors)
    posterior = compile_with_backend(network, backend).query()
    assert_close(posterior.flat, [0.25, 0.75] + [1] * 100)
    assert_close(posterior.log_evidence, 4952 * log(2))


def test_variable_with_16_parents(backend):
    parents = [f"p{index}" for index in range(16)]
    or_table = np.zeros((2**16, 2))
    or_table[0, 0] = or_table[1:, 1] = 1
    tables = dict.fromkeys(parents, (0.9, 0.1)) | {"any": or_table.reshape([2] * 17)}
    network = jtree.BayesianNetwork(dict.fromkeys(tables, 2), {"any": parents}, tables)
    posterior = compile_with_backend(network, backend).query({"any": 1})
    assert_close(posterior.flat[1:-2:2], np.full(16, 0.1 / (1 - 0.9**16)))


def test_sparse_graph_of_50000_variables():
    ladder_edges = [(index, index + 2) for index in range(49_998)] + [
        (index, index + 1) for index in range(0, 50_000, 2)
    ]
    tree = build_pairwise_network(50_000, ladder_edges).compile()
    assert (tree.width, tree.total_size) == (2, 8 * 49_998)
