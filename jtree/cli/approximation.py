"""The options of approximate inference, which `jtree query` and `jtree uai` share."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from jtree.cli.options import AnyTree, compile_model, load_network
from jtree.errors import ApproximationWarning, Error
from jtree.inference.approximate.options import METHODS
from jtree.model.network import Network


def add_method_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("approximate inference")
    group.add_argument(
        "--method", choices=("exact", *METHODS), default="exact", metavar="NAME", help="%(choices)s (default: exact)"
    )
    group.add_argument("--max-table-size", type=int, metavar="N", help="the most entries in one table")
    group.add_argument("--sample-count", type=int, metavar="N", help="default: until the error is small")
    group.add_argument("--seed", type=int, metavar="N", help="of the samplers (default: 0)")


def compile_for_method(arguments: Namespace, allow_weights: bool = False) -> AnyTree:
    options = {name: getattr(arguments, name) for name in ("max_table_size", "sample_count", "seed")}
    options = {name: value for name, value in options.items() if value is not None}
    if arguments.method == "exact":
        if options:
            raise Error(f"--{next(iter(options)).replace('_', '-')} requires an approximate --method, such as auto.")
        return compile_model(arguments, allow_weights)
    if arguments.heuristic is not None or arguments.effort != 1:
        raise Error(f"--heuristic and --effort apply to exact inference, not to --method {arguments.method}.")
    network = load_network(arguments, allow_weights)
    if not isinstance(network, Network):
        raise Error(f"--method {arguments.method} takes only discrete variables. Omit it for an exact answer.")
    limits = {name: getattr(arguments, name) for name in ("threads", "memory_limit", "work_limit")}
    return network.compile_approximate(arguments.method, **options, **limits)


@contextmanager
def report_unreliable_answers() -> Iterator[None]:
    """Print each warning of the block on standard error, whatever Python's warning filters say."""
    with warnings.catch_warnings(record=True, action="always", category=ApproximationWarning) as caught:
        yield
    for warning in caught:
        print(f"jtree: warning: {warning.message}", file=sys.stderr)
