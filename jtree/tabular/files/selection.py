"""Matches the columns of a file to variables and to kept columns."""

from collections.abc import Collection, Iterable, Sequence

from jtree.support.decoding import describe_undecodable, find_undecodable
from jtree.support.messages import format_list, format_suggestion
from jtree.tabular.files.base import CaseFile, FileError, ReadRequest
from jtree.tabular.names import NameIndex, strip_cell


def find_named_columns(file: CaseFile, names: Iterable[str]) -> dict[str, int]:
    """Return the column for each of `names`."""
    column_names = NameIndex(file.names)
    columns = {}
    for name in names:
        matches = column_names.find_matches(name)
        if not matches:
            _reject_undecodable_names(file, range(len(file.names)))
            raise FileError(
                f"{file.header_location}: there is no column {name!r}.{format_suggestion(name, file.names)} "
                f"The columns are {format_list(file.names)}."
            )
        if len(matches) > 1:
            raise FileError(f"{file.header_location}: {name!r} is ambiguous: it fits {_format_columns(file, matches)}.")
        _reject_undecodable_names(file, matches)
        columns[name] = matches[0]
    return columns


def find_evidence_columns(file: CaseFile, request: ReadRequest, kept_columns: Collection[int]) -> dict[int, int]:
    """Return the column of each variable in use. Without `options.columns`, every column must have a use."""
    variables = request.variables
    if request.options.columns is not None:
        selected = variables.get_indices(request.options.columns)
        if not selected and not kept_columns and request.options.names is None and file.may_repeat_header:
            _require_header(file, request)
        columns = find_named_columns(file, (variables.names[variable] for variable in selected))
        return dict(zip(selected, columns.values(), strict=True))
    variable_names = NameIndex(variables.names)
    evidence_columns: dict[int, int] = {}
    for column, name in enumerate(file.names):
        matches = variable_names.find_matches(name)
        location = file.format_column_location(column)
        if len(matches) > 1:
            choices = format_list([variables.names[variable] for variable in matches])
            raise FileError(
                f"{location}: the column {strip_cell(name)!r} is ambiguous: it fits the variables {choices}."
            )
        if matches and matches[0] in evidence_columns:
            both = _format_columns(file, [evidence_columns[matches[0]], column])
            raise FileError(f"{location}: the variable {variables.names[matches[0]]!r} is in both of {both}.")
        if matches:
            evidence_columns[matches[0]] = column
        elif not (column in kept_columns or column in file.optional_columns or request.ignores_other_columns):
            _reject_undecodable_names(file, [column])
            suggestion = format_suggestion(strip_cell(name), variables.names)
            if strip_cell(name) == "#" and file.may_repeat_header:
                suggestion = " If it holds Hugin's case counts, name it NumCases or give the file the suffix .dat."
            raise FileError(
                f"{location}: the column {strip_cell(name)!r} is not a variable.{suggestion} "
                f"{_format_remedy(file, request, variable_names)}"
            )
    return evidence_columns


def _format_remedy(file: CaseFile, request: ReadRequest, variable_names: NameIndex) -> str:
    selection = f"the columns to use with {request.format_option('columns')}."
    remedy = (
        f"Copy it to the output with --keep, or select {selection}" if request.is_command else f"Select {selection}"
    )
    has_variable = any(map(variable_names.find_matches, file.names))
    if has_variable or not file.may_repeat_header or request.options.names is not None:
        return remedy
    return (
        f"{remedy} If the file has no header, pass {request.format_option('names')}; "
        f"if its cells are not split correctly, pass {request.format_option('separator')}."
    )


def _reject_undecodable_names(file: CaseFile, columns: Iterable[int]) -> None:
    for column in columns:
        if find_undecodable(file.names[column]) is not None:
            raise FileError(f"{file.format_column_location(column)}: {describe_undecodable(file.names[column])}")


def _format_columns(file: CaseFile, columns: Sequence[int]) -> str:
    return "the columns " + " and ".join(f"{column + 1} ({file.names[column]!r})" for column in columns[:3])


def _require_header(file: CaseFile, request: ReadRequest) -> None:
    """Raise if no column is named after a variable, since the supposed header could then be the first case."""
    if not any(map(NameIndex(request.variables.names).find_matches, file.names)):
        raise FileError(
            f"{file.header_location}: no column is a variable, so this line could be a case. "
            f"If the file has no header, pass {request.format_option('names')}."
        )
