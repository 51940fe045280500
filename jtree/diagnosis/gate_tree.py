"""A tree on the lowering of a network with gates, for the functions that differentiate its tables."""

from collections.abc import Collection
from dataclasses import replace

from jtree.inference.gates.lowering import Lowering, Strategy, lower_gates
from jtree.inference.tree import JunctionTree
from jtree.model.gate_set import GateSet


def compile_lowering(tree: JunctionTree, gate_set: GateSet, needed: Collection[int]) -> tuple[Lowering, JunctionTree]:
    """The lowering has the `needed` variables, under their own names, and every parameter that affects them."""
    lowering = lower_gates(gate_set, needed, Strategy(round_count=2, exposes_parameters=True))
    settings = replace(tree.settings, order=None)
    engine = tree.engine.with_network(lowering.network) if tree.settings.order is None else None
    return lowering, JunctionTree(lowering.network, settings, engine)
