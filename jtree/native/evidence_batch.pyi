from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

UNOBSERVED: Final[int]
OBSERVED: Final[int]
GENERAL: Final[int]

class EvidenceBatch:
    cards: Final[NDArray[np.int32]]
    codes: Final[NDArray[np.int32]]
    columns: Final[Sequence[int] | None]
    likelihoods: Final[dict[int, NDArray[np.float64]]]
    invalid_cell: Final[tuple[int, int] | None]
    pattern: Final[bytes]
    pattern_hash: Final[int]
    row_count: Final[int]
    partial_column_count: Final[int]
    row_weights: NDArray[np.float64] | None
    def __init__(
        self,
        cards: NDArray[np.int32],
        codes: NDArray[np.int32],
        columns: Sequence[int] | None,
        likelihoods: dict[int, NDArray[np.float64]],
    ) -> None: ...
    def select_rows(self, rows: NDArray[np.intp]) -> EvidenceBatch: ...
    def expand_row(self, row: int) -> EvidenceBatch: ...
