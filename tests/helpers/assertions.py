"""Numerical assertions."""

import numpy as np


def assert_close(actual, expected, *, tolerance=None):
    """Assert the same shape, the same NaNs and infinities, and errors within `tolerance` + 1e-12 * |expected|.

    The default `tolerance` is ten significant digits, clipped to the range from 1e-13 to 1e-9.
    """
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    if tolerance is None:
        tolerance = np.fmin(np.fmax(1e-10 * np.abs(expected), 1e-13), 1e-9)
    if np.isfinite(expected).all() and (np.abs(actual - expected) <= tolerance).all():
        return  # faster than the general comparison
    differs = ~np.isclose(actual, expected, rtol=1e-12, atol=tolerance, equal_nan=True)
    assert not differs.any(), (
        f"At {np.argwhere(differs)[:5].tolist()}: expected {expected[differs][:5].tolist()}, "
        f"got {actual[differs][:5].tolist()}."
    )


def assert_matches_oracle(actual, expected):
    """Like `assert_close`, but allow for an oracle's rounding: it may add and subtract logarithms of size 1e4."""
    assert_close(actual, expected, tolerance=1e-9)


def assert_counts_plausible(counts, expected):
    """Assert Bernstein's bound, which a binomial count with mean `expected` exceeds with probability < 1e-12."""
    assert (np.abs(counts - expected) <= 20 + np.sqrt(60 * expected)).all()
