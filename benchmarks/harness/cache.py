"""A file that stores the peers' results between runs of a comparison."""

import pickle
import sys
from pathlib import Path


def add_cache_argument(parser):
    parser.add_argument("--cache", type=Path, metavar="FILE", help="store the peers' results here, for later runs")


def load_or_compute(cache_path, key, compute):
    """Return the stored value of `key`, or call `compute` and store its result, unless `cache_path` is None."""
    if cache_path is None:
        return compute()
    try:
        entries = pickle.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    except pickle.UnpicklingError, EOFError, ImportError, AttributeError:
        sys.exit(f"--cache={cache_path} is not a cache of this version of the benchmarks. Name another file.")
    if key not in entries:
        entries[key] = compute()
        cache_path.write_bytes(pickle.dumps(entries))
    return entries[key]
