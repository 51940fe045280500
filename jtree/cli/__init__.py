"""The `jtree` command. Each subcommand is a module with `configure_parser(parser)` and `run_command(arguments)`."""

import io
import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from jtree import __version__
from jtree.cli.signals import unwind_on_termination
from jtree.errors import Error, Timeout, TooLarge
from jtree.support.text import escape_unprintable

COMMANDS = {
    "query": "print posteriors, or the most probable assignment",
    "batch": "compute posteriors for every row of a case file",
    "fit": "learn a Bayesian network, or the parameters of one, from a case file",
    "info": "describe a model, its junction tree and its memory requirement",
    "convert": "write a model in another format",
    "plot": "draw a network or its junction tree as SVG",
    "bench": "guard a model's answers, cost and speed against a saved baseline",
    "uai": "solve a task of the UAI inference competition",
}
EXIT_SUCCESS = 0
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with the arguments `argv`, by default those of the process, and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BytesIO())  # None if the file descriptor is closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _build_parser(argv[0] if argv else None).parse_args(argv)
        with unwind_on_termination():
            status: int | None = arguments.run_command(arguments)
        sys.stdout.flush()
    except SystemExit as system_exit:
        return int(system_exit.code or EXIT_SUCCESS)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        _discard_unwritable_output()
        return EXIT_BROKEN_PIPE
    except (Error, OSError, MemoryError) as error:
        _discard_unwritable_output()
        lines = format_error(error).split("\n")
        print("jtree:", "\n".join(map(escape_unprintable, lines)), file=sys.stderr)
        return EXIT_ERROR
    return status or EXIT_SUCCESS


class _RaisingParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}. See `{self.prog} --help`.")


def _build_parser(selected_command: str | None) -> ArgumentParser:
    """Return a parser with the options of `selected_command` only, so that no other subcommand is imported."""
    parser = _RaisingParser(prog="jtree", description="Exact inference in Bayesian and Markov networks.")
    parser.add_argument("--version", action="version", version=f"jtree {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True, prog="jtree")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == selected_command:
            module = import_module(f"jtree.cli.{name}")
            module.configure_parser(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser


def format_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    # Name the options instead of the library's parameters.
    if isinstance(error, Timeout):
        return str(error).replace("timeout=", "--timeout ")
    if isinstance(error, TooLarge):
        message = re.sub(r"(?<= )(memory|work)_limit\b=?", r"--\1-limit", str(error))
        message = message.replace("use compile_approximate.", "use `jtree query --method auto`.")
        return re.sub(r"(?<= )max_table_size\b", "--max-table-size", message)
    return str(error) or "Out of memory."


def _discard_unwritable_output() -> None:
    """Redirect standard output to the null device if it cannot be flushed, or the flush at exit would fail too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
