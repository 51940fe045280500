"""`jtree plot`: draws the network with its posteriors, or its junction tree."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from jtree.cli.evidence import add_evidence_arguments, parse_evidence
from jtree.cli.options import add_compile_arguments, add_model_arguments, check_output_is_not_input, compile_model
from jtree.cli.progress import monitor_job
from jtree.display.pictures import draw_network, draw_tree


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT.svg", help="the output file (default: standard output)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--tree", action="store_true", help="draw the junction tree")
    mode.add_argument("--no-bars", action="store_true", help="draw only the graph, without inference")
    parser.add_argument(
        "-t", "--around", action="append", metavar="VAR", help="draw only the neighbourhood of VAR; may be repeated"
    )
    parser.add_argument(
        "--radius", type=int, default=1, metavar="N", help="the radius of the neighbourhood, in edges (default: 1)"
    )
    add_evidence_arguments(parser)
    add_model_arguments(parser)
    add_compile_arguments(parser)


def run_command(arguments: Namespace) -> None:
    check_output_is_not_input(arguments.output, arguments.model)
    with monitor_job(arguments):
        tree = compile_model(arguments)
        evidence, likelihood = parse_evidence(arguments, tree.network)
        around = arguments.around and list(dict.fromkeys(arguments.around))
        draw_picture = draw_tree if arguments.tree else partial(draw_network, bars=not arguments.no_bars)
        picture = draw_picture(tree, evidence, likelihood=likelihood, around=around, radius=arguments.radius)
    if arguments.output in (None, "-"):
        sys.stdout.buffer.write(picture.svg.encode())
    else:
        picture.write(arguments.output)
