"""`jtree fit`: learns a model, or the parameters of a given one, from a file of cases, and writes it."""

import io
import os
import shutil
import sys
import tempfile
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any, cast

from jtree.cli.cases import CASES_HELP, add_read_arguments, build_read_options, reject_overwriting_input
from jtree.cli.convert import report_omissions
from jtree.cli.options import add_limit_arguments, add_model_arguments, load_network, translate_format_hint
from jtree.cli.progress import ProgressBar, monitor_job
from jtree.errors import ConvergenceWarning, Error, EvidenceError
from jtree.formats.detection import SUFFIXES, resolve_format
from jtree.learning import BDeu, CurrentTables, Fit, learn
from jtree.learning.building import DEFAULT_BIN_COUNT, DEFAULT_PRIOR, learn_network
from jtree.learning.priors import Prior
from jtree.learning.structure import STRUCTURES
from jtree.model.base import Model
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.support.optional import import_optional
from jtree.support.text import format_count
from jtree.tabular.files.base import ReadRequest, has_suffix


def configure_parser(parser: ArgumentParser) -> None:
    add_model_arguments(parser, reads_cases=True)
    parser.add_argument("cases", nargs="?", metavar="CASES", help=CASES_HELP)
    parser.usage = "%(prog)s [MODEL] CASES -o OUT [options]"
    add_read_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the new model, or - for standard output")
    parser.add_argument("--format", metavar="NAME", help="the output format (default: from OUT's suffix)")
    group = parser.add_argument_group("without MODEL")
    group.add_argument(
        "--structure", choices=STRUCTURES, help="the graph to learn (default: tan with --target, else chow-liu)"
    )
    group.add_argument("--target", metavar="VAR", help="the column to predict")
    group.add_argument("--parents", action="append", metavar="VAR=A,B", help="a given graph instead; may be repeated")
    group.add_argument(
        "--bins", type=int, metavar="N", help=f"the bins of a numeric column (default: {DEFAULT_BIN_COUNT})"
    )
    group = parser.add_argument_group("learning")
    priors = group.add_mutually_exclusive_group()
    priors.add_argument(
        "--prior", type=float, metavar="X", help="a pseudo-count for every entry (default: 0, or 1 without MODEL)"
    )
    priors.add_argument("--bdeu", type=float, metavar="N", help="a BDeu prior of N cases for each table")
    priors.add_argument(
        "--current-tables", type=float, metavar="N", help="each row of MODEL's tables counts as N cases"
    )
    group.add_argument("--fixed", action="append", metavar="VAR", help="keep VAR's table as it is; may be repeated")
    group.add_argument(
        "--variance-floor",
        type=float,
        default=1e-12,
        metavar="X",
        help="the minimum variance of a continuous variable, as a fraction of its column's (default: 1e-12)",
    )
    group.add_argument(
        "--tolerance", type=float, default=1e-8, metavar="X", help="EM stops at this gain for each case (default: 1e-8)"
    )
    group.add_argument(
        "--max-iterations", type=int, default=1000, metavar="N", help="EM stops here at the latest (default: 1000)"
    )
    group.add_argument(
        "--start", choices=("tables", "random"), default="tables", help="where EM starts (default: the model's tables)"
    )
    group.add_argument("--seed", type=int, default=0, metavar="N", help="for a random or perturbed start (default: 0)")
    add_limit_arguments(parser)


def run_command(arguments: Namespace) -> None:
    import_optional("pyarrow", "frames")
    output = None if arguments.output == "-" else arguments.output
    has_model = arguments.cases is not None
    if not has_model:
        arguments.cases = arguments.model
    _reject_inapplicable_options(arguments, has_model)
    reject_overwriting_input(arguments, output)
    with monitor_job(arguments) as bar, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = _refit_model(arguments, output, bar) if has_model else _learn_model(arguments, output, bar)
    fit.network.write(output or sys.stdout.buffer, arguments.format)
    report_omissions(fit.network, output or "", arguments.format)
    if output:
        print(f"ln P(cases) = {fit.log_likelihoods[-1]:z.6f} after {format_count(fit.iterations, 'iteration')}")
    if not fit.converged:
        limits = f"--max-iterations {arguments.max_iterations} before it converged to --tolerance {arguments.tolerance}"
        print(f"jtree: warning: EM reached {limits}. Raise either.", file=sys.stderr)


