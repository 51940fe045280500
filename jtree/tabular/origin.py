"""Converts arrays of results to frames of the library that supplied the cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.model.labels import Label
from jtree.support.optional import import_optional
from jtree.support.validation import find_duplicate

type ScoreColumns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Origin:
    """The library, index and memory order of the input. `Origin()` is an input that is no frame, and builds pandas'.

    Stored pickles name this class and its fields.
    """

    by_column: bool = False  # whether results should be column-major
    backend: str = "pandas"  # as Narwhals names it
    index: Any = None  # of a pandas input

    def build_number_frame(self, names: Sequence[str], values: NDArray[np.float64], scores: ScoreColumns) -> Any:
        """Return a frame of `values` and then `scores`. Polars and Arrow share long, read-only arrays."""
        all_names = (*names, *scores)
        reject_duplicate_columns(all_names)
        is_wide_polars = self.backend == "polars" and 0 < 2 * len(values) < len(all_names)
        has_flags = any(column.dtype != np.float64 for column in scores.values())
        if has_flags or (self.backend != "pandas" and not is_wide_polars):
            return self.build_frame({**dict(zip(names, values.T, strict=True)), **scores})
        # pandas writes to its arrays in place, so it gets a copy: one block, in the memory order of `values`.
        block = np.empty((len(values), len(all_names)), order="F" if values.flags.f_contiguous else "C")
        np.concatenate([values, *(column[:, None] for column in scores.values())], axis=1, out=block)
        if is_wide_polars:  # Polars takes microseconds for each series, so it gets the few rows as its series
            rows = {str(index): row for index, row in enumerate(block)}
            return import_optional("polars", "polars").DataFrame(rows).transpose(column_names=all_names)
        header = _get_column_index(all_names).copy()
        return import_optional("pandas", "frames").DataFrame(block, self._copy_index(), header, copy=False)

    def build_label_frame(
        self, states: Mapping[str, tuple[Label, ...]], codes: NDArray[np.int32], scores: ScoreColumns
    ) -> Any:
        """Return a frame of labels and then `scores`. A column is integer or categorical, and null for the code -1."""
        reject_duplicate_columns([*states, *scores])
        build_column = _LABEL_COLUMN_BUILDERS.get(self.backend, _build_arrow_column)
        columns = {
            name: build_column(labels, column_codes)
            for (name, labels), column_codes in zip(states.items(), codes.T, strict=True)
        }
        return self.build_frame({**columns, **scores})

    def validate_row_order(self, parameter: str, value: Any) -> None:
        """Reject a series or frame whose index is a permutation of the input's, since rows are matched by position."""
        index = getattr(value, "index", None)
        if self.index is None or index is None or callable(index) or index.equals(self.index):
            return
        if set(index) == set(self.index):
            raise EvidenceError(
                f"{parameter} has the index of the cases in another order. "
                "Reindex it, or pass an array to match rows by position."
            )

    def build_frame(self, columns: dict[str, Any]) -> Any:
        if self.backend == "pandas":
            return import_optional("pandas", "frames").DataFrame(columns, index=self._copy_index())
        if self.backend == "pyarrow":
            return import_optional("pyarrow", "frames").table(columns)
        return import_optional("narwhals", "frames").from_dict(columns, backend=self.backend).to_native()

    def _copy_index(self) -> Any:
        return None if self.index is None else self.index.copy()


def reject_duplicate_columns(names: Iterable[str]) -> None:
    if (name := find_duplicate(names)) is not None:
        raise EvidenceError(
            f"Two columns of the result would be named {name!r}. Rename a variable, a label or a column, "
            "or omit one of the two."
        )


@lru_cache(maxsize=16)
def _get_column_index(names: tuple[str, ...]) -> Any:
    """Return a shared index, since building one takes far longer than building a short frame."""
    return import_optional("pandas", "frames").Index(names)


def build_label_array(labels: tuple[Label, ...], codes: NDArray[np.int32]) -> NDArray[Any]:
    """Return the label of each code, and None for -1."""
    if _fits_int64(labels) and codes.min(initial=0) >= 0:
        return np.asarray(np.array(labels, dtype=np.int64)[codes])
    return np.asarray(np.array([*labels, None], dtype=object)[codes])


def _fits_int64(labels: tuple[Label, ...]) -> bool:
    return all(isinstance(label, int) and abs(label) < 2**63 for label in labels)


def _format_labels(labels: tuple[Label, ...]) -> list[str]:
    """Return the labels as strings, since a column of Polars or Arrow has a single type."""
    texts = [str(label) for label in labels]
    if (text := find_duplicate(texts)) is not None:
        raise EvidenceError(f"A Polars or Arrow column cannot distinguish the labels {text} and {text!r}.")
    return texts


def _build_pandas_column(labels: tuple[Label, ...], codes: NDArray[np.int32]) -> Any:
    pandas = import_optional("pandas", "frames")
    if not _fits_int64(labels):
        return pandas.Categorical.from_codes(codes, dtype=_get_categorical_dtype(labels), validate=False)
    values = np.array(labels, dtype=np.int64)[codes]
    is_missing = codes < 0
    return pandas.arrays.IntegerArray(values, is_missing) if is_missing.any() else values


@lru_cache(maxsize=1024)
def _get_categorical_dtype(labels: tuple[Label, ...]) -> Any:
    """Return a shared dtype, since building one takes far longer than building a short column."""
    return import_optional("pandas", "frames").CategoricalDtype(list(labels))


def _build_polars_column(labels: tuple[Label, ...], codes: NDArray[np.int32]) -> Any:
    polars = import_optional("polars", "polars")
    if _fits_int64(labels):
        return polars.Series([*labels, None], dtype=polars.Int64).gather(codes)
    texts = _format_labels(labels)
    return polars.Series([*texts, None], dtype=polars.Enum(texts)).gather(codes)


def _build_arrow_column(labels: tuple[Label, ...], codes: NDArray[np.int32]) -> Any:
    arrow = import_optional("pyarrow", "frames")
    indices = arrow.array(codes, mask=codes < 0)
    if _fits_int64(labels):
        return arrow.chunked_array([arrow.array(labels, arrow.int64()).take(indices)])
    return arrow.chunked_array([arrow.DictionaryArray.from_arrays(indices, _format_labels(labels))])


_LABEL_COLUMN_BUILDERS = {"pandas": _build_pandas_column, "polars": _build_polars_column}
