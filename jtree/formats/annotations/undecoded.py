"""Annotations with bytes that did not decode. Only the format that they came from gets those bytes back.

The network's entry has that format under "undecoded", and for XML any encoding that the bytes depend on.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jtree.errors import ModelError
from jtree.formats.writing.text import XML_DECLARATION
from jtree.model.base import Model
from jtree.support.decoding import describe_undecodable, find_undecodable

CONTEXT_LENGTH = 20  # characters on each side of such a byte, in a message


def mark_undecoded[M: Model[Any]](network: M, format: str, declared_encoding: str | None) -> M:
    if not _has_undecodable(network.annotations) and not _has_undecodable(network.metadata):
        return network
    origin = {"format": format} | ({"encoding": declared_encoding} if declared_encoding else {})
    return network.with_metadata(annotations={"undecoded": origin})


def reject_undecoded(text: str) -> str:
    """Return `text`, or raise if it has a byte that did not decode."""
    if (index := find_undecodable(text)) is None:
        return text
    before, after = text[max(index - CONTEXT_LENGTH, 0) : index], text[index : index + CONTEXT_LENGTH]
    cause = describe_undecodable((before.rpartition("\n")[2] + after.partition("\n")[0]).strip(), "--model-encoding")
    raise ModelError(f"An annotation cannot be converted, so the model must be read again: {cause}")


def filter_chunks(chunks: Iterable[str], network: Model[Any], format: str) -> Iterator[str]:
    """Pass on the text of a file in `format`, which may have undecodable bytes only if they came from that format."""
    origin = network.annotations.get("undecoded", {})
    if origin.get("format") != format:
        return map(reject_undecoded, chunks)
    encoding = origin.get("encoding")
    if not isinstance(encoding, str) or not re.fullmatch(r"[\w.:-]+", encoding, re.ASCII):
        return iter(chunks)
    declaration = XML_DECLARATION.replace("UTF-8", encoding)
    return (
        re.sub(
            "[^\0-\x7f\udc80-\udcff]", lambda match: f"&#{ord(match[0])};", chunk.replace(XML_DECLARATION, declaration)
        )
        for chunk in chunks
    )


def _has_undecodable(value: object) -> bool:
    if isinstance(value, Mapping):
        value = (*value, *value.values())
    if isinstance(value, tuple):
        return any(map(_has_undecodable, value))
    return isinstance(value, str) and find_undecodable(value) is not None
