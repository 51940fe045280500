"""The interface that every format of case file implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, replace
from typing import Any

from jtree.errors import EvidenceError
from jtree.model.variables import Variables
from jtree.tabular.cells import CellDecoder, build_cell_decoder
from jtree.tabular.number_cells import NumberCellDecoder
from jtree.tabular.options import ReadOptions


class FileError(EvidenceError):
    """A file of cases cannot be read. The message starts with the location."""


@dataclass(frozen=True)
class ReadRequest:
    """The variables, options and columns with which to read a file."""

    variables: Variables
    options: ReadOptions
    kept_names: Sequence[str] = ()  # columns that are copied, whether or not they are variables
    is_command: bool = False  # whether the caller is `jtree batch`, whose options are flags
    ignores_other_columns: bool = False  # otherwise a column without a use is an error, unless `options.columns` is set
    has_variables: bool = True  # otherwise `variables` is a placeholder, and the file names its own columns

    def format_option(self, keyword: str) -> str:
        """Return a keyword of `ReadOptions` as the caller spells it."""
        if not self.is_command:
            return f"{keyword}="
        return "--column" if keyword == "columns" else f"--{keyword}"

    def reject_layout_options(self, path: str, format_name: str) -> None:
        """Raise if `separator` or `names` is set, for a format that declares its own columns."""
        for keyword in ("separator", "names"):
            if getattr(self.options, keyword) is not None:
                raise FileError(f"{path}: {self.format_option(keyword)} does not apply to {format_name}. Omit it.")


@dataclass(frozen=True)
class RecordNumbers:
    """The locations of consecutive cases in a file."""

    path: str
    unit: str  # "line" or "row"
    numbers: Sequence[int]  # of each case, counted from 1

    def format_location(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.numbers[row]}"


@dataclass(frozen=True)
class Block:
    """Consecutive cases of a file."""

    columns: list[Any]  # chunked arrays of Arrow, in the requested order
    record_numbers: RecordNumbers
    progress: float  # the fraction of the input read so far


class CaseFile(ABC):
    """A file of cases, read one block at a time."""

    names: list[str]
    header_location: str
    optional_columns: AbstractSet[int] = frozenset()  # may be neither a variable nor kept
    weight_column: int | None = None  # text, in which null means 1
    weights_may_number_rows = False  # whether that column's name is also used for row numbers
    may_repeat_header = False  # whether a second header would parse as a case
    missing_markers: tuple[str, ...] = ()  # of this format, beyond those of every table

    @abstractmethod
    def get_type(self, column: int) -> Any:
        """Return the Arrow type of a column."""

    @abstractmethod
    def iter_blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        """Yield `columns` of every case."""

    def get_categories(self, column: int) -> tuple[str, ...]:
        """Return the values that a text format declares for a column, if any."""
        return ()

    def format_column_location(self, column: int) -> str:
        """Return where a column is named, for a message."""
        return self.header_location

    def build_cell_decoder(self, options: ReadOptions) -> CellDecoder:
        """Return the decoder of this format's cells."""
        return build_cell_decoder(self._add_markers(options))

    def build_number_cell_decoder(self, options: ReadOptions) -> NumberCellDecoder:
        """Return the decoder of this format's cells for continuous variables."""
        return NumberCellDecoder(self._add_markers(options))

    def _add_markers(self, options: ReadOptions) -> ReadOptions:
        return replace(options, missing=(*options.list_missing_markers(), *self.missing_markers))


def has_suffix(path: str, *suffixes: str) -> bool:
    """Return whether `path` ends with one of the lowercase `suffixes`, in any letter case and before any `.gz`."""
    return path.lower().removesuffix(".gz").endswith(suffixes)
