"""Bytes to text: UTF-8 or the named encoding, unless a byte-order mark says otherwise. Nothing is guessed.

An undecodable byte becomes a lone surrogate, so a reader can ignore it in a comment and reject it in a name.
"""

import codecs
import re
from collections.abc import Iterable, Iterator

import webencodings

from jtree.errors import Error, OptionError

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class EncodingError(Error, ValueError):
    """The encoding is unknown, or the bytes are not text in it."""


def validate_encoding(encoding: object) -> None:
    if encoding is not None and not isinstance(encoding, str):
        raise OptionError(f"encoding must be a codec name, such as 'cp1252', or None, got {encoding!r:.60}.")


def iter_decoded(chunks: Iterable[bytes], encoding: str | None = None) -> Iterator[str]:
    """Decode consecutive chunks of one file, without its byte-order mark."""
    validate_encoding(encoding)
    try:
        codec = codecs.lookup(encoding or "utf-8")
        if codec.name == "utf-16":  # Python's incremental decoder fails without a byte-order mark
            codec = codecs.lookup("utf-16-le")
        "".encode(codec.name)  # raises LookupError for a codec that is not a text encoding, such as base64
    except LookupError, ValueError:
        raise EncodingError(f"Unknown encoding {encoding!r}. Use a Python codec name, such as 'cp1252'.") from None
    try:
        if codec.name.startswith("utf-32"):  # webencodings would take its byte-order mark for that of UTF-16
            text_chunks = codecs.iterdecode(chunks, codec.name)
            yield next(text_chunks, "").removeprefix("\ufeff")
        else:
            fallback = webencodings.Encoding(codec.name, codec)
            text_chunks, _ = webencodings.iter_decode(chunks, fallback, "surrogateescape")
        yield from text_chunks
    except UnicodeError as error:
        raise EncodingError(f"The file cannot be decoded: {error}.") from None


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode a whole file, without its byte-order mark."""
    return "".join(iter_decoded([data], encoding))


def find_undecodable(text: str) -> int | None:
    """Return the index of the first undecodable byte in decoded text, or None."""
    match = None if text.isascii() else _ESCAPED_BYTE.search(text)
    return None if match is None else match.start()


def describe_undecodable(text: str, option: str = "--encoding") -> str:
    """Return the error message for a name, label or cell that contains an undecodable byte."""
    excerpt = _ESCAPED_BYTE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text[:60])
    return (
        f"'{excerpt}' contains bytes that do not decode. Name the file's encoding, "
        f'as in {option} cp1252 on the command line or encoding="cp1252" in Python.'
    )
