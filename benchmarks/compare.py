"""Time jtree, beside other libraries where they have the same feature, and print tables in Markdown."""

import sys
from argparse import ArgumentParser
from importlib import import_module

import jtree

# Each name is a module of `comparisons`, with `add_arguments(parser)` and `run_comparison(arguments)`.
COMPARISONS = {
    "race": "single queries and batches, against the fastest peer",
    "serving": "the latency of single queries, with and without prepare",
    "overhead": "results, small batches and explanations, against jtree's own fastest path",
    "first": "compilation plus the first query",
    "uai": "UAI problems, from file to marginals",
    "approximate": "the error and time of approximate inference, against pyAgrum's four engines",
    "gates": "wide noisy-OR gates and diagnosis networks",
    "trees": "the size of the junction tree, and the time to find it",
    "memory": "the peak memory under a limit",
    "features": "explanations, samples, learning, diagnosis and the textbook algorithms",
    "gaussian": "continuous variables, against pgmpy and dense conditioning",
    "structure": "a Chow-Liu tree from a frame, against pgmpy",
    "shapes": "networks of unusual shapes",
    "scaling": "time and memory at ten times the size",
    "startup": "the command and the import, against importing NumPy",
    "threads": "two threads against one",
    "formats": "reading model files",
    "frames": "frames and case files",
}


def main(argv):
    try:
        arguments = _build_parser(selected_name=argv[0] if argv else None).parse_args(argv)
        return arguments.run_comparison(arguments)
    except (jtree.Error, OSError) as error:
        return str(error)
    except ModuleNotFoundError as error:
        return f'{error}. Install the dependencies of the benchmarks: pip install -e ".[test]"'


def _build_parser(selected_name):
    """Import the selected comparison only, so that the others' dependencies are optional."""
    parser = ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    subparsers = parser.add_subparsers(metavar="COMPARISON", required=True)
    for name, summary in COMPARISONS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if name == selected_name:
            module = import_module(f"benchmarks.comparisons.{name}")
            subparser.description = module.__doc__
            module.add_arguments(subparser)
            subparser.set_defaults(run_comparison=module.run_comparison)
    return parser


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
