import numpy as np
from numpy.typing import NDArray

def format_number_lines(
    values: NDArray[np.float64], last_column: NDArray[np.float64], delimiter: int
) -> tuple[NDArray[np.int8], NDArray[np.int64]]: ...
