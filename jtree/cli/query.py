"""`jtree query`: prints the posteriors, or the most probable assignment, for one case."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from math import isfinite, sqrt
from typing import Any

from jtree.cli.approximation import add_method_arguments, compile_for_method, report_unreliable_answers
from jtree.cli.evidence import add_evidence_arguments, parse_evidence
from jtree.cli.options import add_compile_arguments, add_model_arguments
from jtree.cli.progress import monitor_job
from jtree.display.numbers import format_value
from jtree.errors import Error
from jtree.inference.results import Explanation, Posterior
from jtree.model.base import Model
from jtree.model.labels import Label
from jtree.model.markov import MarkovNetwork
from jtree.support.text import ASCII_BAR, BLOCK_BAR, align_columns, escape_unprintable, format_bar, format_probability


def configure_parser(parser: ArgumentParser) -> None:
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "-t", "--target", action="append", metavar="VAR", help="print VAR's posterior; may be repeated (default: all)"
    )
    task.add_argument(
        "--mpe", action="store_true", help="print the most probable assignment of all unobserved discrete variables"
    )
    task.add_argument(
        "--map",
        action="append",
        metavar="VAR",
        help="print the most probable assignment of these variables, with the others summed out; may be repeated",
    )
    parser.add_argument(
        "--format", choices=("table", "json"), default="table", help="the output format (default: table)"
    )
    add_evidence_arguments(parser)
    add_model_arguments(parser)
    add_compile_arguments(parser)
    add_method_arguments(parser)


def run_command(arguments: Namespace) -> None:
    with report_unreliable_answers(), monitor_job(arguments):
        output = _answer_query(arguments)
    print(output)


def _answer_query(arguments: Namespace) -> str:
    tree = compile_for_method(arguments)
    evidence, likelihood = parse_evidence(arguments, tree.network)
    if arguments.mpe or arguments.map:
        if arguments.mpe:
            explanation = tree.mpe(evidence, likelihood=likelihood)
        else:
            explanation = tree.marginal_map(dict.fromkeys(arguments.map), evidence, likelihood=likelihood)
        if arguments.format == "json":
            return _format_json(explanation, log_joint=explanation.log_joint, assignment=explanation.assignment)
        return _format_explanation_table(explanation, tree.network, evidence)
    targets = arguments.target and list(dict.fromkeys(arguments.target))
    posterior = tree.query(evidence, targets=targets, likelihood=likelihood)
    if arguments.format == "json":
        return _format_posterior_json(posterior)
    return _format_posterior_table(posterior, tree.network, evidence.keys() | likelihood.keys())


def _iter_marginals(posterior: Posterior) -> Iterator[tuple[str, list[tuple[Label, float]]]]:
    """Yield each target's name and its (label, number) pairs, without building a `Factor` for each."""
    probabilities = iter(posterior.flat.tolist())
    for name, labels in posterior.states.items():
        yield name, list(zip(labels, islice(probabilities, len(labels)), strict=True))


def _format_posterior_table(posterior: Posterior, network: Model[Any], observed_names: Collection[str]) -> str:
    fill_chars = BLOCK_BAR if (sys.stdout.encoding or "").lower().startswith("utf") else ASCII_BAR
    rows = []
    for name, marginal in _iter_marginals(posterior):
        name_cell = escape_unprintable(name) + (" *" if name in observed_names else "")
        if name in network.states:
            cells = [
                [escape_unprintable(label), format_probability(probability), format_bar(probability, fill_chars)]
                for label, probability in marginal
            ]
        else:
            cells = _format_moment_cells(dict(marginal))
        for row in cells:
            rows.append([name_cell, *row])
            name_cell = ""  # only in a variable's first row
    subject = "ln Z" if isinstance(network, MarkovNetwork) else "ln P(evidence)"
    footer = _format_footer(subject, posterior.log_evidence, network, observed_names)
    if any(name in posterior for name in observed_names):
        footer += "    (* has evidence)"
    return "\n".join([*align_columns(rows, "<<><"), "", footer, *_format_method(posterior)])


def _format_method(result: Any) -> list[str]:
    if not hasattr(result, "is_reliable"):
        return []
    return [f"method: {result.method}, {'reliable' if result.is_reliable else 'NOT RELIABLE'}"]


def _format_moment_cells(moments: Mapping[Label, float]) -> list[list[str]]:
    deviation = sqrt(moments["variance"])
    return [
        ["mean", format_value(moments["mean"], deviation, 6), ""],
        ["variance", f"{moments['variance']:.6g}", f"(sd {deviation:.6g})" if deviation else ""],
    ]


def _format_footer(subject: str, log_weight: float, network: Model[Any], observed_names: Collection[str]) -> str:
    is_density = any(name not in network.states for name in observed_names)
    return f"{subject} = {log_weight:z.6f}{', a log density' if is_density else ''}"


def _format_explanation_table(explanation: Explanation, network: Model[Any], observed_names: Collection[str]) -> str:
    rows = [[escape_unprintable(name), escape_unprintable(label)] for name, label in explanation.assignment.items()]
    subject = "ln weight" if isinstance(network, MarkovNetwork) else "ln P(assignment, evidence)"
    footer = _format_footer(subject, explanation.log_joint, network, observed_names)
    return "\n".join([*align_columns(rows, "<<"), "", footer, *_format_method(explanation)])


def _format_posterior_json(posterior: Posterior) -> str:
    marginals = {}
    for name, marginal in _iter_marginals(posterior):
        marginals[name] = {str(label): probability for label, probability in marginal}
        if len(marginals[name]) < len(marginal):
            raise Error(
                f"Variable {name!r} has an integer label and a string label with the same text, which JSON keys "
                "cannot distinguish. Use --format table."
            )
    return _format_json(posterior, log_evidence=posterior.log_evidence, marginals=marginals)


def _format_json(result: Any, **fields: Any) -> str:
    import json  # on use, to keep the startup of the default format short

    if hasattr(result, "is_reliable"):
        fields |= {"method": result.method, "is_reliable": result.is_reliable}
    if bounds := getattr(result, "log_evidence_bounds", None):
        fields["log_evidence_bounds"] = [bound if isfinite(bound) else None for bound in bounds]
    return json.dumps(fields)
