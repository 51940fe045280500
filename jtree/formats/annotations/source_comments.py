"""The comments in a file's syntax. Each is kept with the node that it is in or directly above."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from jtree.formats.annotations.collector import UNWRITABLE_TEXT, UNWRITABLE_XML, Collector, Owner
from jtree.formats.parsing.scanner import STRING_PATTERN
from jtree.model.metadata import Entry

# The comment is the last group that matched. A match without a group is text that only resembles one.
SLASH_COMMENTS = re.compile(
    rf"""//([^\n]*+)|/\*(.*?)(?:\*/|\Z)|property\b[ \t]*+(?!["\s])(?:"[^"\n]*+"|[^\n;])*+|{STRING_PATTERN}""", re.DOTALL
)
# Hugin labels each row of a table with a comment such as `A=yes B=no`.
PERCENT_COMMENTS = re.compile(rf"%(?<=\t%)  [^\s=]++=[^\n]*+|%([^\n]*+)|{STRING_PATTERN}")
XML_COMMENTS = re.compile(r"<!--(.*?)(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_OPENINGS = {SLASH_COMMENTS: ("//", "/*"), PERCENT_COMMENTS: ("%",), XML_COMMENTS: ("<!--",)}
_SPACE = re.compile(r"\s*+")
MAX_INDENTATION = 200


def collect_comments(
    collector: Collector, text: str, syntax: re.Pattern[str], blocks: Iterable[tuple[int, Owner]]
) -> None:
    """Record the comments of `text`. `blocks` has the first line and the owner of each declaration."""
    if not any(opening in text for opening in _OPENINGS[syntax]):
        return
    starts: list[tuple[int, Owner]] = sorted([(0, None), *blocks], key=itemgetter(0))
    line, offset = 1, 0
    pending: list[str] = []  # consecutive comments on lines of their own
    for match in syntax.finditer(text):
        if match.lastindex is None:
            continue
        line += text.count("\n", offset, match.start())
        offset, anchor_line = match.start(), line
        pending.append(match[match.lastindex])
        if not text[max(offset - MAX_INDENTATION, 0) : offset].rpartition("\n")[2].strip():
            code_offset = (_SPACE.match(text, match.end()) or match).end()
            if (following := syntax.match(text, code_offset)) and following.lastindex:
                continue
            is_inside = len(starts) > 1 and line >= starts[1][0] and code_offset < len(text)
            anchor_line = line + text.count("\n", offset, code_offset) if is_inside else 0
        owner = starts[bisect_right(starts, anchor_line, key=itemgetter(0)) - 1][1]
        for comment_line in "\n".join(pending).split("\n"):
            collector.append_text(owner, "source_comments", comment_line.strip())
        pending.clear()


def format_line_comments(entry: Entry, prefix: str) -> Iterator[str]:
    """Yield a line for each comment. `prefix` has the indentation and the characters that start one."""
    return (f"{prefix} {line}\n" for line in _iter_lines(entry, UNWRITABLE_TEXT))


def format_xml_comments(entry: Entry, indentation: str = "") -> Iterator[str]:
    return (f"{indentation}<!-- {re.sub('-(?=-)', '- ', line)} -->\n" for line in _iter_lines(entry, UNWRITABLE_XML))


def _iter_lines(entry: Entry, unwritable: re.Pattern[str]) -> Iterator[str]:
    for comment in entry.get("source_comments", ()):
        yield from (line for line in re.split("[\r\n]", comment) if line and not unwritable.search(line))
