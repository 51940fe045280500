"""Compilation plus the first query of the mixed workload, from a network that is already loaded."""

from statistics import mean
from typing import NamedTuple

import numpy as np

from benchmarks.harness.engines import DIFFERENT_POSTERIORS, are_posteriors_equal, convert_to_agrum_model
from benchmarks.harness.model_files import add_model_arguments, read_networks
from benchmarks.harness.networks import copy_without_caches
from benchmarks.harness.peers.agrum import build_encoder, compute_posteriors, create_inference, flatten_posteriors
from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.processes import Failure, reset_timeout, run_in_subprocess
from benchmarks.harness.report import compute_speedup, format_comparison, print_header, print_row, print_summary
from benchmarks.harness.timing import time_call
from benchmarks.harness.workloads import generate_cases

ALGORITHMS = ("LazyPropagation", "ShaferShenoyInference")


class _Measurement(NamedTuple):
    mean_seconds: float
    posteriors: np.ndarray  # one row for each row of evidence


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--rows", type=int, default=5, help="number of queries, each on a new engine (default: 5)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--limit", type=float, default=4, help="timeout of each query, in seconds (default: 4)")


def run_comparison(arguments):
    networks = read_networks(arguments)
    speedups = {}
    print_header("network", "pyAgrum", "jtree", "ratio")
    for name, network in networks:
        codes = generate_cases(network, "mixed", arguments.rows + 1, arguments.seed).codes
        evidence_rows = [decode_row(network.states, row) for row in codes]
        jtree_seconds, peer_seconds = time_first_queries(network, evidence_rows, arguments.limit, ALGORITHMS)
        speedups[name] = compute_speedup(jtree_seconds, peer_seconds)
        print_row(name, *format_comparison(jtree_seconds, peer_seconds))
    print_summary(speedups)


def time_first_queries(network, evidence_rows, timeout, algorithms):
    """Return the mean seconds of jtree, and of the fastest of pyAgrum's `algorithms`. The first row is a warm-up."""
    jtree_result = run_in_subprocess(timeout, _measure_first_queries, _time_jtree, network, evidence_rows)
    peer_results = [
        run_in_subprocess(timeout, _measure_first_queries, _time_agrum, network, evidence_rows, algorithm)
        for algorithm in algorithms
    ]
    successes = [result for result in peer_results if not isinstance(result, Failure)]
    peer_result = min(successes, key=_get_seconds, default=peer_results[0])
    is_comparable = successes and not isinstance(jtree_result, Failure)
    if is_comparable and not are_posteriors_equal(jtree_result.posteriors, peer_result.posteriors):
        jtree_result = DIFFERENT_POSTERIORS
    return _get_seconds(jtree_result), _get_seconds(peer_result)


def _get_seconds(result):
    return result if isinstance(result, Failure) else result.mean_seconds


def _measure_first_queries(time_queries, *arguments):
    seconds, posteriors = zip(*time_queries(*arguments), strict=True)
    return _Measurement(mean(seconds[1:]), np.array(posteriors))


def _time_jtree(network, evidence_rows):
    def compile_and_query(copy, evidence):
        return copy.compile(threads=1).query(evidence).flat

    for evidence in evidence_rows:
        copy = copy_without_caches(network)
        reset_timeout()
        yield time_call(compile_and_query, copy, evidence)


def _time_agrum(network, evidence_rows, algorithm):
    model = convert_to_agrum_model(network)
    encode = build_encoder(network.states)
    nodes = range(len(network.variables))

    def compile_and_query(evidence):
        inference = create_inference(model, algorithm)
        return inference, compute_posteriors(inference, encode(evidence), nodes)  # `inference` is freed untimed

    for evidence in evidence_rows:
        reset_timeout()
        seconds, (_, posteriors) = time_call(compile_and_query, evidence)
        yield seconds, flatten_posteriors(posteriors)
