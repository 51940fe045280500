"""The time to read each model in each format, from an uncompressed file."""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import jtree
from benchmarks.harness.model_files import add_model_arguments, find_model_files
from benchmarks.harness.processes import Failure, run_in_subprocess
from benchmarks.harness.report import format_comparison, print_header, print_row
from benchmarks.harness.timing import measure_min_seconds

SUFFIXES = ("bif", "bifxml", "net", "xdsl", "uai", "json")


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--formats", nargs="+", choices=SUFFIXES, default=SUFFIXES)
    parser.add_argument("--repeats", type=int, default=5, help="number of reads; the fastest counts (default: 5)")
    parser.add_argument("--limit", type=float, default=120, help="timeout of each process, in seconds (default: 120)")


def run_comparison(arguments):
    files = find_model_files(arguments)
    print_header("network", "format", "MB", "pyAgrum", "jtree", "ratio", text_column_count=2)
    with TemporaryDirectory() as directory:
        for name, source_path in files.items():
            network = jtree.read(source_path)
            for suffix in arguments.formats:
                path = Path(directory, f"model.{suffix}")
                try:
                    _write_model(network, source_path, path)
                except jtree.ModelError:  # the format cannot represent the network
                    continue
                print_row(name, suffix, f"{path.stat().st_size / 1e6:.2f}", *_compare_readers(network, path, arguments))


def _write_model(network, source_path, path):
    """Write `network` in the format of `path`. If `source_path` has that format, copy its bytes."""
    if source_path.name.removesuffix(".gz").endswith(path.suffix):
        content = source_path.read_bytes()
        path.write_bytes(gzip.decompress(content) if source_path.suffix == ".gz" else content)
    else:
        network.write(path)


def _compare_readers(network, path, arguments):
    def time_reader(read):
        return run_in_subprocess(arguments.limit, measure_min_seconds, arguments.repeats, read, str(path))

    if path.suffix == ".json":
        peer_seconds = Failure("not read")
    elif isinstance(network, jtree.BayesianNetwork):
        peer_seconds = time_reader(_read_agrum_bayesian)
    else:
        peer_seconds = time_reader(_read_agrum_markov)
    return format_comparison(time_reader(jtree.read), peer_seconds)


def _read_agrum_bayesian(path):
    from pyagrum import loadBN

    return loadBN(path)


def _read_agrum_markov(path):
    from pyagrum.markov_random_field import loadMRF

    return loadMRF(path)
