"""The mean Hellinger error and the time of approximate inference, on one thread, from the network to all marginals."""

import gzip
import json
import warnings
from itertools import pairwise
from time import perf_counter

import numpy as np
import pyagrum

import jtree
from benchmarks.harness.engines import convert_to_agrum_model
from benchmarks.harness.model_files import add_model_arguments, find_model_files
from benchmarks.harness.peers.agrum import build_encoder, compute_posteriors, flatten_posteriors
from benchmarks.harness.processes import Failure, run_in_subprocess
from benchmarks.harness.report import format_duration, print_header, print_row
from jtree.formats.uai import read_evidence

METHODS = ("auto", "importance-sampling", "gibbs", "belief-propagation", "mini-bucket", "mean-field")
PEER_ENGINES = ("LoopyBeliefPropagation", "ImportanceSampling", "WeightedSampling", "GibbsSampling")
PEER_SECONDS, TIMEOUT_SECONDS = 3, 30


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--max-table-size", type=int, default=2**16, metavar="N", help="default: 65536")
    parser.add_argument("--images", nargs="+", type=int, metavar="SIDE", help="also denoise images of these sizes")


def run_comparison(arguments):
    problems = {name: _read_problem(path) for name, path in find_model_files(arguments).items()}
    jtree.MarkovNetwork({"x": 2}).compile_approximate().query()  # imports the engine
    directed = {name: problem for name, problem in problems.items() if isinstance(problem[0], jtree.BayesianNetwork)}
    if directed:
        print_header("engine", *directed)
        for method in METHODS:
            cells = [_run_jtree(*problem, method, arguments.max_table_size)[1] for problem in directed.values()]
            print_row(f"jtree {method}", *cells)
        for engine in PEER_ENGINES:
            print_row(f"pyAgrum {engine}", *(_run_peer(*problem, engine) for problem in directed.values()))
    if len(directed) < len(problems):
        print_header("problem", "method", "error, time", text_column_count=2)
        for name in [name for name in problems if name not in directed]:
            print_row(name, *_run_jtree(*problems[name], "auto", arguments.max_table_size))
    print("\n* marks an answer that jtree calls unreliable.")
    if arguments.images:
        print_header("image", "belief propagation", "iterations")
        for side in arguments.images:
            network = _build_image_model(side)
            start = perf_counter()
            with warnings.catch_warnings(action="ignore", category=jtree.ApproximationWarning):
                posterior = network.compile_approximate("belief-propagation", threads=1).query()
            print_row(
                f"{side} x {side}", format_duration(perf_counter() - start), posterior.diagnostics["iteration_count"]
            )


def _build_image_model(side):
    """Return an Ising model of a pattern of blobs, in which 10% of the pixels are flipped."""
    rows, columns = np.mgrid[:side, :side]
    pixels = (np.sin(rows / 13) + np.cos(columns / 17) > 0) ^ (np.random.default_rng(0).random(rows.shape) < 0.1)
    names = [[f"{row},{column}" for column in range(side)] for row in range(side)]
    observations, agreement = np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([[4.0, 1.0], [1.0, 4.0]])
    factors = [
        jtree.Factor(names[row][column], observations[int(pixel)]) for (row, column), pixel in np.ndenumerate(pixels)
    ]
    factors += [
        jtree.Factor(pair, agreement) for line in (*names, *zip(*names, strict=True)) for pair in pairwise(line)
    ]
    return jtree.MarkovNetwork({name: 2 for line in names for name in line}, factors)


def _read_problem(path):
    """Return the network, the evidence and the true marginals. By default half of the leaves are observed."""
    network, stem = jtree.read(path), path.name.removesuffix(".gz")
    if isinstance(network, jtree.BayesianNetwork):
        tree, parents = network.compile(), set().union(*network.parents.values())
        sample = tree.sample(1, seed=0)
        evidence = {name: sample[name][0] for name in [name for name in network.variables if name not in parents][::2]}
        return network, evidence, tree.query(evidence).flat
    evidence = read_evidence(next(path.parent.glob(f"{stem}.evid*")), network)
    if (solution := path.with_name(f"{stem}.MAR.gz")).exists():
        numbers = np.array(gzip.decompress(solution.read_bytes()).split()[2:], float)
        return network, evidence, np.delete(numbers, _get_offsets(network) + np.arange(len(network.variables)))
    expected = json.loads(gzip.decompress(path.with_name(stem).with_suffix(".json.gz").read_bytes()))
    return network, evidence, np.concatenate(expected["marginals"])


def _get_offsets(network):
    cards = network.variable_index.cards
    return np.cumsum(cards) - cards


def _format_cell(network, marginals, expected, seconds):
    squares = np.add.reduceat((np.sqrt(marginals) - np.sqrt(expected)) ** 2, _get_offsets(network))
    return f"{np.sqrt(squares / 2).mean():.4f}, {format_duration(seconds)}"


def _run_jtree(network, evidence, expected, method, max_table_size):
    start = perf_counter()
    with warnings.catch_warnings(action="ignore", category=jtree.ApproximationWarning):
        posterior = network.compile_approximate(method, max_table_size, threads=1).query(evidence)
    cell = _format_cell(network, posterior.flat, expected, perf_counter() - start)
    return posterior.method, cell + ("" if posterior.is_reliable else " *")


def _run_peer(network, evidence, expected, engine):
    result = run_in_subprocess(TIMEOUT_SECONDS, _solve_with_agrum, network, evidence, engine)
    return result.reason if isinstance(result, Failure) else _format_cell(network, result[0], expected, result[1])


def _solve_with_agrum(network, evidence, engine):
    """The samplers run for the whole of their time, since their default stopping rule ends far too early."""
    model = convert_to_agrum_model(network)
    start = perf_counter()
    inference = getattr(pyagrum, engine)(model)
    inference.setMaxTime(PEER_SECONDS)
    if engine.endswith("Sampling"):
        inference.setEpsilon(0)
        inference.setMinEpsilonRate(0)
    posteriors = compute_posteriors(inference, build_encoder(network.states)(evidence), range(len(network.variables)))
    return flatten_posteriors(posteriors), perf_counter() - start
