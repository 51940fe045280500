"""Errors for bytes that do not decode. They are rejected in names and labels, and kept in comments and titles."""

import re

from jtree.errors import ModelError
from jtree.formats.parsing.errors import ParseError
from jtree.support.decoding import describe_undecodable, find_undecodable

# In Shift JIS, GBK and Big5, the last byte of a character can be a backslash, which then escapes a closing quote.
_ESCAPED_QUOTE = re.compile(r'[\udc80-\udcff]\\(?=")')


class UndecodableNameError(ParseError):
    """A variable name or a label contains an undecodable byte. `line` is the first line on which it can be."""

    def __init__(self, name: str, line: int) -> None:
        super().__init__(_describe_bytes(name), line)
        self.name = name


def explain_undecodable(error: ModelError, text: str) -> ParseError | None:
    """Return `error` with the exact line of an undecodable name, or with the bytes of `text` that may be its cause.

    Return None if it is unrelated to decoding.
    """
    if not isinstance(error, ParseError) or not error.line or find_undecodable(text) is None:
        return None
    remainder = text.split("\n", error.line - 1)[-1]
    if isinstance(error, UndecodableNameError):
        name_offset = max(remainder.find(error.name), 0)
        return ParseError(str(error), error.line + remainder.count("\n", 0, name_offset))
    line_text = remainder.partition("\n")[0]
    if (index := find_undecodable(line_text)) is not None:
        context = line_text[max(index - 20, 0) :].strip()
        return ParseError(f"{error} {_describe_bytes(context)}", error.line)
    if match := _ESCAPED_QUOTE.search(text):
        line = text.count("\n", 0, match.start()) + 1
        return ParseError(f"{error} On line {line}, {_describe_bytes(match[0])}", error.line)
    return None


def _describe_bytes(text: str) -> str:
    return describe_undecodable(text, option="--model-encoding")
