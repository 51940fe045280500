"""Records the counted cost of the plans for a sample of cases, and compares it with that of a baseline."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest

import numpy as np

from jtree.errors import TooLarge
from jtree.inference.gates.lowering import Strategy, lower_gates
from jtree.inference.solver import Cost
from jtree.inference.tree import JunctionTree
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.layout import Layout
from jtree.model.markov import MarkovNetwork
from jtree.model.network import Network, build_network
from jtree.model.variables import Variables
from jtree.support.text import format_count, format_number, join_items
from jtree.testing.baseline import Baseline, Case, Clique, PlanCost
from jtree.testing.cases import AnyTree
from jtree.testing.report import Report, Row, Verdict

MAX_PATTERNS = 3  # with more, the cases run on the plan for any evidence
MAX_STORED_CLIQUES = 256
MAX_STORED_SIZE = 10**300
MAX_REPORTED_CLIQUES = 2


def record_costs(tree: AnyTree, cases: Sequence[Case], targets: Sequence[str] | None) -> list[PlanCost]:
    """Return the cost for each evidence pattern, or if there are many, for the commonest and for any evidence."""
    patterns = [list(pattern) for pattern, _ in Counter(tuple(case.evidence) for case in cases).most_common()]
    if len(patterns) <= MAX_PATTERNS:
        return [_measure_plan(tree, observed, targets) for observed in patterns]
    plans = [_measure_plan(tree, patterns[0], targets)]
    with suppress(TooLarge):
        plans.insert(0, _measure_plan(tree, None, targets))
    return plans


def compare_costs(tree: AnyTree, baseline: Baseline, report: Report) -> None:
    for index, stored in enumerate(baseline.plans):
        subject = "any evidence" if stored.observed is None else f"{len(stored.observed)} observed"
        subject = f"plan {index + 1} ({subject})"
        try:
            cost = _count_cost(tree, stored.observed, baseline.targets)
        except TooLarge as error:
            report.rows.append(Row(f"cost: {subject}, bytes", "bytes", stored.bytes, None, None, Verdict.HIGHER))
            report.notes.append(f"In {subject}: {error}")
            continue
        for name, unit, before, after in (
            ("multiply-adds", "count", stored.multiply_adds, cost.multiply_adds),
            ("bytes", "bytes", stored.bytes, cost.bytes),
        ):
            verdict = Verdict.HIGHER if after > before else Verdict.OK
            report.rows.append(Row(f"cost: {subject}, {name}", unit, before, after, after / before - 1, verdict))
        if cost.multiply_adds > stored.multiply_adds or cost.bytes > stored.bytes:
            cliques = _find_cliques(tree, stored.observed, baseline.targets)
            report.notes += [f"In {subject}, {text}." for text in _describe_growth(stored.cliques, cliques)]


def _measure_plan(tree: AnyTree, observed: list[str] | None, targets: Sequence[str] | None) -> PlanCost:
    cost = _count_cost(tree, observed, targets)
    return PlanCost(observed, cost.multiply_adds, cost.bytes, _find_cliques(tree, observed, targets))


def _count_cost(tree: AnyTree, observed: list[str] | None, targets: Sequence[str] | None) -> Cost:
    """Count at least 1 of each, since a change is a ratio, and a query of continuous variables may need no work."""
    cost = tree.cost(observed, targets)
    return Cost(max(cost.multiply_adds, 1), max(cost.bytes, 1))


def _find_cliques(tree: AnyTree, observed: list[str] | None, targets: Sequence[str] | None) -> list[Clique]:
    """Return the largest cliques. A group of continuous variables that is solved together counts as one."""
    if isinstance(tree, JunctionTree):
        return _find_discrete_cliques(tree.network, observed, targets)
    from jtree.testing.components import list_components

    cliques = list_components(tree, observed, targets)
    if (network := tree.network.discrete_network) is not None:
        discrete_observed = observed and [name for name in observed if name in network.states]
        needed_names = {name for clique in cliques for name in clique.variables}.union(targets or ())
        discrete_targets = None if targets is None else [name for name in network.variables if name in needed_names]
        cliques += _find_discrete_cliques(network, discrete_observed, discrete_targets)
    return nlargest(MAX_STORED_CLIQUES, cliques, key=lambda clique: clique.size)


def _find_discrete_cliques(network: Network, observed: list[str] | None, targets: Sequence[str] | None) -> list[Clique]:
    """Return the largest cliques of the graph that is left without the observed and the barren variables."""
    if gate_set := get_gate_set(network):
        network = lower_gates(gate_set, None, Strategy()).network
    layout, variables = network.layout, network.variable_index
    scopes = layout.scopes
    if isinstance(network, BayesianNetwork) and observed is not None and targets is not None:
        relevant = list(variables.get_indices({*observed, *targets}))
        visited = set(relevant)
        for variable in relevant:
            relevant += set(scopes[variable]) - visited
            visited.update(scopes[variable])
        scopes = tuple(scopes[variable] for variable in sorted(visited))
    kept = sorted(
        {variable for scope in scopes for variable in scope}.difference(variables.get_indices(observed or ()))
    )
    if not kept:
        return []
    indices = {variable: index for index, variable in enumerate(kept)}
    reduced = Layout(
        Variables({variables.names[variable]: variables.labels[variable] for variable in kept}),
        [[indices[variable] for variable in scope if variable in indices] for scope in scopes],
    )
    structure = build_network(MarkovNetwork, reduced, np.ones(reduced.entry_count)).compile(effort=0.1).structure
    largest = nlargest(MAX_STORED_CLIQUES, zip(structure.sizes, structure.cliques, strict=True))
    return [Clique(list(names), min(size, MAX_STORED_SIZE)) for size, names in largest]


def _describe_growth(stored: list[Clique], current: list[Clique]) -> list[str]:
    """Describe the cliques that exceed the most similar stored clique by most."""
    stored_sets = [(set(clique.variables), clique.size) for clique in stored]
    # A smaller clique may have existed without being stored.
    min_size = min(size for _, size in stored_sets) if len(stored) >= MAX_STORED_CLIQUES else 0
    growths = []
    for clique in current:
        names = set(clique.variables)
        similarities = [(len(names & other) / len(names | other), size) for other, size in stored_sets]
        similarity, size = max(similarities, default=(0.0, 0))
        previous_size = size if similarity else 0
        if clique.size > max(previous_size, min_size):
            growths.append((clique.size - previous_size, previous_size, clique))
    texts = []
    for _, previous_size, clique in nlargest(MAX_REPORTED_CLIQUES, growths, key=lambda growth: growth[0]):
        entries = format_count(clique.size, "entry", "entries")
        change = (
            f"grew from {format_number(previous_size)} to {entries}" if previous_size else f"is new, with {entries}"
        )
        texts.append(f"the clique ({join_items(clique.variables, 24)}) {change}")
    if texts or not current:
        return texts
    largest = join_items(current[0].variables, 24)
    return [f"no clique grew, so the tables or the planner changed; the largest clique is ({largest})"]
