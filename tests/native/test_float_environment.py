"""Results do not depend on the host's floating-point mode or on working range flags."""

import ctypes.util
import io
import platform
import shutil
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest

import jtree
from jtree import diagnosis, textbook
from tests.helpers.assertions import assert_close
from tests.helpers.extreme_cases import EXTREME_CASES
from tests.helpers.networks import build_banded_network, build_complete_graph, sample_codes
from tests.helpers.policies import BACKEND_NAMES, compile_with_backend
from tests.helpers.processes import HAS_ADDRESS_SANITIZER, run_in_subprocess

# The index of the control register among the 32-bit words of glibc's fenv_t, and the bits that each mode toggles.
CONTROL_REGISTERS = {
    "x86_64": (7, {"flush_to_zero": 0x8040, "round_upward": 0x4000, "traps": 0x0E80}),
    "aarch64": (0, {"flush_to_zero": 1 << 24, "round_upward": 1 << 22, "traps": 0x0F00}),
}
SUBNORMAL = 1e-310

requires_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in CONTROL_REGISTERS,
    reason="requires the fenv_t layout of glibc on x86-64 or AArch64",
)


@contextmanager
def set_host_mode(mode):
    """Set a non-standard mode, and assert that it is still set at the end of the block."""
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    index, masks = CONTROL_REGISTERS[platform.machine()]
    original, before, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    libm.fegetenv(original)
    libm.fegetenv(before)
    before[index] ^= masks[mode]
    libm.fesetenv(before)
    libm.fegetenv(before)  # a processor may not implement every bit
    try:
        yield
        libm.fegetenv(after)
    finally:
        libm.fesetenv(original)
    assert after[index] & masks[mode] == before[index] & masks[mode]


def build_subnormal_network():
    """P(cause=1 | effect=0) = 0.75, and P(effect=0) = 2e-310."""
    tables = {"cause": [0.5, 0.5], "effect": [[1e-310, 1], [3e-310, 1]]}
    return jtree.BayesianNetwork({"cause": 2, "effect": 2}, {"effect": ["cause"]}, tables)


def compute_subnormal_results(backend):
    network = build_subnormal_network()
    evidence = {"effect": 0}
    stream = io.BytesIO()
    network.write(stream, "bif")
    tree = compile_with_backend(network, backend)
    factor = jtree.Factor(["a"], [1e-310, 3e-310])
    return [
        tree.query(evidence)["cause"].values,
        tree.query(likelihood={"cause": [1e-310, 3e-310]})["cause"].values,
        tree.query({"cause": {0, 1}}, likelihood={"cause": [1e-310, 3e-310]})["cause"].values,
        tree.query_batch(np.tile([-1, 0], (9, 1)), ["cause"], codes=True).flat[8],
        tree.joint(["cause"], evidence).values,
        tree.calibrate(evidence).cliques[0].sum_out("effect").values,
        textbook.eliminate(tree, ["cause"], evidence).posterior.values,
        factor.normalize().values,
        (factor * factor.normalize() / factor).values,
        jtree.read(io.BytesIO(stream.getvalue()), "bif").compile().query({"effect": "0"})["cause"].values,
    ]


@requires_glibc
@pytest.mark.parametrize("mode", ["flush_to_zero", "round_upward"])
def test_subnormal_results_do_not_depend_on_host_mode(mode, backend):
    with set_host_mode(mode):
        results = compute_subnormal_results(backend)
    assert_close(results, [[0.25, 0.75]] * len(results))
    np.testing.assert_array_equal(results, compute_subnormal_results(backend))


@requires_glibc
def test_validation_and_comparison_distinguish_subnormals_from_zero():
    network = build_subnormal_network()
    negative_weights = [-SUBNORMAL, 1]
    tree = network.compile()
    expected_conflict = diagnosis.conflict(tree, {"cause": 0, "effect": 0})
    with set_host_mode("flush_to_zero"):
        assert network != network.with_tables({"effect": [[0, 1], [0, 1]]})
        assert jtree.Factor(["a"], [SUBNORMAL]) != jtree.Factor(["a"], [0])
        with pytest.raises(jtree.ModelError, match="not negative"):
            network.with_tables({"cause": negative_weights})
        with pytest.raises(jtree.EvidenceError, match="not negative"):
            tree.query(likelihood={"cause": negative_weights})
        conflict = diagnosis.conflict(tree, {"cause": 0, "effect": 0})
    assert conflict == expected_conflict


@requires_glibc
def test_worker_threads_use_the_standard_mode():
    network = build_banded_network(40)
    large_network = build_complete_graph(19)
    codes = sample_codes(network, 2000, missing_rate=0.5)

    def compute_results():
        batch = network.compile(threads=2).query_batch(codes, codes=True)
        return np.concatenate([batch.flat.ravel(), large_network.compile(threads=2).query().flat])

    compute_results()  # caches the elimination orders, so that the next two calls compile the same plans
    with set_host_mode("round_upward"):
        actual = compute_results()
    np.testing.assert_array_equal(actual, compute_results())


def check_extreme_case(case, backend, mode=None):
    with set_host_mode(mode) if mode else nullcontext():
        tree = compile_with_backend(case.network, backend)
        posterior = tree.query(case.evidence, [case.target], likelihood=case.likelihood)
        explanation = tree.mpe(case.evidence, likelihood=case.likelihood)
    assert_close(posterior.flat, case.posterior)
    assert_close(posterior.log_evidence, case.log_evidence)
    assert_close(explanation.log_joint, case.log_mpe)


def check_small_extreme_cases(mode=None):
    for name in ("overflowing_weights", "cancelling_weights", "subnormal_weights", "opposing_evidence_on_chain"):
        for backend in BACKEND_NAMES:
            check_extreme_case(EXTREME_CASES[name](), backend, mode)


@requires_glibc
def test_unmasked_exceptions_do_not_trap():
    run_in_subprocess(check_small_extreme_cases, "traps")


def check_out_of_range_results():
    check_small_extreme_cases()
    assert_close(compute_subnormal_results("dense"), [[0.25, 0.75]] * 10)


@pytest.mark.skipif(not shutil.which("valgrind") or HAS_ADDRESS_SANITIZER, reason="requires Valgrind")
def test_extended_range_is_used_without_range_flags():
    # Valgrind does not emulate the overflow and underflow flags.
    run_in_subprocess(check_out_of_range_results, timeout=600, launcher=["valgrind", "--tool=none", "--quiet"])
