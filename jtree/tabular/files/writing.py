"""Writes results as CSV, TSV or Parquet, one block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from jtree.errors import Error
from jtree.tabular.files.decimals import format_number_lines

_FORMULA = r"^[\t\r]|^[\s\pZ]*([=@]|[+-][\s\pZ]*[^\s\pZ])"
_PLAIN_NUMBER = r"^ *[+-][0-9.,]*[0-9]\.?([eE][+-]?[0-9]+)?%? *$"
# Any delimiter counts, since a spreadsheet may split at another one and find a formula behind it.
_NEEDS_QUOTES = r'[,;\t"\r\n]'
_TEXT = pa.large_string()
CHUNK_NUMBERS = 1 << 16

type _Numbers = NDArray[np.float64]


class Writer(ABC):
    """A context manager that writes rows of kept columns, posteriors and the log evidence."""

    by_column: bool  # whether it prefers the posteriors in column-major order

    @abstractmethod
    def write_rows(self, kept_columns: Sequence[Any], posteriors: _Numbers, log_evidence: _Numbers) -> None: ...

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, exception_type: object, *details: object) -> None: ...


def open_writer(file: BinaryIO, output_format: str, schema: Any) -> Writer:
    if output_format == "parquet":
        return _ParquetWriter(file, schema)
    return _TextWriter(file, "\t" if output_format == "tsv" else ",", schema)


class _ParquetWriter(Writer):
    by_column = True

    def __init__(self, file: BinaryIO, schema: Any) -> None:
        # Posteriors rarely repeat, so dictionaries and statistics would cost time and save nothing.
        other_names = [field.name for field in schema if field.type != pa.float64()]
        self._writer = pq.ParquetWriter(file, schema, use_dictionary=other_names, write_statistics=other_names)

    def write_rows(self, kept_columns: Sequence[Any], posteriors: _Numbers, log_evidence: _Numbers) -> None:
        columns = [*kept_columns, *map(_wrap_numbers, (*posteriors.T, log_evidence))]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=self._writer.schema))

    def __exit__(self, exception_type: object, *details: object) -> None:
        self._writer.close()


class _TextWriter(Writer):
    """Defers the header until the first block, so that an error in that block leaves the output empty."""

    by_column = False

    def __init__(self, file: BinaryIO, delimiter: str, schema: Any) -> None:
        self._file = file
        self._delimiter = delimiter
        self._schema = schema
        self._has_header = False

    def write_rows(self, kept_columns: Sequence[Any], posteriors: _Numbers, log_evidence: _Numbers) -> None:
        kept_fields = zip(kept_columns, self._schema, strict=False)  # the schema continues with the numbers
        kept_texts = [_quote_cells(_cast_to_text(column, field)) for column, field in kept_fields]
        self._write_header()
        chunk_rows = CHUNK_NUMBERS // len(self._schema) + 1
        for start in range(0, len(log_evidence), chunk_rows):
            rows = slice(start, start + chunk_rows)
            text, offsets = format_number_lines(posteriors[rows], log_evidence[rows], ord(self._delimiter))
            lines = _wrap_text_buffer(text, offsets)
            if kept_texts:
                lines = _join_texts([*(column[rows] for column in kept_texts), lines], self._delimiter)
            byte_count = pc.sum(pc.binary_length(lines)).as_py()
            _validity, _offsets, data = lines.buffers()
            self._file.write(data[:byte_count])

    def __exit__(self, exception_type: object, *details: object) -> None:
        if exception_type is None:
            self._write_header()

    def _write_header(self) -> None:
        if not self._has_header:
            self._has_header = True
            names = _quote_cells(_escape_formulas(_build_text_array(self._schema.names)))
            self._file.write(f"{self._delimiter.join(names.to_pylist())}\n".encode())


def _cast_to_text(column: Any, field: Any) -> Any:
    try:
        texts = column.cast(_TEXT).combine_chunks()
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise Error(f"The column {field.name!r} ({field.type}) has no text form. Write Parquet instead.") from None
    return texts if pa.types.is_floating(field.type) or pa.types.is_integer(field.type) else _escape_formulas(texts)


def _escape_formulas(texts: Any) -> Any:
    """Prefix an apostrophe to each text that a spreadsheet would evaluate as a formula."""
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if not is_formula.true_count:
        return texts
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _PLAIN_NUMBER))
    return pc.if_else(is_formula, _join_texts([_build_text_array(["'"])[0], texts], ""), texts)


def _quote_cells(texts: Any) -> Any:
    needs_quotes = pc.match_substring_regex(texts, _NEEDS_QUOTES)
    if not needs_quotes.true_count:
        return texts
    quote = _build_text_array(['"'])[0]
    return pc.if_else(needs_quotes, _join_texts([quote, pc.replace_substring(texts, '"', '""'), quote], ""), texts)


def _join_texts(parts: Sequence[Any], separator: str) -> Any:
    return pc.binary_join_element_wise(*parts, _build_text_array([separator])[0], null_handling="replace")


def _build_text_array(texts: Sequence[str]) -> Any:
    """Avoid `pa.array`, which imports pandas and so takes longer than the rest of a small job."""
    encoded = [text.encode() for text in texts]
    return _wrap_text_buffer(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def _wrap_text_buffer(data: Any, offsets: NDArray[np.int64]) -> Any:
    return pa.Array.from_buffers(_TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _wrap_numbers(column: _Numbers) -> Any:
    return pa.Array.from_buffers(pa.float64(), len(column), [None, pa.py_buffer(np.ascontiguousarray(column))])
