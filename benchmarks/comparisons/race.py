"""Throughput of single queries and batches, against the fastest of pyAgrum, compiled-knowledge and JAX.

The peers run in the interpreter that the environment variable PEER_PYTHON names.
"""

import sys
from functools import partial
from math import inf
from typing import NamedTuple

import jtree
from benchmarks.harness.cache import add_cache_argument, load_or_compute
from benchmarks.harness.engines import DIFFERENT_POSTERIORS, are_posteriors_equal, convert_to_plain_model
from benchmarks.harness.model_files import add_model_arguments, find_model_files
from benchmarks.harness.peers.worker import require_peer_libraries, time_peer
from benchmarks.harness.processes import NOT_MEASURED, Failure, run_in_subprocess
from benchmarks.harness.report import (
    compute_speedup,
    format_comparison,
    format_ratio,
    print_header,
    print_row,
    summarize_speedups,
)
from benchmarks.harness.throughput import build_workload, limit_rows, time_jtree_batches, time_jtree_queries
from benchmarks.harness.workloads import WORKLOADS


class SpeedupTarget(NamedTuple):
    minimum: float  # in every row of any table
    mean: float  # the geometric mean of the standard table


TARGETS = {"single": SpeedupTarget(3.0, 45.0), "batch": SpeedupTarget(5.0, 55.0)}
AGRUM_PEERS = ("agrum-lazy", "agrum-ss")
# The peers of each standard network. Each omitted peer was slower on every workload, or had no result in 45 s.
STANDARD_PEERS = {
    **dict.fromkeys(["asia", "alarm", "hailfinder", "hepar2", "win95pts"], ("ck-llvm",)),
    **dict.fromkeys(["insurance", "pathfinder", "water"], ("ck-vm", "agrum-ss")),
    **dict.fromkeys(["andes", "pigs", "mildew"], ("ck-vm", *AGRUM_PEERS)),
    **dict.fromkeys(["barley", "diabetes", "munin2", "munin", "link", "munin1"], AGRUM_PEERS),
}
# JAX runs batches where it compiles within a minute and is not far slower than the other peers.
NETWORKS_WITH_JAX_MARGINALS = {"asia", "alarm", "hailfinder", "hepar2", "win95pts"}
NETWORKS_WITHOUT_JAX_PREDICTION = {"diabetes", "munin2", "munin"}
WORKLOADS_WITHOUT_PEER = {("link", "leaves"), ("munin1", "leaves")}
MAX_LLVM_TREE_SIZE = 20_000  # above this total size, compilation with LLVM takes too long
TIMEOUT_SECONDS = 150


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument(
        "--standard",
        dest="only",
        action="store_const",
        const=list(STANDARD_PEERS),
        help=f"select the {len(STANDARD_PEERS)} standard networks",
    )
    parser.add_argument("--workloads", nargs="+", default=list(WORKLOADS), choices=WORKLOADS)
    parser.add_argument("--modes", nargs="+", default=list(TARGETS), choices=list(TARGETS))
    parser.add_argument("--seed", type=int, default=1)
    add_cache_argument(parser)


def run_comparison(arguments):
    """Return the exit status, which is 0 if the targets are met."""
    require_peer_libraries()
    files = find_model_files(arguments)
    speedups = {mode: {} for mode in arguments.modes}
    print_header("network", "workload", "mode", "fastest peer", "its time", "jtree", "ratio", text_column_count=4)
    for name, path in files.items():
        network = jtree.read(path)
        for workload_name in arguments.workloads:
            workload = build_workload(network, workload_name, arguments.seed)
            peer_timings = _time_peers(name, path, network, workload_name, workload, arguments)
            for mode in arguments.modes:
                peer_name, jtree_seconds, peer_seconds = _compare_with_fastest(mode, network, workload, peer_timings)
                print_row(name, workload_name, mode, peer_name, *format_comparison(jtree_seconds, peer_seconds))
                speedups[mode][f"{name}/{workload_name}"] = compute_speedup(jtree_seconds, peer_seconds)
    is_standard_table = arguments.only == list(STANDARD_PEERS) and set(arguments.workloads) == set(WORKLOADS)
    targets_met = [_report_targets(mode, speedups[mode], is_standard_table) for mode in speedups]
    return 0 if all(targets_met) else 1


def _select_peers(name, network, workload_name):
    if (name, workload_name) in WORKLOADS_WITHOUT_PEER:
        return ()
    has_jax = (
        name not in NETWORKS_WITHOUT_JAX_PREDICTION
        if workload_name == "predict"
        else name in NETWORKS_WITH_JAX_MARGINALS
    )
    return _select_single_query_peers(name, network) + (("jax",) if has_jax else ())


def _select_single_query_peers(name, network):
    if name in STANDARD_PEERS:
        return STANDARD_PEERS[name]
    if network.compile().total_size < MAX_LLVM_TREE_SIZE:
        return ("ck-vm", *AGRUM_PEERS, "ck-llvm")
    return ("ck-vm", *AGRUM_PEERS)


def _time_peers(name, path, network, workload_name, workload, arguments):
    """Return the Timing of each peer that succeeds, and report the others on stderr."""
    plain_model = convert_to_plain_model(network)
    timings = {}
    for peer_name in _select_peers(name, network, workload_name):
        peer_workload = workload if peer_name == "jax" else limit_rows(workload)
        measure = partial(time_peer, TIMEOUT_SECONDS, peer_name, plain_model, peer_workload)
        timing = load_or_compute(arguments.cache, (peer_name, path, workload_name, arguments.seed), measure)
        if isinstance(timing, Failure):
            print(f"{name}, {workload_name}: {peer_name} failed: {timing.reason}", file=sys.stderr)
        else:
            timings[peer_name] = timing
    return timings


def _compare_with_fastest(mode, network, workload, peer_timings):
    """Return the name of the fastest peer, jtree's seconds per row, and that peer's."""

    def get_seconds(timing):
        if isinstance(timing, Failure):
            return timing
        return timing.seconds_from_labels if mode == "single" else timing.seconds_from_codes

    peer_timings = {name: timing for name, timing in peer_timings.items() if get_seconds(timing) < inf}
    peer_name = min(peer_timings, key=lambda name: get_seconds(peer_timings[name]), default="none")
    peer_timing = peer_timings.get(peer_name, NOT_MEASURED)
    if mode == "single":
        same_rows = limit_rows(workload, peer_timing.row_count if peer_timings else None)
        timing = run_in_subprocess(TIMEOUT_SECONDS, time_jtree_queries, network, same_rows)
    else:
        timing = run_in_subprocess(TIMEOUT_SECONDS, time_jtree_batches, network, workload)
    is_comparable = peer_timings and not isinstance(timing, Failure)
    if is_comparable and not are_posteriors_equal(timing.first_posteriors, peer_timing.first_posteriors):
        timing = DIFFERENT_POSTERIORS
    return peer_name, get_seconds(timing), get_seconds(peer_timing)


def _report_targets(mode, speedups, is_standard_table):
    """Print the mean and the worst speedup beside their targets, and return whether the targets are met."""
    target = TARGETS[mode]
    mean, worst_name = summarize_speedups(speedups)
    if worst_name is None:
        print(f"\n{mode}: no peer returned a result.")
        return False
    print(f"\n{mode}: geometric mean {format_ratio(mean)} (target {target.mean:g}x on the standard table);", end=" ")
    print(f"worst {format_ratio(speedups[worst_name])}, on {worst_name} (target {target.minimum:g}x).")
    return speedups[worst_name] >= target.minimum and (mean >= target.mean or not is_standard_table)
