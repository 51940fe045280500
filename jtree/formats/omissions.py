"""What a format leaves out of a network. It is found by reading the file back, so it cannot disagree with a writer."""

import io
from collections import defaultdict
from typing import Any

from jtree.formats import read_model, write
from jtree.model.base import Model, has_metadata
from jtree.model.bayesian import BayesianNetwork
from jtree.model.intervals import Intervals
from jtree.model.metadata import Entry
from jtree.support.text import join_items

_INDEXED_FORMATS = ("uai", "fg")
_DERIVED_KEYS = ("y_axis", "undecoded")
_DESCRIPTIONS = {
    "source_comments": "the comments in the file's text",
    **{format: f"the annotations specific to {format.upper()}" for format in ("xdsl", "net", "dne", "dsc")},
}
MAX_SHOWN_NAMES = 5


def list_omissions(network: Model[Any], format: str) -> list[str]:
    """Return a phrase for each kind of annotation that a file in `format` lacks or alters."""
    if format == "json":
        return []
    interval_names = [name for name, labels in network.states.items() if isinstance(labels, Intervals)]
    owners: defaultdict[str, list[str]] = defaultdict(list)
    copy = None
    if isinstance(network, BayesianNetwork) and format != "xdsl":
        owners["the compact gates"] = list(network.gates)
    if format in _INDEXED_FORMATS:
        owners["the names"] = [name for index, name in enumerate(network.variables) if name != str(index)]
        owners["the labels"] = [name for name, labels in network.states.items() if labels != tuple(range(len(labels)))]
        owners["the intervals"] = interval_names
    elif has_metadata(network):
        write(network, file := io.BytesIO(), format)
        file.seek(0)
        copy = read_model(file, format, None)
    for key in _list_lost_keys(network.annotations, {} if copy is None else copy.annotations):
        owners[key].append("the network")
    for name, entry in network.metadata.items():
        for key in _list_lost_keys(entry, {} if copy is None else {"title": name} | dict(copy.metadata[name])):
            owners[key].append(name)
    return [f"{description} of {join_items(names, MAX_SHOWN_NAMES)}" for description, names in owners.items() if names]


def _list_lost_keys(entry: Entry, copy: Entry) -> list[str]:
    keys = [key for key, value in entry.items() if value != "" and copy.get(key) != value and key not in _DERIVED_KEYS]
    return [_DESCRIPTIONS.get(key) or f"the {key}" for key in keys]
