"""The distinct values of each column of a table, for which no variables exist yet."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.intervals import is_pandas_interval
from jtree.model.variables import is_missing
from jtree.tabular.columns import PolarsColumn, convert_to_arrow, is_library_instance
from jtree.tabular.number_columns import convert_cells
from jtree.tabular.number_sources import is_numeric, unwrap_number_column

MAX_SKETCH_SIZE = 1 << 14  # of the numbers, and of the other values, that a partition reports


@dataclass(frozen=True)
class Profile:
    """What one column holds. The profiles of its parts add up."""

    numbers: NDArray[Any] = field(default_factory=lambda: np.empty(0, np.int8))  # distinct and ascending
    weights: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))  # of each number
    number_count: int = 0  # of the cells that hold one
    has_repeated_number: bool = False
    others: Counter[Any] = field(default_factory=Counter)  # the cells with text, booleans or pandas intervals
    categories: tuple[Any, ...] = ()  # in order, if the column declares them

    def __add__(self, other: Profile) -> Profile:
        parts = [part.numbers for part in (self, other) if len(part.numbers)] or [self.numbers]
        numbers = profile_numbers(np.concatenate(parts), np.concatenate([self.weights, other.weights]))
        return replace(
            numbers,
            number_count=self.number_count + other.number_count,
            has_repeated_number=numbers.has_repeated_number or self.has_repeated_number or other.has_repeated_number,
            others=self.others + other.others,
            categories=tuple(dict.fromkeys(self.categories + other.categories)),
        )

    def compress(self) -> Profile:
        """Return a profile of bounded size, in which a number stands for its light neighbours too."""
        others = Counter(dict(self.others.most_common(MAX_SKETCH_SIZE)))
        if len(self.numbers) <= MAX_SKETCH_SIZE or not self.weights.any():
            return replace(self, others=others)
        buckets = (np.cumsum(self.weights) * (MAX_SKETCH_SIZE / self.weights.sum())).astype(np.intp)
        is_kept = np.diff(buckets, prepend=-1) > 0
        is_kept[-1] = True
        starts = np.flatnonzero(is_kept)
        return replace(self, numbers=self.numbers[starts], weights=np.add.reduceat(self.weights, starts), others=others)


def profile_numbers(numbers: NDArray[Any], weights: NDArray[np.float64] | None = None) -> Profile:
    """NaN is a missing value."""
    if numbers.dtype.kind == "f":
        is_present = ~np.isnan(numbers)
        numbers, weights = numbers[is_present], None if weights is None else weights[is_present]
    totals: NDArray[Any]
    if (
        weights is None
        and numbers.dtype.kind == "i"
        and len(numbers)
        and 0 <= numbers.min() <= numbers.max() < len(numbers)
    ):
        counts = np.bincount(numbers)  # several times as fast as sorting
        distinct, totals = np.flatnonzero(counts), counts[counts > 0]
    elif weights is None:
        distinct, totals = np.unique(numbers, return_counts=True)
    else:
        distinct, indices = np.unique(numbers, return_inverse=True)
        totals = np.bincount(indices, weights, len(distinct))
    return Profile(distinct, totals.astype(np.float64), len(numbers), len(distinct) < len(numbers))


def profile_column(name: str, column: Any, weights: NDArray[np.float64] | None = None) -> Profile:
    """`column` is a result of `unwrap_column`. `weights` applies to the rows of a numeric one."""
    if (categories := _list_categories(column)) is not None:
        return Profile(others=_count_categories(column), categories=tuple(categories))
    values = unwrap_number_column(column)
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        raise _build_type_error(name, values.dtype)
    if is_numeric(values):
        is_present = ~np.ma.getmaskarray(values) if isinstance(values, np.ndarray) else values.is_valid().to_numpy()
        if isinstance(values, np.ndarray):
            numbers = np.asarray(values) if is_present.all() else np.asarray(values)[is_present]
        else:
            numbers = values.drop_null().to_numpy()
        return profile_numbers(numbers, None if weights is None else weights[is_present])
    if is_library_instance(values, "pyarrow", "ChunkedArray"):
        values = convert_cells(values)
        if isinstance(values, np.ndarray):
            return profile_numbers(values, weights)
        if not isinstance(values, list):
            return Profile(others=count_arrow_values(values))
    return _profile_objects(name, values.tolist() if isinstance(values, np.ndarray) else list(values), weights)


def count_arrow_values(values: Any) -> Counter[Any]:
    counts = values.drop_null().value_counts()
    return Counter(dict(zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True)))


def _profile_objects(name: str, cells: list[Any], weights: NDArray[np.float64] | None) -> Profile:
    number_types, other_types = set(), set()
    for cell_type, cell in dict(zip(map(type, cells), cells, strict=True)).items():
        if isinstance(cell, str | bool | np.bool) or is_pandas_interval(cell):
            other_types.add(cell_type)
        elif (isinstance(cell, Real) and cell_type is not np.timedelta64) or cell_type.__name__ == "Decimal":
            number_types.add(cell_type)
        elif not is_missing(cell):
            raise _build_type_error(name, cell_type.__name__)
    rows = [row for row, cell in enumerate(cells) if type(cell) in number_types] if number_types else []
    numbers = np.array([cells[row] for row in rows])
    try:
        numbers = numbers.astype(np.float64) if numbers.dtype.hasobject else numbers
    except OverflowError:
        raise EvidenceError(f"Column {name!r} has an integer that is too large for a double.") from None
    others = Counter(cell for cell in cells if type(cell) in other_types) if other_types else Counter()
    return replace(profile_numbers(numbers, None if weights is None else weights[rows]), others=others)


def _list_categories(column: Any) -> Iterable[Any] | None:
    """Return the declared values of a pandas categorical, a Polars enum or an Arrow dictionary."""
    if is_library_instance(column, "pandas", "Categorical"):
        return list(column.categories)
    if isinstance(column, PolarsColumn) and is_library_instance(column.series.dtype, "polars", "Enum"):
        return list(column.series.dtype.categories)
    if is_library_instance(column, "pyarrow", "ChunkedArray") and hasattr(column.type, "index_type"):
        values = (value for chunk in column.chunks for value in chunk.dictionary.to_pylist())
        return [value for value in dict.fromkeys(values) if not is_missing(value)]
    return None


def _count_categories(column: Any) -> Counter[Any]:
    if is_library_instance(column, "pandas", "Categorical"):
        counts = np.bincount(column.codes.astype(np.intp) + 1, minlength=len(column.categories) + 1)[1:]
        return +Counter(dict(zip(column.categories, counts.tolist(), strict=True)))
    values = unwrap_number_column(column)
    values = convert_to_arrow(values) if isinstance(values, np.ndarray) else values
    return count_arrow_values(values.cast("large_string") if str(values.type) == "string_view" else values)


def _build_type_error(name: str, type_name: object) -> EvidenceError:
    return EvidenceError(
        f"Column {name!r} has values of type {type_name}, but states come from text, numbers or booleans. "
        "Convert it, or select the other columns with columns=."
    )
