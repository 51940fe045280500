"""The symbol table of a parser: declared variables and tables, from which it builds a Bayesian network."""

from collections.abc import Callable, Container, Sequence

import numpy as np

from jtree.formats.annotations.collector import Collector
from jtree.formats.limits import MAX_ENTRIES, MAX_IMPLICIT_STATES
from jtree.formats.parsing.assembly import assemble_network, build_acyclic_scopes
from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.formats.parsing.family import Family
from jtree.formats.parsing.gaussian_family import GaussianFamily
from jtree.formats.parsing.normalization import FloatArray, clip_rounding_residues, normalize_weights
from jtree.formats.parsing.undecodable import UndecodableNameError
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gates import Gate
from jtree.model.layout import MAX_AXES, Layout
from jtree.model.variables import Variables
from jtree.support.decoding import find_undecodable
from jtree.support.messages import format_suggestion
from jtree.support.validation import find_duplicate


class Declarations[Source]:
    """Collects declarations in any order. No table is allocated until all of them are known to fit the limits.

    A `Source` is what a format records about a table in order to build it later. Large files have many variables, so
    this class creates few container objects for each: the garbage collector traverses them repeatedly.
    """

    def __init__(self) -> None:
        self.states: dict[str, dict[str, int]] = {}  # for each variable, the index of each label
        self._labels: dict[str, tuple[str, ...]] = {}
        self._indices_by_labels: dict[tuple[str, ...], dict[str, int]] = {}  # shared among variables
        self._variable_lines: dict[str, int] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        self._table_lines: dict[str, int] = {}
        self._table_sources: dict[str, Source] = {}
        self._implicit_state_count = 0
        self._entry_count = 0
        self._exclusion_reasons: dict[str, str] = {}
        self._gate_names: set[str] = set()
        self.collector = Collector()
        self.names: Container[str] = self._variable_lines  # of the variables that are declared so far

    def add_variable(self, name: str, labels: Sequence[str], line: int) -> None:
        self._declare_name(name, labels, line)
        labels = tuple(labels)
        if (indices := self._indices_by_labels.get(labels)) is None:
            indices = self._indices_by_labels[labels] = {label: index for index, label in enumerate(labels)}
        if not indices:
            raise ParseError(f"Variable {name!r} has no states.", line)
        if len(indices) < len(labels):
            raise ParseError(f"Variable {name!r} repeats the label {find_duplicate(labels)!r}.", line)
        self.states[name] = indices
        self._labels[name] = labels

    def add_implicit_states(self, name: str, count: int, line: int) -> None:
        """Count states that occupy none of the file's text against MAX_IMPLICIT_STATES."""
        self._implicit_state_count += count
        if self._implicit_state_count > MAX_IMPLICIT_STATES:
            limit = f"{MAX_IMPLICIT_STATES:,} states without labels"
            raise ParseError(f"Variable {name!r} exceeds the limit of {limit}.", line)

    def add_table(self, child: str, parents: Sequence[str], line: int, source: Source) -> None:
        if child in self._table_lines:
            first_line = self._table_lines[child]
            raise ParseError(f"Variable {child!r} has a second table; the first is on line {first_line}.", line)
        self._parents[child] = tuple(parents)
        self._table_lines[child] = line
        self._table_sources[child] = source

    def mark_gate(self, child: str) -> None:
        """Record that the source of this variable's table gives a gate, to which no limit on tables applies."""
        self._gate_names.add(child)

    def exclude_node(self, name: str, reason: str) -> None:
        """Record a declared node that is not a variable. `reason` follows "which is" in the error for its children."""
        self._exclusion_reasons[name] = reason

    def list_blocks(self) -> list[tuple[int, str]]:
        """Return the first line and the variable of each declaration and each table. Call it before building."""
        return [(line, name) for lines in (self._variable_lines, self._table_lines) for name, line in lines.items()]

    def build_network(
        self, build_table: Callable[[Source, Family], FloatArray | Gate], has_weights: bool = False
    ) -> BayesianNetwork:
        """Return the network. With `has_weights`, rows may have any positive sum, and a row of zeros is uniform."""
        if not self.states:
            raise ParseError("The file declares no variables.")
        families = self._build_families()
        parents = {family.child: family.parents for family in families}
        variables = Variables(self.collector.resolve_states(self._labels))
        scopes = build_acyclic_scopes(variables, parents, self._table_lines.__getitem__)
        is_gate = [family.child in self._gate_names for family in families]
        layout = Layout(variables, [scope[-1:] if is_gate[scope[-1]] else scope for scope in scopes])
        values, gates = np.empty(layout.entry_count), {}
        for family, start, end in zip(families, layout.table_offsets, layout.table_offsets[1:], strict=False):
            table = build_table(self._table_sources.pop(family.child), family)
            if isinstance(table, Gate):
                gates[family.child], values[start:end] = table, 1 / family.width
            else:
                values[start:end].reshape(family.row_count, family.width)[:] = table
        clip_rounding_residues(layout, values)
        if has_weights:
            normalize_weights(layout, values)
        network = assemble_network(
            BayesianNetwork, layout, values, lambda index, offset: families[index].get_entry_line(offset)
        )
        return BayesianNetwork(variables.states, parents, {**network.tables, **gates}) if gates else network

    def _declare_name(self, name: str, labels: Sequence[str], line: int) -> None:
        if find_undecodable(name + "".join(labels)) is not None:
            undecodable = next(text for text in (name, *labels) if find_undecodable(text) is not None)
            raise UndecodableNameError(undecodable, line)
        if name in self._variable_lines:
            raise ParseError(f"Variable {name!r} is declared twice, first on line {self._variable_lines[name]}.", line)
        self._variable_lines[name] = line

    def _build_families(self) -> list[Family]:
        """Return the family of each variable, in declared order."""
        families = {child: self._build_family(child, line) for child, line in self._table_lines.items()}
        for name in self.states:
            if (family := families.get(name)) is None:
                raise ParseError(f"Variable {name!r} has no table.", self._variable_lines[name])
            if name not in self._gate_names:
                self._count_entries(family)
        return [families[name] for name in self.states]

    def _count_entries(self, family: Family | GaussianFamily) -> None:
        size = family.row_count * family.width
        self._entry_count += size
        if self._entry_count > MAX_ENTRIES:
            limit = f"the limit for all tables together is {MAX_ENTRIES:,}"
            raise family.build_error(f"is too large, with {size:,} entries: {limit}")

    def _build_family(self, child: str, line: int) -> Family:
        parents = self._parents[child]
        if child not in self.states:
            raise ParseError(f"There is a table for {self._describe_undeclared(child)}", line)
        self._validate_parents(child, line)
        if len(parents) >= MAX_AXES and child not in self._gate_names:
            raise ParseError(f"Variable {child!r} has {len(parents):,} parents; the limit is {MAX_AXES - 1}.", line)
        return Family(self.states, child, parents, line)

    def _validate_parents(self, child: str, line: int) -> None:
        parents = self._parents[child]
        for parent in parents:
            if parent not in self._variable_lines:
                raise ParseError(f"Variable {child!r} has the parent {self._describe_undeclared(parent)}", line)
        if len(set(parents)) < len(parents):
            raise ParseError(f"Variable {child!r} has the parent {find_duplicate(parents)!r} twice.", line)

    def _describe_undeclared(self, name: str) -> str:
        if name in self._exclusion_reasons:
            return f"{format_excerpt(name)}, which is {self._exclusion_reasons[name]}."
        suggestion = format_suggestion(name[:200], self._variable_lines)
        return f"{format_excerpt(name)}, which is not a declared variable.{suggestion}"
