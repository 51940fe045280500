"""From a network with gates to an ordinary one that gives the same answers about some of its variables."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from jtree.inference.gates.chains import ChainBuilder, Signal
from jtree.inference.gates.formula import INPUT, PARITY, Formula, Literal, Node
from jtree.inference.gates.modules import Chances, evaluate_module, find_module
from jtree.inference.gates.simplification import simplify_formula
from jtree.inference.settings import HEURISTICS
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gate_forms import LogicForm, NoisyForm
from jtree.model.gate_set import GateSet
from jtree.native.graphs import find_greedy_order
from jtree.native.jobs import check_deadline
from jtree.support.resources import Limits

MIN_MODULE_NODES = 50  # a smaller module is cheap either way


@dataclass(frozen=True)
class Strategy:
    """The choices of a lowering, which change its cost and not its answers."""

    round_count: int = 1  # of simplification
    follows_elimination: bool = False  # chains read their inputs in an elimination order, and not by fan-out
    sweeps: bool = False  # variables are eliminated as the chains read them, and not in an order that is searched for
    module_limits: Limits | None = None  # within which modules are replaced by their probabilities
    exposes_parameters: bool = False  # each cause of a noisy gate is a table of its own, to learn or differentiate
    max_expanded_entries: float = 0  # a noisy gate of at most this size becomes its table


@dataclass(frozen=True)
class Lowering:
    network: BayesianNetwork
    indices: Mapping[int, int]  # of the original variables that it has
    logic_variables: list[int]  # the auxiliary ones that are functions of the original ones
    effect_variables: Mapping[int, list[int]]  # by exposed noisy gate: the variables of its causes and its leak
    order: tuple[int, ...] | None  # of elimination
    module_count: int  # that were replaced

    @cached_property
    def index_array(self) -> NDArray[np.int32]:
        """Like `indices`, with -1 for a variable that it lacks, up to the last that it has and one more."""
        array = np.full(max(self.indices) + 2, -1, np.int32)
        array[list(self.indices)] = list(self.indices.values())
        return array


def lower_gates(gate_set: GateSet, needed: Collection[int] | None, strategy: Strategy) -> Lowering:
    """Return a lowering that has the `needed` variables, or for None all at their original indices."""
    return _Lowerer(gate_set, range(len(gate_set)) if needed is None else needed or [0], strategy).run()


class _Lowerer:
    def __init__(self, gate_set: GateSet, needed: Collection[int], strategy: Strategy) -> None:
        self._gate_set, self._strategy = gate_set, strategy
        self._parents = gate_set.find_ancestors(needed)
        forms = {variable: gate_set.forms.get(variable) for variable in self._parents}
        self._logic = {variable: form for variable, form in forms.items() if isinstance(form, LogicForm)}
        self._noisy = {
            variable: form
            for variable, form in forms.items()
            if isinstance(form, NoisyForm) and gate_set.count_entries(variable) > strategy.max_expanded_entries
        }
        # Any other logic gate may be dissolved, since only logic gates read it.
        self._exposed = {*needed, *(p for v, parents in self._parents.items() if v not in self._logic for p in parents)}
        self._outputs = sorted(self._exposed & self._logic.keys())
        self._builder = ChainBuilder(gate_set.variables, [*(forms.keys() - self._logic.keys()), *self._outputs])
        self._formula, self._roots = simplify_formula(*self._build_formula(), strategy.round_count)
        self._uses = self._formula.count_uses(self._roots)

    def run(self) -> Lowering:
        builder, modules = self._builder, self._evaluate_modules()
        ranks = self._rank_inputs()
        self._emit_logic(ranks, modules)
        effect_variables = {}
        for variable, parents in self._parents.items():
            check_deadline()
            if variable in self._logic:
                continue
            indices = [builder.indices[parent] for parent in parents]
            if variable in self._noisy:
                order = sorted(range(len(parents)), key=[ranks[p] for p in parents].__getitem__)
                effect_variables[variable] = builder.add_noisy(
                    variable, self._noisy[variable], indices, order, self._strategy.exposes_parameters
                )
            else:
                builder.define(builder.indices[variable], indices, self._gate_set.get_table(variable))
        sweep = self._find_sweep_order(ranks) if self._strategy.sweeps else None
        network = builder.finish_network()
        return Lowering(network, builder.indices, builder.logic_variables, effect_variables, sweep, len(modules))

    def _build_formula(self) -> tuple[Formula, list[Literal]]:
        formula, labels = Formula(), self._gate_set.variables.labels
        first_states: dict[int, Literal] = {}  # by logic gate: that it is in state 0

        def get_literal(variable: int, state: int, owner: int) -> Literal:
            if variable in first_states:
                return first_states[variable] ^ state
            if len(labels[variable]) == 2:
                return formula.add_node(Node(INPUT, (), (variable, 0)), owner) ^ state
            return formula.add_node(Node(INPUT, (), (variable, state)), owner)

        graph = {variable: [p for p in self._parents[variable] if p in self._logic] for variable in self._logic}
        for variable in TopologicalSorter(graph).static_order():
            form = self._logic[variable]
            pairs = zip(self._parents[variable], form.input_states, strict=True)
            operands = [get_literal(parent, state, variable) for parent, state in pairs]
            first_states[variable] = (
                formula.add_operation(form.threshold or PARITY, operands, variable) ^ form.true_state
            )
        return formula, [first_states[variable] for variable in self._outputs]

    def _get_source(self, index: int) -> tuple[int, int]:
        source: tuple[int, int] = self._formula.nodes[index].source  # type: ignore[assignment]
        return source

    def _evaluate_modules(self) -> dict[int, Chances]:
        """Return the probability of each root that is a module, and forget the nodes below it."""
        if (limits := self._strategy.module_limits) is None:
            return {}
        formula, modules = self._formula, {}
        input_counts = Counter([self._get_source(i)[0] for i in self._uses if formula.nodes[i].operator == INPUT])

        def is_private(index: int) -> bool:
            variable = self._get_source(index)[0]
            return not self._parents[variable] and variable not in self._exposed and input_counts[variable] == 1

        def get_chances(index: int) -> Chances:
            variable, state = self._get_source(index)
            prior = self._gate_set.get_table(variable)
            return prior[state], np.delete(prior, state).sum()

        for root in sorted({root // 2 for root in self._roots}):
            nodes = find_module(formula, root, self._uses, is_private) or []
            if len(nodes) >= MIN_MODULE_NODES and (chances := evaluate_module(formula, nodes, get_chances, limits)):
                modules[root] = chances
                for index in nodes[:-1]:
                    del self._uses[index]
        return modules

    def _get_node_key(self, index: int) -> int:
        """Variables and nodes share one space of keys, in which the nodes come last."""
        is_input = self._formula.nodes[index].operator == INPUT
        return self._get_source(index)[0] if is_input else len(self._gate_set) + index

    def _rank_inputs(self) -> dict[int, float]:
        """Return one order for the inputs of all chains, so that those with common inputs run side by side."""
        edges = [(parent, variable) for variable, parents in self._parents.items() for parent in parents]
        edges = [edge for edge in edges if edge[1] not in self._logic]
        for index in self._uses:
            key = self._get_node_key(index)
            edges += [(self._get_node_key(literal // 2), key) for literal in self._formula.nodes[index].operands]
        if self._strategy.follows_elimination:
            key_count = len(self._gate_set) + len(self._formula.nodes)
            order = find_greedy_order([2] * key_count, edges, HEURISTICS.index("min-fill"))
            return {key: rank for rank, key in enumerate(order)}
        fan_outs = Counter([source for source, _ in edges])
        return {key: rank for rank, key in enumerate(sorted(fan_outs, key=lambda key: (-fan_outs[key], key)))}

    def _emit_logic(self, ranks: Mapping[int, float], modules: Mapping[int, Chances]) -> None:
        formula, builder = self._formula, self._builder
        outputs = [Signal(builder.indices[v], root & 1) for v, root in zip(self._outputs, self._roots, strict=True)]
        claims = {root // 2: output for root, output in zip(self._roots, outputs, strict=True)}
        signals: dict[int, Signal] = {}
        for index in self._uses:
            node, owner, claim = formula.nodes[index], formula.owners[index], claims.get(index)
            if node.operator == INPUT:
                signals[index] = self._emit_input(index)
            elif index == 0 or index in modules:
                prior = np.array(modules.get(index, (1.0, 0.0)))
                signals[index] = Signal(builder.add_auxiliary(owner if index else self._outputs[0], [], prior), 0)
            else:
                operands = sorted(node.operands, key=lambda literal: ranks[self._get_node_key(literal // 2)])
                inputs = [Signal(signals[x // 2].variable, signals[x // 2].true_state ^ x & 1) for x in operands]
                signals[index] = builder.add_logic(owner, node.operator, inputs, claim)
        for root, output in zip(self._roots, outputs, strict=True):
            if signals[root // 2] != output:
                builder.copy_signal(signals[root // 2], output)

    def _emit_input(self, index: int) -> Signal:
        variable, state = self._get_source(index)
        lowered, card = self._builder.indices[variable], len(self._gate_set.variables.labels[variable])
        if card == 2:
            return Signal(lowered, state)
        indicator = np.eye(2)[(np.arange(card) == state).astype(np.intp)]
        return Signal(self._builder.add_auxiliary(self._formula.owners[index], [lowered], indicator), 1)

    def _find_sweep_order(self, ranks: Mapping[int, float]) -> tuple[int, ...]:
        """Eliminate each input once all chains have read it. The front is then one variable for each chain."""
        builder = self._builder
        times = dict.fromkeys(range(len(builder.scopes)), -1.0)  # by lowered variable: when it is computed
        for variable, index in builder.indices.items():
            times[index] = ranks.get(variable, len(ranks))
        for *parents, variable in builder.scopes[len(builder.indices) :]:
            times[variable] = max([times[parent] for parent in parents], default=-1)
        last_reads = dict(times)
        for *parents, _ in builder.scopes:
            time = max([times[parent] for parent in parents], default=-1)
            for parent in parents:
                last_reads[parent] = max(last_reads[parent], time)
        return tuple(sorted(times, key=lambda v: (last_reads[v], v < len(builder.indices), -times[v], v)))
