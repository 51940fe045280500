"""Runs the native sampler in independent populations of particles, within the memory limit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.problem import Problem
from jtree.native.approximation import Propagation
from jtree.support.chunking import iter_chunks

MEMORY_SHARE = 0.25
MAX_POPULATION_BYTES = 32e6
MAX_PARTICLES = 4096
CHUNK_CELLS = 1 << 22  # of the results of one native call
NS_PER_CLUSTER, NS_PER_STATE = 4, 3
START_PARTICLES, START_NS = 256, 1e8  # for the starts of other methods


class Populations(NamedTuple):
    log_z: NDArray[np.float64]  # -inf for a population in which no particle survived
    marginals: NDArray[np.float64]  # by population and state of a vertex
    draws: NDArray[np.int32]  # by population, draw and vertex


def estimate_particle_ns(propagation: Propagation) -> float:
    graph = propagation.graph
    return NS_PER_CLUSTER * graph.cluster_count + NS_PER_STATE * len(graph.factors.model_states) + 1


def limit_particle_count(problem: Problem, propagation: Propagation, count: float) -> int:
    """It does not depend on the threads, so neither do the samples."""
    byte_count = min(MAX_POPULATION_BYTES, MEMORY_SHARE * problem.context.memory_limit)
    return max(1, int(min(count, MAX_PARTICLES, byte_count / propagation.graph.particle_bytes)))


def iter_populations(
    problem: Problem, propagation: Propagation, population_count: int, particle_count: int, draw_count: int = 0
) -> Iterator[Populations]:
    """Yield the populations a chunk at a time."""
    context, factors = problem.context, problem.factors
    byte_count = MEMORY_SHARE * context.memory_limit
    fitting_count = int(byte_count / (particle_count * propagation.graph.particle_bytes))
    thread_count = max(1, min(context.model.thread_count, fitting_count))
    cell_count = len(factors.model_states) + draw_count * len(factors.vertex_variables) + 1
    for chunk in iter_chunks(population_count, cell_count, int(min(CHUNK_CELLS, byte_count / 32))):
        count = chunk.stop - chunk.start
        yield Populations(*propagation.sample(count, particle_count, draw_count, problem.draw_seed(), thread_count))


def draw_starts(problem: Problem, propagation: Propagation, count: int) -> NDArray[np.int32]:
    """Return up to `count` independent assignments of all variables, each of positive weight."""
    affordable_count = START_NS / (count * estimate_particle_ns(propagation))
    particle_count = limit_particle_count(problem, propagation, min(START_PARTICLES, affordable_count))
    chunks = iter_populations(problem, propagation, count, particle_count, 1)
    return problem.complete_assignments(np.concatenate([chunk.draws[chunk.log_z > -np.inf, 0] for chunk in chunks]))
