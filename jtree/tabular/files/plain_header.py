"""Finds the header and the separator of a delimited file by its shape, where no names are known."""

from collections import Counter
from collections.abc import Sequence

from jtree.tabular.files.base import FileError
from jtree.tabular.files.header import Row, iter_rows
from jtree.tabular.files.records import SPACE
from jtree.tabular.names import strip_cell
from jtree.tabular.number_text import parse_number_text


def find_plain_header(path: str, lines: Sequence[str], separators: Sequence[str]) -> Row:
    """Return the first row below any titles. The separator is the one that gives the most rows its width."""
    candidates = []
    for separator in separators:
        rows = [row for row in iter_rows(lines, separator) if not row.is_blank]
        if not rows:
            raise FileError(f"{path} is empty. It needs a header that names the columns, and a line for each case.")
        # With spaces as separators, a title cannot be told from a header.
        header = next((row for row in rows if not _is_title(row) or separator == SPACE), rows[0])
        widths = Counter(len(row.cells) for row in rows if row.start >= header.start)
        is_table = len(header.cells) > 1 and (2 * widths.total() > len(rows) or header is rows[0])
        score = widths[len(header.cells)] - (separator == SPACE) * len(lines) if is_table else -2 * len(lines)
        candidates.append((score, header if is_table else rows[0]))
    header = max(candidates, key=lambda candidate: candidate[0])[1]
    names = [text for cell in header.cells if (text := strip_cell(cell))]
    are_indices = names == list(map(str, range(len(names))))
    if not are_indices and 2 * sum(parse_number_text(name) is not None for name in names) > len(names):
        raise FileError(
            f"{path}, line {header.start + 1}: this looks like a case, not like a header. If the file has none, pass "
            "names= (--names)."
        )
    unnamed_columns = [column for column, cell in enumerate(header.cells) if column and not strip_cell(cell)]
    for row in iter_rows(lines, header.separator):
        for column in unnamed_columns:
            if row.start >= header.stop and any(map(strip_cell, row.cells[column : column + 1])):
                raise FileError(
                    f"{path}, line {header.start + 1}: column {column + 1} has values but no name. Give the file one "
                    "header row that names every column."
                )
    return header


def _is_title(row: Row) -> bool:
    return not any(map(strip_cell, row.cells[1:]))
