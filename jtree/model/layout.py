"""A network without its numbers: the scope of each table, and its offset in one flat array."""

from collections.abc import Sequence
from itertools import accumulate, chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ModelError
from jtree.model.variables import Variables

MAX_AXES = 64  # NumPy's limit for one array

type Scope = tuple[int, ...]  # variable indices


class Layout:
    """Networks that differ only in their numbers share one layout, so engines can key graph-only work on it."""

    def __init__(self, variables: Variables, scopes: Sequence[Sequence[int]]) -> None:
        self.variables = variables
        self.scopes: tuple[Scope, ...] = tuple(map(tuple, scopes))
        cards = variables.cards.tolist()
        self.shapes = tuple([tuple([cards[variable] for variable in scope]) for scope in self.scopes])
        for scope in self.scopes:
            if len(scope) > MAX_AXES:
                name = variables.names[scope[-1]]
                raise ModelError(f"The table of {name!r} has {len(scope)} variables; the limit is {MAX_AXES}.")
        self.table_offsets = tuple(accumulate(map(prod, self.shapes), initial=0))
        self.entry_count = self.table_offsets[-1]
        # The scopes in compressed sparse row form, for native code.
        self.scope_offsets = np.fromiter(accumulate(map(len, self.scopes), initial=0), np.int32)
        self.scope_variables = np.fromiter(chain.from_iterable(self.scopes), np.int32)
        self.scope_offsets.flags.writeable = self.scope_variables.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (self.variables, self.scopes)

    def get_table[T: np.generic](self, flat_values: NDArray[T], table: int) -> NDArray[T]:
        """Return one table as a view of `flat_values`."""
        return flat_values[self.table_offsets[table] : self.table_offsets[table + 1]].reshape(self.shapes[table])

    def locate_entry(self, offset: int) -> tuple[int, tuple[int, ...]]:
        """Return the table that holds an entry of the flat array, and the entry's state on each axis."""
        table = int(np.searchsorted(self.table_offsets, offset, side="right")) - 1
        return table, tuple(map(int, np.unravel_index(offset - self.table_offsets[table], self.shapes[table])))
