"""Weka's ARFF files, with dense or sparse rows and instance weights."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from jtree.tabular.files.base import Block, FileError, ReadRequest, has_suffix
from jtree.tabular.files.text import LineReader, ParsedBlock, TextFile

BLOCK_CELLS = 1 << 22  # a sparse line is much shorter than its row
MIN_BLOCK_LINES = 256
# As in Weka, commas and white space both separate. A lone quote is an unclosed one.
_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[{}'"]|[^ \t\r\n,{}%'"][^ \t\r\n,{}%]*""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
# Text that Arrow's CSV parser would read differently.
_IRREGULAR_TEXT = ("{", "}", "%", "\\", '"', "\t", " ", "''", ",,", "\n,", "\r,", ",\n", ",\r")
_INNER_QUOTE = re.compile(r"'(?<=[^,\r\n]')[^,\r\n]")
_DECLARATION = re.compile(r"\s*@(relation|attribute)\s", re.IGNORECASE)
_NUMERIC_TYPES = ("numeric", "real", "integer")


def is_arff(path: str, lines: Sequence[str]) -> bool:
    first_line = next((line for line in lines if line.strip()[:1] not in ("", "%")), "")
    return has_suffix(path, ".arff") or bool(_DECLARATION.match(first_line))


class ArffFile(TextFile):
    """An unquoted `?` is null. The instance weights are an unnamed column after the attributes."""

    missing_markers = ("?",)

    def __init__(self, reader: LineReader, request: ReadRequest) -> None:
        super().__init__(reader, request)
        request.reject_layout_options(reader.path, "ARFF")
        self.names = []
        self.header_location = reader.path
        self._declaration_lines: list[int] = []
        self._sparse_defaults: list[str | None] = []  # None where the format defines no value
        self._required_columns: set[int] = set()  # those in use that a sparse row cannot omit
        self._categories: list[list[str]] = []  # of each nominal attribute
        self._read_declarations()
        self.weight_column = len(self.names)
        self._max_block_lines = min(self._max_block_lines, max(BLOCK_CELLS // len(self.names), MIN_BLOCK_LINES))

    def get_categories(self, column: int) -> tuple[str, ...]:
        return tuple(self._categories[column])

    def format_column_location(self, column: int) -> str:
        return self._reader.format_location(self._declaration_lines[column])

    def iter_blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        undefined_columns = {column for column, default in enumerate(self._sparse_defaults) if default is None}
        self._required_columns = undefined_columns.intersection(columns)
        return super().iter_blocks(columns)

    def _read_declarations(self) -> None:
        in_value_list = False
        for line_number, line in enumerate(self._reader, 1):
            if line.lstrip()[:9].lower() == "@relation":  # its name is free text
                continue
            tokens = self._tokenize(line, line_number)
            keyword = tokens[0].lower() if tokens else ""
            if keyword == "@attribute" and len(tokens) > 2:
                self._add_attribute(tokens[1], tokens[2:], line_number)
                in_value_list = tokens[2] == "{" and "}" not in tokens
                self._categories.append(_list_values(tokens[3:]) if tokens[2] == "{" else [])
            elif keyword == "@data" and len(tokens) == 1 and self.names:
                return
            elif in_value_list and not keyword.startswith("@"):
                in_value_list = "}" not in tokens
                self._categories[-1] += _list_values(tokens)
            elif tokens:
                problem = f"expected @attribute NAME TYPE, or @data after the attributes, got {line.strip()[:60]!r}."
                raise self._build_error(line_number, problem)
        raise FileError(f"{self._reader.path}: the ARFF file has no @data line.")

    def _add_attribute(self, name: str, type_tokens: list[str], line_number: int) -> None:
        type_name = type_tokens[0].lower()
        if type_name == "{":
            default = _unquote(type_tokens[1]) if type_tokens[1:2] not in ([], ["}"]) else None
        elif type_name in _NUMERIC_TYPES:
            default = "0"
        elif type_name in ("string", "date"):
            default = None
        else:
            problem = f"the attribute type must be nominal, numeric, string or date, got {type_tokens[0]!r}."
            raise self._build_error(line_number, problem)
        self.names.append(_unquote(name))
        self._sparse_defaults.append(default)
        self._declaration_lines.append(line_number)

    def _parse_regular(self, lines: list[str], first_line: int) -> ParsedBlock | None:
        text = "".join(lines)
        if ", " in text and "'" not in text:
            lines = [line.replace(", ", ",") for line in lines]
            text = "".join(lines)
        if "," in (text[0], text[-1]) or any(part in text for part in _IRREGULAR_TEXT) or _INNER_QUOTE.search(text):
            return None
        if parsed := self._parse_with_arrow(lines, first_line, ",", quote="'", null_markers=["?"]):
            columns, line_numbers = parsed
            return [*columns, pa.chunked_array([pa.nulls(len(line_numbers), pa.string())])], line_numbers
        return None

    def _parse_irregular(self, lines: list[str], first_line: int) -> ParsedBlock:
        rows = []
        line_numbers = []
        for line_number, line in enumerate(lines, first_line):
            if tokens := self._tokenize(line, line_number):
                rows.append(self._parse_row(tokens, line, line_number))
                line_numbers.append(line_number)
        return self._build_columns(rows, len(self.names) + 1), line_numbers

    def _parse_row(self, tokens: list[str], line: str, line_number: int) -> list[str | None]:
        if _DECLARATION.match(line):
            raise self._build_error(line_number, "this is a second header. Put each relation in a file of its own.")
        weight = None
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            weight = tokens[-2]
            tokens = tokens[:-3]
        is_sparse = tokens[0] == "{" and tokens[-1] == "}"
        values = tokens[1:-1] if is_sparse else tokens
        if "{" in values or "}" in values or (is_sparse and len(values) % 2):
            problem = f"braces must enclose a weight or pairs of an index and a value, got {line.strip()[:60]!r}."
            raise self._build_error(line_number, problem)
        if is_sparse:
            return [*self._expand_sparse_row(values, line_number), weight]
        if len(values) != len(self.names):
            raise self._build_error(
                line_number,
                f"the row has {len(values)} values, but the header declares {len(self.names)}. It reads "
                f"{line.strip()[:60]!r}. Write ? for a missing value, and quote a value that contains a space.",
            )
        return [*map(_parse_value, values), weight]

    def _expand_sparse_row(self, tokens: list[str], line_number: int) -> list[str | None]:
        row = list(self._sparse_defaults)
        seen_columns: set[int] = set()
        for index, value in zip(tokens[::2], tokens[1::2], strict=True):
            column = int(index) if index.isdecimal() and len(index) < 19 else len(row)
            if column >= len(row) or column in seen_columns:
                problem = f"the indices of a sparse row must be distinct and in 0 to {len(row) - 1}, got {index!r}."
                raise self._build_error(line_number, problem)
            seen_columns.add(column)
            row[column] = _parse_value(value)
        if omitted := self._required_columns - seen_columns:
            problem = f"the sparse row omits {self.names[min(omitted)]!r}, whose type has no default value."
            raise self._build_error(line_number, problem)
        return row

    def _tokenize(self, line: str, line_number: int) -> list[str]:
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if "'" in tokens or '"' in tokens:
            raise self._build_error(line_number, "a quote opens here and is not closed.")
        return tokens

    def _build_error(self, line_number: int, problem: str) -> FileError:
        return FileError(f"{self._reader.format_location(line_number)}: {problem}")


def _list_values(tokens: list[str]) -> list[str]:
    return [_unquote(token) for token in tokens if token != "}"]


def _parse_value(token: str) -> str | None:
    return None if token == "?" else _unquote(token)


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(_expand_escape, token[1:-1]) if "\\" in token else token[1:-1]


def _expand_escape(match: re.Match[str]) -> str:
    body = match[1]
    if len(body) == 1:
        return _CONTROL_CHARACTERS.get(body, body)
    return chr(int(body[1:], 16) if body[0] == "u" else int(body, 8))
