"""The columns of a file of cases and their distinct values, without a model that names them."""

import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jtree.errors import EvidenceError
from jtree.model.variables import Variables
from jtree.native.jobs import check_deadline
from jtree.support.decoding import describe_undecodable, find_undecodable
from jtree.support.validation import find_duplicate
from jtree.tabular.cells import MISSING_MARKERS
from jtree.tabular.files.base import CaseFile, FileError, ReadRequest
from jtree.tabular.files.cases import resolve_request
from jtree.tabular.files.opening import open_case_file
from jtree.tabular.files.selection import find_named_columns
from jtree.tabular.files.text import TextFile
from jtree.tabular.names import strip_cell
from jtree.tabular.number_columns import NumberDecoder
from jtree.tabular.options import ReadOptions
from jtree.tabular.profiles import Profile, count_arrow_values, profile_column, profile_numbers

_MARKERS_AMONG_TEXT = MISSING_MARKERS - {"None"}  # which is a common label, as in None, Mild, Severe
_INFINITY = r"(?i)^ *[+-]?inf(inity)? *$"
_NO_VARIABLES = Variables({"\0": 1})  # no text file has this name


def profile_file(path: str, options: ReadOptions) -> dict[str, Profile]:
    """Return the profile of each column in `options.columns`, by default of all but identifiers and weights."""
    request = resolve_request(ReadRequest(_NO_VARIABLES, options, ignores_other_columns=True, has_variables=False))
    with open_case_file(path, request) as file:
        columns = _select_columns(file, options)
        chunks: list[list[Any]] = [[] for _ in columns]
        for block in file.iter_blocks(list(columns.values())):
            check_deadline()
            for column_chunks, values in zip(chunks, block.columns, strict=True):
                column_chunks += values.chunks
        arrays = {
            name: pa.chunked_array(column_chunks, file.get_type(column))
            for (name, column), column_chunks in zip(columns.items(), chunks, strict=True)
        }
    if not isinstance(file, TextFile):
        return {name: profile_column(name, values) for name, values in arrays.items()}
    return _profile_texts(file, request.options, columns, arrays)


def _select_columns(file: CaseFile, options: ReadOptions) -> dict[str, int]:
    if options.columns is not None:
        return find_named_columns(file, options.columns)
    columns = [
        (strip_cell(name), column) for column, name in enumerate(file.names) if column not in file.optional_columns
    ]
    if (name := find_duplicate(name for name, _ in columns)) is not None:
        raise FileError(
            f"{file.header_location}: two columns are named {name!r}. If the file has no header, pass names=."
        )
    for name, column in columns:
        if find_undecodable(name) is not None:
            raise FileError(f"{file.format_column_location(column)}: {describe_undecodable(name)}")
    return dict(columns)


def _profile_texts(
    file: TextFile, options: ReadOptions, columns: dict[str, int], arrays: dict[str, Any]
) -> dict[str, Profile]:
    """A column is numeric if all of its cells are numbers or markers."""
    strict_options = replace(options, on_unknown="raise")
    decoder = NumberDecoder(list(arrays), file.build_number_cell_decoder(strict_options))
    markers = _MARKERS_AMONG_TEXT.union(file.missing_markers)
    profiles, parsed_columns = {}, {}

    def build_error(row: int, name: str, cause: str) -> EvidenceError:
        return FileError(f"{file.header_location}, column {name!r}: {cause}")

    for index, (name, values) in enumerate(arrays.items()):
        if categories := file.get_categories(columns[name]):
            profiles[name] = Profile(categories=categories)
            continue
        distinct = values.drop_null().value_counts()
        numbers = np.empty(len(distinct))
        is_infinite = pc.match_substring_regex(distinct.field(0), _INFINITY)  # which the decoder rejects
        try:
            decoder.decode_column(
                index, pa.chunked_array([pc.if_else(is_infinite, None, distinct.field(0))]), numbers, build_error
            )
            numbers[is_infinite.to_numpy(zero_copy_only=False)] = list(
                map(float, distinct.field(0).filter(is_infinite).to_pylist())
            )
            parsed_columns[name] = numbers, distinct.field(1).to_numpy(), _are_integer_texts(distinct.field(0), numbers)
        except EvidenceError:
            texts: Counter[str] = Counter()
            for cell, count in count_arrow_values(values).items():
                texts[unicodedata.normalize("NFC", strip_cell(cell))] += count
            profiles[name] = Profile(
                others=Counter({text: count for text, count in texts.items() if text not in markers})
            )
    decoder.resolve_numbers()
    for name, (numbers, counts, is_integer) in parsed_columns.items():
        numbers, counts = numbers[is_present := ~np.isnan(numbers)], counts[is_present]
        profile = profile_numbers(numbers.astype(np.int64) if is_integer else numbers, counts.astype(np.float64))
        profiles[name] = replace(
            profile, number_count=int(counts.sum()), has_repeated_number=len(profile.numbers) < counts.sum()
        )
    return {name: profiles[name] for name in arrays}


def _are_integer_texts(texts: Any, numbers: Any) -> bool:
    has_fraction = pc.any(pc.match_substring_regex(texts.filter(~np.isnan(numbers)), "[.,eE]")).as_py()
    return not has_fraction and not (np.abs(numbers) > 2**53).any()
