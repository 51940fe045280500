"""Tables in extended range, where no product underflows or overflows."""

from collections.abc import Iterable
from functools import reduce
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jtree.model.layout import Scope
from jtree.native import kernels

ENTRY_BYTES = 16


class Potential(NamedTuple):
    """Weights over variable indices. The last axis of `values` holds a mantissa and an exponent of two."""

    values: NDArray[np.float64]
    scope: Scope


class Edge(NamedTuple):
    """In a list of edges, those below a clique precede the one above it."""

    child: int
    parent: int
    separator: Scope


def build_potential(scope: Scope, values: NDArray[np.float64]) -> Potential:
    return Potential(kernels.extend_range(np.asarray(values, order="C")), scope)


ONE = build_potential((), np.ones(()))


class Algebra(NamedTuple):
    """The kernels on potentials, each on up to `thread_count` threads."""

    thread_count: int

    def multiply(self, potentials: Iterable[Potential]) -> Potential:
        """Multiply the smallest first, so that few intermediate products are large."""
        return reduce(self._multiply_pair, sorted(potentials, key=lambda potential: potential.values.size) or [ONE])

    def marginalize(self, potential: Potential, scope: Scope, times: Potential = ONE) -> Potential:
        """Sum `potential * times` down to `scope`, without storing the product."""
        values = kernels.marginalize(potential, scope, times=times, extended=True, thread_count=self.thread_count)
        return Potential(values, scope)

    def absorb(self, receiver: Potential, new_separator: Potential, old_separator: Potential) -> Potential:
        """Return receiver * new_separator / old_separator, with 0/0 = 0."""
        scope = tuple(sorted(receiver.scope))
        values = kernels.absorb(
            receiver, new_separator, old_separator, scope, extended=True, thread_count=self.thread_count
        )
        return Potential(values, scope)

    def divide(self, numerator: Potential, denominator: Potential, scope: Scope) -> Potential:
        """Return the ratio with its axes in the order of `scope`."""
        return Potential(
            kernels.divide(numerator, denominator, scope, extended=True, thread_count=self.thread_count), scope
        )

    def _multiply_pair(self, left: Potential, right: Potential) -> Potential:
        scope = tuple(sorted({*left.scope, *right.scope}))
        return Potential(kernels.multiply(left, right, scope, extended=True, thread_count=self.thread_count), scope)


def compute_log(scalar: Potential) -> float:
    """Return the natural logarithm of a potential over no variables."""
    mantissa, exponent = scalar.values.tolist()
    return log(mantissa) + exponent * log(2) if mantissa else -np.inf
