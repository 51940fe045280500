"""The classical algorithms, on whole clique tables that can be inspected."""

from jtree.textbook.absorption import absorb
from jtree.textbook.calibration import Calibration
from jtree.textbook.elimination import Elimination, Step, eliminate, elimination_steps

__all__ = ["Calibration", "Elimination", "Step", "absorb", "eliminate", "elimination_steps"]
