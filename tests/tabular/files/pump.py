"""The network for the tests of case files."""

import jtree

PUMP = jtree.BayesianNetwork(
    {"wear": ["no", "yes"], "leak": ["no", "yes"]},
    {"leak": ["wear"]},
    {"wear": [0.7, 0.3], "leak": [[0.9, 0.1], [0.2, 0.8]]},
)
