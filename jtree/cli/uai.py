"""`jtree uai`: solves a task of the UAI 2014 inference competition, and prints it in that result format."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from math import log

from jtree.cli.approximation import add_method_arguments, compile_for_method, report_unreliable_answers
from jtree.cli.options import add_compile_arguments, add_model_arguments
from jtree.cli.progress import monitor_job
from jtree.errors import Error
from jtree.formats.uai import read_evidence, read_query
from jtree.inference.tree import JunctionTree
from jtree.model.labels import Label
from jtree.support.messages import format_list

TASKS = ("PR", "MAR", "MPE", "MAP", "MMAP")


def configure_parser(parser: ArgumentParser) -> None:
    parser.add_argument("--task", required=True, type=str.upper, choices=TASKS, help="the task; MAP is the same as MPE")
    parser.add_argument("--evid", metavar="FILE", help="the evidence file (default: no evidence)")
    parser.add_argument("--query", metavar="FILE", help="the file of query variables; only MMAP reads it")
    add_model_arguments(parser)
    add_compile_arguments(parser)
    add_method_arguments(parser)


def run_command(arguments: Namespace) -> None:
    if arguments.task == "MMAP" and arguments.query is None:
        raise Error("--task MMAP requires --query, a file that lists the query variables.")
    with report_unreliable_answers(), monitor_job(arguments):
        solution = _solve_task(arguments)
    print(arguments.task, " ".join(map(str, solution)), sep="\n")


def _solve_task(arguments: Namespace) -> list[float]:
    # The competition's BAYES files have rows that do not sum to 1.
    tree = compile_for_method(arguments, allow_weights=True)
    if not isinstance(tree, JunctionTree):
        names = format_list(tree.network.variable_index.continuous_names)
        raise Error(f"UAI tasks are for discrete variables, but these are continuous: {names}. Use `jtree query`.")
    evidence = {} if arguments.evid is None else read_evidence(arguments.evid, tree.network)
    match arguments.task:
        case "PR":
            return [tree.log_evidence(evidence) / log(10)]
        case "MAR":
            return _solve_marginals(tree, evidence)
        case "MPE" | "MAP":
            return _solve_mpe(tree, evidence)
        case _:
            return _solve_marginal_map(tree, evidence, read_query(arguments.query, tree.network))


def _solve_marginals(tree: JunctionTree, evidence: dict[str, Label]) -> list[float]:
    """Return the variable count, then each variable's state count and probabilities."""
    probabilities = iter(tree.query(evidence).flat.tolist())
    solution: list[float] = [len(tree.network.variables)]
    for labels in tree.network.states.values():
        solution += [len(labels), *islice(probabilities, len(labels))]
    return solution


def _solve_mpe(tree: JunctionTree, evidence: dict[str, Label]) -> list[float]:
    """Return the variable count, then each variable's state index."""
    assignment = evidence | tree.mpe(evidence).assignment
    return [len(assignment), *(labels.index(assignment[name]) for name, labels in tree.network.states.items())]


def _solve_marginal_map(tree: JunctionTree, evidence: dict[str, Label], names: list[str]) -> list[float]:
    """Return the count of `names`, then each one's variable index and state index."""
    assignment = evidence | tree.marginal_map(names, evidence).assignment
    variables = tree.network.variable_index
    solution: list[float] = [len(names)]
    for name in names:
        solution += [variables.get_index(name), variables.states[name].index(assignment[name])]
    return solution
