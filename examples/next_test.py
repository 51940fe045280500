"""Diagnose sequentially: at each step, run the test with the highest mutual information with the disease."""

from pathlib import Path

import jtree
from jtree.diagnosis import value_of_information

tree = jtree.read(Path(__file__).with_name("clinic.bif")).compile()
evidence = {"cough": "yes"}
outcomes = {"smoker": "no", "fever": "high", "xray": "shadow"}  # this patient's result for each test

while outcomes and 0.02 < (risk := tree.query(evidence)["pneumonia"]["yes"]) < 0.9:
    gains = value_of_information(tree, "pneumonia", evidence, candidates=list(outcomes))
    test = max(gains, key=lambda name: gains[name])
    evidence[test] = outcomes.pop(test)
    print(f"P(pneumonia) = {risk:.3f}. The best test is {test} ({gains[test]:.3f} nats): {evidence[test]}.")

print(f"P(pneumonia) = {tree.query(evidence)['pneumonia']['yes']:.3f}.")
