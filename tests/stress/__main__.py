"""Stress-test the engine. The exit status is 0 only if every result is correct and every error is an exception."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import batched
from math import ceil

from jtree.support.resources import get_usable_cpu_count
from tests.stress.models import check_models
from tests.stress.process_cases import iter_process_cases, run_process_case

CHUNK_MODELS = 250


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 100,000 models and 1,000,000 queries")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first model")
    parser.add_argument("--jobs", type=int, default=get_usable_cpu_count(), help="the number of worker processes")
    arguments = parser.parse_args()
    if not arguments.scale > 0 or arguments.jobs < 1 or arguments.seed < 0:
        parser.error("--scale and --jobs must be > 0, and --seed must be >= 0")
    return arguments


def main():
    arguments = parse_arguments()
    seeds = range(arguments.seed, arguments.seed + ceil(100_000 * arguments.scale))
    failure_count = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        job_names = {}
        for check, *check_arguments in iter_process_cases(arguments.scale):
            job_names[pool.submit(run_process_case, check, *check_arguments)] = check.__name__
        for chunk in batched(seeds, CHUNK_MODELS, strict=False):
            job_names[pool.submit(check_models, chunk)] = f"models {chunk[0]} to {chunk[-1]}"
        for job in as_completed(job_names):
            failures = [repr(job.exception())] if job.exception() else job.result()
            print(f"{job_names[job]}: {'FAILED' if failures else 'ok'}", *failures, sep="\n", flush=True)
            failure_count += len(failures)
    print(f"{len(seeds):,} models, {failure_count:,} failures")
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
