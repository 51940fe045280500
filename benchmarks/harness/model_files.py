"""The command-line arguments that select the model files of a comparison."""

import sys
from pathlib import Path

import jtree
from jtree.formats import SUFFIXES

# In a directory, JSON files hold expected values.
_MODEL_SUFFIXES = {f".{suffix}" for name, suffixes in SUFFIXES.items() if name != "json" for suffix in suffixes}


def add_model_arguments(parser):
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a model file, or a directory of them")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="select models by file name without suffix")


def find_model_files(arguments):
    """Return the path of each selected model, by name."""
    files = {}
    for path in arguments.paths:
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            uncompressed = Path(file.name.removesuffix(".gz"))
            if file == path or uncompressed.suffix.lower() in _MODEL_SUFFIXES:
                name = str(file) if uncompressed.stem in files else uncompressed.stem
                files[name] = file
    if not files:
        sys.exit(f"No model file was found in {', '.join(map(str, arguments.paths))}.")
    if unknown_names := [name for name in arguments.only or () if name not in files]:
        sys.exit(f"No model is named {', '.join(unknown_names)}. The models are {', '.join(files)}.")
    return {name: files[name] for name in arguments.only or files}


def read_networks(arguments):
    """Validate the selection at once, and return an iterator that reads each (name, network) on demand."""
    files = find_model_files(arguments)
    return ((name, jtree.read(path)) for name, path in files.items())
