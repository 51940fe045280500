"""Rewrites of a formula that narrow its graph. They keep the function of each root, and may dissolve any other node."""

import heapq
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from itertools import combinations

from jtree.inference.gates.formula import AND, INPUT, Formula, Literal
from jtree.native.jobs import check_deadline

type Rooted = tuple[Formula, list[Literal]]

FACTORING_PASSES = 3
MAX_FACTORING_DEPTH = 50
MAX_FACTORING_STEPS = 200  # in one conjunction; each scans all of its clauses
MAX_PAIRED_OPERANDS = 300  # the pairs of a wider conjunction are not counted


def simplify_formula(formula: Formula, roots: list[Literal], round_count: int) -> Rooted:
    for _ in range(round_count):
        for _ in range(FACTORING_PASSES):
            formula, roots = _flatten_and_factor(formula, roots)
        formula, roots = _extract_common_operands(formula, roots)
    return formula, roots


def _flatten_and_factor(formula: Formula, roots: list[Literal]) -> Rooted:
    """Merge each conjunction that has one use into its parent, and apply the distributive law."""
    check_deadline()
    result, uses = Formula(), formula.count_uses(roots)
    merged = {
        literal // 2
        for index in uses
        for literal in formula.get_conjuncts(2 * index)
        if literal % 2 == 0 and uses[literal // 2] == 1 and formula.get_conjuncts(literal)
    }
    images: dict[int, Literal] = {}
    shared: set[int] = set()
    for index in [index for index in uses if index not in merged]:
        node, owner = formula.nodes[index], formula.owners[index]
        operands, pending = [], list(node.operands)
        while pending:
            if (literal := pending.pop()) // 2 in merged:
                pending += formula.get_conjuncts(literal)
            else:
                operands.append(images[literal // 2] ^ literal & 1)
        if node.operator == INPUT:
            images[index] = result.add_node(node, owner)
        elif node.operator == AND:
            images[index] = result.add_conjunction(_factor_clauses(result, set(operands), shared, owner, 0), owner)
        else:
            images[index] = result.add_operation(node.operator, operands, owner)
        if uses[index] > 1:
            shared.add(images[index] // 2)
    return result, [images[root // 2] ^ root & 1 for root in roots]


def _factor_clauses(formula: Formula, literals: set[Literal], shared: set[int], owner: int, depth: int) -> set[Literal]:
    """Rewrite (a | b) & (a | c) as a | (b & c), for clauses that nothing else uses."""
    for _ in range(MAX_FACTORING_STEPS if depth < MAX_FACTORING_DEPTH else 0):
        clauses = {item: formula.get_conjuncts(item) for item in literals if item & 1 and item // 2 not in shared}
        counts = Counter([conjunct for conjuncts in clauses.values() for conjunct in conjuncts])
        count, commonest = max(zip(counts.values(), counts, strict=True), default=(0, 0))
        if count < 2:
            break
        group = {item: set(conjuncts) for item, conjuncts in sorted(clauses.items()) if commonest in conjuncts}
        common = set.intersection(*group.values())
        rests = {formula.add_conjunction(conjuncts - common, owner) ^ 1 for conjuncts in group.values()}
        rest = formula.add_conjunction(_factor_clauses(formula, rests, shared, owner, depth + 1), owner)
        literals = literals - group.keys() | {formula.add_conjunction([*common, rest ^ 1], owner) ^ 1}
    return literals


def _extract_common_operands(formula: Formula, roots: list[Literal]) -> Rooted:
    """Give the operands that several conjunctions share a node of their own, the commonest pair first."""
    check_deadline()
    uses, owners = formula.count_uses(roots), list(formula.owners)
    conjunctions = {index: set(formula.nodes[index].operands) for index in uses if formula.get_conjuncts(2 * index)}
    users: defaultdict[Literal, set[int]] = defaultdict(set)
    for index, operands in conjunctions.items():
        for literal in operands:
            users[literal].add(index)
    pair_counts: Counter[tuple[Literal, Literal]] = Counter()
    for operands in conjunctions.values():
        pair_counts.update(combinations(sorted([x for x in operands if len(users[x]) > 1])[:MAX_PAIRED_OPERANDS], 2))
    heap = sorted((-count, pair) for pair, count in pair_counts.items() if count > 1)
    while heap:
        priority, pair = heapq.heappop(heap)
        if len(sharers := users[pair[0]] & users[pair[1]]) < -priority:
            if len(sharers) > 1:
                heapq.heappush(heap, (-len(sharers), pair))
            continue
        common, new_index = set.intersection(*[conjunctions[index] for index in sharers]), len(owners)
        owners.append(owners[min(sharers)])
        for index in sharers:
            conjunctions[index] -= common
        for literal, count in Counter([literal for index in sharers for literal in conjunctions[index]]).items():
            if count > 1:
                heapq.heappush(heap, (-count, (literal, 2 * new_index)))
        for index in sharers:
            conjunctions[index].add(2 * new_index)
        for literal in common:
            users[literal] = users[literal] - sharers | {new_index}
        conjunctions[new_index], users[2 * new_index] = common, sharers

    operands_by_node = {index: formula.nodes[index].operands for index in uses} | conjunctions
    graph = {index: sorted([literal // 2 for literal in operands]) for index, operands in operands_by_node.items()}
    result, images = Formula(), dict[int, Literal]()
    for index in TopologicalSorter(graph).static_order():
        operator = AND if index in conjunctions else formula.nodes[index].operator
        if operator == INPUT:
            images[index] = result.add_node(formula.nodes[index], owners[index])
        else:
            literals = [images[literal // 2] ^ literal & 1 for literal in operands_by_node[index]]
            images[index] = result.add_operation(operator, literals, owners[index])
    return result, [images[root // 2] ^ root & 1 for root in roots]
