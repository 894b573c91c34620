"""DeViSE: Frome et al., "DeViSE: A Deep Visual-Semantic Embedding Model", on fixed features."""

import numpy as np

from zsl.methods.comparators.ranking import FAST_PATHS, RankingEstimator


class DeViSE(RankingEstimator):
    """An image's loss is the mean of its positive violations.

    DeViSE sums them, but its training stops at the first violation that it draws. On average, that
    is a step on their mean.
    """

    fast_paths = FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        violated = violations > 0
        return violated / np.maximum(violated.sum(axis=1, keepdims=True, dtype=violations.dtype), 1)
