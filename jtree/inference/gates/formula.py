"""Boolean formulas as directed acyclic graphs in which equal subformulas are one node."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

type Literal = int  # twice the index of a node, plus 1 for its negation

TRUE, FALSE = 0, 1
AND, PARITY, INPUT = -1, -2, -3  # a positive operator is a threshold
MAX_ABSORBED_OPERANDS = 256  # of a conjunction that is searched for each of its parents' operands


class Node(NamedTuple):
    operator: int
    operands: tuple[Literal, ...]  # ascending; only a threshold or a parity may repeat one
    source: Hashable = None  # what an input stands for


class Formula:
    """Operands come before the nodes that use them. A disjunction is a negated conjunction of negations."""

    def __init__(self) -> None:
        self.nodes = [Node(AND, ())]
        self.owners = [-1]  # by node: the variable of a gate that it is part of
        self._indices = {self.nodes[0]: 0}

    def add_node(self, node: Node, owner: int) -> Literal:
        if (index := self._indices.setdefault(node, len(self.nodes))) == len(self.nodes):
            self.nodes.append(node)
            self.owners.append(owner)
        return 2 * index

    def get_conjuncts(self, literal: Literal) -> tuple[Literal, ...]:
        """Return the operands of the literal's node if that is a conjunction, whatever the sign."""
        node = self.nodes[literal // 2]
        return node.operands if node.operator == AND else ()

    def add_conjunction(self, operands: Iterable[Literal], owner: int) -> Literal:
        literals = set(operands)
        while FALSE not in literals and not any(literal ^ 1 in literals for literal in literals):
            literals.discard(TRUE)
            if self._absorb(literals, owner):
                continue
            return literals.pop() if len(literals) == 1 else self.add_node(Node(AND, tuple(sorted(literals))), owner)
        return FALSE

    def add_operation(self, operator: int, operands: Iterable[Literal], owner: int) -> Literal:
        literals = sorted(operands)
        if operator == AND or operator == len(literals) or len(literals) == 1:
            return self.add_conjunction(literals, owner)
        if operator == 1:
            return self.add_conjunction([literal ^ 1 for literal in literals], owner) ^ 1
        return self.add_node(Node(operator, tuple(literals)), owner)

    def count_uses(self, roots: Iterable[Literal]) -> Counter[int]:
        """Return the fan-out of each node that the roots depend on, in ascending order of nodes."""
        uses = Counter([root // 2 for root in roots])
        for index in range(len(self.nodes) - 1, 0, -1):
            if index in uses and (operands := self.nodes[index].operands):
                uses.update([literal // 2 for literal in operands])
        return Counter(dict(sorted(uses.items())))

    def _absorb(self, literals: set[Literal], owner: int) -> bool:
        """Simplify each clause by its siblings: a & (a | b) is a, and a & (~a | b) is a & b. Return whether any was."""
        is_changed = False
        for literal in [literal for literal in literals if literal & 1]:
            if len(conjuncts := self.get_conjuncts(literal)) > MAX_ABSORBED_OPERANDS:
                continue
            if any(conjunct ^ 1 in literals for conjunct in conjuncts):
                literals.remove(literal)
                is_changed = True
            elif not literals.isdisjoint(conjuncts):
                literals.remove(literal)
                literals.add(self.add_conjunction(set(conjuncts) - literals, owner) ^ 1)
                is_changed = True
        return is_changed
