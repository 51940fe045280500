"""Gates as JSON objects, for the JSON form and for the properties of XDSL nodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jtree.errors import ModelError
from jtree.model.gates import And, AtLeast, Gate, NoisyMax, NoisyOr, Not, Or, Xor
from jtree.model.labels import Label
from jtree.support.messages import format_list

# By "type": the class, and its members in the order of its parameters.
_GATE_TYPES: dict[str, tuple[Callable[..., Gate], tuple[str, ...]]] = {
    "noisy_or": (NoisyOr, ("causes", "leak", "active")),
    "noisy_max": (NoisyMax, ("parameters", "leak")),
    "at_least": (AtLeast, ("k", "active")),
    "and": (And, ("active",)),
    "or": (Or, ("active",)),
    "xor": (Xor, ("active",)),
    "not": (Not, ("active",)),
}


def encode_gate(gate: Gate, family: Sequence[str], convert_label: Callable[[Label], Label]) -> dict[str, Any]:
    """`family` has the parents and then the variable. Numbers by parent become lists in that order."""
    kind = next(kind for kind, (gate_type, _) in _GATE_TYPES.items() if isinstance(gate, gate_type))  # type: ignore[arg-type]
    members: dict[str, Any] = {"type": kind}
    for key in _GATE_TYPES[kind][1]:
        value = getattr(gate, key)
        if key == "active" and isinstance(value, Mapping):
            members[key] = {name: convert_label(value[name]) for name in family if name in value}
        elif key == "active":
            members[key] = None if value is None else convert_label(value)
        else:
            members[key] = (
                np.asarray(value).tolist()
                if key in ("k", "leak")
                else [np.asarray(value[name]).tolist() for name in family[:-1]]
            )
    return members


def decode_gate(members: Any, name: str, parents: Sequence[str]) -> Gate:
    subject = f"The gate of {name!r}"
    if not isinstance(members, dict) or members.get("type") not in list(_GATE_TYPES):
        raise ModelError(f"{subject} must be an object whose 'type' is one of {format_list(list(_GATE_TYPES))}.")
    gate_type, keys = _GATE_TYPES[members["type"]]
    if members.keys() != {"type", *keys}:
        raise ModelError(
            f"{subject} must have the keys type, {format_list(keys)}, but has {format_list(list(members))}."
        )
    arguments = {key: members[key] for key in keys}
    for key in arguments.keys() & {"causes", "parameters"}:
        if not isinstance(arguments[key], list) or len(arguments[key]) != len(parents):
            raise ModelError(f"{subject} must have a list with one item for each parent as its {key!r}.")
        arguments[key] = dict(zip(parents, arguments[key], strict=True))
    try:
        return gate_type(**arguments)
    except ModelError as error:
        raise ModelError(f"{subject} is invalid. {error}") from None
