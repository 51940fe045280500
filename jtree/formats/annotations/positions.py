"""The coordinates of nodes for graphical editors.

A writer invents the missing positions, and mirrors a drawing whose y axis points the other way. It records both in
properties, so that a reader recovers the author's numbers.
"""

import re
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import batched, chain
from math import ceil

from jtree.formats.annotations.collector import Collector
from jtree.formats.annotations.intervals import join_numerals
from jtree.formats.writing.validation import DirectedNetwork
from jtree.model.numerals import parse_number

type Position = tuple[float, float]

MARGIN = 20
COLUMN_SPACING = 140
ROW_SPACING = 90
MAX_COORDINATE = 1e12
_MIRROR_KEY, _GENERATED_KEY = "jtree_y_mirror", "jtree_generated_positions"


def iter_generations(network: DirectedNetwork) -> Iterator[tuple[str, ...]]:
    """Yield the variables in groups, each of which has its parents in earlier groups."""
    sorter = TopologicalSorter(network.parents)
    sorter.prepare()
    while names := sorter.get_ready():
        sorter.done(*names)
        yield names


def parse_coordinates(text: str, count: int = 2) -> tuple[float, ...] | None:
    """Return the `count` numbers in text such as "(10, 20)", or None."""
    numbers = [parse_number(word) for word in re.split(r"[\s,]+", text.strip("() \t\n"))]
    coordinates = tuple(number for number in numbers if number is not None and abs(number) < MAX_COORDINATE)
    return coordinates if len(numbers) == len(coordinates) == count else None


def arrange_nodes(network: DirectedNetwork, y_axis: str, fills: bool) -> tuple[dict[str, Position], dict[str, str]]:
    """Return the positions to write, and the network's properties that tell how they differ from its metadata.

    With `fills`, every node gets a position.
    """
    positions = {name: entry["position"] for name, entry in network.metadata.items() if "position" in entry}
    if not positions:
        return _compute_grid(network, y_axis) if fills else {}, {}
    properties = {}
    if network.annotations.get("y_axis", "down") != y_axis:
        offset = ceil(max(y for _, y in positions.values())) + MARGIN
        positions = {name: (x, offset - y) for name, (x, y) in positions.items()}
        properties[_MIRROR_KEY] = str(offset)
    if fills and (names := [name for name in network.variables if name not in positions]):
        x_values, y_values = zip(*positions.values(), strict=True)
        y = ceil(min(y_values) - ROW_SPACING if y_axis == "up" else max(y_values) + ROW_SPACING)
        generated = {name: (ceil(min(x_values)) + COLUMN_SPACING * column, y) for column, name in enumerate(names)}
        properties[_GENERATED_KEY] = join_numerals(chain.from_iterable(generated.values()))
        positions |= generated
    return positions, properties


def restore_positions(collector: Collector, network: DirectedNetwork, y_axis: str) -> Sequence[str]:
    """Undo `arrange_nodes`, and return the nodes whose positions it invented. `y_axis` is that of the format."""
    entries = {name: collector.entries[name] for name in network.variables if name in collector.entries}
    positions = {name: entry["position"] for name, entry in entries.items() if "position" in entry}
    words = collector.internal_properties.get((None, _GENERATED_KEY), "").split()
    generated = set(batched(map(parse_number, words), 2, strict=False))
    has_grid_origin = (MARGIN, -MARGIN if y_axis == "up" else MARGIN) in positions.values()
    if has_grid_origin and positions == _compute_grid(network, y_axis):
        generated = set(positions.values())
    generated_names = [name for name, position in positions.items() if position in generated]
    for name in generated_names:
        del entries[name]["position"], positions[name]
    if offset := parse_coordinates(collector.internal_properties.get((None, _MIRROR_KEY), ""), 1):
        y_axis = "down" if y_axis == "up" else "up"
        for name, (x, y) in positions.items():
            entries[name]["position"] = x, round(offset[0] - y, 9)
    if positions and y_axis == "up":
        collector.set_value(None, "y_axis", "up")
    return generated_names


def _compute_grid(network: DirectedNetwork, y_axis: str) -> dict[str, Position]:
    """Put parents above children, so that the nodes do not overlap in an editor."""
    sign = -1 if y_axis == "up" else 1
    return {
        name: (MARGIN + COLUMN_SPACING * column, sign * (MARGIN + ROW_SPACING * row))
        for row, names in enumerate(iter_generations(network))
        for column, name in enumerate(names)
    }
