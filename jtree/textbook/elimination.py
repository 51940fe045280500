"""Bucket elimination in a chosen order, with the size of each intermediate factor."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from jtree.errors import OptionError
from jtree.model.evidence import ConditionedModel, Evidence, Likelihood
from jtree.model.factor import Factor
from jtree.model.layout import Scope
from jtree.model.variables import Names
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import apply_tree_timeout, check_deadline
from jtree.support.messages import format_list
from jtree.textbook.interfaces import CompiledNetwork
from jtree.textbook.potentials import ENTRY_BYTES, Potential, compute_log
from jtree.textbook.sliced_model import ResourceEstimate, SlicedModel
from jtree.textbook.validation import require_discrete_network


class Step(NamedTuple):
    """One variable is summed out of the product of all the factors that hold it.

    Attributes:
        variable: The eliminated variable.
        variables: The scope of that product.
        size: Its number of entries.
    """

    variable: str
    variables: tuple[str, ...]
    size: int


@dataclass(frozen=True)
class Elimination:
    """The result of `eliminate`.

    Attributes:
        posterior: The joint posterior of the targets.
        log_evidence: ln P(e).
        steps: One `Step` for each eliminated variable.
    """

    posterior: Factor
    log_evidence: float
    steps: tuple[Step, ...]


@apply_tree_timeout
@use_standard_float_mode
def eliminate(
    tree: CompiledNetwork,
    targets: Names,
    evidence: Evidence | None = None,
    *,
    likelihood: Likelihood | None = None,
    order: Iterable[str] | None = None,
) -> Elimination:
    """Run variable elimination.

    Args:
        tree: The compiled network, which gives the limits and the default order.
        targets: The variables to keep.
        evidence, likelihood: As in `query`.
        order: The elimination order. Targets and variables of known state are skipped, so it may omit them.

    Returns:
        An `Elimination`.

    Raises:
        EvidenceError, ImpossibleEvidence: As in `query`.
        ModelError: The network is not discrete.
        OptionError: `order` omits a variable.
        TooLarge: An intermediate factor exceeds `memory_limit` or `work_limit`.
    """
    model = SlicedModel(ConditionedModel(require_discrete_network(tree), evidence, likelihood), tree.limits)
    buckets = _Buckets(model, tree, targets, order)
    scopes = buckets.list_scopes_within_limits()

    contents: list[list[Potential]] = [[] for _ in range(len(scopes) + 1)]
    for potential in model.iter_potentials():
        contents[buckets.find_bucket(potential.scope)].append(potential)
    for bucket, (variable, scope) in enumerate(zip(buckets.order, scopes, strict=True)):
        remaining = tuple([other for other in scope if other != variable])
        message = model.algebra.marginalize(model.multiply_over(scope, contents[bucket]), remaining)
        contents[buckets.find_bucket(remaining)].append(message)
        contents[bucket].clear()
    belief = model.multiply_over(model.drop_known(buckets.targets), contents[-1])
    total = model.compute_total(belief)
    posterior = model.build_posterior(buckets.targets, belief, total)
    return Elimination(posterior, compute_log(total), buckets.build_steps(scopes))


@apply_tree_timeout
def elimination_steps(
    tree: CompiledNetwork, targets: Names, evidence: Evidence | None = None, *, order: Iterable[str] | None = None
) -> tuple[Step, ...]:
    """List the steps that `eliminate` would take. It computes no table, so it serves for infeasible orders too.

    Args:
        tree, targets, evidence, order: As in `eliminate`.

    Returns:
        One `Step` for each eliminated variable.

    Raises:
        EvidenceError, ModelError, OptionError: As in `eliminate`.
    """
    model = SlicedModel(ConditionedModel(require_discrete_network(tree), evidence, None), tree.limits)
    buckets = _Buckets(model, tree, targets, order)
    return buckets.build_steps(buckets.iter_scopes())


class _Buckets:
    """A factor belongs to the bucket of its first variable in the order. The last bucket is that of the targets."""

    def __init__(self, model: SlicedModel, tree: CompiledNetwork, targets: Names, order: Iterable[str] | None) -> None:
        self._model = model
        self.targets = model.variables.get_indices(targets)
        full_order = tree.structure.order_indices if order is None else model.variables.get_indices(order)
        full_order = tuple([variable for variable in full_order if variable < len(model.variables)])  # no auxiliaries
        if omitted := sorted(set(model.drop_known(range(len(model.cards)))).difference(full_order, self.targets)):
            raise OptionError(f"The elimination order omits {format_list(model.variables.get_names(omitted))}.")
        target_set = set(self.targets)
        self.order = [variable for variable in model.drop_known(full_order) if variable not in target_set]
        self._buckets = dict.fromkeys(self.targets, len(self.order))
        self._buckets |= {variable: bucket for bucket, variable in enumerate(self.order)}

    def find_bucket(self, scope: Iterable[int]) -> int:
        return min([self._buckets[variable] for variable in scope], default=len(self.order))

    def iter_scopes(self) -> Iterator[Scope]:
        """Yield the scope of each bucket's product."""
        scopes: list[set[int]] = [*({variable} for variable in self.order), set()]
        for table_scope in map(self._model.drop_known, self._model.network.layout.scopes):
            scopes[self.find_bucket(table_scope)].update(table_scope)
        for variable, scope in zip(self.order, scopes, strict=False):
            check_deadline()
            yield tuple(sorted(scope))
            scope.remove(variable)
            scopes[self.find_bucket(scope)].update(scope)
            scope.clear()

    def list_scopes_within_limits(self) -> list[Scope]:
        """Return the scopes, or raise TooLarge at the first that exceeds a limit."""
        model, scopes = self._model, []
        incoming_sizes = [0] * (len(self.order) + 1)  # of the messages in each bucket
        live_size = work = 0
        remedy = "Try another order or fewer targets; elimination_steps gives an order's sizes."
        for bucket, scope in enumerate(self.iter_scopes()):
            variable, size = self.order[bucket], model.count_entries(scope)
            work += 2 * size
            estimate = ResourceEstimate(ENTRY_BYTES * (live_size + 2 * size), work)
            model.require_resources("Elimination", estimate, scope, remedy)
            message_size = size // model.cards[variable]
            incoming_sizes[self.find_bucket(set(scope) - {variable})] += message_size
            live_size += message_size - incoming_sizes[bucket]
            scopes.append(scope)
        estimate = ResourceEstimate(ENTRY_BYTES * (live_size + 3 * model.count_entries(self.targets)), work)
        model.require_resources("Elimination", estimate, self.targets, remedy)
        return scopes

    def build_steps(self, scopes: Iterable[Scope]) -> tuple[Step, ...]:
        variables = self._model.variables
        return tuple(
            Step(variables.names[variable], variables.get_names(scope), self._model.count_entries(scope))
            for variable, scope in zip(self.order, scopes, strict=True)
        )
