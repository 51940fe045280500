"""All marginals on the mixed workload: frames against an array of codes, then the command line and Dask."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask.dataframe as dd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from dask.distributed import Client

import jtree
from benchmarks.harness.frames import FRAME_TYPES, build_arrow_table
from benchmarks.harness.model_files import add_model_arguments, find_model_files
from benchmarks.harness.report import format_duration, print_header, print_row
from benchmarks.harness.timing import measure_min_seconds, time_call
from benchmarks.harness.workloads import generate_cases

MAX_GROWTH = 12  # of the time, at ten times the rows
# A child inherits its parent's peak memory, so a small intermediate process starts the command.
_PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class _Measurement(NamedTuple):
    title: str
    seconds: list[float]  # of the small batch and the large one
    max_time_ratio: float | None = None  # the target, relative to the array of codes
    peak_memory: str = ""


def add_arguments(parser):
    add_model_arguments(parser)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a tenth is timed too (default: 1,000,000)")
    parser.add_argument("--threads", type=int, default=1, help="default: 1")
    parser.add_argument("--repeats", type=int, default=3, help="number of runs; the fastest counts (default: 3)")


def run_comparison(arguments):
    missed_targets = []
    for name, path in find_model_files(arguments).items():
        network = jtree.read(path)
        codes = generate_cases(network, "mixed", arguments.rows).codes
        batches = (codes[: len(codes) // 10], codes)
        print_header(name, *(f"{len(batch):,} rows" for batch in batches), "growth", "against codes", "target", "peak")
        codes_seconds = None
        for title, (small_seconds, large_seconds), max_ratio, peak in _measure_all(path, network, batches, arguments):
            codes_seconds = codes_seconds or large_seconds  # the array of codes is measured first
            growth = large_seconds / small_seconds
            ratio = large_seconds / codes_seconds
            durations = format_duration(small_seconds), format_duration(large_seconds)
            print_row(title, *durations, f"{growth:.1f}x", f"{ratio:.2f}x", f"{max_ratio}x" if max_ratio else "", peak)
            if growth > MAX_GROWTH or (max_ratio and ratio > max_ratio):
                missed_targets.append(f"{name}, {title}")
    return f"Missed targets: {'; '.join(missed_targets)}." if missed_targets else None


def _measure_all(model_path, network, batches, arguments):
    yield from _measure_in_memory(network, batches, arguments)
    with TemporaryDirectory() as directory:
        stems = [_write_case_files(network, batch, Path(directory, str(len(batch)))) for batch in batches]
        for suffix in ("csv", "parquet"):
            yield _measure_command(model_path, stems, Path(directory, f"out.{suffix}"), arguments.threads)
        yield _measure_dask(network, stems, Path(directory, "scores"))


def _measure_in_memory(network, batches, arguments):
    tree = network.compile(arguments.threads)

    def query_frame(frame):
        return tree.query_batch(frame).to_frame()

    tree.query_batch(batches[-1], codes=True)  # warm-up
    seconds = [measure_min_seconds(arguments.repeats, tree.query_batch, batch, codes=True) for batch in batches]
    yield _Measurement("array of codes", seconds)
    for title, frame_type in FRAME_TYPES.items():
        frames = (frame_type.build(network, batch) for batch in batches)
        seconds = [measure_min_seconds(arguments.repeats, query_frame, frame) for frame in frames]
        yield _Measurement(title, seconds, frame_type.max_time_ratio)


def _write_case_files(network, codes, stem):
    """Write `stem`.csv, `stem`.parquet and a partitioned dataset in the directory `stem`, and return `stem`."""
    table = build_arrow_table(network, codes, pa.string())
    pyarrow.csv.write_csv(table, f"{stem}.csv")
    pq.write_table(table, f"{stem}.parquet")
    pq.write_to_dataset(table, stem, max_rows_per_file=100_000, row_group_size=100_000)
    return stem


def _measure_command(model_path, stems, output_path, thread_count):
    command = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, sys.executable, "-m", "jtree", "batch", model_path]
    options = ["--threads", str(thread_count), "-o", output_path]
    seconds, peak_megabytes = [], []
    for stem in stems:
        cases_path = stem.with_suffix(output_path.suffix)
        elapsed, output = time_call(subprocess.check_output, [*command, cases_path, *options])
        seconds.append(elapsed)
        peak_megabytes.append(f"{int(output) / 1000:.0f}")
    title = f"jtree batch, {output_path.suffix.removeprefix('.')} in and out"
    return _Measurement(title, seconds, peak_memory=f"{' to '.join(peak_megabytes)} MB")


def _measure_dask(network, input_directories, output_directory):
    tree = network.compile()

    def query_dataset(input_directory):
        posteriors = tree.query_batch(dd.read_parquet(input_directory))
        posteriors.to_parquet(output_directory, overwrite=True, use_dictionary=False)

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        seconds = [measure_min_seconds(2, query_dataset, directory) for directory in input_directories]
    return _Measurement("Dask, two workers, parquet in and out", seconds)
