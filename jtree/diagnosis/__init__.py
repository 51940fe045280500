"""What to observe next, which parameters and evidence a posterior depends on, and whether the evidence agrees."""

from jtree.diagnosis.conflicts import conflict, conflict_by_finding
from jtree.diagnosis.derivatives import Entry, Sensitivity, sensitivity
from jtree.diagnosis.effects import Effect, finding_effects
from jtree.diagnosis.importance import Importance, compute_importance
from jtree.diagnosis.information import value_of_information

__all__ = [
    "Effect",
    "Entry",
    "Importance",
    "Sensitivity",
    "compute_importance",
    "conflict",
    "conflict_by_finding",
    "finding_effects",
    "sensitivity",
    "value_of_information",
]
