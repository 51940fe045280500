"""Generated networks of unusual shapes, on the mixed workload."""

from benchmarks.comparisons.first import time_first_queries
from benchmarks.harness.engines import build_jtree_engine, convert_to_plain_model
from benchmarks.harness.networks import UNUSUAL_SHAPES
from benchmarks.harness.peers import agrum
from benchmarks.harness.peers.model import decode_row
from benchmarks.harness.processes import Failure, run_in_subprocess, use_setup_timeout
from benchmarks.harness.report import format_comparison, format_duration, print_header, print_row
from benchmarks.harness.timing import measure_mean_seconds
from benchmarks.harness.workloads import generate_cases

ROW_COUNT = 128  # of single queries, and of each batch
BATCH_COUNT = 4
SAMPLE_COUNT = 1_000
JTREE_TIMEOUT_SECONDS = 15
ALGORITHM = "LazyPropagation"


def add_arguments(parser):
    parser.add_argument("--only", nargs="+", choices=list(UNUSUAL_SHAPES), default=list(UNUSUAL_SHAPES))
    parser.add_argument("--limit", type=float, default=3, help="timeout of each pyAgrum query, in seconds (default: 3)")


def run_comparison(arguments):
    query_columns = ("first query: pyAgrum", "jtree", "ratio", "later queries: pyAgrum", "jtree", "ratio")
    print_header("shape", *query_columns, "batch, per row", "MPE", "per sample")
    for name in arguments.only:
        print_row(name, *_measure_cells(UNUSUAL_SHAPES[name](), arguments.limit))


def _measure_cells(network, timeout):
    codes = generate_cases(network, "mixed", BATCH_COUNT * ROW_COUNT).codes
    evidence_rows = [decode_row(network.states, row) for row in codes[:ROW_COUNT]]
    jtree_seconds, peer_seconds = time_first_queries(network, evidence_rows[:2], timeout, [ALGORITHM])
    yield from format_comparison(jtree_seconds, peer_seconds)

    if not isinstance(peer_seconds, Failure):
        peer_seconds = run_in_subprocess(timeout, _time_agrum_queries, network, evidence_rows)
    jtree_seconds = run_in_subprocess(JTREE_TIMEOUT_SECONDS, _time_jtree_queries, network, evidence_rows)
    yield from format_comparison(jtree_seconds, peer_seconds)

    for measure, inputs in ((_time_batches, codes), (_time_mpe, evidence_rows), (_time_sampling, evidence_rows)):
        yield format_duration(run_in_subprocess(JTREE_TIMEOUT_SECONDS, measure, network, inputs))


def _time_agrum_queries(network, evidence_rows):
    with use_setup_timeout():
        engine = agrum.build_engine(convert_to_plain_model(network), None, ALGORITHM)
    return _time_queries(engine, evidence_rows)


def _time_jtree_queries(network, evidence_rows):
    return _time_queries(build_jtree_engine(network, None), evidence_rows)


def _time_queries(engine, evidence_rows):
    return measure_mean_seconds(lambda evidence: engine.query(engine.encode(evidence)), evidence_rows)


def _time_batches(network, codes):
    tree = network.compile(threads=1)

    def query_batch(batch):
        return tree.query_batch(batch, columns=network.variables, codes=True)

    return measure_mean_seconds(query_batch, codes.reshape(BATCH_COUNT, ROW_COUNT, -1)) / ROW_COUNT


def _time_mpe(network, evidence_rows):
    return measure_mean_seconds(network.compile(threads=1).mpe, evidence_rows)


def _time_sampling(network, evidence_rows):
    tree = network.compile(threads=1)
    seconds = measure_mean_seconds(lambda evidence: tree.sample(SAMPLE_COUNT, evidence, seed=1), evidence_rows)
    return seconds / SAMPLE_COUNT
