"""Text input and output for paths and open files, with gzip compression."""

import io
import os
from collections.abc import Iterable
from typing import IO, Any

from jtree.errors import ModelError
from jtree.formats.limits import MAX_DECOMPRESSED_BYTES
from jtree.formats.parsing.errors import ParseError
from jtree.support.decoding import EncodingError, decode_text, find_undecodable
from jtree.support.files import open_atomic

type PathOrFile = str | os.PathLike[str] | IO[bytes] | IO[str]

CHUNK_BYTES = 1 << 24
GZIP_MAGIC = b"\x1f\x8b"


def get_file_name(file: PathOrFile) -> str:
    """Return the name of `file` for error messages."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    if not hasattr(file, "read") and not hasattr(file, "write"):
        raise TypeError(f"Expected a path or an open file, got a {type(file).__name__}.")
    name = getattr(file, "name", None)
    return name if name and isinstance(name, str) else "<file>"


def read_content(source: PathOrFile) -> bytes | str:
    """Return the decompressed content of `source`."""
    content: bytes | str
    if isinstance(source, str | os.PathLike):
        with open(source, "rb", buffering=0) as stream:
            content = stream.read()
    else:
        try:
            content = source.read()
        except UnicodeError as error:
            raise ParseError(f"{error}. Open the file in binary mode.") from None
    return _decompress_gzip(content) if isinstance(content, bytes) and content.startswith(GZIP_MAGIC) else content


def decode_content(content: bytes | str, encoding: str | None = None) -> str:
    """Return `content` as text whose lines end in a line feed."""
    try:
        text = content.removeprefix("\ufeff") if isinstance(content, str) else decode_text(content, encoding)
    except EncodingError as error:
        raise ParseError(str(error)) from None
    if "\0" in text:
        raise ParseError(
            "The file is binary, not text. For UTF-32, or UTF-16 without a byte-order mark, name the encoding."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def write_text(chunks: Iterable[str], target: PathOrFile) -> None:
    """Write `chunks` as UTF-8. A path is replaced atomically, and is compressed if it ends in .gz."""
    if not isinstance(target, str | os.PathLike):
        file: IO[Any] = target
        text = "".join(chunks)  # a serializer's error must come before the first byte
        if hasattr(file, "encoding") and find_undecodable(text) is not None:
            raise ModelError("An annotation has bytes that did not decode. Open the file in binary mode to keep them.")
        file.write(text if hasattr(file, "encoding") else _encode_text(text))
        return
    with open_atomic(target) as stream:
        if os.fspath(target).lower().endswith(".gz"):
            from gzip import GzipFile

            with GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as gzip_stream:
                gzip_stream.writelines(map(_encode_text, chunks))
        else:
            stream.writelines(map(_encode_text, chunks))


def _encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _decompress_gzip(data: bytes) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            if len(content := stream.read(CHUNK_BYTES)) < CHUNK_BYTES:
                return content
            size = stream.seek(MAX_DECOMPRESSED_BYTES + 1)  # measures the content without storing it
            if size > MAX_DECOMPRESSED_BYTES:
                raise ParseError(f"The file decompresses to more than the limit of {MAX_DECOMPRESSED_BYTES:,} bytes.")
            stream.seek(0)
            return stream.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ParseError(f"The gzip data is truncated or corrupt: {error}.") from None
