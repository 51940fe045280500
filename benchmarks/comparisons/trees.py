"""The total size of the junction tree, and the time that the search for it takes."""

from math import prod

import pyagrum

from benchmarks.harness.engines import convert_to_agrum_model
from benchmarks.harness.model_files import add_model_arguments, read_networks
from benchmarks.harness.report import format_duration, print_header, print_row
from benchmarks.harness.timing import time_call


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--effort", type=float, default=1.0)


def run_comparison(arguments):
    networks = read_networks(arguments)
    print_header("network", "pyAgrum's size", "its time", "jtree's size", "its time", "width", "lower bound")
    for name, network in networks:
        print_row(name, *_measure_agrum(network), *_measure_jtree(network, arguments.effort))


def _measure_jtree(network, effort):
    tree = network.compile(threads=1, effort=effort)
    seconds, structure = time_call(lambda: tree.structure)
    return f"{structure.total_size:,}", format_duration(seconds), structure.width, structure.width_lower_bound


def _measure_agrum(network):
    model = convert_to_agrum_model(network)
    seconds, tree = time_call(pyagrum.JunctionTreeGenerator().junctionTree, model)
    cards = [len(labels) for labels in network.states.values()]
    total_size = sum(prod(cards[variable] for variable in tree.clique(node)) for node in tree.nodes())
    return f"{total_size:,}", format_duration(seconds)
