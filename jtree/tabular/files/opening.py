"""Opens a file of cases, whatever its format."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from jtree.support.decoding import EncodingError
from jtree.tabular.files.arff import ArffFile, is_arff
from jtree.tabular.files.base import CaseFile, FileError, ReadRequest
from jtree.tabular.files.delimited import DelimitedFile
from jtree.tabular.files.header import MAX_HEADER_LINE
from jtree.tabular.files.netica import NeticaFile, is_netica
from jtree.tabular.files.parquet import ParquetTable
from jtree.tabular.files.text import LineReader

_GZIP_SIGNATURE = b"\x1f\x8b"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_SIGNATURE_LINE = 10_000  # an ARFF file may start with a long comment


@contextmanager
def open_case_file(path: str, request: ReadRequest) -> Iterator[CaseFile]:
    """Open a file or a directory. For the command, "-" is standard input."""
    is_stdin = request.is_command and path == "-"
    name = "standard input" if is_stdin else path
    try:
        if not is_stdin and os.path.isdir(path):
            request.reject_layout_options(name, "Parquet")
            yield ParquetTable(path)
            return
        if is_stdin and sys.stdin is None:
            raise FileError("Standard input is closed.")
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if is_stdin else stack.enter_context(open(path, "rb"))
            if is_stdin or not stream.seekable():
                pipe = stream
                stream = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            yield _open_stream(name, stream, request, stack)
    except (pa.ArrowInvalid, EncodingError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(f"{name} cannot be read: {error}") from None


def _open_stream(name: str, stream: Any, request: ReadRequest, stack: ExitStack) -> CaseFile:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    if signature in _WORKBOOK_SIGNATURES:
        raise FileError(f"{name} is a workbook or a ZIP archive. Save the cases as CSV, TSV or Parquet.")
    if signature == b"PAR1" or name.lower().endswith(".parquet"):
        request.reject_layout_options(name, "Parquet")
        return ParquetTable(name, stream)
    source = stream
    if signature.startswith(_GZIP_SIGNATURE):
        source = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
    reader = LineReader(name, source, request.options.encoding, lambda: stream.tell() / max(size, 1))
    lines = reader.peek_lines(_MAX_SIGNATURE_LINE)
    if any("\0" in line for line in lines[:MAX_HEADER_LINE]):
        raise FileError(
            f"{name} is neither text nor Parquet, or it has an encoding, such as utf-16-le, "
            f"that {request.format_option('encoding')} must name."
        )
    if is_arff(name, lines):
        return ArffFile(reader, request)
    return NeticaFile(reader, request) if is_netica(name, lines) else DelimitedFile(reader, request)
