"""XML documents as lxml trees, with case-insensitive tags and errors that have a line number."""

from functools import cache
from operator import attrgetter
from typing import Any

from jtree.formats.limits import MAX_DEPTH
from jtree.formats.parsing.errors import ParseError
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.scanner import Scanner
from jtree.formats.parsing.xml_source import (
    blank_comments,
    build_syntax_error,
    find_element_lines,
    repair_xml,
    strip_prolog,
)
from jtree.support.decoding import find_undecodable

type Element = Any  # of lxml, which has no type annotations

# XML forbids the lone surrogates that stand for undecodable bytes, so they are parsed as private-use characters.
_HIDE_BYTES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_RESTORE_BYTES = {private: surrogate for surrogate, private in _HIDE_BYTES.items()}
_TRUNCATION_CAUSES = {
    "ERR_TAG_NOT_FINISHED": "unclosed element",
    "ERR_CDATA_NOT_FINISHED": "unclosed CDATA section",
    "ERR_COMMENT_NOT_FINISHED": "unclosed comment",
    "ERR_PI_NOT_FINISHED": "unclosed processing instruction",
}
MAX_CAUSE_LENGTH = 200  # libxml2 quotes names from the file


class XmlDocument:
    """A parsed document. Its methods take elements of the tree under `root`, and tags in lower case."""

    def __init__(self, text: str) -> None:
        from lxml import etree

        self._has_hidden_bytes = find_undecodable(text) is not None
        if self._has_hidden_bytes:
            text = text.translate(_HIDE_BYTES)
        text = blank_comments(strip_prolog(repair_xml(text)))
        lines = find_element_lines(text)
        parser = etree.XMLParser(
            recover=True,  # tolerates undeclared namespace prefixes; _validate_syntax rejects every fatal error
            huge_tree=True,  # the text of one table can exceed libxml2's default limit of 10 MB
            resolve_entities=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )
        try:
            self.root: Element = etree.fromstring(text.encode(), parser)
        except etree.XMLSyntaxError as error:
            raise build_syntax_error(error.msg[:MAX_CAUSE_LENGTH], error.lineno, is_truncated=False) from None
        self._lines = dict(zip(() if self.root is None else self.root.iter(), lines, strict=False))
        self._validate_syntax(text, next(iter(parser.error_log.filter_from_fatals()), None))
        if "xmlns" in text:
            tags = map(_normalize_tag, self._lines)
        else:  # the same result, without a Python call for each element
            tags = map(cache(str.lower), map(attrgetter("tag"), self._lines))
        self._tags: dict[Element, str] = dict(zip(self._lines, tags, strict=True))

    def get_tag(self, element: Element) -> str:
        return self._tags[element]

    def get_line(self, element: Element) -> int:
        return self._lines[element]

    def get_attribute(self, element: Element, name: str) -> str:
        """Return the value of an attribute, or "" if it is absent."""
        value: str = element.get(name, "")
        return self.restore_bytes(value)

    def get_text(self, element: Element) -> str:
        """Return the text of an element, which must have no children."""
        if len(element):
            cause = f"<{self._tags[element]}> must contain text, but contains <{self._tags[element[0]]}>."
            raise ParseError(cause, self._lines[element[0]])
        return self.restore_bytes(element.text or "")

    def restore_bytes(self, text: str) -> str:
        """Return text from the tree with its undecodable bytes."""
        return text.translate(_RESTORE_BYTES) if self._has_hidden_bytes else text

    def find_children(self, element: Element, *tags: str) -> list[Element]:
        tags_by_element = self._tags
        return [child for child in element[:] if tags_by_element[child] in tags]

    def find_child(self, element: Element, tag: str) -> Element | None:
        """Return the only child with `tag`, or None."""
        children = self.find_children(element, tag)
        if len(children) > 1:
            cause = f"<{self._tags[element]}> has a second <{tag}>, but only one can be read."
            raise ParseError(cause, self._lines[children[1]])
        return children[0] if children else None

    def require_child(self, element: Element, tag: str, variable_name: str | None = None) -> Element:
        """Return the only child with `tag`."""
        if (child := self.find_child(element, tag)) is None:
            context = f" of {variable_name!r}" if variable_name else ""
            raise ParseError(f"<{self._tags[element]}>{context} has no <{tag}>.", self._lines[element])
        return child

    def parse_numbers(self, element: Element, variable_name: str) -> FloatArray:
        scanner = Scanner(self.get_text(element), ",", "", self._lines[element])
        scanner.variable_name = variable_name
        numbers = scanner.read_numbers()
        if scanner.peek():
            raise scanner.build_token_error("a number")
        return numbers

    def _validate_syntax(self, text: str, error: Any) -> None:
        """Raise for an element deeper than MAX_DEPTH or for the parser's first fatal `error`, whichever is earlier."""
        if self.root is not None and (too_deep := self.root.xpath("/*" * (MAX_DEPTH + 1))):
            line = self._lines[too_deep[0]]
            if error is None or line <= error.line:
                raise ParseError(f"Elements are nested deeper than the limit of {MAX_DEPTH}.", line)
        if error is None:
            return
        if error.type_name in _TRUNCATION_CAUSES:
            raise build_syntax_error(_TRUNCATION_CAUSES[error.type_name], error.line, is_truncated=True)
        content = text.rstrip()
        is_in_last_tag = not content.endswith(">") and error.line > content.count("\n")
        cause = error.message.partition("\n")[0][:MAX_CAUSE_LENGTH].rstrip(" .")
        raise build_syntax_error(cause, error.line, is_in_last_tag and error.type_name != "ERR_DOCUMENT_END")


def _normalize_tag(element: Element) -> str:
    """Return the tag as the file spells it, with any prefix, in lower case."""
    tag: str = element.tag
    if tag[0] == "{":
        local_name = tag.rpartition("}")[2]
        tag = f"{element.prefix}:{local_name}" if element.prefix else local_name
    return tag.lower()
