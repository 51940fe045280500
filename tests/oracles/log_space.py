"""Arithmetic on logarithms, where -inf stands for zero."""

import numpy as np


def compute_log(values):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, dtype=float))


def compute_log_sum_exp(log_values, axes=None):
    shift = np.max(log_values, axis=axes, keepdims=True)
    shift = np.where(shift == -np.inf, 0.0, shift)
    totals = np.exp(log_values - shift).sum(axis=axes, keepdims=True)
    return np.squeeze(compute_log(totals) + shift, axis=axes)
