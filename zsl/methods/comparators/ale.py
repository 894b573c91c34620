"""ALE: Akata, Perronnin, Harchaoui and Schmid, "Label-Embedding for Image Classification"."""

import numpy as np

from zsl.methods.comparators.ranking import FAST_PATHS, RankingEstimator


class ALE(RankingEstimator):
    """An image's loss is the mean of its r positive violations, times 1 + 1/2 + ... + 1/r.

    WARP estimates this loss by drawing wrong classes; a mini-batch can afford all of them.
    """

    fast_paths = FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        violated = violations > 0
        ranks = np.arange(1, violations.shape[1] + 1, dtype=violations.dtype)
        factors = np.cumsum(1 / ranks) / ranks  # (1 + 1/2 + ... + 1/r) / r
        return violated * factors[violated.sum(axis=1) - 1, None]
