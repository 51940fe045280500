"""UAI problems, from file to marginals. NAME.uai.evid holds the evidence, and NAME.json.gz any expected marginals."""

import gzip
import json
from contextlib import suppress
from functools import partial
from time import perf_counter

import numpy as np
import pyagrum
from pyagrum.markov_random_field import loadMRF

import jtree
from benchmarks.harness.cache import add_cache_argument, load_or_compute
from benchmarks.harness.engines import TOLERANCE, convert_to_agrum_model
from benchmarks.harness.model_files import add_model_arguments, find_model_files
from benchmarks.harness.peers.agrum import build_encoder, compute_posteriors, create_inference, flatten_posteriors
from benchmarks.harness.processes import Failure, run_in_subprocess
from benchmarks.harness.report import compute_speedup, format_comparison, print_header, print_row, print_summary
from jtree.formats.uai import read_evidence

PEER_TOLERANCE = 1e-6  # looser than jtree's, so that rounding alone does not fail pyAgrum


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--limit", type=float, default=15, help="timeout of each process, in seconds (default: 15)")
    parser.add_argument("--memory", type=float, default=8, help="GiB of address space for each process (default: 8)")
    add_cache_argument(parser)


def run_comparison(arguments):
    files = find_model_files(arguments)
    run_solver = partial(run_in_subprocess, arguments.limit, max_address_space=int(arguments.memory * 2**30))
    speedups = {}
    print_header("problem", "pyAgrum", "jtree", "ratio", "jtree's largest error")
    for name, path in files.items():
        expected = _read_expected_marginals(path)
        cache_key = (path, arguments.limit, arguments.memory)
        peer_result = load_or_compute(arguments.cache, cache_key, partial(run_solver, _solve_with_agrum, path))
        peer_seconds, _ = _check_result(peer_result, expected, PEER_TOLERANCE)
        jtree_seconds, error_text = _check_result(run_solver(_solve_with_jtree, path), expected, TOLERANCE)
        speedups[name] = compute_speedup(jtree_seconds, peer_seconds)
        print_row(name, *format_comparison(jtree_seconds, peer_seconds), error_text)
    print_summary(speedups)


def _read_expected_marginals(model_path):
    path = model_path.with_name(model_path.name.removesuffix(".gz")).with_suffix(".json.gz")
    if not path.exists():
        return None
    return np.concatenate(json.loads(gzip.decompress(path.read_bytes()))["marginals"])


def _check_result(result, expected, tolerance):
    """Return the seconds or a Failure, and the largest error as text."""
    if isinstance(result, Failure):
        return result, ""
    seconds, marginals = result
    if expected is None:
        return seconds, "not checked"
    error = np.abs(marginals - expected).max()
    return seconds if error <= tolerance else Failure("wrong answer"), f"{error:.0e}"


def _read_problem(path):
    network = jtree.read(path)
    evidence_path = path.with_name(f"{path.name.removesuffix('.gz')}.evid")
    evidence = read_evidence(evidence_path, network) if evidence_path.exists() else {}
    return network, evidence


def _solve_with_jtree(path):
    start = perf_counter()
    network, evidence = _read_problem(path)
    marginals = network.compile(threads=1).query(evidence).flat
    return perf_counter() - start, marginals


def _solve_with_agrum(path):
    """Time pyAgrum's reader, but run inference on jtree's reading: that reader reverses the axes of each table."""
    network, evidence = _read_problem(path)
    model = convert_to_agrum_model(network)
    encoded_evidence = build_encoder(network.states)(evidence)
    read_model = pyagrum.loadBN if isinstance(network, jtree.BayesianNetwork) else loadMRF
    start = perf_counter()
    with suppress(pyagrum.GumException):
        read_model(str(path))
    inference = create_inference(model)
    posteriors = compute_posteriors(inference, encoded_evidence, range(len(network.variables)))
    return perf_counter() - start, flatten_posteriors(posteriors)
