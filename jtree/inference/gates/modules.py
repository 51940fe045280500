"""A module is a subformula that shares nothing with the rest of the network. It can be replaced by its probability."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from jtree.inference.gates.formula import AND, FALSE, INPUT, PARITY, TRUE, Formula, Literal
from jtree.native.graphs import evaluate_formula
from jtree.support.resources import Limits

MAX_INPUTS = 20_000  # the diagram's recursion is this deep
WORK_PER_STEP = 500  # a step misses the cache, so it takes as long as this many multiply-adds

type Chances = tuple[float, float]  # of true and of false, neither found by subtraction


def find_module(formula: Formula, root: int, uses: Counter[int], is_private: Callable[[int], bool]) -> list[int] | None:
    """Return the nodes below `root`, if nothing else uses them and all their inputs are private."""
    remaining: dict[int, int] = {}
    cone = [root]
    for index in cone:
        if formula.nodes[index].operator == INPUT and not is_private(index):
            return None
        for literal in formula.nodes[index].operands:
            if literal > FALSE:
                remaining[literal // 2] = remaining.get(literal // 2, uses[literal // 2]) - 1
                if remaining[literal // 2] == 0:
                    cone.append(literal // 2)
    return None if any(remaining.values()) or len(cone) > MAX_INPUTS else sorted(cone)


def evaluate_module(
    formula: Formula, nodes: list[int], get_chances: Callable[[int], Chances], limits: Limits
) -> Chances | None:
    """Return the probability of the last of `nodes`, or None if its decision diagram exceeds the limits."""
    inputs = _order_inputs(formula, nodes)
    images = {0: TRUE} | {index: 2 * level for level, index in enumerate(inputs, 1)}
    levels = {0: 0} | {index: level for level, index in enumerate(inputs, 1)}
    pairs: list[tuple[Literal, Literal]] = []

    def conjoin(left: Literal, right: Literal) -> Literal:
        pairs.append((left, right))
        return 2 * (len(inputs) + len(pairs))

    for index in [index for index in nodes if index not in images]:
        # From the bottom of the diagram up, each operand adds to the top of the result so far.
        operands = sorted(formula.nodes[index].operands, key=lambda literal: -levels[literal // 2])
        levels[index] = levels[operands[-1] // 2]
        literals = [images[literal // 2] ^ literal & 1 for literal in operands]
        images[index] = _apply_operator(formula.nodes[index].operator, literals, conjoin)
    conjoin(images[nodes[-1]], TRUE)
    chances = np.array(list(map(get_chances, inputs))).reshape(-1, 2)
    return evaluate_formula(chances, np.array(pairs, np.int32), limits.memory_limit, limits.work_limit / WORK_PER_STEP)


def _order_inputs(formula: Formula, nodes: list[int]) -> list[int]:
    """Return the inputs in depth-first order, where the operand with the most inputs below it comes first."""
    supports = {0: 0}
    for position, index in enumerate(nodes):
        supports[index] = 1 << position if formula.nodes[index].operator == INPUT else 0
        for literal in formula.nodes[index].operands:
            supports[index] |= supports[literal // 2]
    visited: dict[int, None] = {}
    pending = [nodes[-1]]
    while pending:
        if (index := pending.pop()) not in visited:
            visited[index] = None
            operands = [literal // 2 for literal in reversed(formula.nodes[index].operands)]
            pending += sorted(operands, key=lambda operand: supports[operand].bit_count())
    return [index for index in visited if formula.nodes[index].operator == INPUT]


def _apply_operator(
    operator: int, literals: Iterable[Literal], conjoin: Callable[[Literal, Literal], Literal]
) -> Literal:
    result = FALSE if operator == PARITY else TRUE
    at_least = [TRUE] + [FALSE] * operator  # by count
    for literal in literals:
        if operator == AND:
            result = conjoin(result, literal)
        elif operator == PARITY:
            result = conjoin(conjoin(result, literal) ^ 1, conjoin(result ^ 1, literal ^ 1) ^ 1)
        else:
            for count in range(operator, 0, -1):
                at_least[count] = conjoin(at_least[count] ^ 1, conjoin(at_least[count - 1], literal) ^ 1) ^ 1
            result = at_least[operator]
    return result
