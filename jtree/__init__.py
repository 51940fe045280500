"""Inference in Bayesian, Markov and conditional Gaussian networks, by the junction tree algorithm.

PYTEST_DONT_REWRITE: without this marker, pytest warns if a package with a plugin was imported before it started.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from jtree.errors import (
    ApproximationWarning,
    ConvergenceWarning,
    Error,
    EvidenceError,
    ImpossibleEvidence,
    ModelError,
    OptionError,
    Timeout,
    TooLarge,
)

__version__ = "0.1.0"
__all__ = [
    "And",
    "ApproximateExplanation",
    "ApproximateExplanations",
    "ApproximatePosterior",
    "ApproximatePosteriors",
    "ApproximateTree",
    "ApproximationWarning",
    "AtLeast",
    "BDeu",
    "BayesianNetwork",
    "ConditionalGaussianNetwork",
    "ConvergenceWarning",
    "CurrentTables",
    "Deterministic",
    "Error",
    "EvidenceError",
    "Explanation",
    "Explanations",
    "Factor",
    "ImpossibleEvidence",
    "Intervals",
    "JunctionTree",
    "LinearGaussian",
    "MarkovNetwork",
    "ModelError",
    "NoisyMax",
    "NoisyOr",
    "Not",
    "OptionError",
    "Or",
    "Posterior",
    "Posteriors",
    "PreparedQuery",
    "Samples",
    "Timeout",
    "TooLarge",
    "Xor",
    "learn",
    "read",
]

if TYPE_CHECKING:
    from jtree import diagnosis as diagnosis
    from jtree import textbook as textbook
    from jtree.formats import read
    from jtree.inference.approximate.results import (
        ApproximateExplanation,
        ApproximateExplanations,
        ApproximatePosterior,
        ApproximatePosteriors,
    )
    from jtree.inference.approximate.tree import ApproximateTree
    from jtree.inference.prepared import PreparedQuery
    from jtree.inference.results import Explanation, Explanations, Posterior, Posteriors, Samples
    from jtree.inference.tree import JunctionTree
    from jtree.learning import BDeu, CurrentTables, learn
    from jtree.model.bayesian import BayesianNetwork
    from jtree.model.factor import Factor
    from jtree.model.gates import And, AtLeast, Deterministic, NoisyMax, NoisyOr, Not, Or, Xor
    from jtree.model.gaussian import ConditionalGaussianNetwork
    from jtree.model.intervals import Intervals
    from jtree.model.linear_gaussian import LinearGaussian
    from jtree.model.markov import MarkovNetwork
else:
    # Imported on first use, so that the pytest plugin does not load NumPy into every test run.
    _LAZY_MODULES = {
        "BayesianNetwork": "model.bayesian",
        "ConditionalGaussianNetwork": "model.gaussian",
        "Factor": "model.factor",
        "Intervals": "model.intervals",
        "LinearGaussian": "model.linear_gaussian",
        "MarkovNetwork": "model.markov",
        **dict.fromkeys(["And", "AtLeast", "Deterministic", "NoisyMax", "NoisyOr", "Not", "Or", "Xor"], "model.gates"),
        "read": "formats",
        "JunctionTree": "inference.tree",
        "PreparedQuery": "inference.prepared",
        "ApproximateTree": "inference.approximate.tree",
        **dict.fromkeys(
            ["ApproximateExplanation", "ApproximateExplanations", "ApproximatePosterior", "ApproximatePosteriors"],
            "inference.approximate.results",
        ),
        **dict.fromkeys(["BDeu", "CurrentTables", "learn"], "learning"),
        **dict.fromkeys(["Explanation", "Explanations", "Posterior", "Posteriors", "Samples"], "inference.results"),
    }

    def __getattr__(name: str) -> object:
        if name in ("diagnosis", "textbook"):
            return import_module(f"jtree.{name}")
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'jtree' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"jtree.{_LAZY_MODULES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
