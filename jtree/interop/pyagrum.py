"""Conversion of networks to and from pyAgrum, whose tensors list their variables from the last axis to the first."""

from contextlib import suppress
from itertools import pairwise
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from jtree.errors import ModelError
from jtree.formats.writing.validation import require_discrete
from jtree.interop.factors import merge_factors
from jtree.interop.pyagrum_gates import find_gate, is_implicit
from jtree.model.base import Model
from jtree.model.bayesian import BayesianNetwork
from jtree.model.factor import Factor
from jtree.model.gate_forms import require_expandable
from jtree.model.labels import Label
from jtree.model.markov import MarkovNetwork
from jtree.support.messages import format_list
from jtree.support.optional import import_optional

INT32_RANGE = range(-(2**31), 2**31)


def to_pyagrum(network: Model[Any]) -> Any:
    """Convert a network to pyAgrum.

    Args:
        network: A Bayesian or Markov network. Markov factors with the same scope are multiplied into one.

    Returns:
        A `BayesNet` or a `MarkovRandomField`, whose node ids are the variable indices. Ascending integer labels become
        an `IntegerVariable`, and all other labels become strings.

    Raises:
        ModelError: A variable is continuous, or pyAgrum cannot represent its name or labels.
        ImportError: The extra `pyagrum` is not installed.

    Example:
        >>> from jtree.interop import to_pyagrum
        >>> to_pyagrum(jtree.read("examples/clinic.bif")).sizeArcs()
        9
    """
    pyagrum = import_optional("pyagrum", "pyagrum")
    network = require_discrete(network, "pyAgrum's BayesNet", "Convert `network.discrete_network` instead.")
    is_bayesian = isinstance(network, BayesianNetwork)
    model = pyagrum.BayesNet() if is_bayesian else pyagrum.MarkovRandomField()
    factors = network.factors if is_bayesian else merge_factors(network)
    scopes = [list(reversed(factor.variables)) for factor in factors]
    model.beginTopologyTransformation()  # otherwise each change rebuilds a graph or a table
    for name, labels in network.states.items():
        model.add(_build_variable(pyagrum, name, labels))
    for scope in scopes:
        if is_bayesian:
            child, *parents = scope
            for parent in parents:
                model.addArc(parent, child)
        else:
            model.addFactor(scope)
    model.endTopologyTransformation()
    for scope, factor in zip(scopes, factors, strict=True):
        tensor = model.cpt(scope[0]) if is_bayesian else model.factor(set(scope))
        tensor.fillWith(np.array(factor).ravel())
    return model


def from_pyagrum(model: Any) -> BayesianNetwork | MarkovNetwork:
    """Convert a pyAgrum model to a network.

    Args:
        model: A `BayesNet` or a `MarkovRandomField`.

    Returns:
        A `BayesianNetwork` or a `MarkovNetwork`. Range and integer variables get integer labels. Binary noisy and
        aggregator nodes become gates where they are one, and otherwise full tables.

    Raises:
        ModelError: `model` has another type, or an invalid table.
        ImportError: The extra `pyagrum` is not installed.

    Example:
        >>> from jtree.interop import from_pyagrum, to_pyagrum
        >>> network = jtree.read("examples/clinic.bif")
        >>> from_pyagrum(to_pyagrum(network)) == network
        True
    """
    pyagrum = import_optional("pyagrum", "pyagrum")
    if not isinstance(model, pyagrum.BayesNet | pyagrum.MarkovRandomField):
        raise ModelError(f"model must be a BayesNet or a MarkovRandomField, got {type(model).__name__}.")
    variables = [model.variable(node) for node in sorted(model.nodes())]
    states = {variable.name(): _list_labels(pyagrum, variable) for variable in variables}
    if isinstance(model, pyagrum.MarkovRandomField):
        scopes = sorted(model.factors(), key=sorted)
        return MarkovNetwork(states, [_convert_tensor(model.factor(scope)) for scope in scopes])
    tensors = {name: model.cpt(name) for name in states}
    parents = {name: [p for p in reversed(tensor.names) if p != name] for name, tensor in tensors.items()}
    tables = {
        name: find_gate(tensor, name, parents[name], states) or _convert_tensor(tensor)
        for name, tensor in tensors.items()
    }
    return BayesianNetwork(states, parents, tables)


def _build_variable(pyagrum: ModuleType, name: str, labels: tuple[Label, ...]) -> Any:
    label_texts = tuple(map(str, labels))
    integers = [label for label in labels if isinstance(label, int) and label in INT32_RANGE]
    is_ascending = all(previous < current for previous, current in pairwise(integers))
    variable = None
    if len(integers) == len(labels) and is_ascending:  # an IntegerVariable sorts its values
        variable = pyagrum.IntegerVariable(name, "", integers)
    else:
        with suppress(pyagrum.GumException, TypeError):
            variable = pyagrum.LabelizedVariable(name, "", list(label_texts))
    if variable is None or variable.name() != name or variable.labels() != label_texts:
        raise ModelError(f"pyAgrum cannot represent the variable {name!r} with the labels {format_list(labels)}.")
    return variable


def _list_labels(pyagrum: ModuleType, variable: Any) -> list[Label]:
    is_integer = variable.varType() in (pyagrum.VarType_RANGE, pyagrum.VarType_INTEGER)
    return [int(label) if is_integer else label for label in variable.labels()]


def _convert_tensor(tensor: Any) -> Factor:
    if is_implicit(tensor):
        require_expandable(f"The node {tensor.names[0]!r}", prod(tensor.shape))
    # toarray() returns uninitialized memory for noisy and deterministic nodes.
    return Factor(reversed(tensor.names), tensor[:])
