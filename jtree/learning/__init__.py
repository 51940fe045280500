"""Tables from data: counts where rows are complete, and expectation-maximization where they are not."""

from jtree.learning.fitting import Fit, learn
from jtree.learning.priors import BDeu, CurrentTables

__all__ = ["BDeu", "CurrentTables", "Fit", "learn"]
