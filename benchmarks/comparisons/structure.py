"""Learning a Chow-Liu tree from a frame, against pgmpy's tree search.

jtree's time includes inferring the states and fitting the tables. pgmpy's is that of the graph alone.
"""

import numpy as np
import pandas as pd
from pgmpy.estimators import TreeSearch

import jtree
from benchmarks.harness.report import format_duration, format_ratio, print_header, print_row
from benchmarks.harness.timing import time_call

COPY_PROBABILITY = 0.6  # that a variable has the state of its parent


def add_arguments(parser):
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--states", type=int, default=4)
    parser.add_argument("--peer-rows", type=int, help="time pgmpy on fewer rows, and scale its time (default: all)")


def run_comparison(arguments):
    frame, edges = _sample_tree(arguments.rows, arguments.columns, arguments.states)
    peer_frame = frame[: arguments.peer_rows]
    _learn_with_jtree(frame[:100], arguments.states)  # imports SciPy
    seconds, found_edges = time_call(_learn_with_jtree, frame, arguments.states)
    peer_seconds, peer_edges = time_call(_learn_with_pgmpy, peer_frame)
    print_header("library", "rows", "time", "true edges found", "time per row, relative to jtree")
    for name, row_count, duration, result in (
        ("jtree", len(frame), seconds, found_edges),
        ("pgmpy", len(peer_frame), peer_seconds, peer_edges),
    ):
        found_count = len(edges & set(map(frozenset, result)))
        ratio = duration / row_count / (seconds / len(frame))
        print_row(
            name, f"{row_count:,}", format_duration(duration), f"{found_count} of {len(edges)}", format_ratio(ratio)
        )


def _sample_tree(row_count, column_count, state_count):
    rng = np.random.default_rng(0)
    columns, edges = {}, set()
    for index in range(column_count):
        states = rng.integers(state_count, size=row_count, dtype=np.int16)
        if index:
            parent = f"v{rng.integers(index)}"
            states = np.where(rng.random(row_count) < COPY_PROBABILITY, columns[parent], states)
            edges.add(frozenset([parent, f"v{index}"]))
        columns[f"v{index}"] = states
    return pd.DataFrame(columns), edges


def _learn_with_jtree(frame, state_count):
    network = jtree.BayesianNetwork.from_data(frame, structure="chow-liu", bins=max(state_count, 2), threads=1)
    return [(parent, name) for name, parents in network.parents.items() for parent in parents]


def _learn_with_pgmpy(frame):
    return list(TreeSearch(frame, root_node="v0", n_jobs=1).estimate("chow-liu", show_progress=False).edges)
