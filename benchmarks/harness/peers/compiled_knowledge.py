"""Inference with compiled-knowledge, which calls the compiled circuit directly: its query classes are slower."""

import sys

import numpy as np
from ck.circuit_compiler import NamedCircuitCompiler
from ck.pgm import PGM
from ck.pgm_compiler import NamedPGMCompiler
from ck.program import ProgramBuffer

from benchmarks.harness.peers.single_queries import Engine


def build_engine(plain_model, targets, backend):
    sys.setrecursionlimit(1_000_000)
    states = plain_model.states
    pgm = PGM()
    variables = {name: pgm.new_rv(name, len(labels)) for name, labels in states.items()}
    for (*parents, child), table in plain_model.factors:
        factor = pgm.new_factor(variables[child], *(variables[parent] for parent in parents))
        factor.set_dense().set_flat(*np.moveaxis(table, -1, 0).ravel().tolist())

    compiled = NamedPGMCompiler.VE_MIN_WEIGHTED_FILL(pgm)  # in 4.2.7 the default gives an empty circuit on alarm
    root = compiled.circuit_top
    indicators = root.circuit.vars[: compiled.number_of_indicators]
    slots = {name: [compiled.slot_map[indicator] for indicator in variable] for name, variable in variables.items()}
    target_indicators = [indicators[slot] for name in targets or states for slot in slots[name]]
    derivatives = root.circuit.partial_derivatives(root, target_indicators, self_multiply=True)
    program = ProgramBuffer(NamedCircuitCompiler[backend](*derivatives, root, input_vars=indicators))

    excluded_slots = {
        (name, label): slots[name][:code] + slots[name][code + 1 :]
        for name, labels in states.items()
        for code, label in enumerate(labels)
    }
    ones = np.ones(len(indicators))

    def encode(evidence):
        inputs = ones.copy()
        inputs[[slot for observation in evidence.items() for slot in excluded_slots[observation]]] = 0
        return inputs

    def query(inputs):
        program.vars[:] = inputs
        outputs = program.compute()
        return outputs[:-1] / outputs[-1]

    return Engine(encode, query, np.asarray)
