"""The peers' models and their separate interpreter. No result depends on a measured time."""

import subprocess
import sys

import numpy as np
import pytest

import jtree
from tests.helpers.networks import build_sprinkler
from tests.helpers.processes import requires_memory_measurement
from tests.helpers.shared_data import REPOSITORY_ROOT

pytest.importorskip("pyagrum")

from benchmarks.harness.engines import convert_to_plain_model
from benchmarks.harness.peers import agrum
from benchmarks.harness.peers.single_queries import Workload
from benchmarks.harness.peers.worker import require_peer_libraries, time_peer


@requires_memory_measurement  # the worker caps its address space
def test_worker_returns_the_posteriors_of_the_first_row(monkeypatch):
    monkeypatch.delenv("PEER_PYTHON", raising=False)
    codes = np.array([[-1, -1, 0], [-1, -1, 1]])
    workload = Workload(codes, codes, ["rain"], min_row_count=2)
    timing = time_peer(60, "agrum-lazy", convert_to_plain_model(build_sprinkler()), workload)
    joint = np.array([0.2 * (0.1 * 1.0 + 0.9 * 0.8), 0.8 * 0.5 * 0.9])  # P(rain, wet = yes)
    assert timing.row_count == 2
    np.testing.assert_allclose(timing.first_posteriors, joint / joint.sum())


def test_markov_factors_keep_their_axes():
    network = jtree.MarkovNetwork({"a": 2, "b": 3}, [jtree.Factor(["b", "a"], [[1, 2], [3, 4], [5, 6]])])
    engine = agrum.build_engine(convert_to_plain_model(network), None, "LazyPropagation")
    np.testing.assert_allclose(engine.flatten(engine.query({})), np.array([9, 12, 3, 7, 11]) / 21)


def test_worker_does_not_import_jtree():
    script = "import sys; from benchmarks.harness.peers import agrum, worker; sys.exit('jtree' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY_ROOT).returncode == 0


def test_missing_interpreter_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PEER_PYTHON", str(tmp_path / "absent"))
    with pytest.raises(SystemExit, match=r"PEER_PYTHON must name .* got .*absent \(No such file"):
        require_peer_libraries()
