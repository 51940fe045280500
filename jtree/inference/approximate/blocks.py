"""Blocks: sets of variables that the exact engine solves cheaply once all the others are fixed."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import accumulate, chain
from math import prod

import numpy as np
from numpy.typing import NDArray

from jtree.errors import TooLarge
from jtree.inference.approximate.problem import LOCAL_SEARCH, Problem
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.jobs import check_deadline
from jtree.native.plans import Plan
from jtree.native.queries import QuerySpec, Task
from jtree.support.messages import format_bytes

MIN_BLOCKS = 6  # blocks that overlap in several ways let a chain cross deterministic tables
MAX_CLIQUE_SIZE = 1024
MAX_TOTAL_SIZE = 2**19  # of a block's cliques, were all of the largest size
PLAN_BUDGET_NS = 1e6


@dataclass(frozen=True)
class Block:
    query: QuerySpec
    plan: Plan
    fixed_variables: NDArray[np.int32]
    likelihoods: dict[int, NDArray[np.float64]]  # of the block's own variables

    def update(self, assignments: NDArray[np.int32], cards: NDArray[np.int32], seed: int = 0) -> None:
        """Replace the block's states in each row, by a sample or by the best ones."""
        check_deadline()
        batch = self.encode(assignments, cards, self.fixed_variables, self.likelihoods)
        if not self.plan.run(self.query, batch, 0, len(assignments), assignments, np.empty(len(assignments)), seed):
            raise TooLarge("A block of variables needs more than the memory limit. Raise memory_limit.")

    @staticmethod
    def encode(
        assignments: NDArray[np.int32],
        cards: NDArray[np.int32],
        columns: NDArray[np.int32],
        likelihoods: dict[int, NDArray[np.float64]],
    ) -> EvidenceBatch:
        return EvidenceBatch(cards, assignments.take(columns, axis=1), columns, likelihoods)  # type: ignore[arg-type]


def compile_blocks(problem: Problem, task: Task) -> list[Block]:
    """Return overlapping blocks that cover the vertices of a problem over all variables."""
    context, row = problem.context, problem.row
    query = context.queries.get_for_all(task)
    order = problem.factors.vertex_variables[problem.find_order(LOCAL_SEARCH, skips_barren=False)]
    all_variables = np.arange(len(row.cards), dtype=np.int32)
    full_order = np.concatenate([np.setdiff1d(all_variables, order), order])
    blocks = []
    for members in _iter_covering_sets(problem, order.tolist()):
        fixed_variables = np.delete(all_variables, list(members))
        likelihoods = {variable: weights for variable, weights in row.likelihoods.items() if variable in members}
        pattern = Block.encode(problem.factors.first_states[None], row.cards, fixed_variables, likelihoods).pattern
        plan, _ = context.model.compile_plan(
            query, pattern, is_batched=True, budget_ns=PLAN_BUDGET_NS, order=full_order
        )
        if plan is None:
            raise TooLarge(
                f"A block of variables needs more than the memory limit of {format_bytes(context.memory_limit)}. "
                "Raise memory_limit."
            )
        blocks.append(Block(query, plan, fixed_variables, likelihoods))
        context.require_memory(sum([block.plan.bytes for block in blocks]), 0.5)
    return blocks


def _iter_covering_sets(problem: Problem, order: list[int]) -> Iterator[set[int]]:
    layout = problem.context.network.layout
    cards, positions = problem.row.cards.tolist(), {variable: position for position, variable in enumerate(order)}
    scopes = {frozenset(positions.keys() & scope) for scope in layout.scopes}
    largest_table = max([prod([cards[variable] for variable in scope]) for scope in scopes], default=1)
    size_limit = max(min(problem.context.options.table_size, MAX_TOTAL_SIZE // (len(order) + 1)), largest_table)
    cover_counts, block_count = np.zeros(len(cards)), 0
    while block_count < MIN_BLOCKS or not cover_counts[order].all():
        check_deadline()
        priorities = (cover_counts + 0.99 * problem.random.random(len(cards))).tolist()
        members = _select_members(positions, scopes, cards, priorities, min(size_limit, MAX_CLIQUE_SIZE))
        yield members
        if len(members) == len(order):
            return
        cover_counts[list(members)] += 1
        block_count += 1


def _select_members(
    positions: dict[int, int], scopes: set[frozenset[int]], cards: list[int], priorities: list[float], size_limit: int
) -> set[int]:
    """Eliminate in order, and wherever a clique is too large fix its variables of the highest priority."""
    members = set(positions)
    buckets: dict[int, list[Set[int]]] = defaultdict(list)

    def queue_scope(scope: Set[int]) -> None:
        if len(scope) > 1:
            buckets[min(scope, key=positions.__getitem__)].append(scope)

    for scope in scopes:
        queue_scope(scope)
    for variable in positions:
        bucket = buckets.pop(variable, [])
        clique = sorted(members.intersection(chain.from_iterable(bucket)), key=priorities.__getitem__)
        sizes = accumulate([cards[member] for member in clique], lambda size, card: min(size * card, size_limit + 1))
        # The first always stays, so every variable is covered in the end.
        excess = [
            member for member, size in zip(clique, sizes, strict=True) if size > size_limit and member != clique[0]
        ]
        if variable in members and variable not in excess:
            members.difference_update(excess)
            queue_scope(members.intersection(clique) - {variable})
            continue
        members.discard(variable)
        for bucket_scope in bucket:
            queue_scope(members.intersection(bucket_scope))
    return members
