"""Measures that the studies report, and that the package itself does not need."""

import numpy as np


def calibration_error(confidence: np.ndarray, right: np.ndarray, n_bins: int = 10) -> float:
    """Return the mean gap, in points, between confidence and accuracy within equal-width bins."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
