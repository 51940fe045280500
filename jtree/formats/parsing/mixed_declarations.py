"""The symbol table of a format that has continuous variables too."""

from collections.abc import Callable

import numpy as np

from jtree.errors import TooLarge
from jtree.formats.parsing.assembly import build_acyclic_scopes, reject_continuous_parents
from jtree.formats.parsing.declarations import Declarations
from jtree.formats.parsing.errors import ParseError
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.gaussian_family import GaussianFamily, Rows
from jtree.formats.parsing.normalization import FloatArray
from jtree.model.bayesian import BayesianNetwork, expand_gates
from jtree.model.gates import Gate
from jtree.model.gaussian import ConditionalGaussianNetwork, build_gaussian_network
from jtree.model.gaussian_layout import GaussianLayout
from jtree.model.layout import MAX_AXES
from jtree.model.variables import MixedVariables


class MixedDeclarations[Source](Declarations[Source]):
    """`add_table` takes the definition of a continuous variable too."""

    def __init__(self) -> None:
        super().__init__()
        self._continuous_lines: dict[str, int] = {}

    def add_continuous_variable(self, name: str, line: int) -> None:
        self._declare_name(name, (), line)
        self._continuous_lines[name] = line

    def build_model(
        self,
        build_table: Callable[[Source, Family], FloatArray | Gate],
        prepare_rows: Callable[[Source, GaussianFamily], Rows],
        has_weights: bool = False,
    ) -> BayesianNetwork | ConditionalGaussianNetwork:
        """Return the network. `prepare_rows` is called before any allocation, and its result is iterated after."""
        if not self._continuous_lines:
            return self.build_network(build_table, has_weights)
        families = {name: self._build_gaussian_family(name, line) for name, line in self._continuous_lines.items()}
        for name in self.states:
            if name in self._parents:
                reject_continuous_parents(name, self._parents[name], families, self._table_lines[name])
        rows = [prepare_rows(self._table_sources.pop(name), family) for name, family in families.items()]
        for name in families:
            del self._table_lines[name]
        discrete = self.build_network(build_table, has_weights) if self.states or self._table_lines else None
        try:
            discrete = discrete and expand_gates(discrete)
        except TooLarge as error:
            raise ParseError(f"A network with continuous variables holds no gates. {error}") from None
        variables = MixedVariables(None if discrete is None else discrete.variable_index, families)
        parents = {name: family.parents for name, family in families.items()}
        scopes = build_acyclic_scopes(variables, parents, lambda name: families[name].line)
        layout = GaussianLayout(variables, [scope[:-1] for scope in scopes[variables.discrete_count :]])
        parameters = np.zeros(layout.parameter_count)
        for family, family_rows, offset in zip(families.values(), rows, layout.offsets, strict=False):
            family.fill_parameters(family_rows, parameters[offset:])
        return build_gaussian_network(discrete, layout, parameters)

    def _build_gaussian_family(self, name: str, declaration_line: int) -> GaussianFamily:
        if (line := self._table_lines.get(name)) is None:
            raise ParseError(f"Variable {name!r} has no distribution.", declaration_line)
        self._validate_parents(name, line)
        parents = self._parents[name]
        if (count := sum(parent in self.states for parent in parents)) >= MAX_AXES:
            raise ParseError(f"Variable {name!r} has {count:,} discrete parents; the limit is {MAX_AXES - 1}.", line)
        family = GaussianFamily(self.states, name, parents, line)
        self._count_entries(family)
        return family
