"""Parquet files, and directories of them as Dask, Spark and PyArrow write them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from jtree.support.messages import format_list
from jtree.support.validation import find_duplicate
from jtree.tabular.files.base import Block, CaseFile, FileError, RecordNumbers

BLOCK_CELLS = 1 << 20
MIN_BLOCK_ROWS = 1 << 10
MAX_BLOCK_ROWS = 1 << 16
_UNNAMED_INDEX_PREFIXES = ("__index_level_", "__null_dask_index__")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True)
class _Part:
    """One file of the table."""

    path: str
    stream: BinaryIO | None  # where the file is open already
    schema: Any
    row_count: int
    partition_values: dict[str, str | None]  # from its directories named KEY=VALUE

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.schema.names, *self.partition_values]))


class ParquetTable(CaseFile):
    """Columns keep their types, and only those in use are read. Without `stream`, `path` is a directory."""

    def __init__(self, path: str, stream: BinaryIO | None = None) -> None:
        self.header_location = path
        sources = [(path, {})] if stream else list(_iter_part_paths(path, {}, set()))
        if not sources:
            raise FileError(f"{path} is a directory that contains no Parquet file.")
        self._parts: list[_Part] = []
        for part_path, partition_values in sources:
            self._add_part(part_path, stream, partition_values)
        # An empty part may have a placeholder schema.
        self._parts = [part for part in self._parts if part.row_count] or self._parts[:1]
        first = self._parts[0]
        self.names = [name for name in first.names if not name.startswith(_UNNAMED_INDEX_PREFIXES) or stream]
        index_names = _get_index_names(first.schema)
        self.optional_columns = {
            column
            for column, name in enumerate(self.names)
            if name.startswith(_UNNAMED_INDEX_PREFIXES) or name in index_names
        }
        for part in self._parts[1:]:
            unshared_names = set(part.names).symmetric_difference(self.names)
            if names := sorted(name for name in unshared_names if not name.startswith(_UNNAMED_INDEX_PREFIXES)):
                raise FileError(
                    f"{part.path} and {first.path} have different columns: only one has {format_list(names)}."
                )

    def get_type(self, column: int) -> Any:
        name = self.names[column]
        types = dict.fromkeys(
            part.schema.field(name).type if part.schema.get_field_index(name) >= 0 else pa.string()
            for part in self._parts
        )
        if len(types) == 1:
            return next(iter(types))
        value_types = [
            arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type for arrow_type in types
        ]
        try:
            schemas = [pa.schema([(name, arrow_type)]) for arrow_type in value_types]
            return pa.unify_schemas(schemas, promote_options="permissive").field(name).type
        except pa.ArrowException:
            raise FileError(
                f"{self.header_location}: the column {name!r} has incompatible types in different files: "
                f"{format_list(list(map(str, types)))}."
            ) from None

    def iter_blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        names = [self.names[column] for column in columns]
        types = [self.get_type(column) for column in columns]
        block_rows = min(max(BLOCK_CELLS // max(len(names), 1), MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
        total_row_count = sum(part.row_count for part in self._parts)
        read_row_count = 0
        for part in self._parts:
            stored_names = list(set(names).intersection(part.schema.names))
            first_row = 1
            with _open_part(part.path, part.stream) as file:
                for batch in file.iter_batches(block_rows, columns=stored_names, use_threads=False):
                    arrays = list(map(partial(_read_column, batch, part), names, types, strict=True))
                    numbers = RecordNumbers(part.path, "row", range(first_row, first_row + len(batch)))
                    first_row += len(batch)
                    read_row_count += len(batch)
                    yield Block(arrays, numbers, read_row_count / total_row_count)

    def _add_part(self, path: str, stream: BinaryIO | None, partition_values: dict[str, str | None]) -> None:
        with _open_part(path, stream) as file:
            schema = file.schema_arrow
            row_count = file.metadata.num_rows
        if (name := find_duplicate(schema.names)) is not None:
            raise FileError(f"{path}: two columns are named {name!r}.")
        if self._parts and schema.equals(self._parts[-1].schema):
            schema = self._parts[-1].schema  # so that memory does not grow with parts times columns
        self._parts.append(_Part(path, stream, schema, row_count, partition_values))


@contextmanager
def _open_part(path: str, stream: BinaryIO | None) -> Iterator[Any]:
    try:
        with nullcontext(stream) if stream else open(path, "rb") as source:
            yield pq.ParquetFile(source, buffer_size=1 << 16, pre_buffer=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # Arrow reports corrupt data as an OSError without errno
            raise
        hint = "" if stream else " In a directory of cases, only a name that starts with _ or . is skipped."
        raise FileError(f"{path} cannot be read as Parquet: {str(error).strip().rstrip('.')}.{hint}") from None


def _get_index_names(schema: Any) -> list[object]:
    try:
        return list(schema.pandas_metadata["index_columns"])
    except KeyError, TypeError, ValueError:  # the metadata is optional, so invalid metadata is ignored
        return []


def _read_column(batch: Any, part: _Part, name: str, arrow_type: Any) -> Any:
    if batch.schema.get_field_index(name) >= 0:
        array = batch.column(name)
        array.validate(full=True)  # the reader does not check that text is UTF-8
    else:
        array = pa.repeat(pa.scalar(part.partition_values[name], pa.string()), len(batch))
    return pa.chunked_array([array if array.type == arrow_type else array.cast(arrow_type)])


def _iter_part_paths(
    directory: str, partition_values: dict[str, str | None], visited: set[str]
) -> Iterator[tuple[str, dict[str, str | None]]]:
    """Yield each data file and its partition values, in natural order: part.9 comes before part.10."""
    if (real_path := os.path.realpath(directory)) in visited:
        raise FileError(f"{directory} is a link to a directory that has been read already.")
    visited.add(real_path)
    for name in sorted(os.listdir(directory), key=_build_natural_key):
        path = os.path.join(directory, name)
        if name in _TRANSACTION_LOGS:
            raise FileError(
                f"{directory} is a {_TRANSACTION_LOGS[name]} table, whose files may contain deleted rows. "
                "Export it as plain Parquet."
            )
        is_partition = "=" in name and os.path.isdir(path)
        if name.startswith(".") or (name.startswith("_") and not is_partition) or name.endswith("_$folder$"):
            continue
        if is_partition:
            key, value = map(unquote, name.split("=", 1))
            values = {**partition_values, key: None if value == _NULL_PARTITION else value}
            yield from _iter_part_paths(path, values, visited)
        elif os.path.isdir(path):
            yield from _iter_part_paths(path, partition_values, visited)
        else:
            yield path, partition_values


def _build_natural_key(name: str) -> tuple[list[str | int], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))], name
