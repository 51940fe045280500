"""The cost of solving a query. Stored pickles name this module."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """What one case takes, counted before zeros are dropped.

    Attributes:
        multiply_adds: All arithmetic, including what a plan precomputes from the tables alone.
        bytes: The memory of the plan and its workspace.
    """

    multiply_adds: int
    bytes: int
