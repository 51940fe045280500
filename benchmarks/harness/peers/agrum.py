"""Inference with pyAgrum on one thread. A variable's node id is its index in the network."""

import numpy as np
import pyagrum
from pyagrum.markov_random_field import ShaferShenoyMRFInference

from benchmarks.harness.peers.single_queries import Engine

pyagrum.setNumberOfThreads(1)


def build_engine(plain_model, targets, algorithm):
    model = _build_model(plain_model)
    inference = create_inference(model, algorithm)
    names = list(plain_model.states)
    nodes = [names.index(name) for name in targets] if targets else range(len(names))
    if targets:
        inference.setTargets(set(nodes))

    def query(evidence, keep_alive=model):
        return compute_posteriors(inference, evidence, nodes)

    return Engine(build_encoder(plain_model.states), query, flatten_posteriors)


def create_inference(model, algorithm="LazyPropagation"):
    """Instantiate the pyAgrum class that `algorithm` names or, for a Markov network, its only inference class."""
    is_bayesian = isinstance(model, pyagrum.BayesNet)
    inference = getattr(pyagrum, algorithm)(model) if is_bayesian else ShaferShenoyMRFInference(model)
    inference.setNumberOfThreads(1)
    return inference


def build_encoder(states):
    """Return a function that converts {name: label} to {node id: state code}."""
    encodings = {
        (name, label): (node, code)
        for node, (name, labels) in enumerate(states.items())
        for code, label in enumerate(labels)
    }
    return lambda evidence: dict(encodings[observation] for observation in evidence.items())


def set_evidence(inference, evidence):
    if evidence.keys() == inference.hardEvidenceNodes():
        inference.updateEvidence(evidence)  # reuses the junction tree
    else:
        inference.setEvidence(evidence)


def compute_posteriors(inference, evidence, nodes):
    set_evidence(inference, evidence)
    inference.makeInference()
    return [inference.posterior(node) for node in nodes]


def flatten_posteriors(posteriors):
    return np.concatenate([tensor.toarray().ravel() for tensor in posteriors])


def _build_model(plain_model):
    """Build the model without `jtree.interop`, with state codes as labels."""
    model = pyagrum.BayesNet() if plain_model.is_bayesian else pyagrum.MarkovRandomField()
    model.beginTopologyTransformation()
    for name, labels in plain_model.states.items():
        model.add(pyagrum.RangeVariable(name, "", 0, len(labels) - 1))
    for scope, _ in plain_model.factors:
        axes = list(reversed(scope))  # pyAgrum lists the fastest axis first
        if plain_model.is_bayesian:
            for parent in axes[1:]:
                model.addArc(parent, axes[0])
        else:
            model.addFactor(axes)
    model.endTopologyTransformation()
    for scope, table in plain_model.factors:
        tensor = model.cpt(scope[-1]) if plain_model.is_bayesian else model.factor(set(scope))
        tensor.fillWith(table.ravel().tolist())
    return model
