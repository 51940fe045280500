"""Checks of the textbook algorithms against an `EnumerationOracle`."""

from functools import partial

from jtree import textbook
from tests.helpers.assertions import assert_matches_oracle
from tests.helpers.checks import run_with_evidence
from tests.helpers.random_models import choose_subset

CALIBRATION_METHODS = ("hugin", "shafer-shenoy")


def check_calibration(rng, tree, oracle):
    for method in CALIBRATION_METHODS:
        if (calibration := run_with_evidence(tree.calibrate, oracle, method=method)) is not None:
            assert tuple(belief.variables for belief in calibration.cliques) == tree.cliques
            assert tuple(belief.variables for belief in calibration.separators) == tree.structure.separators
            for belief in calibration.cliques + calibration.separators:
                assert_matches_oracle(belief.values, oracle.compute_posterior(*belief.variables))
            assert_matches_oracle(calibration.log_evidence, oracle.log_evidence)


def check_elimination(rng, tree, oracle):
    targets = choose_subset(rng, oracle.names, max_size=3)
    order = choose_subset(rng, oracle.names, len(oracle.names)) if rng.random() < 0.7 else None
    if (result := run_with_evidence(partial(textbook.eliminate, tree), oracle, targets, order=order)) is not None:
        assert result.posterior.variables == tuple(targets)
        assert_matches_oracle(result.posterior.values, oracle.compute_posterior(*targets))
        assert_matches_oracle(result.log_evidence, oracle.log_evidence)
        assert result.steps == textbook.elimination_steps(tree, targets, oracle.evidence, order=order)


TEXTBOOK_CHECKS = (check_calibration, check_elimination)
