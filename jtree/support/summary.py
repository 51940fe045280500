"""The short view of an object, which `repr` renders as text and notebooks as HTML."""

from typing import NamedTuple

from jtree.support.text import align_columns, format_bar, format_count

MAX_SUMMARY_VARIABLES = 20


class Summary(NamedTuple):
    """A title and a table of printable text. Building one takes little time, however large the object."""

    title: str
    header: list[str]
    rows: list[list[str]]
    alignments: str  # "<" or ">" for each column
    note: str = ""
    bars: list[float] | None = None  # a length from 0 to 1 for each row

    def to_text(self) -> str:
        rows, alignments = self.rows, self.alignments
        if self.bars:
            rows = [[*row, format_bar(length)] for row, length in zip(rows, self.bars, strict=True)]
            alignments += "<"
        lines = [*align_columns([self.header, *rows] if self.header else rows, alignments), self.note]
        return "\n  ".join([self.title, *filter(None, lines)])


def format_omitted(count: int, singular: str, plural: str | None = None) -> str:
    """Return the note on the rows that a summary omits, or '' if `count` is not positive."""
    return f"... and {format_count(count, f'more {singular}', plural and f'more {plural}')}" if count > 0 else ""
