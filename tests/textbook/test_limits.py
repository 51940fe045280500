"""The textbook algorithms respect `memory_limit` and `work_limit`."""

from functools import partial

import pytest

import jtree
from jtree.textbook import eliminate
from tests.helpers.networks import build_complete_graph, build_grid
from tests.helpers.processes import measure_peak_growth, requires_memory_measurement, run_in_subprocess
from tests.helpers.textbook_checks import CALIBRATION_METHODS

ALGORITHMS = (*CALIBRATION_METHODS, "eliminate")


def run_algorithm(tree, algorithm):
    return eliminate(tree, "x0") if algorithm == "eliminate" else tree.calibrate(method=algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("limit_name", ["memory_limit", "work_limit"])
def test_exceeding_a_limit_raises(algorithm, limit_name):
    with pytest.raises(jtree.TooLarge, match=limit_name):
        run_algorithm(build_complete_graph(15).compile(**{limit_name: 50_000}), algorithm)
    with pytest.raises(jtree.TooLarge, match="70 variables"):
        run_algorithm(build_complete_graph(70).compile(), algorithm)


def check_smallest_sufficient_limit(algorithm):
    network = build_grid(13)
    memory_limit = 1e6
    while True:
        memory_limit *= 1.1
        tree = network.compile(memory_limit=memory_limit, effort=0.1)
        assert tree.cliques  # triangulates before the measurement
        try:
            _, growth = measure_peak_growth(partial(run_algorithm, tree, algorithm))
        except jtree.TooLarge:
            continue
        assert growth <= memory_limit + 2e6, f"grew by {growth:,} bytes with memory_limit={memory_limit:,.0f}"
        return


@requires_memory_measurement
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_peak_memory_stays_below_the_smallest_sufficient_limit(algorithm):
    run_in_subprocess(check_smallest_sufficient_limit, algorithm)
