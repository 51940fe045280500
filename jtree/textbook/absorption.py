"""One step of Hugin propagation, on labelled factors."""

from jtree.errors import ModelError
from jtree.model.factor import Factor
from jtree.support.messages import format_list


def absorb(sender: Factor, separator: Factor, receiver: Factor) -> tuple[Factor, Factor]:
    """Pass a message from one clique to its neighbour.

    Args:
        sender: The potential of the clique that sends.
        separator: The potential over the variables that the two cliques share.
        receiver: The potential of the clique that absorbs.

    Returns:
        The new separator, which is the sender's marginal, and the receiver times new over old, with 0/0 = 0.

    Raises:
        ModelError: A clique lacks a variable of the separator, or a positive weight is divided by zero.
    """
    shared = set(separator.variables)
    for role, clique in (("sender", sender), ("receiver", receiver)):
        if absent := sorted(shared.difference(clique.variables)):
            raise ModelError(f"The {role} lacks {format_list(absent)}, which the separator holds.")
    marginal = sender.sum_out(name for name in sender.variables if name not in shared)
    new_separator = Factor(separator.variables, marginal, separator.declared_states)
    return new_separator, receiver * (new_separator / separator)
