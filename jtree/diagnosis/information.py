"""Value of information: what each further observation would tell about a target."""

from collections.abc import Mapping
from math import inf

import numpy as np

from jtree.diagnosis.variations import iter_conditioned, sort_by_score
from jtree.errors import OptionError
from jtree.inference.tree import JunctionTree
from jtree.model.evidence import ConditionedModel, Evidence, Likelihood
from jtree.model.variables import Names
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import apply_tree_timeout
from jtree.support.messages import format_list
from jtree.support.validation import get_items, validate_number
from jtree.textbook.validation import require_discrete_network

MIN_POSITIVE = 5e-324  # keeps a logarithm finite where its factor is zero
MAX_ROUNDING_INFORMATION = 1e-14  # in nats, of a variable that is independent of the target


@apply_tree_timeout
@use_standard_float_mode
def value_of_information(
    tree: JunctionTree,
    target: Names,
    evidence: Evidence | None = None,
    *,
    likelihood: Likelihood | None = None,
    candidates: Names | None = None,
    costs: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """Rank variables by what observing them would tell about the target.

    Args:
        tree: The compiled network.
        target: One variable, or several that count as one joint target.
        evidence, likelihood: As in `query`.
        candidates: The variables to rank. The default is every other variable without hard evidence, and with
            `costs` those of them that have a cost.
        costs: The cost of observing each candidate, in any one unit.

    Returns:
        Each candidate's mutual information with the target given the evidence, in nats, largest first. With `costs`, it
        is divided by the cost, so a free observation that tells anything scores infinity.

    Raises:
        EvidenceError, ImpossibleEvidence, TooLarge: As in `query`.
        ModelError: The network is not discrete.
        OptionError: A cost is not a number >= 0, or one of `candidates` has none.

    Example:
        >>> tree = jtree.read("examples/clinic.bif").compile()
        >>> next(iter(jtree.diagnosis.value_of_information(tree, "pneumonia", {"cough": "yes"})))
        'xray'
    """
    model = ConditionedModel(require_discrete_network(tree), evidence, likelihood)
    variables = model.variables
    targets = variables.get_indices(target)
    cost_by_variable = {
        variables.get_index(name): validate_number(f"costs[{name!r}]", cost, 0)
        for name, cost in get_items(costs, "costs", "each variable to a number", OptionError)
    }
    if candidates is None:
        available = range(len(variables)) if costs is None else cost_by_variable
        candidate_indices = tuple(sorted(set(available).difference(targets, model.hard)))
    else:
        candidate_indices = variables.get_indices(candidates)
    if costs is not None and (uncosted := [index for index in candidate_indices if index not in cost_by_variable]):
        raise OptionError(f"costs has no entry for the candidates {format_list(variables.get_names(uncosted))}.")
    joint = tree.joint(variables.get_names(targets), evidence, likelihood=likelihood).values
    if not candidate_indices:
        return {}

    # I(X; T) is the mean over t of the divergence of P(X | t) from P(X), so it takes one row for each state of T.
    configurations, probabilities = np.argwhere(joint > 0), joint[joint > 0]
    candidate_names = variables.get_names(candidate_indices)
    marginals = tree.query(evidence, candidate_names, likelihood=likelihood).flat
    log_marginals = np.log(np.maximum(marginals, MIN_POSITIVE))
    gains = np.zeros(len(marginals))
    for rows, (conditionals, _) in iter_conditioned(tree.engine, model, targets, configurations, candidate_indices):
        # The terms P(x) - P(x | t) sum to zero, and cancel the rounding in the others.
        log_ratios = np.log(np.maximum(conditionals, MIN_POSITIVE)) - log_marginals
        gains += np.einsum("t,tx->x", probabilities[rows], conditionals * log_ratios + (marginals - conditionals))
    cards = variables.cards[list(candidate_indices)]
    information = np.maximum(np.add.reduceat(gains, np.cumsum(cards) - cards), 0.0)
    scores = information.tolist()
    if costs is not None:
        scores = list(
            map(_divide_by_cost, scores, [cost_by_variable[index] for index in candidate_indices], strict=True)
        )
    return sort_by_score(dict(zip(candidate_names, scores, strict=True)))


def _divide_by_cost(information: float, cost: float) -> float:
    if cost:
        return information / cost
    return inf if information > MAX_ROUNDING_INFORMATION else 0.0