def _check_writable(network: Model[Any], output: str | None, format_name: str | None) -> None:
    """Raise now what writing would raise after a long run of EM."""
    if output and (os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or ".")):
        raise Error(f"--output must name a file in an existing directory, got {output}.")
    with translate_format_hint("--format"):
        network.write(io.BytesIO(), resolve_format(output or "", format_name, is_reading=False))


def _reject_inapplicable_options(arguments: Namespace, has_model: bool) -> None:
    if not has_model and any(has_suffix(arguments.cases, f".{suffix}") for suffix in chain(*SUFFIXES.values())):
        raise Error(f"{arguments.cases} is a model file, so CASES must follow it.")
    for name in (
        ("structure", "target", "parents", "bins")
        if has_model
        else ("fixed", "current_tables", "model_format", "model_encoding")
    ):
        if getattr(arguments, name) is not None:
            raise Error(f"--{name.replace('_', '-')} applies only {'without' if has_model else 'with'} a MODEL.")


def _refit_model(arguments: Namespace, output: str | None, bar: ProgressBar) -> Fit[Any]:
    from jtree.tabular.files.cases import FileTable, open_cases

    network: Any = load_network(arguments)
    if not isinstance(network, BayesianNetwork | ConditionalGaussianNetwork):
        raise Error(f"{arguments.model} is a Markov network. Only the tables of a Bayesian network can be learnt.")
    _check_writable(network, output, arguments.format)
    variables = network.variable_index
    bar.description = "reading the cases"
    with open_cases(arguments.cases, ReadRequest(variables, build_read_options(arguments), is_command=True)) as reader:
        table = FileTable(reader, variables)
    bar.description = "counting"
    return learn(cast("Any", network), table, _build_prior(arguments, 0.0), **_build_learning_options(arguments, bar))


def _learn_model(arguments: Namespace, output: str | None, bar: ProgressBar) -> Fit[Any]:
    _check_writable(BayesianNetwork({"x": 1}, tables={"x": [1.0]}), output, arguments.format)
    parents: dict[str, list[str]] = {}
    for text in arguments.parents or ():
        name, separator, parent_names = text.partition("=")
        if not separator:
            raise Error(f"--parents must have the form VAR=A,B, got {text!r}.")
        parents.setdefault(name, []).extend(filter(None, parent_names.split(",")))
    options = vars(build_read_options(arguments)) | _build_learning_options(arguments, bar)
    bin_count = DEFAULT_BIN_COUNT if arguments.bins is None else arguments.bins
    bar.description = "learning the states and the graph"
    with _open_rereadable(arguments.cases) as path:
        prior = _build_prior(arguments, DEFAULT_PRIOR)
        return learn_network(
            path, parents or None, arguments.structure, arguments.target, bin_count, None, prior, **options
        )


@contextmanager
def _open_rereadable(path: str) -> Iterator[str]:
    """Yield `path`, or for standard input or a pipe that of a copy, since the cases are read twice."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        yield path
        return
    if path == "-" and sys.stdin is None:
        raise Error("Standard input is closed.")
    with tempfile.NamedTemporaryFile() as copy:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as source:
            shutil.copyfileobj(source, copy)
        copy.flush()
        try:
            yield copy.name
        except EvidenceError as error:
            raise EvidenceError(str(error).replace(copy.name, "standard input" if path == "-" else path)) from None


def _build_prior(arguments: Namespace, default: float) -> Prior:
    if arguments.bdeu is not None:
        return BDeu(arguments.bdeu)
    if arguments.current_tables is not None:
        return CurrentTables(arguments.current_tables)
    return default if arguments.prior is None else float(arguments.prior)


def _build_learning_options(arguments: Namespace, bar: ProgressBar) -> dict[str, Any]:
    def describe_iteration(iteration_count: int, log_likelihood: float) -> None:
        bar.description = f"iteration {iteration_count:,}, ln P(cases) = {log_likelihood:.9g}"

    names = "fixed variance_floor tolerance max_iterations start seed threads memory_limit work_limit"
    return {name: getattr(arguments, name) for name in names.split()} | {"on_iteration": describe_iteration}
