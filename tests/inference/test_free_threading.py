"""The caches on the way in and out of a query, under threads. `.ci/free-threaded` runs these without the GIL."""

import json
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import jtree
from tests.helpers.assertions import assert_close
from tests.helpers.networks import build_banded_network, sample_codes

THREAD_COUNT = 4
IMPORT_ALL_EXTENSIONS = """
import importlib, pathlib, sys, jtree
package = pathlib.Path(jtree.__file__).parent
for path in package.rglob("*.so"):
    importlib.import_module(".".join([*path.parent.relative_to(package.parent).parts, path.name.partition(".")[0]]))
sys.exit(sys._is_gil_enabled())
"""


def run_on_threads(function):
    """Call `function(thread_index)` on threads that start together."""
    barrier = Barrier(THREAD_COUNT)

    def run(thread_index):
        barrier.wait()
        return function(thread_index)

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(run, range(THREAD_COUNT)))


@pytest.fixture(scope="module")
def cases():
    """A network with string labels, rows of evidence, and their posteriors and best log weights."""
    base = build_banded_network(10)
    labels = ["low", "medium", "high"]
    network = jtree.BayesianNetwork(dict.fromkeys(base.variables, labels), base.parents, base.tables)
    codes = sample_codes(network, 60, missing_rate=0.6)
    rows = [{name: labels[code] for name, code in zip(base.variables, row, strict=True) if code >= 0} for row in codes]
    tree = base.compile()
    return network, rows, tree.query_batch(codes, codes=True), tree.mpe_batch(codes, codes=True).log_joint


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded build")
def test_import_leaves_the_gil_disabled():
    assert subprocess.run([sys.executable, "-c", IMPORT_ALL_EXTENSIONS], check=False).returncode == 0


@pytest.mark.parametrize("_repetition", range(3))
def test_threads_fill_and_evict_the_caches_of_a_new_tree(cases, _repetition):
    network, rows, expected, log_joints = cases
    tree = network.compile()

    def run_queries(seed):
        rng = np.random.default_rng(seed)
        for index in rng.integers(len(rows), size=300).tolist():
            row = rows[index] if index % 2 else json.loads(json.dumps(rows[index]))  # shared or new strings
            names = rng.permutation(network.variables)[:4].tolist()  # more distinct lists than the caches hold
            posterior = tree.query(row, names).to_dict()
            assert list(posterior) == names
            assert_close(list(posterior[names[0]].values()), expected[names[0]][index])
            explanation = tree.mpe(row)
            assert_close(explanation.log_joint, log_joints[index])
            assert_close(tree.log_evidence(row | explanation.assignment), log_joints[index])
            assert_close(tree.query_batch(rows[index : index + 4]).flat, expected.flat[index : index + 4])
            cells = [[row.get(name) for name in names]]
            assert_close(
                tree.query_batch(cells, [], columns=names).log_evidence,
                [tree.log_evidence(dict(zip(names, cells[0], strict=True)))],
            )

    run_on_threads(run_queries)


def test_results_outlive_the_threads_of_a_prepared_query(cases):
    network, rows, expected, _ = cases
    prepared = network.compile().prepare()
    for posteriors in run_on_threads(lambda _: [prepared.query(row) for row in rows * 20]):
        assert_close([posterior["x3"].values for posterior in posteriors], np.tile(expected["x3"], (20, 1)))


def test_evidence_may_change_during_a_query(cases):
    tree, evidence, targets = cases[0].compile(), {}, ["x0"]

    def run_queries(thread_index):
        for step in range(2000):
            if thread_index:
                assert_close(tree.query(evidence, targets).flat.sum(), 1)
            else:
                evidence.clear()
                evidence.update(json.loads('{"x1": "low", "x2": "high"}'))
                targets[0] = f"x{step % 3}"

    run_on_threads(run_queries)
