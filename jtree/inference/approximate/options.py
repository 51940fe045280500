"""The validated options of `compile_approximate`, besides those that it shares with `compile`."""

from dataclasses import dataclass

import numpy as np

from jtree.support.validation import validate_choice, validate_integer

METHODS = ("auto", "belief-propagation", "mini-bucket", "importance-sampling", "mean-field", "gibbs")
DEFAULT_TABLE_SIZE = 2**16
MAX_TABLE_SIZE = 2**31 - 1  # the core indexes tables with 32 bits


@dataclass(frozen=True)
class ApproximationOptions:
    """Stored pickles name these fields."""

    method: str
    max_table_size: int | None
    sample_count: int | None
    seed: int

    @property
    def table_size(self) -> int:
        """The bound for an approximate method."""
        return self.max_table_size or DEFAULT_TABLE_SIZE


def build_options(
    method: str, max_table_size: int | None, sample_count: int | None, seed: int | None
) -> ApproximationOptions:
    validate_choice("method", method, METHODS)
    if max_table_size is not None:
        max_table_size = min(validate_integer("max_table_size", max_table_size, 1), MAX_TABLE_SIZE)
    return ApproximationOptions(
        method,
        max_table_size,
        None if sample_count is None else validate_integer("sample_count", sample_count, 1),
        int(np.random.default_rng().integers(2**63)) if seed is None else validate_integer("seed", seed, 0),
    )
