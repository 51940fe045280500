from typing import Final

import numpy as np
from numpy.typing import NDArray

from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.plans import NativeModel
from jtree.native.queries import QuerySpec

class FactorGraph:
    is_impossible: Final[bool]
    vertex_variables: Final[NDArray[np.int32]]
    barren_vertices: Final[NDArray[np.int32]]
    state_offsets: Final[NDArray[np.int64]]
    model_states: Final[NDArray[np.int32]]
    first_states: Final[NDArray[np.int32]]
    def __init__(self, model: NativeModel, query: QuerySpec, row: EvidenceBatch, exponent: float = 1) -> None: ...
    def find_order(
        self, heuristic: int, skips_barren: bool, budget_ns: float, budget_ns_per_entry: float, abort_size: float
    ) -> NDArray[np.int32]: ...
    def fit_mean_field(
        self, marginals: NDArray[np.float64], max_sweeps: int, tolerance: float
    ) -> tuple[float, float, int]: ...

class JoinGraph:
    factors: Final[FactorGraph]
    cluster_count: Final[int]
    split_count: Final[int]
    largest_size: Final[int]
    work: Final[float]
    particle_bytes: Final[float]
    def __init__(
        self, factors: FactorGraph, order: NDArray[np.int32], max_table_size: float, max_work: float, skips_barren: bool
    ) -> None: ...

class Propagation:
    graph: Final[JoinGraph]
    def __init__(self, graph: JoinGraph) -> None: ...
    def reset(self, uses_mini_buckets: bool) -> None: ...
    def collect(self, damping: float, tolerance: float = 0) -> float: ...
    def distribute(self, visits_exact_buckets: bool) -> float: ...
    def measure_clamping(self) -> float: ...
    def estimate_log_z(self) -> float: ...
    def copy_marginals(self) -> NDArray[np.float64]: ...
    def sample(
        self, population_count: int, particle_count: int, draw_count: int, seed: int, thread_count: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int32]]: ...
