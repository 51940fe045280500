"""Time one peer in the interpreter that PEER_PYTHON names. The request and the result are pickled."""

import os
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.peers.single_queries import time_single_queries
from benchmarks.harness.processes import CRASHED, MAX_ADDRESS_SPACE, Failure, limit_address_space

REPOSITORY_ROOT = Path(__file__).parents[3]
# The module of each peer that answers single queries, and the last argument of its `build_engine`.
PEERS = {
    "agrum-lazy": ("agrum", "LazyPropagation"),
    "agrum-ss": ("agrum", "ShaferShenoyInference"),
    "ck-vm": ("compiled_knowledge", "CYTHON_VM"),
    "ck-llvm": ("compiled_knowledge", "LLVM_STACK"),
}


def require_peer_libraries():
    """Exit with a message unless the peers' interpreter can import every peer."""
    try:
        process = _run_peer_python("-c", "import ck, jax, pyagrum")
    except OSError as error:
        cause = error.strerror
    else:
        if process.returncode == 0:
            return
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    requirement = "PEER_PYTHON must name a Python 3.12 with pyagrum, compiled-knowledge and jax installed"
    sys.exit(f"{requirement}, got {_get_peer_python()} ({cause}). See docs/regression-testing.md.")


def time_peer(timeout, peer_name, plain_model, workload):
    """Return the peer's Timing, or a Failure if it raises, crashes or exceeds `timeout`."""
    request = pickle.dumps((peer_name, plain_model, workload))
    with TemporaryDirectory() as directory:
        result_path = Path(directory, "result.pickle")  # not stdout, to which a library may print
        try:
            process = _run_peer_python("-m", __name__, result_path, input=request, timeout=timeout)
        except subprocess.TimeoutExpired:
            return Failure.from_timeout(timeout)
        return CRASHED if process.returncode else pickle.loads(result_path.read_bytes())


def _get_peer_python():
    return os.environ.get("PEER_PYTHON") or sys.executable


def _run_peer_python(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)}
    return subprocess.run([_get_peer_python(), *arguments], env=environment, capture_output=True, **options)


def _measure_peer(peer_name, plain_model, workload):
    if peer_name == "jax":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # XLA sizes its thread pool from the affinity
        return import_module("benchmarks.harness.peers.jax_batches").time_batches(plain_model, workload)
    module_name, variant = PEERS[peer_name]
    module = import_module(f"benchmarks.harness.peers.{module_name}")
    engine = module.build_engine(plain_model, workload.targets, variant)
    return time_single_queries(engine, plain_model.states, workload)


def main(result_path):
    limit_address_space(MAX_ADDRESS_SPACE)
    try:
        result = _measure_peer(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        result = Failure.from_exception(error)
    result_path.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
