"""The options of the subcommands that read a file of cases."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from jtree.cli.options import check_output_is_not_input
from jtree.errors import Error
from jtree.tabular.options import ReadOptions

CASES_HELP = "a delimited text, Netica, Hugin, ARFF or Parquet file, a Parquet directory, or - for standard input"


def add_case_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", help=CASES_HELP)
    add_read_arguments(parser)


def add_read_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the cases")
    group.add_argument(
        "--column", action="append", metavar="VAR", help="take evidence from these columns alone; may be repeated"
    )
    group.add_argument("--names", metavar="A,B", help="the columns of a file that has no header, in order")
    group.add_argument("--separator", metavar="CHAR", help="a character, tab or space (default: from the header)")
    group.add_argument("--codes", action="store_true", help="cells are state indices, counted from 0, not labels")
    group.add_argument(
        "--missing", action="append", default=[], metavar="TEXT", help="a marker like NA and *, such as ?"
    )
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, such as cp1252 (default: UTF-8)")
    group.add_argument(
        "--on-unknown", choices=("raise", "missing"), default="raise", help="missing: an unknown label is not observed"
    )


def build_read_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions(
        columns=arguments.column and list(dict.fromkeys(arguments.column)),
        codes=arguments.codes,
        on_unknown=arguments.on_unknown,
        missing=arguments.missing,
        encoding=arguments.encoding,
        separator=arguments.separator,
        names=arguments.names,
    )


def reject_overwriting_input(arguments: Namespace, output: str | None) -> None:
    if not output:
        return
    check_output_is_not_input(output, arguments.cases, arguments.model)
    if os.path.isdir(arguments.cases) and Path(output).resolve().is_relative_to(Path(arguments.cases).resolve()):
        raise Error(f"{output} is inside {arguments.cases}, where every file is an input. Write to another directory.")
