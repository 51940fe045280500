"""The shape of a conditional table, and the ways in which files specify its entries."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.formats.parsing.normalization import FloatArray
from jtree.support.messages import format_list


class Family:
    """A variable and its parents. Its table has a row for each parent configuration and a column for each state."""

    __slots__ = ("cards", "child", "line", "parents", "row_count", "row_lines", "states", "width")

    def __init__(self, states: Mapping[str, Mapping[str, int]], child: str, parents: Sequence[str], line: int) -> None:
        self.states = states  # for each variable of the network, the index of each label
        self.child = child
        self.parents = parents
        self.cards = tuple([len(states[parent]) for parent in parents])
        self.row_count = prod(self.cards)
        self.width = len(states[child])
        self.line = line  # of the table; a parser refines it once it finds the entries
        self.row_lines: NDArray[np.intp] | None = None  # set if the file lists the rows separately

    def get_entry_line(self, offset: int) -> int:
        return self.line if self.row_lines is None else int(self.row_lines[offset // self.width])

    def get_state_index(self, variable: str, label: str) -> int:
        """Return the index of a state that the table names."""
        indices = self.states[variable]
        if label not in indices:
            choices = format_list(list(indices))
            raise self.build_error(f"names the state {format_excerpt(label)}, but {variable!r} has {choices}")
        return indices[label]

    def describe_row(self, row: int) -> str:
        """Return the subject of an error message about a row."""
        if not self.parents:
            return f"The table of {self.child!r}"
        configuration = zip(self.parents, np.unravel_index(row, self.cards), strict=True)
        key = ", ".join(f"{parent}={list(self.states[parent])[state]}" for parent, state in configuration)
        return f"The row ({key}) of {self.child!r}"

    def build_error(self, predicate: str) -> ParseError:
        """Return an error about the whole table. `predicate` completes the sentence."""
        return ParseError(f"The table of {self.child!r} {predicate}.", self.line)

    def reshape_row_major(self, numbers: FloatArray) -> FloatArray:
        """Return the table for a list in which the child's state changes fastest."""
        if len(numbers) != (size := self.row_count * self.width):
            shape = f"{self.width:,} states for each of {self.row_count:,} rows"
            raise self.build_error(f"has {len(numbers):,} numbers, but needs {size:,}: {shape}")
        return numbers.reshape(self.row_count, self.width)

    def reshape_column_major(self, numbers: FloatArray) -> FloatArray:
        """Return the table for a list in which the child's state changes slowest."""
        return self.reshape_row_major(numbers).reshape(self.width, self.row_count).T

    def validate_row(self, numbers: FloatArray, line: int) -> FloatArray:
        if len(numbers) != self.width:
            raise ParseError(f"A row of {self.child!r} has {len(numbers):,} numbers for {self.width:,} states.", line)
        return numbers

    def fill_missing_rows(
        self, table: FloatArray, row_lines: NDArray[np.intp], default: tuple[FloatArray, int] | None
    ) -> FloatArray:
        """Complete and return `table`. A row is missing where `row_lines` is 0; `default` is a row and its line."""
        self.row_lines = row_lines
        if np.count_nonzero(row_lines) < self.row_count:
            if default is None:
                raise ParseError(f"{self.describe_row(int(row_lines.argmin()))} is missing.", self.line)
            default_row, default_line = default
            is_missing = row_lines == 0
            np.copyto(table, self.validate_row(default_row, default_line), where=is_missing[:, None])
            row_lines[is_missing] = default_line
        return table

    def build_uniform_table(self) -> FloatArray:
        return np.broadcast_to(1 / self.width, (self.row_count, self.width))

    def build_deterministic_table(self, outcomes: Sequence[int]) -> FloatArray:
        """Return the table in which row i gives probability 1 to the state `outcomes[i]`."""
        if len(outcomes) != self.row_count:
            raise self.build_error(f"has {len(outcomes):,} states for {self.row_count:,} rows")
        table = np.zeros((self.row_count, self.width))
        table[np.arange(self.row_count), outcomes] = 1
        return table
