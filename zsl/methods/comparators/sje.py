"""SJE: Akata, Reed, Walter, Lee and Schiele, "Evaluation of Output Embeddings for Fine-Grained
Image Classification"."""

import numpy as np

from zsl.methods.comparators.ranking import FAST_PATHS, RankingEstimator


class SJE(RankingEstimator):
    """An image's loss is its worst violation, as in a structured SVM."""

    fast_paths = FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        # Ties share the weight: at W = 0, the first class would otherwise get the whole gradient.
        worst = (violations == violations.max(axis=1, keepdims=True)) & (violations > 0)
        return worst / np.maximum(worst.sum(axis=1, keepdims=True, dtype=violations.dtype), 1)
