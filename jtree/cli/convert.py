"""`jtree convert`: writes a model in another format, and lists what that format cannot hold."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from jtree.cli.options import add_model_arguments, check_output_is_not_input, load_network, translate_format_hint
from jtree.formats.detection import resolve_format
from jtree.formats.omissions import list_omissions
from jtree.model.base import Model, strip_metadata
from jtree.support.text import escape_unprintable


def configure_parser(parser: ArgumentParser) -> None:
    add_model_arguments(parser, "IN")
    parser.add_argument("output", metavar="OUT", help="the output file, or - for standard output")
    parser.add_argument("--format", metavar="NAME", help="the output format (default: from OUT's suffix)")
    parser.add_argument("--no-metadata", action="store_true", help="write no titles, comments or other annotations")


def run_command(arguments: Namespace) -> None:
    check_output_is_not_input(arguments.output, arguments.model)
    network = load_network(arguments)
    if arguments.no_metadata:
        network = strip_metadata(network)
    with translate_format_hint("--format"):
        network.write(sys.stdout.buffer if arguments.output == "-" else arguments.output, arguments.format)
    report_omissions(network, arguments.output, arguments.format)


def report_omissions(network: Model[Any], output: str, format_name: str | None) -> None:
    format = resolve_format(output, format_name, is_reading=False)
    for omission in list_omissions(network, format):
        print(
            f"jtree: left out, since {format.upper()} cannot hold it: {escape_unprintable(omission)}", file=sys.stderr
        )
