"""Wide noisy-OR gates and two-layer diagnosis networks. No peer takes them without expanding them."""

import tracemalloc
from statistics import median

import numpy as np

import jtree
from benchmarks.harness.report import format_duration, print_header, print_row
from benchmarks.harness.timing import time_call

DISEASE_COUNT, FINDING_COUNT, POSITIVE_COUNT, NEGATIVE_COUNT = 600, 4000, 15, 50
QUERY_COUNT = 300


def add_arguments(parser):
    parser.add_argument("--seed", type=int, default=0)


def run_comparison(arguments):
    rng = np.random.default_rng(arguments.seed)
    _run_first_query(_build_network(rng, 100, 1, 100))  # imports the engine
    print_header("parents of a noisy-OR", "first query", "later queries", "Python's peak memory", text_column_count=0)
    for count in (1000, 10_000):
        network = _build_network(rng, count, 1, count)
        first_seconds, tree = time_call(_run_first_query, network)
        seconds = median([time_call(tree.query, {"f0": 1})[0] for _ in range(QUERY_COUNT)])
        tracemalloc.start()
        _run_first_query(network)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{count:,}", format_duration(first_seconds), format_duration(seconds), f"{peak_bytes / 1e6:.1f} MB")
    print_header("parents of each finding", "from compile to all disease posteriors", text_column_count=0)
    for count in (5, 10, 30, 100, 300):
        network = _build_network(rng, DISEASE_COUNT, FINDING_COUNT, count)
        print_row(count, format_duration(time_call(_diagnose, network)[0]))


def _run_first_query(network):
    tree = network.compile(threads=1)
    tree.query({"f0": 1})
    return tree


def _diagnose(network):
    evidence = {f"f{index}": int(index < POSITIVE_COUNT) for index in range(POSITIVE_COUNT + NEGATIVE_COUNT)}
    return network.compile(threads=1).query(evidence, network.variables[:DISEASE_COUNT])


def _build_network(rng, disease_count, finding_count, parent_count):
    diseases = [f"d{index}" for index in range(disease_count)]
    priors = rng.uniform(0.001, 0.05, disease_count)
    tables, parents = dict(zip(diseases, np.column_stack([1 - priors, priors]), strict=True)), {}
    for name in (f"f{index}" for index in range(finding_count)):
        parents[name] = [diseases[index] for index in rng.choice(disease_count, parent_count, replace=False)]
        tables[name] = jtree.NoisyOr(dict(zip(parents[name], rng.uniform(0.05, 0.9, parent_count), strict=True)), 0.01)
    return jtree.BayesianNetwork(dict.fromkeys(tables, 2), parents, tables)
