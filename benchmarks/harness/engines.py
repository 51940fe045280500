"""From a jtree network to jtree's engine, and to the models of its peers."""

import numpy as np

import jtree
from benchmarks.harness.peers.model import PlainModel
from benchmarks.harness.peers.single_queries import Engine
from benchmarks.harness.processes import Failure, use_setup_timeout
from jtree.interop import to_pyagrum
from jtree.interop.factors import merge_factors

TOLERANCE = 1e-9  # absolute, between two engines' posteriors
DIFFERENT_POSTERIORS = Failure("different posteriors")


def build_jtree_engine(network, targets):
    tree = network.compile(threads=1)
    return Engine(lambda evidence: evidence, lambda evidence: tree.query(evidence, targets=targets).flat, np.asarray)


def convert_to_plain_model(network):
    is_bayesian = isinstance(network, jtree.BayesianNetwork)
    factors = network.factors if is_bayesian else merge_factors(network)
    return PlainModel(dict(network.states), [(factor.variables, np.array(factor)) for factor in factors], is_bayesian)


@use_setup_timeout()
def convert_to_agrum_model(network):
    return to_pyagrum(network)


def are_posteriors_equal(first, second):
    return np.allclose(first, second, rtol=0, atol=TOLERANCE)
