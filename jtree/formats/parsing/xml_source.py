"""Passes over XML text that run before a tree is built: repairs, the checks of the DTD, and line numbers."""

import re
from contextlib import suppress
from itertools import count
from xml.parsers import expat

import numpy as np

from jtree.formats.limits import MAX_DTD_ATTRIBUTES, MAX_XML_ELEMENTS
from jtree.formats.parsing.errors import ParseError, format_excerpt

# The rest of a CDATA section or a processing instruction after its "<". Neither contains markup.
_LITERAL_SECTION = r"!\[CDATA\[.*?(?:\]\]>|\Z)|\?.*?(?:\?>|\Z)"
_COMMENT = re.compile(rf"<(?:(!--(?:[^-]++|-(?!-))*+-->)|{_LITERAL_SECTION})", re.DOTALL)
_SECTION = re.compile(rf"<(?:{_LITERAL_SECTION})", re.DOTALL)
CHUNK_CHARACTERS = 1 << 20
_TRUNCATION_MESSAGES = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


class _RootReached(Exception):
    """Stops the parser at the end of the prolog."""


def build_syntax_error(cause: str, line: int, is_truncated: bool) -> ParseError:
    hint = "; the file may be truncated" if is_truncated else ""
    return ParseError(f"The XML is not valid: {cause}{hint}.", line)


def repair_xml(text: str) -> str:
    """Remove the XML declaration, which some writers misplace, and `<!- comments ->`. Line numbers are preserved."""
    text = re.sub(r"<\?(?i:xml)\s[^<>]*+>", _extract_newlines, text, count=1)
    if "<!- " in text:
        text = re.sub(r"<!- [^<>]*+(?<=-)>", _extract_newlines, text)
    return text


def strip_prolog(text: str) -> str:
    """Validate the text before the root element, and replace it with its newlines.

    The tree parser thus never sees a DTD, so it has no entity to expand and no file to open. Expat parses the prolog
    because it reports each declaration with its line before anything is expanded, which lxml does not.
    """
    parser = expat.ParserCreate()
    attribute_counter = count(1)
    root_offset = root_line = 0

    def reject_entity(name: str, *_: object) -> None:
        cause = f"The file declares the entity {format_excerpt(name)}, but declared entities are not supported"
        raise ParseError(f"{cause}. Replace it with its text.", parser.CurrentLineNumber)

    def count_attribute(*_: object) -> None:
        if next(attribute_counter) > MAX_DTD_ATTRIBUTES:  # expat compares each with the earlier ones
            raise ParseError(f"The DTD exceeds the limit of {MAX_DTD_ATTRIBUTES} attributes.", parser.CurrentLineNumber)

    def stop_parsing(*_: object) -> None:
        nonlocal root_offset, root_line
        root_offset = parser.CurrentByteIndex
        root_line = parser.CurrentLineNumber
        raise _RootReached

    parser.EntityDeclHandler = reject_entity
    parser.AttlistDeclHandler = count_attribute
    parser.StartElementHandler = stop_parsing
    try:
        # Without `standalone`, expat stops reporting declarations after a reference to an unknown parameter entity.
        data = b'<?xml version="1.0" standalone="yes"?>' + text.encode()
        with suppress(_RootReached):
            parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise build_syntax_error(cause, error.lineno, cause in _TRUNCATION_MESSAGES) from None
    except UnicodeError as error:
        raise ParseError(f"The text is not valid Unicode: {error}.") from None
    finally:  # the handlers and the parser form a reference cycle
        parser.EntityDeclHandler = parser.AttlistDeclHandler = parser.StartElementHandler = None
    return "\n" * (root_line - 1) + data[root_offset:].decode()


def blank_comments(text: str) -> str:
    """Empty each comment and put white space after it, so that it separates numbers and preserves their lines."""

    def replace_comment(match: re.Match[str]) -> str:
        return f"<!---->{_extract_newlines(match) or ' '}" if match[1] else match[0]

    return _COMMENT.sub(replace_comment, text) if "<!--" in text else text


def find_element_lines(text: str) -> list[int]:
    """Return the line of each start tag in text that has blank comments and no DTD. Enforce MAX_XML_ELEMENTS.

    lxml's `sourceline` is inexact after line 65,535, and exists only once the tree has been allocated.
    """
    if "<![CDATA[" in text or "<?" in text:
        text = _SECTION.sub(_extract_newlines, text)
    lines: list[int] = []
    first_line = 1
    for start in range(0, len(text), CHUNK_CHARACTERS):
        # One more character tells the kind of a tag that opens at the end of the chunk.
        data = np.frombuffer(text[start : start + CHUNK_CHARACTERS + 1].encode("ascii", "replace"), np.uint8)
        offsets = np.flatnonzero(data[:-1] == ord("<"))
        offsets = offsets[(data[offsets + 1] != ord("/")) & (data[offsets + 1] != ord("!"))]
        newline_offsets = np.flatnonzero(data[:-1] == ord("\n"))
        lines += (first_line + np.searchsorted(newline_offsets, offsets)).tolist()
        first_line += len(newline_offsets)
        if len(lines) > MAX_XML_ELEMENTS:
            raise ParseError(f"The file exceeds the limit of {MAX_XML_ELEMENTS:,} elements.", lines[MAX_XML_ELEMENTS])
    return lines


def _extract_newlines(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
