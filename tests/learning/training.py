"""Data and assertions for the tests of learning."""

import numpy as np

from tests.helpers.networks import sample_codes

SPRINKLER_DATA = {
    "wet": ["yes", "yes", "no", "no", "yes"],
    "rain": ["yes", "no", "no", "no", "no"],
    "sprinkler": ["off", "on", "off", "on", "off"],
}


def make_tables_uniform(network):
    return network.with_tables(
        {name: np.full(table.shape, 1 / table.shape[-1]) for name, table in network.tables.items()}
    )


def sample_feature_columns(network, row_count):
    """Sample a naive Bayes network, and return its columns without that of the class."""
    return dict(zip(network.variables[1:], sample_codes(network, row_count).T[1:], strict=True))


def assert_monotonic_log_likelihood(fit):
    assert np.isfinite(fit.log_likelihoods).all()
    assert (np.diff(fit.log_likelihoods) >= -1e-9 * (1 + np.abs(fit.log_likelihoods[1:]))).all()
