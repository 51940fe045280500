"""One instance of every picklable class, built through the public interface alone.

To store them for a release, run this file with that release installed: `python objects.py stored/RELEASE-all.pickle`.
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
import polars as pl

import jtree
from jtree.display.pictures import draw_network
from jtree.interop.sklearn import NetworkClassifier, NetworkImputer

EVIDENCE = {"wet": "yes", "level": 2}
CASES = {"wet": ["yes", "no", None, "yes"], "level": [2, None, 0, 1]}
CLASSES = ["yes", "no", "no", "yes"]
OPTIONS = {"threads": 3, "memory_limit": 10**8, "work_limit": 1e9, "effort": 2.5}


def build_objects():
    network = jtree.BayesianNetwork(
        {"rain": ["yes", "no"], "wet": ["yes", "no"], "level": 3},
        {"wet": ["rain"], "level": ["rain", "wet"]},
        {
            "rain": [0.2, 0.8],
            "wet": [[0.9, 0.1], [0.3, 0.7]],
            "level": [[[0.1, 0.2, 0.7], [0.3, 0.4, 0.3]], [[0.5, 0.4, 0.1], [0.8, 0.15, 0.05]]],
        },
    )
    tree, frame = network.compile(**OPTIONS), pd.DataFrame(CASES, index=[7, 5, 9, 1])
    sensitivity = jtree.diagnosis.sensitivity(tree, "rain", "yes", EVIDENCE)
    assert tree.cliques and tree.width and sensitivity["rain"].any()  # fills the cached properties, which pickle too
    return {
        "bayesian": network,
        "markov": jtree.MarkovNetwork({"a": 2, "b": ["x", "y"]}, [jtree.Factor(["a", "b"], [[1, 2], [3, 4]])]),
        "labelled_factor": network.factors[2],
        "unlabelled_factor": jtree.Factor("a", [1, 2]),
        "tree": tree,
        "tree_with_heuristic": network.compile(heuristic="min-degree", memory_limit=10**7),
        "tree_with_order": network.compile(order=["wet", "level", "rain"], memory_limit=10**7),
        "structure": tree.structure,
        "cost": tree.cost(),
        "posterior": tree.query(EVIDENCE, ["level", "rain"]),
        "posteriors": tree.query_batch(CASES),
        "pandas_posteriors": tree.query_batch(frame, "rain"),
        "polars_posteriors": tree.query_batch(pl.DataFrame(CASES)),
        "samples": tree.sample(5, EVIDENCE | {"rain": "no"}),
        "explanation": tree.mpe(EVIDENCE),
        "explanations": tree.mpe_batch(frame),
        "calibration": tree.calibrate(EVIDENCE),
        "elimination": jtree.textbook.eliminate(tree, "level", order=["rain", "wet"]),
        "sensitivity": sensitivity,
        "entry": sensitivity.largest(1)[0],
        "effect": jtree.diagnosis.finding_effects(tree, "rain", EVIDENCE)["wet"],
        "fit": jtree.learn(network, CASES | {"rain": CLASSES}, 1.0),
        "picture": draw_network(network),
        "unfitted_classifier": NetworkClassifier(network, "rain", prior=2.0, threads=1),
        "classifier": NetworkClassifier(network, "rain", refit=False).fit(frame, CLASSES),
        "imputer": NetworkImputer(network, strategy="marginal").fit(frame),
        "error": jtree.ImpossibleEvidence("message"),
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(build_objects()))
