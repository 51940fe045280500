"""Each feature other than posteriors, on one thread, beside pyAgrum where it has the feature."""

from functools import partial

import jtree
from benchmarks.harness.agrum_features import AGRUM_FEATURES, time_agrum_feature
from benchmarks.harness.features import FEATURES, FeatureInputs
from benchmarks.harness.model_files import add_model_arguments, read_networks
from benchmarks.harness.processes import NOT_MEASURED, run_in_subprocess
from benchmarks.harness.report import format_comparison, print_header, print_row
from benchmarks.harness.timing import measure_mean_seconds
from benchmarks.harness.workloads import WORKLOADS, generate_cases

ROW_COUNT = 512
MAX_TRAINING_CELLS = 400_000
JTREE_TIMEOUT_SECONDS = 20


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--features", nargs="+", choices=list(FEATURES), default=list(FEATURES), metavar="NAME")
    parser.add_argument("--workload", choices=WORKLOADS, default="leaves")
    parser.add_argument("--rows", type=int, default=10_000, help="maximum number of training rows (default: 10000)")
    parser.add_argument("--limit", type=float, default=6, help="timeout of each pyAgrum call, in seconds (default: 6)")


def run_comparison(arguments):
    networks = read_networks(arguments)
    print_header("network", "feature", "pyAgrum", "jtree", "ratio", text_column_count=2)
    for network_name, network in networks:
        for feature_name in arguments.features:
            feature = FEATURES[feature_name]
            if not feature.supports(network):
                continue
            if feature_name == "mpe":  # pyAgrum's MPE raises on many evidence patterns, so each workload is tried
                notes = {workload: workload for workload in WORKLOADS}
            else:
                notes = {arguments.workload: feature.note}
            for workload, note in notes.items():
                title = f"{feature_name}, {note}" if note else feature_name
                print_row(network_name, title, *_compare_feature(feature_name, network, workload, arguments))


def _compare_feature(feature_name, network, workload, arguments):
    training_row_count = min(arguments.rows, MAX_TRAINING_CELLS // len(network.variables) + 1)
    job = feature_name, network, generate_cases(network, workload, ROW_COUNT).codes, training_row_count
    jtree_seconds = run_in_subprocess(JTREE_TIMEOUT_SECONDS, _time_jtree_feature, *job)
    peer_seconds = NOT_MEASURED
    if feature_name in AGRUM_FEATURES and isinstance(network, jtree.BayesianNetwork):
        peer_seconds = run_in_subprocess(arguments.limit, time_agrum_feature, *job)
    return format_comparison(jtree_seconds, peer_seconds)


def _time_jtree_feature(feature_name, network, codes, training_row_count):
    feature = FEATURES[feature_name]
    inputs = FeatureInputs(network, codes, training_row_count)
    return measure_mean_seconds(partial(feature.run, inputs), inputs.evidence_rows) / feature.count_units(inputs)
